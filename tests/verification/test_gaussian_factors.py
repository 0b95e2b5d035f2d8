"""CTM, STM and DTM pass the cross-check, and a slip in their factors does not."""

import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.factors import DriftingFactor, LogisticNormalFactor
from ppl_topics.kernels.paths import Walk
from tests.corpora import CONTENT, DYNAMIC, planted, small_with_metadata

slow = pytest.mark.slow


@pytest.mark.parametrize(
    "model",
    [
        CONTENT,
        pytest.param(DYNAMIC, marks=slow),
        pytest.param(pt.CTM(3), marks=slow),
        pytest.param(DYNAMIC.replace(formula="group", drift=0.2), marks=slow),
    ],
    ids=repr,
)
def test_it_passes(model):
    assert pt.testing.check_claim(pt.VariationalEM(), model, small_with_metadata()).passed


@slow
def test_a_large_corpus_is_checked_on_a_sample():
    corpus = planted(2000, 1500).corpus.with_metadata({"year": np.arange(2000) % 30})
    result = pt.crosscheck(pt.DTM(5, "year"), corpus, fit_both_ways=False)
    assert (result.verdict, result.checked_size["words"] < 500) == ("passed", True)


@slow
def test_it_passes_with_topics_that_are_unused():
    model = pt.DTM(12, "year", 4, drift=1.0, alpha=0.01, spread=40.0)
    assert pt.testing.check_claim(pt.VariationalEM(), model, small_with_metadata()).passed


class WithoutTheVariances(LogisticNormalFactor):
    """Σ is the scatter of the means alone."""

    def _best_prior(self, part, data, x):
        return LogisticNormalFactor._best_prior(self.replace(total=0 * self.total), part, data, x)


class OnlyFiltered(Walk):
    def smoothed(self, h, y):
        return super().smoothed(h, y)._replace(variance=1 / (h + 1 / self.spread))


class Unsmoothed(DriftingFactor):
    tree = OnlyFiltered


@slow
@pytest.mark.parametrize(
    ("model", "factor"), [(pt.CTM(3), WithoutTheVariances), (DYNAMIC, Unsmoothed)]
)
def test_a_slip_fails(model, factor):
    method = type("Wrong", (pt.VariationalEM,), {"factors": (factor, *pt.VariationalEM.factors)})
    result = pt.crosscheck(model, small_with_metadata(), method(), fit_both_ways=False)
    assert result.verdict == "failed"
