"""A fit's intervals hold the truth as often as they say."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import ppl_topics as pt
from ppl_topics.posteriors.marginals import Marginals
from ppl_topics.results.training import Training
from tests import planted as covariates
from tests.corpora import planted, small


def coverage(intervals, fit, truth):
    """Of the proportions, of all words, and of each topic's ten leading words."""
    order = pt.metrics.match_topics(truth.topic_word, fit).order
    (doc_low, doc_high), (word_low, word_high) = intervals
    docs = (doc_low[:, order] <= truth.doc_topic) & (truth.doc_topic <= doc_high[:, order])
    words = (word_low[order] <= truth.topic_word) & (truth.topic_word <= word_high[order])
    leading = np.take_along_axis(words, np.argsort(-truth.topic_word)[:, :10], 1)
    return docs.mean(), words.mean(), leading.mean()


@pytest.mark.parametrize("length", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_the_default_intervals_cover(length):
    found = []
    for seed in range(3):
        truth = planted(270, 200, 5, length, seed=seed)
        fit = pt.fit(pt.LDA(5), truth.corpus)
        found.append([coverage(one.intervals(0.9), fit, truth) for one in (fit, fit.posterior)])
    of_chain, of_mean_field = np.mean(found, 0)
    assert (of_chain > 0.85).all() and (of_chain < 0.95).all()
    assert of_mean_field[0] < 0.83


def test_a_samplers_own_intervals_cover_the_rare_words_of_sparse_topics():
    truth = planted(270, 200, 5, 100, 0.3, 0.03)
    fit = pt.fit(pt.LDA(5, 0.3, 0.03), truth.corpus, pt.ParallelGibbs())
    assert coverage(fit.posterior.intervals(0.9), fit, truth)[1] > 0.87


@pytest.mark.parametrize("prior", [0.001, 0.05, 2.0])
def test_the_ends_are_the_quantiles_of_the_mixture_of_samples(prior):
    rng = np.random.default_rng(0)
    samples, found = rng.poisson([0.02, 0.3, 1, 4, 50, 0], (400, 1, 6)), Marginals((1, 6))
    for counts in samples:
        found.add(counts, prior)
    own = samples + prior
    for end, level in zip(found.interval(0.05, 0.95), (0.05, 0.95), strict=True):
        below = special.betainc(own, own.sum(2, keepdims=True) - own, end).mean(0)
        np.testing.assert_allclose(below[end > 0], level, atol=0.025)
        assert (end > 0).all() or prior == 0.001  # whose quantiles are too small for a float


def test_each_entry_has_its_own_ends_when_rows_repeat_and_the_prior_changes():
    rng = np.random.default_rng(0)
    samples = rng.poisson([0, 0.5, 9], (60, 2, 3))[:, [0, 1, 0]]
    priors, found = np.repeat(rng.uniform(0.5, 0.7, (6, 1, 3)), 10, 0), Marginals((3, 3))
    for counts, prior in zip(samples, priors, strict=True):
        found.add(counts, prior)
    own = samples + priors
    betas = stats.beta(own, own.sum(2, keepdims=True) - own)
    moments = np.array([betas.moment(1), betas.moment(2)])
    for end, level in zip(found.interval(0.05, 0.95), (0.05, 0.95), strict=True):
        for at in np.ndindex(3, 3):
            below, is_zero = 0, samples[:, *at] == 0
            for kind in filter(np.any, (is_zero, ~is_zero)):
                mean, square = moments[:, kind, *at].mean(1)
                size = (mean - square) / (square - mean**2)
                below += kind.mean() * special.betainc(mean * size, (1 - mean) * size, end[at])
            assert below == pytest.approx(level, abs=1e-6)


def test_dmr_has_intervals_around_its_means():
    fit = covariates.fitted()
    for (low, high), mean in zip(fit.intervals(), (fit.doc_topic, fit.topic_word), strict=True):
        assert ((low < mean) & (mean < high)).mean() > 0.9


def test_intervals_need_all_the_documents_that_were_fitted():
    fit, half = pt.fit(pt.LDA(3), small()), small().subset(slice(12))
    reopened = replace(fit, training=Training())
    with pytest.raises(pt.InputError, match="intervals need the corpus"):
        reopened.intervals()
    np.testing.assert_array_equal(reopened.intervals(0.9, small())[1], fit.intervals(0.9)[1])
    updated = pt.update(fit, half)
    with pytest.raises(pt.InputError, match="all the documents that were fitted"):
        fit.intervals(0.9, half)
    with pytest.raises(pt.InputError, match="keeps only 12 of its documents"):
        updated.intervals()
    both = np.vstack([small().counts.toarray(), half.counts.toarray()])
    assert updated.intervals(0.9, both).doc_topic.low.shape == (36, 3)
