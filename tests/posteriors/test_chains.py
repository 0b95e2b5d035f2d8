"""Several chains: matched topics, R-hat, and draws that follow the seed."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ppl_topics as pt
from tests.corpora import planted, small


@cache
def four_chains(kind):
    return pt.fit(
        pt.LDA(3), planted(60, 90, 3, 60).corpus, kind(chains=4, burn_in=50, thin=4, num_draws=40)
    )


@pytest.mark.parametrize("kind", [pt.Gibbs, pt.ParallelGibbs])
def test_chains_on_well_separated_topics_agree(kind):
    fit = four_chains(kind)
    draws = fit.posterior.topic_word_draws
    assert draws.shape == (4, 40, 3, 90)
    assert np.abs(draws.mean(1) - fit.topic_word).sum(-1).max() < 0.05  # the topics are matched
    assert not np.array_equal(*fit.posterior.word_counts[[0, 40]])
    common = fit.topic_word > 0.01
    assert_allclose(fit.posterior.r_hat.topic_word[common], 1, atol=0.1)
    assert np.median(fit.posterior.effective_sample_size.topic_word[common]) > 80
    assert not fit.warnings


def test_arviz_finds_the_same_r_hat_and_sample_size():
    import arviz

    fit = four_chains(pt.Gibbs)
    draws, posterior = fit.to_arviz(), fit.posterior
    theirs = arviz.rhat(draws, var_names=["topic_word"], method="rank")["topic_word"]
    assert_allclose(posterior.r_hat.topic_word, theirs, atol=1e-6)
    theirs = arviz.ess(draws, var_names=["topic_word"], method="bulk")["topic_word"]
    assert np.median(posterior.effective_sample_size.topic_word / theirs) == pytest.approx(1, 0.1)


def test_r_hat_sees_chains_that_differ_only_in_their_spread():
    spreads = np.array([0.1, 0.1, 0.005, 0.005])[:, None]
    share = 0.5 + spreads * np.random.default_rng(0).standard_normal((4, 500))
    draws = np.stack([share, 1 - share], -1)[:, :, None]
    assert pt.Draws(np.ones((4, 500, 1, 1)), draws).diagnostics().max_r_hat > 1.2


def test_chains_in_different_modes_are_flagged_and_not_blended(tmp_path):
    """Two topics can share four groups of documents in several equally good ways."""
    counts = np.random.default_rng(0).poisson(np.kron(np.eye(4), np.full((10, 10), 3)))
    fit = pt.fit(pt.LDA(2, 0.05, 0.05), counts, pt.Gibbs(chains=4), start="random")
    assert fit.posterior.diagnostics().max_r_hat > 1.5
    assert "the 4 chains disagree" in fit.warnings[-1]
    fit.save(tmp_path / "model.npz")
    as_draws = pt.Draws(fit.posterior.doc_topic_draws, fit.posterior.topic_word_draws).on_host()
    for found in fit, pt.load(tmp_path / "model.npz"), as_draws:
        of_groups = found.topic_word.reshape(2, 4, 10).sum(2)
        assert (of_groups.min(0) < 0.01).all()  # each group belongs to one topic
        assert (found.doc_topic.max(1) > 0.95).all()


def test_chains_are_saved_as_chains(tmp_path):
    fit = four_chains(pt.Gibbs)
    fit.save(tmp_path / "model.npz")
    loaded = pt.load(tmp_path / "model.npz").posterior
    assert_array_equal(loaded.topic_word_draws, fit.posterior.topic_word_draws)


def test_fits_with_different_seeds_share_no_noise():
    def noise(seed):
        samples = pt.fit(pt.LDA(3, 1.0, 1.0), small(), pt.Gibbs(), seed=seed).posterior
        gamma = samples.doc_counts + 1.0
        return np.ravel(samples.doc_topic_draws[0] - gamma / gamma.sum(-1, keepdims=True))

    assert_array_equal(noise(1), noise(1))
    samples = pt.fit(pt.LDA(3, 1.0, 1.0), small(), pt.Gibbs(), seed=1).posterior
    assert samples.seed != pt.fit(pt.LDA(3, 1.0, 1.0), small(), pt.Gibbs(), seed=2).posterior.seed
    assert not np.isclose(samples.with_seed(2).doc_topic_draws, samples.doc_topic_draws).any()
    assert abs(np.corrcoef(noise(1), noise(2))[0, 1]) < 0.15
