"""Formulas give the columns that formulaic's own evaluation gives, and run no code."""

import formulaic
import numpy as np
import pandas as pd
import pytest

import ppl_topics as pt
from ppl_topics.corpus.design import Design

RNG, ROWS = np.random.default_rng(0), 80
FRAME = pd.DataFrame(
    {
        "party": RNG.choice(list("abc"), ROWS),
        "year": RNG.integers(1900, 2000, ROWS),
        "my age": RNG.uniform(18, 90, ROWS),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(900, size=ROWS), "D"),
    }
)
AWKWARD = FRAME.assign(
    twice=2 * FRAME.year,
    side=FRAME.party.str.upper(),
    gap=FRAME.party.where(FRAME.index != 7),
    same="x",
    typed=FRAME.year.astype(str).where(FRAME.index != 3, "unknown"),
)


def design_of(formula, frame=FRAME, standardise=False):
    return Design.learn(formula, frame, len(frame), standardise=standardise)


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("party * year", None),
        ("0 + party", None),
        ("party:`my age` + log(year) + I(year > 1950)", None),
        ("poly(year, 2) + scale(`my age`)", None),
        ("party * bs(`my age`, df=5)", None),
        ("s(`my age`)", "bs(`my age`, df=10)"),
        ("ns(`my age`, 3)", "0 + cr(`my age`, df=4)"),
        ("factor(year // 50)", "C(year // 50)"),
    ],
)
def test_a_design_spans_what_formulaic_evaluates(ours, theirs, standardise):
    found = design_of(ours, standardise=standardise).matrix(FRAME, ROWS)
    expected = formulaic.model_matrix(theirs or ours, FRAME).to_numpy(float)
    assert found.shape == expected.shape
    first, second = (np.linalg.qr(x)[0] for x in (found, expected))
    np.testing.assert_allclose(first @ first.T, second @ second.T, atol=1e-7)


def test_a_term_names_its_column_and_a_date_counts_in_years():
    design = design_of("C(party, reference='b') + day")
    assert [name[-3:] for name in design.names[1:]] == ["[a]", "[c]", "day"]
    assert design.sources == [[], ["party"], ["party"], ["day"]]
    new = pd.DataFrame({"party": ["b"], "day": [pd.Timestamp("2021-07-02")]})
    np.testing.assert_allclose(design.matrix(new, 1), [[1, 0, 0, 2021.5]], atol=0.005)


def test_new_rows_are_coded_as_the_training_rows_were():
    design = design_of("party * s(year, 4) + poly(`my age`, 2)", standardise=True)
    reopened, rows = Design.from_json(design.to_json()), FRAME[FRAME.party == "c"][::-1]
    whole = design.matrix(FRAME, ROWS)
    np.testing.assert_allclose(reopened.matrix(rows, len(rows)), whole[rows.index], atol=1e-12)


def test_a_spline_is_not_extended_beyond_its_range_in_silence():
    design, last = design_of("s(year)"), FRAME.year.max()
    with pytest.warns(pt.InputWarning, match="year.*outside"):
        rows = design.matrix(pd.DataFrame({"year": [last, 2500]}), 2)
    np.testing.assert_array_equal(*rows)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("year + gap", "'gap' is missing.*index 7"),
        ("party + year + twice", "'year' and 'twice' are collinear"),
        ("party + year + side", "'party' and 'side' are collinear"),
        ("same", "same has the one category"),
        ("typed", "'typed' holds numbers as text beside 'unknown'"),
        ("s(party)", "'party' holds categories"),
        ("log(year - 1950)", "log.*year.*not a finite number"),
        ("yaer", "'yaer'.*only 'party', 'year'"),
        ("my age", "backticks"),
        ("year ~ party", "right side"),
        ("C(year) * party", "'year'"),
        ("", "must be text"),
    ],
)
def test_a_fault_is_named(formula, message):
    with pytest.raises(pt.InputError, match=message):
        design_of(formula, AWKWARD)


def test_an_unseen_category_is_named():
    with pytest.raises(pt.InputError, match="'party' holds the category 'd'"):
        design_of("party").matrix(pd.DataFrame({"party": ["a", "d"]}), 2)


@pytest.mark.parametrize(
    "formula", ["print(year)", "I(year.sum())", "{[year][0]}", "bs(year, df=len('abc'))"]
)
def test_only_the_listed_functions_are_allowed(formula):
    with pytest.raises(pt.InputError, match="cannot hold"):
        pt.DMR(3, formula)
