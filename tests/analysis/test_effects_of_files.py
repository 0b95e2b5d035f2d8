"""Effects of dates, interactions and columns with gaps, from files as people have them."""

import functools

import numpy as np
import pandas as pd
import pytest

import ppl_topics as pt
from ppl_topics.corpus.design import Design

pytestmark = pytest.mark.usefixtures("inputs")

HARBOUR = "harbour cargo crane dock ferry freight vessel sailor tide anchor".split()  # noqa: SIM905


@functools.cache
def fitted(name):
    """A fit whose topics are the two that the files were drawn from, which needs no compiling."""
    corpus = pt.read_corpus(name)
    of_harbour = np.isin(corpus.vocabulary, HARBOUR)
    return pt.Fit.from_topics(np.array([of_harbour, ~of_harbour]) + 0.01, corpus, alpha=0.5)


def effects(name, formula):
    return pt.effects(fitted(name), formula, draws=5)


def of_farms(table):
    return table[table["topic"] == 1]


@pytest.mark.filterwarnings("ignore:.*century")
def test_a_trend_over_two_digit_years_rises():
    assert of_farms(effects("two-digit-years.csv", "date").to_frame())["low"].item() > 0


@pytest.mark.parametrize("date", ["2016-11-10", "'2016-11-10'", '"2016-11-10 00:00"'])
def test_a_date_in_a_formula_is_a_date(date):
    frame = pd.DataFrame({"day": pd.to_datetime(["2000-01-01", "2016-11-10", "2016-11-11"])})
    for sign, expected in (">", [0, 0, 1]), (">=", [0, 1, 1]), ("==", [0, 1, 0]):
        design = Design.learn(f"I(day {sign} {date})", frame, 3, standardise=False)
        assert design.matrix(frame, 3)[:, 1].tolist() == expected


def test_the_effect_of_a_cutoff():
    found = effects("date-cutoff.csv", "I(date > 2016-11-10)").to_frame()
    table = pd.read_csv("date-cutoff.csv")
    shares = table["text"].map(lambda text: 1 - np.isin(text.split(), HARBOUR).mean())
    before, after = shares.groupby(table["date"] > "2016-11-10").mean()
    assert of_farms(found)["estimate"].item() == pytest.approx(after - before, abs=0.1)
    for number in "2016", "2016-11", "10/11/2016":
        with pytest.raises(pt.InputError, match="with a number: write a whole date"):
            effects("date-cutoff.csv", f"I(date > {number})")


@pytest.mark.parametrize("formula", ["party * year", "party * s(year, 3)"])
def test_a_partys_effect_is_at_the_mean_year(formula):
    found = effects("interaction.csv", formula)
    mean = found.metadata["year"].mean()
    rows = found.design.matrix(pd.DataFrame({"party": ["B", "A"], "year": mean}), 2)
    at_mean = found.regression.estimates(rows[:1] - rows[1:], 0.95).estimate[0, 1]
    effect = of_farms(found.to_frame()).set_index("term")["estimate"]["party[B]"]
    assert effect == pytest.approx(at_mean) and abs(effect) < 0.15
    assert f"the effect of party is at the mean year, {mean:.6g}" in found.notes


def test_each_party_has_its_curve():
    found = effects("interaction.csv", "party * year")
    curves = of_farms(found.prevalence("year", by="party")).pivot(index="value", columns="party")
    observed = found.metadata.assign(share=found.proportions[:, 1])
    means = observed.pivot_table("share", "year", "party")
    assert np.abs(curves["estimate"] - means).mean(axis=None) < 0.1
    dots = of_farms(found.observed("year", by="party")).pivot(index="value", columns="party")
    np.testing.assert_allclose(dots["mean"], means)
    assert np.ptp(curves["estimate"]["A"] - curves["estimate"]["B"]) > 0.8
    figure = pt.report.plot_trends(found, by="party")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["A", "B"]
    np.testing.assert_allclose(figure.axes[1].lines[1].get_ydata(), curves["estimate"]["B"])
    with pytest.raises(pt.InputError, match="another column of categories"):
        found.prevalence("party", by="year")


def test_a_missing_value_is_named_by_its_document():
    fit = fitted("missing-covariate.csv")
    corpus = pt.read_corpus("missing-covariate.csv")
    with pytest.raises(pt.InputError, match=r"'age' is missing.*id is 'r4'"):
        pt.effects(fit, "age + region")
    for model in pt.DMR(2, "age + region"), pt.DTM(2, "age"):
        with pytest.raises(pt.InputError, match=r"'age' is missing.*id is 'r4'"):
            pt.fit(model, corpus)


def test_empty_documents_need_no_values():
    table = pd.read_csv("missing-covariate.csv")
    corpus = pt.read_corpus(table.assign(text=table["text"].where(table["age"].notna())))
    fit = pt.fit(pt.DMR(2, "age + region"), corpus, max_steps=2, start="random")
    assert fit.doc_metadata["age"].isna().sum() == 2
    assert np.isfinite(pt.effects(fit, "age + region", draws=2).to_frame()["estimate"]).all()
