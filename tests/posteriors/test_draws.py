"""NUTS, and what any posterior says about its uncertainty."""

import numpy as np
import pytest
from scipy import special

import ppl_topics as pt
from ppl_topics.posteriors import Draws
from ppl_topics.verification.enumeration import enumerate_topics
from tests.corpora import planted, small


def test_enumeration_agrees_with_averaging_over_the_prior():
    counts, rng = np.array([[2, 1, 0], [0, 1, 1]]), np.random.default_rng(0)
    alpha, beta = np.array([0.5, 1.5]), np.array([[0.4, 1, 2], [2, 1, 0.6]])
    theta = rng.dirichlet(alpha, (200_000, 2))
    phi = np.stack([rng.dirichlet(row, 200_000) for row in beta], axis=1)
    evidence = np.exp(special.xlogy(counts, theta @ phi).sum((1, 2))).mean()
    exact = enumerate_topics(pt.Corpus.from_counts(counts), alpha, beta)
    assert exact.log_evidence == pytest.approx(np.log(evidence), abs=0.01)


@pytest.mark.slow
def test_nuts_in_float32_learns_priors_and_is_saved(tmp_path):
    symmetric = pt.Learned(symmetric=True, initial=0.5)
    model, method = pt.LDA(3, alpha=None, beta=symmetric), pt.NUTS(warmup=150, draws=150, chains=2)
    start = pt.fit(pt.LDA(3, alpha=0.3, beta=0.1), small())
    fit = pt.fit(model, small(), method, start=start)
    assert fit.posterior.topic_word_draws.shape == (2, 150, 3, 30)
    assert np.median(fit.posterior.r_hat.topic_word) < 1.03
    assert np.median(fit.posterior.effective_sample_size.doc_topic) > 50
    assert fit.posterior.divergences < 10
    assert 0.05 < fit.model.beta < 0.25  # the truth is 0.1
    assert topic_error(fit, planted(24, 30, 3, 40).topic_word) < 0.15

    fit.save(tmp_path / "model.npz")
    assert pt.load(tmp_path / "model.npz").posterior.diagnostics() == fit.posterior.diagnostics()
    back = pt.fit(start.model, small(), start=fit)
    assert back.history.objective[-1] == pytest.approx(start.history.objective[-1], rel=0.005)

    with pytest.warns(UserWarning, match="warm-up"):
        early = pt.fit(model, small(), method, start=start, max_steps=5)
    with pytest.raises(pt.InputError, match="at least 4 draws"):
        early.intervals()
    partial = pt.fit(model, small(), method, start=start, max_steps=160).posterior
    np.testing.assert_allclose(
        np.sort(partial.doc_topic_draws), np.sort(fit.posterior.doc_topic_draws[:, :10])
    )


def topic_error(fit, topics):
    return pt.metrics.topic_distance(topics, fit)


def test_nuts_refuses_a_large_corpus_and_says_what_to_use():
    with pytest.raises(pt.InputError, match=r"limit is 10,000; use Gibbs"):
        pt.fit(pt.LDA(50), planted().corpus, pt.NUTS())


def dirichlet_draws(q, chains=2, draws=2000):
    rng = np.random.default_rng(0)
    return [
        np.stack([rng.dirichlet(row, (chains, draws)) for row in x], 2) for x in (q.gamma, q.rho)
    ]


Q = pt.MeanField(np.array([[9.0, 2, 1], [1, 1, 5]]), 1 + 60 * np.eye(3, 4), np.ones(3), np.ones(4))


def test_switched_labels_are_matched_before_anything_is_averaged():
    theta, phi = dirichlet_draws(Q, draws=200)
    switched_theta, switched_phi = theta.copy(), phi.copy()
    switched_theta[1, 50:], switched_phi[1, 50:] = (
        np.roll(theta, 1, 3)[1, 50:],
        np.roll(phi, 1, 2)[1, 50:],
    )
    switched = Draws(switched_theta, switched_phi)
    assert switched.diagnostics().max_r_hat > 1.5
    assert switched.on_host() == Draws(theta, phi)
    assert switched.on_host().diagnostics().max_r_hat < 1.05


def test_mean_field_intervals_are_the_quantiles_of_its_draws():
    for exact, sampled in zip(
        Q.intervals(0.8), Draws(*dirichlet_draws(Q)).intervals(0.8), strict=True
    ):
        np.testing.assert_allclose(exact, sampled, atol=0.015)


def test_one_topic_has_certain_proportions():
    q = pt.MeanField(np.full((2, 1), 3.0), np.ones((1, 4)), np.ones(1), np.ones(4))
    np.testing.assert_array_equal(q.intervals().doc_topic, 1)
    assert np.isfinite(Draws(*dirichlet_draws(q, draws=20)).diagnostics()).all()


@pytest.mark.parametrize("level", [0, 1, 90, "0.9"])
def test_a_level_is_a_probability(level):
    with pytest.raises(pt.InputError, match="level"):
        Q.intervals(level)
