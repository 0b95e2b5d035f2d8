"""Names that are given to topics stay with them."""

import json

import numpy as np
import pandas as pd
import pytest

import ppl_topics as pt
from tests.corpora import small
from tests.report.fits import pets_and_sky, twins


def test_naming_makes_a_copy_and_keeps_earlier_names():
    plain = twins()
    fit = plain.named({np.int64(2): " night\n sky "}).named({0: "pets"})
    assert (plain.topic_names, fit.topic_names) == (["0", "1", "2"], ["pets", "1", "night sky"])
    assert [fit.topic_number(topic) for topic in ("night sky", "2", 1)] == [2, 2, 1]
    assert fit.named({"pets": None, "night sky": "pets"}).topic_names == ["0", "1", "pets"]
    for names in ["a", None, "c"], pd.Series({2: "c", 0: "a"}):
        assert plain.named(names).topic_names == ["a", "1", "c"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ({3: "war"}, "no topic 3: topics are numbers from 0 to 2, or are named 'pets'"),
        ({-1: "war"}, "no topic -1"),
        ({True: "war"}, "no topic True"),
        ({"war": 1}, "no topic 'war'"),
        ({1: "pets"}, "topics 0 and 1 would share"),
        ({1: "0"}, "number of another topic"),
        ({0: "a", "pets": "b"}, "two names"),
        ({1: " "}, "must be some text"),
        ({1: float("nan")}, "must be some text"),
        (["a", "b"], "2 names for 3 topics"),
        ("abc", "must be a mapping"),
    ],
)
def test_a_name_that_would_mislead_is_refused(names, cause):
    with pytest.raises(pt.InputError, match=cause):
        twins().named({0: "pets"}).named(names)


def test_names_persist_in_saves_tables_and_plots(tmp_path):
    twins().named({2: "sky"}).save(tmp_path / "model.npz")
    fit = pt.load(tmp_path / "model.npz")
    assert list(fit.topic_word_frame().index) == list(fit.doc_topic_frame()) == [0, 1, "sky"]
    assert "sky" in pt.report.plot_topic_words(fit, "sky").axes[0].get_title("left")
    assert pt.report.plot_topic_shares(fit).axes[0].get_yticklabels()[2].get_text() == "2: sky"
    assert pt.report.plot_label_shares(fit).axes[0].get_xticklabels()[2].get_text() == "2: sky"
    assert pt.report.plot_topic_map(fit).axes[0].texts[2].get_text() == "2\nsky"


def test_names_outlast_an_update_and_may_replace_the_models_own():
    fit = pt.fit(pt.LDA(3, topic_names=["a", "b"]), small(), max_steps=2).named({"b": "bee"})
    assert pt.update(fit, small()).topic_names == ["a", "bee", "2"]


def test_the_command_names_topics_and_the_others_show_them(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit, corpus = pets_and_sky()
    fit.save("model.npz")
    corpus.save("corpus.npz")
    assert run_command("name", "model.npz", "0=pets", "1=a=b c")[0] == 0
    assert "pets: cat" in run_command("topics", "model.npz")[1]
    assert "pets: cat" in run_command("evaluate", "model.npz", "corpus.npz")[1]
    assert "topic_pets,topic_a=b c\n" in run_command("transform", "model.npz", "corpus.npz")[1]
    assert run_command("name", "model.npz", "pets=", "-o", "copy.npz")[0] == 0
    for file, names in ("model.npz", ["pets", "a=b c"]), ("copy.npz", ["0", "a=b c"]):
        topics = json.loads(run_command("topics", file, "--json")[1])
        assert [topic["name"] for topic in topics] == names
    for wrong, cause in ("1=night sky", "quote a name"), ("1=a 1=b", "two"), ("7=x", "no topic"):
        status, _, notes = run_command("name", "model.npz", *wrong.split())
        assert status == 2 and cause in notes
    assert pt.load("model.npz").posterior == fit.posterior


def test_naming_never_spoils_a_checkpoint(run_command, tmp_path):
    path = tmp_path / "checkpoint.npz"
    pt.fit(pt.LDA(3), small(), max_steps=2, checkpoint=path)
    before = path.read_bytes()
    status, _, notes = run_command("name", path, "0=a")
    assert (status, path.read_bytes()) == (2, before) and "give --out" in notes
