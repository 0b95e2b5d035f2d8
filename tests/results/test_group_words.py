"""Reading how a topic's words differ: tables, plots and commands."""

import io
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ppl_topics as pt
from tests.corpora import fitted, rising, small, small_with_metadata


@cache
def changing():
    """A fit of the corpus in which w7 rises and w3 falls. Their topic is named "moving"."""
    corpus, _, topics = rising()
    fit = pt.fit(pt.DTM(3, "year"), corpus)
    return fit.named({int(pt.metrics.match_topics(topics.mean(2), fit)[0][0]): "moving"})


def test_the_planted_words_lead_the_risers_and_the_fallers():
    fit = changing()
    table = fit.word_changes("moving", 3)
    leaders = table.query("rank == 1")[["higher_in", "word"]]
    assert leaders.to_numpy().tolist() == [["2005", "w7"], ["2000", "w3"]]
    assert table["ratio"][0] == pytest.approx(8, rel=0.35)
    assert table["second"][0] == fit.topic_word_at(year=2005)[fit.topic_number("moving"), 7]
    assert fit.word_changes("moving", 1, between=(2005, 2001))["word"].tolist() == ["w3", "w7"]


@pytest.mark.slow
def test_the_planted_words_divide_two_groups():
    corpus, _, topics = rising(groups=2)
    fit = pt.fit(pt.STM(3, "1", content="year"), corpus)
    table = fit.word_changes(pt.metrics.match_topics(topics.mean(2), fit)[0][0], 1)
    assert table[["higher_in", "word"]].to_numpy().tolist() == [["2001", "w7"], ["2000", "w3"]]


def test_the_bands_hold_the_true_paths():
    table = changing().word_paths("moving", [f"w{word}" for word in range(20)])
    truth = rising().topic_word[0, :20].ravel()
    assert ((table["low"] < truth) & (truth < table["high"])).mean() > 0.85
    assert (table["high"] / table["low"]).median() < 1.5
    unused = changing().word_paths("moving", "w50")
    assert (unused["high"] > 1.5 * unused["probability"]).all()
    assert table["time"][:6].tolist() == [*range(2000, 2006)]


def test_every_table_has_the_same_top_words():
    fit = changing()
    at, table = {"year": 2003}, fit.top_words_by_group(4, by="frex").query("period == '2003'")
    assert table["word"].tolist() == [*np.ravel(fit.top_words(4, by="frex", at=at))]
    assert_allclose(table["probability"], fit.top_words_frame(4, by="frex", at=at)["probability"])
    assert fit.top_words(1, at={"year": 2005})[fit.topic_number("moving")] == ["w7"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda fit: fit.topic_word_at(date=2001), "vary with 'year'.*not 'date'"),
        (lambda fit: fit.topic_word_at(year="soon"), "must be a number"),
        (lambda fit: fit.topic_word_at(year=None), "year must be a number"),
        (lambda fit: fit.top_words(at=2001), "a mapping"),
        (lambda fit: fit.word_changes(between=(2001, 2001.1)), "both values"),
        (lambda fit: fit.word_changes(between=2001), "two values"),
        (lambda fit: fit.word_paths(0, "zebra"), "'zebra' is not one"),
        (lambda fit: fit.posterior.responsibilities(rising().corpus, [0]), "topic_word_at"),
        (lambda fit: pt.fit(pt.LDA(3), small()).word_changes(), "same in all documents"),
    ],
)
def test_a_wrong_question_names_its_cause(call, cause):
    with pytest.raises(pt.InputError, match=cause):
        call(changing())


def test_the_plots_draw_the_tables():
    fit = changing()
    band, table = pt.report.plot_word_paths(fit, "moving", "w7"), fit.word_paths("moving", "w7")
    assert_allclose(band.axes[0].lines[0].get_xydata(), table[["time", "probability"]])
    rows = pt.report.plot_word_changes(fit, "moving", 3).axes[0].get_yticklabels()
    assert (rows[0].get_text(), rows[-1].get_text()) == ("w7", "w3")
    cells = pt.report.plot_top_words_by_group(fit, "moving", 2).axes[0].texts
    assert [x.get_text() for x in cells] == fit.top_words_by_group(2, "moving")["word"].tolist()

    ax = pt.report.plot_topic_correlations(fit).axes[0]
    order = [int(label.get_text()) for label in ax.get_xticklabels()]
    expected = fit.topic_correlations().to_numpy()[np.ix_(order, order)]
    assert_allclose(ax.images[0].get_array().filled(1), expected)


def test_the_commands_give_the_same_tables(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_with_metadata().save("corpus.npz")
    for name, flags in (
        ("DYNAMIC", "--model dtm --time year --periods 4"),
        ("CONTENT", "--model stm --formula year --content group"),
    ):
        assert run_command("fit", "corpus.npz", "-k", 3, "-o", "m.npz", *flags.split())[0] == 0
        fit, pair = fitted(name), (2003, 2020) if name == "DYNAMIC" else ("c", "a")
        for command, table in (
            ("words m.npz --topic 1", fit.top_words_by_group(topics=1)),
            ("words m.npz --topic 1 --between {} {}", fit.word_changes(1, between=pair)),
            ("words m.npz --topic 1 --path w3 --path W4", fit.word_paths(1, ["w3", "w4"])),
        ):
            status, out, _ = run_command(*command.format(*pair).split(), "--plot", "plot.png")
            assert (status, (tmp_path / "plot.png").read_bytes()[1:4]) == (0, b"PNG")
            pd.testing.assert_frame_equal(
                pd.read_csv(io.StringIO(out), dtype={"name": str}), table, check_dtype=False
            )
            (tmp_path / "plot.png").unlink()
    rows = json.loads(run_command("correlations", "m.npz", "--json")[1])
    assert rows[0]["topic_2"] == pytest.approx(fit.topic_correlations().loc[0, 2])
    assert "needs a --time" in run_command("fit", "corpus.npz", "--model", "dtm")[2]
    assert "give --topic" in run_command("words", "m.npz", "--plot", "plot.png")[2]
