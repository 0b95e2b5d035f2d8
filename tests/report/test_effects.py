"""Effects in plots, in the report and from the command."""

import json

import numpy as np
import pandas as pd
import pytest

import ppl_topics as pt
from tests import planted
from tests.planted import FORMULA, corpus, fitted


@pytest.fixture(scope="module")
def found():
    return pt.effects(fitted("lda").named({1: "<b>$war$"}), "party + s(year, 4) + day")


def test_a_contrast_plot_draws_the_table(found):
    (ax,) = pt.report.plot_contrasts(found).axes
    table = found.contrast("party", "right", "left").sort_values("estimate")
    bars, points = ax.collections
    np.testing.assert_allclose(points.get_offsets()[:, 0], 100 * table.estimate)
    np.testing.assert_allclose(np.array(bars.get_segments())[..., 0], 100 * table[["low", "high"]])
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert [name.split(":")[0] for name in names] == list(map(str, table.index))
    assert "1: <b>$war$" in names


@pytest.mark.parametrize("column", ["year", "day"])
def test_a_trend_plot_draws_the_curve_and_its_band(found, column):
    (ax,) = pt.report.plot_trends(found, column, topics="<b>$war$").axes
    table = found.prevalence(column).query("topic == '<b>$war$'")
    np.testing.assert_allclose(ax.lines[0].get_ydata(), table.estimate)
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == {*table.low, *table.high}
    observed = found.observed(column).query("topic == '<b>$war$'")
    np.testing.assert_allclose(ax.collections[1].get_offsets()[:, 1], observed["mean"])
    assert ax.get_ylim()[1] >= max(table.high.max(), observed["mean"].max())


def test_what_cannot_be_plotted_is_refused(found):
    with pytest.raises(pt.InputError, match="party holds categories"):
        pt.report.plot_trends(found, "party")
    with pytest.raises(pt.InputError, match="no column 'speech'"):
        pt.report.plot_contrasts(found, "speech")
    with pytest.raises(pt.InputError, match="no topic 3"):
        pt.report.plot_trends(found, topics=[3])


def test_the_report_has_a_section_of_effects(found, tmp_path):
    path = tmp_path / "report.html"
    pt.report.write_page(found.fit, path, corpus(), effects=found)
    page = path.read_text()
    for part in "Differences by party", "Prevalence over year", "Prevalence over day":
        assert part in page
    assert "<b>$war$" not in page
    with pytest.raises(pt.InputError, match="for the fit that the page shows"):
        pt.report.write_page(fitted(), path, effects=found)


def test_from_a_table_to_effects_by_the_command(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted.table().to_csv("talk.csv", index=False)
    model = "--model", "dmr", "--formula", FORMULA, "-k", 3
    assert run_command("fit", "talk.csv", *model, "-o", "model.npz")[0] == 0
    assert run_command("name", "model.npz", "0==war")[0] == 0
    plots = "--trends", "year.png", "--contrasts", "party.svg", "--between", "left", "right"
    status, printed, _ = run_command("effects", "model.npz", *plots, "-o", "out.csv", "--json")
    assert status == 0
    fit, read = pt.load("model.npz"), pt.read_corpus("talk.csv")
    expected = pt.effects(fit, FORMULA, read).to_frame()
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(printed)["effects"]), expected)
    written = pd.read_csv("out.csv")
    np.testing.assert_allclose(written.high, expected.high)
    assert written.topic[0] == "'=war"
    assert (tmp_path / "year.png").read_bytes().startswith(b"\x89PNG")
    assert "left −" in (tmp_path / "party.svg").read_text()

    records = json.loads(run_command("transform", "model.npz", "talk.csv", "--json")[1])
    np.testing.assert_allclose([record["topics"] for record in records], fit.transform(read))
    assert run_command("report", "model.npz")[0] == 0
    assert f"Effects of {FORMULA}" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("effects lda.npz", "give a --formula of the metadata's columns: party, year"),
        ("effects lda.npz --formula party --column party", "--column would do nothing"),
        ("effects lda.npz --formula party --between left right", "--between would do nothing"),
        ("effects lda.npz --formula party", "give CORPUS"),
        ("effects lda.npz --formula year --trends a.png --contrasts a.png", "a.png"),
        ("effects dmr.npz", "give CORPUS"),
        ("fit talk.csv --model dmr", "needs a --formula"),
        ("fit talk.csv --formula party", "--formula does not apply to --model lda"),
        ("compare talk.csv --model lda,dmr --formula town", "'town'"),
    ],
)
def test_the_command_names_a_mistake(arguments, message, run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted.table().to_csv("talk.csv", index=False)
    for name in "lda", "dmr":
        fitted(name).save(f"{name}.npz", metadata=True)
    status, _, errors = run_command(*arguments.split())
    assert status == 2
    assert message in errors
