"""Budgets of passes and seconds count the start, and each method fits its schedule to them."""

from types import SimpleNamespace

import jax
import pytest

import ppl_topics as pt
from tests.corpora import small

METHODS = [
    (pt.PLSA(3), pt.EM()),
    (pt.PLSA(3), pt.EM(accelerate=True)),
    (pt.LDA(3), pt.TemperedEM()),
    (pt.LDA(3), pt.VariationalEM()),
    (pt.LDA(3), pt.OnlineVB()),
    (pt.LDA(3), pt.CVB0()),
    (pt.LDA(3), pt.Gibbs()),
    (pt.LDA(3), pt.ParallelGibbs()),
    (pt.PLSA(3), pt.SVI()),
    (pt.PLSA(3), pt.SVI(batch_size=6)),
]


@pytest.mark.parametrize(("model", "method"), METHODS, ids=repr)
def test_every_method_makes_about_as_many_passes_as_it_is_given(model, method):
    fit = pt.fit(model, small(), method, passes=120)
    assert 100 <= fit.history.passes[-1] <= 125
    assert fit.history.passes[0] > 30  # the start is counted


def test_a_sampler_fits_its_burn_in_to_the_budget_unless_it_was_given_one():
    assert pt.fit(pt.LDA(3), small(), pt.Gibbs(), passes=120).posterior.num_samples >= 20
    chosen = pt.fit(pt.LDA(3), small(), pt.Gibbs(burn_in=200), passes=120)
    assert "kept no sample" in chosen.warnings[-1]


def test_restarts_share_the_budget():
    assert 50 <= pt.fit(pt.LDA(3), small(), passes=120, restarts=2).history.passes[-1] <= 62


def test_a_budget_of_seconds_ends_by_the_clock(monkeypatch):
    """On a clock that only steps move, by a hundredth of a second each."""
    steps = []

    class Ticking(pt.EM):
        def step(self, model, data, state, key):
            jax.debug.callback(lambda: steps.append(None))
            return super().step(model, data, state, key)

    def now():
        jax.effects_barrier()
        return 0.01 * len(steps)

    monkeypatch.setattr("ppl_topics.runtime.clock.time", SimpleNamespace(perf_counter=now))
    history = pt.fit(pt.PLSA(3), small(), Ticking(), start=pt.RandomStart(), seconds=2).history
    assert history.seconds[-1] == pytest.approx(2, abs=0.05)
    assert len(history.objective) == pytest.approx(200, abs=5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"passes": 50, "max_steps": 5}, "only one of max_steps and passes"),
        ({"passes": 0}, "passes must be"),
        ({"passes": 20, "start": pt.AnnealedStart(50)}, "no room for a step"),
        ({"passes": 50, "method": pt.NUTS()}, "cannot keep to a budget of passes"),
        ({"seconds": 1, "checkpoint": "unwritten.npz"}, "give passes= instead"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused(arguments, cause):
    with pytest.raises(pt.InputError, match=cause):
        pt.fit(pt.LDA(3), small(), **arguments)
