"""Effects in plots, in the report and from the command."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ppl_topics as pt
from tests import planted
from tests.planted import FORMULA, corpus, fitted
from tests.report.fits import made_up_fit
from tests.report.test_plots import NAMES, assert_drawn_whole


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


@pytest.mark.parametrize("plot", [pt.report.plot_trends, pt.report.plot_contrasts])
def test_names_are_drawn_whole(found, plot):
    assert_drawn_whole(plot(replace(found, fit=found.fit.named(dict(enumerate(NAMES))))), NAMES)


def assert_reads(text, row):
    numbers = [float(x.replace("−", "-")) for x in re.findall(r"−?\d+\.\d\d", text)]
    assert numbers == pytest.approx(100 * row[["estimate", "low", "high"]].astype(float), abs=0.006)


def test_the_page_reads_out_the_chosen_topics_effects(found, browse, tmp_path):
    page = browse(found.fit, corpus(), effects=found)
    headings = ["Differences by party", "Prevalence over year", "Prevalence over day"]
    assert page.texts("#effects h3") == headings
    assert "<b>$war$" not in (tmp_path / "page.html").read_text()
    for topic in 2, 0:
        page.click(f'#topics [data-topic="{topic}"]')
        (difference,) = page.texts(".differences li")
        assert difference.startswith("right")
        assert_reads(difference, found.contrast("party", "right", "left").iloc[topic])
        curve = found.prevalence("year").iloc[topic::3]
        assert_reads(page.texts(".trend output")[0], curve.loc[curve.estimate.idxmax()])
        slope = found.to_frame().iloc[topic - 3].estimate
        assert float(page.texts("#coefficients td")[-4]) == pytest.approx(slope, rel=0.01)

    page.click(".trend text[text-anchor=middle]:nth-last-of-type(2)")
    tick = int(page.texts(".trend:nth-child(2) text")[-2])
    point = abs(curve.value - tick).argmin()
    assert_reads(page.texts(".trend output")[0], curve.iloc[point])
    page.press("ArrowLeft")
    assert page.texts(".trend output b")[0] == str(curve.value.iloc[point - 1])
    assert page.texts(".trend:nth-child(3) text")[-2:] == ["2021", "2022"]
    assert re.fullmatch(r"202\d-\d\d-\d\d", page.texts(".trend output b")[1])
    with pytest.raises(pt.InputError, match="for the fit that the page shows"):
        browse(fitted(), effects=found)


@pytest.mark.filterwarnings("ignore:there is no interval")
def test_the_smallest_of_many_topics_has_its_effects_in_the_first_screen(browse):
    rng = np.random.default_rng(0)
    metadata = {
        "sender": [f"{at % 15}@example.org" for at in range(89)] + ["alone"],
        "wait": pd.to_timedelta(rng.integers(30, size=90), "D"),
    }
    read = pt.Corpus.from_counts(rng.poisson(1, (90, 50)), metadata=metadata)
    fit = made_up_fit(read, rng.dirichlet(np.ones(50), 41), rng.dirichlet(np.ones(41), 90))
    found, smallest = pt.effects(fit, "sender + wait", draws=2), fit.topic_shares.argmin()
    page = browse(fit, address=f"#topic-{smallest}", effects=found)
    assert page.value("byId('effects').getBoundingClientRect().bottom < innerHeight")
    curve = found.prevalence("wait").iloc[smallest::41]
    assert_reads(page.texts(".trend output")[0], curve.loc[curve.estimate.idxmax()])
    assert page.texts(".trend h3") == ["Prevalence over wait (days)"]
    rows = page.texts(".differences li")
    assert (len(rows), sum("no interval" in row for row in rows)) == (15, 1)
    assert "@example.org" not in page.texts("body")[0]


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
