"""The default start and priors, and what a fit says when it went wrong."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ppl_topics as pt
from tests.corpora import planted, small


def titles():
    """So little text that a free vector β swells until the topics are equal."""
    counts = planted(300, 1000, 20, 6, alpha=0.05, beta=0.03).corpus.counts
    return pt.Corpus.from_counts(counts[:, counts.getnnz(0) > 0])


def closest(topic_word):
    roots = np.sqrt(topic_word)
    return np.sqrt(1 - np.triu(roots @ roots.T, 1).max())


def said(*arguments, **keywords):
    """The fit's warnings, each of which must also have been raised once."""
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", pt.FitWarning)
        fit = pt.fit(*arguments, **keywords)
    assert [str(w.message) for w in raised if w.category is pt.FitWarning] == list(fit.warnings)
    assert all("try " in message for message in fit.warnings)
    return "\n".join(fit.warnings)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (pt.LDA(5), None),
        (pt.PLSA(5), None),
        (pt.LDA(5), pt.ParallelGibbs()),
        (pt.LDA(5), pt.Gibbs()),
        (pt.LDA(5), pt.CVB0()),
        (pt.LDA(5, 0.1, 0.01), pt.TemperedEM()),
    ],
)
def test_a_healthy_fit_finds_the_planted_topics_and_warns_of_nothing(model, method):
    truth = planted()
    fit = pt.fit(model, truth.corpus, method)
    assert not fit.warnings
    overlap = np.sqrt(truth.topic_word) @ np.sqrt(fit.topic_word).T
    assert overlap.max(1).min() > 0.95


def test_the_default_keeps_topics_apart_where_a_free_beta_collapses_them():
    fit = pt.fit(pt.LDA(2), titles())
    assert closest(fit.topic_word) > 0.2
    assert fit.model.beta.sum() < 1.5 * titles().num_tokens / 2
    free = pt.LDA(2, pt.Learned(), pt.Learned())
    assert "topics 0 and 1 are nearly equal" in said(free, titles(), start="annealed")


def test_the_sampled_start_gives_short_texts_a_higher_bound():
    corpus = planted(1500, 300, 12, 6, alpha=0.02, beta=0.05).corpus
    sampled, annealed = (
        pt.fit(pt.LDA(12, 0.02, 0.05), corpus, start=s) for s in ("auto", "annealed")
    )
    assert sampled.history.objective[-1] > annealed.history.objective[-1]
    assert sampled.history.passes[0] > 190 > annealed.history.passes[-1]


def test_weights_that_are_not_whole_get_the_annealed_start():
    weights = small().counts * 0.7
    wanted = pt.fit(pt.LDA(3), weights, start="annealed").topic_word
    assert_array_equal(pt.fit(pt.LDA(3), weights).topic_word, wanted)
    with pytest.warns(UserWarning, match="needs whole counts"):
        assert_array_equal(pt.fit(pt.LDA(3), weights, start="sampled").topic_word, wanted)


@pytest.mark.parametrize("method", [pt.VariationalEM(), pt.CVB0(), pt.ParallelGibbs()])
@pytest.mark.parametrize(("side", "bounds"), [("lower", (4, 9)), ("upper", (0.001, 0.02))])
def test_a_prior_stops_at_its_bound_and_says_so(method, side, bounds):
    model = pt.LDA(3, pt.Learned(bounds=bounds), 0.1)
    fit = pt.fit(model, small(), method)
    assert np.median(fit.model.alpha) == pytest.approx(bounds[side == "upper"], rel=1e-5)
    assert any(f"alpha is at its {side} bound" in message for message in fit.warnings)


def test_an_unused_topic_is_named():
    truth = planted(24, 30, 3, 40)
    start = pt.GivenStart(truth.topic_word, truth.doc_topic * [1, 1, 0])
    assert "1 of 3 topics is unused (2)" in said(pt.LDA(3, 1e-3, 1e-3), small(), start=start)


def test_a_budget_that_ends_too_soon_is_named():
    assert "raising max_steps" in said(pt.LDA(3), small(), start="random", max_steps=3)
    assert "raising passes" in said(pt.LDA(3), small(), start="random", passes=4)
    assert "raising" not in said(pt.LDA(3), small(), start="random", max_steps=3, tol=0)


def test_a_sampler_that_is_still_burning_in_says_so():
    model, corpus = pt.LDA(5), planted().corpus
    assert "kept no sample" in said(model, corpus, pt.Gibbs(), max_steps=20)
    hasty = pt.Gibbs(burn_in=0, thin=1)
    assert "still burning in" in said(model, corpus, hasty, start="random")


def test_a_default_beta_comes_back_as_a_vector_from_any_start():
    first = pt.fit(pt.LDA(3), small())
    assert first.model.beta.shape == pt.fit(pt.LDA(3), small(), start=first).model.beta.shape


def test_warnings_are_saved(tmp_path):
    fit = pt.fit(pt.LDA(3), small(), start="random", max_steps=3)
    fit.save(tmp_path / "model.npz")
    assert pt.load(tmp_path / "model.npz").warnings == fit.warnings != []
