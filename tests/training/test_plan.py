"""A plan is a fit's arguments, resolved."""

import dataclasses

import pytest

import ppl_topics as pt
from ppl_topics.training.plan import resolve
from tests.corpora import small


def test_defaults_are_resolved_and_recorded():
    plan = resolve(pt.LDA(3), small(), seed=2)
    assert (plan.method, plan.start) == (pt.VariationalEM(), pt.SampledStart())
    assert plan.declared.beta is None and isinstance(plan.model.beta, pt.Learned)
    settings = pt.fit(pt.LDA(3), small(), seed=2).settings
    assert (settings["start"], settings["seed"]) == ("'sampled'", 2)
    assert (settings["max_steps"], settings["tol"]) == plan.stopping[:2]
    with pytest.raises(dataclasses.FrozenInstanceError):
        plan.seed = 3


def test_a_default_and_its_name_are_one_plan():
    def identity(**options):
        return resolve(pt.LDA(3), small(), **options).identity()

    assert identity() == identity(method=pt.VariationalEM(), start="sampled")
    assert identity() != identity(start="annealed")


def test_the_settings_are_a_view_that_changes_nothing():
    fit = pt.fit(pt.LDA(3), small(), passes=30)
    fit.settings["budget"]["unit"] = fit.settings["stream"] = "changed"
    assert (fit.settings["budget"]["unit"], fit.record.stream) == ("passes", False)
