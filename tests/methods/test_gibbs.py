"""The collapsed sampler against enumeration, and against NUTS."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import ppl_topics as pt
from tests import reference
from tests.corpora import small

COUNTS = np.array([[2, 1, 0], [0, 1, 2], [1, 0, 1]])
ALPHA = np.array([0.4, 0.9])


def enumerate_posterior(beta):
    """Every assignment's topic counts, and its posterior probability."""
    doc, word = (np.repeat(ids, COUNTS[COUNTS > 0]) for ids in np.nonzero(COUNTS))
    indicators = np.eye(2)[list(itertools.product(range(2), repeat=len(doc)))]
    docs = np.einsum("nd,snk->sdk", np.eye(3)[doc], indicators)
    words = np.einsum("nv,snk->skv", np.eye(3)[word], indicators)
    log_joints = [reference.log_joint(*pair, ALPHA, beta) for pair in zip(docs, words, strict=True)]
    return docs, words, softmax(log_joints)


def assert_within_error(draws, exact, batches=40):
    """Within 4.5 standard errors, which batch means estimate for a correlated chain."""
    means = draws.reshape(batches, -1, *np.shape(exact)).mean(1)
    error = means.std(0, ddof=1) / np.sqrt(batches)
    assert error.max() < 0.02
    assert (np.abs(means.mean(0) - exact) < 4.5 * error).all()


def sample(beta):
    method = pt.Gibbs(burn_in=50, thin=2, num_draws=8000)
    return pt.fit(pt.LDA(2, ALPHA, beta), COUNTS, method, start="random")


@pytest.mark.parametrize("beta", [0.6, np.array([[2, 0.3, 0.3], [0.3, 0.3, 1]])])
def test_samples_follow_the_enumerated_posterior(beta):
    docs, words, probability = enumerate_posterior(beta)
    fit = sample(beta)
    totals = np.eye(9)[docs[:, :, 0].sum(1).astype(int)]
    assert_within_error(np.eye(9)[fit.posterior.doc_counts[:, :, 0].sum(1)], probability @ totals)

    topics = reference.normalise(fit.posterior.word_counts.swapaxes(1, 2) + beta)
    assert_within_error(topics, np.tensordot(probability, reference.normalise(words + beta), 1))
    assert_allclose(fit.topic_word, topics.mean(0), atol=1e-4)
    proportions = np.tensordot(probability, reference.normalise(docs + ALPHA), 1)
    assert_within_error(fit.posterior.doc_topic_draws[0], proportions)


@pytest.mark.slow
def test_gibbs_and_nuts_agree_with_enumeration_on_each_documents_word_probabilities():
    docs, words, probability = enumerate_posterior(0.6)
    means = reference.normalise(docs + ALPHA) @ reference.normalise(words + 0.6)
    nuts = pt.fit(pt.LDA(2, ALPHA, 0.6), COUNTS, pt.NUTS(warmup=300, draws=1000), start="random")
    for posterior in sample(0.6).posterior, nuts.posterior:
        draws = posterior.doc_topic_draws @ posterior.topic_word_draws
        assert_within_error(draws, np.tensordot(probability, means, 1))


def test_intervals_hold_their_share_of_the_draws():
    fit = sample(0.6)
    low, high = fit.posterior.intervals(0.8).doc_topic
    draws = fit.posterior.doc_topic_draws[0]
    assert_allclose(((low < draws) & (draws < high)).mean(0), 0.8, atol=0.04)


@pytest.mark.parametrize(("steps", "kept"), [(3, 0), (9, 2), (61, 28)])
@pytest.mark.optimised
def test_burn_in_and_thinning_decide_what_is_kept(steps, kept):
    fit = pt.fit(pt.LDA(3), small(), pt.Gibbs(burn_in=5, thin=2), max_steps=steps)
    samples = fit.posterior
    assert samples.num_samples == kept
    assert len(samples.doc_counts) == np.clip(kept, 1, 20)
    assert (samples.doc_counts.sum(2) == small().doc_lengths).all()
    counts = samples.doc_counts[-1], samples.word_counts[-1].T
    log_joint = reference.log_joint(*counts, fit.model.alpha, fit.model.beta)
    assert fit.history.objective[-1] == pytest.approx(log_joint, rel=1e-5)
