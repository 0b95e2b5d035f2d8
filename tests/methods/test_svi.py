import runpy
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from numpyro.distributions import Dirichlet, constraints
from numpyro.infer.autoguide import AutoDelta
from numpyro.optim import Adam

import ppl_topics as pt
from ppl_topics.metrics import perplexity, topic_distance
from tests.corpora import planted, small

EXAMPLE = Path(__file__).parents[2] / "examples" / "correlated_topics.py"
UNCONVERGED = pt.AnnealedStart(sweeps=20)


def test_plsa_reaches_the_likelihood_of_em_and_reports_it():
    corpus = planted().corpus
    by_em = pt.fit(pt.PLSA(5), corpus, start=UNCONVERGED, tol=1e-7)
    by_svi = pt.fit(pt.PLSA(5), corpus, pt.SVI(), start=UNCONVERGED)
    first, last = by_svi.history.objective[[0, -1]]
    assert abs(last - by_em.history.objective[-1]) < 1e-3 * corpus.num_tokens < last - first
    assert last == pytest.approx(by_svi.posterior.conditional_log_likelihood(corpus), rel=1e-6)
    with pytest.raises(pt.InputError, match="point estimate"):
        by_svi.intervals()


def test_smoothed_minibatches_of_the_cooccurrence_form_find_the_optimum_of_em():
    model, smoothing = pt.PLSA(3, "cooccurrence"), {"doc_smoothing": 2, "word_smoothing": 1}
    by_em = pt.fit(model, small(), pt.EM(**smoothing), tol=1e-7)
    by_svi = pt.fit(model, small(), pt.SVI(batch_size=8, learning_rate=0.03, **smoothing))
    np.testing.assert_allclose(by_svi.doc_topic, by_em.doc_topic, atol=0.02)
    np.testing.assert_allclose(by_svi.topic_word, by_em.topic_word, atol=0.02)


@pytest.mark.slow
def test_lda_agrees_with_variational_em_and_each_starts_from_the_other():
    model, corpus = pt.LDA(5, alpha=0.3, beta=0.1), planted().corpus
    truth = planted()
    test = np.random.default_rng(1).multinomial(100, truth.doc_topic[:60] @ truth.topic_word)
    by_em = pt.fit(model, corpus, start=UNCONVERGED)
    by_svi = pt.fit(model, corpus, pt.SVI(), start=UNCONVERGED, max_steps=400)
    assert perplexity(by_svi, test) == pytest.approx(perplexity(by_em, test), rel=0.01)
    assert topic_distance(by_svi, by_em) < 0.06
    assert by_svi.history.objective[-50:].mean() > by_em.history.objective[-1]  # Jensen

    onwards = pt.fit(model, corpus, pt.SVI(learning_rate=1e-6), start=by_em, max_steps=1)
    np.testing.assert_allclose(onwards.topic_word, by_em.topic_word, atol=1e-3)
    back = pt.fit(model, corpus, start=by_svi, max_steps=1)
    assert back.history.objective[0] >= by_svi.posterior.bound(corpus)


@pytest.mark.slow
def test_the_explicit_guide_learns_the_bounds_optimum_from_minibatches_under_seed_words():
    beta = np.full((3, 30), 0.1)
    beta[0, :5] = 20
    model = pt.LDA(3, alpha=pt.Learned(symmetric=True, initial=2.0), beta=beta)
    fit = pt.fit(model, small(), pt.SVI("explicit", batch_size=8), max_steps=3000)
    optimum = pt.fit(model, small(), start=fit, tol=1e-7)
    bound = fit.posterior.bound(small())
    assert bound == pytest.approx(optimum.history.objective[-1], rel=2e-3)
    assert fit.history.objective[-1000:].mean() == pytest.approx(bound, rel=0.01)
    assert fit.model.alpha == pytest.approx(optimum.model.alpha, rel=0.15)
    np.testing.assert_allclose(fit.posterior.beta, beta, rtol=1e-6)


@pytest.mark.slow
def test_float32_holds_at_a_large_vocabulary_of_mostly_unused_words():
    corpus = planted(10, 30_000, 2, 50).corpus
    model = pt.LDA(2, beta=pt.Learned())  # a β for each word, so that the unused ones fall
    fit = pt.fit(model, corpus, pt.SVI(learning_rate=0.5), start="random", max_steps=40)
    assert fit.history.objective[-1] > fit.history.objective[0]
    assert (fit.topic_word > 0).all()
    assert np.median(fit.model.beta) < 0.01


def test_a_guide_and_an_optimiser_of_ones_own():
    def topics_and_one_precision(entries):
        rho = numpyro.param("rho", 0.1 + 300 * by_em.topic_word, constraint=constraints.positive)
        with numpyro.plate("topics", 3):
            numpyro.sample("topic_word", Dirichlet(rho))
        precision = numpyro.param("precision", 1.0, constraint=constraints.positive)
        with entries.documents():
            numpyro.sample("doc_topic", Dirichlet(precision * by_em.doc_topic))

    model = pt.LDA(3, alpha=0.3, beta=0.1)
    by_em = pt.fit(model, small())
    fit = pt.fit(model, small(), pt.SVI(topics_and_one_precision, Adam(0.05)), max_steps=300)
    np.testing.assert_allclose(fit.doc_topic, by_em.doc_topic, atol=1e-5)
    assert 10 < fit.posterior.gamma.sum(1).mean() < 60  # the documents have 40 tokens


def test_an_automatic_point_guide_finds_the_map_estimate():
    fit = pt.fit(pt.LDA(3, alpha=2, beta=2), small(), pt.SVI(AutoDelta))
    by_em = pt.fit(pt.PLSA(3), small(), pt.EM(doc_smoothing=1, word_smoothing=1), tol=1e-7)
    np.testing.assert_allclose(fit.topic_word, by_em.topic_word, atol=5e-3)


@pytest.mark.slow
def test_a_correlated_model_finds_its_correlations_and_is_saved(tmp_path):
    model = runpy.run_path(str(EXAMPLE))["CorrelatedTopics"](4)
    rng, correlation = np.random.default_rng(0), np.kron(np.eye(2), [[1, 0.8], [0.8, 1]])
    weights = np.exp(rng.multivariate_normal(np.zeros(4), 4 * correlation, 200))
    topics = rng.dirichlet(np.full(60, 0.1), 4)
    counts = rng.multinomial(100, weights / weights.sum(1, keepdims=True) @ topics)
    fit = pt.fit(model, counts)
    order, distance = pt.metrics.match_topics(topics, fit)
    found = fit.posterior.parameters["correlation"][np.ix_(order, order)]
    assert distance.mean() < 0.1
    assert min(found[0, 1], found[2, 3]) > found[:2, 2:].max() + 0.3

    fit.save(tmp_path / "model.npz")
    loaded = pt.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.topic_word, fit.topic_word)
    np.testing.assert_array_equal(loaded.intervals().doc_topic, fit.intervals().doc_topic)


class Mistaken(pt.Model):
    def program(self, entries):
        with numpyro.plate("topics", self.num_topics):
            topics = numpyro.sample("topic_word", Dirichlet(jnp.ones(entries.num_words)))
        with entries.documents() as docs:
            proportions = numpyro.sample("doc_topic", Dirichlet(jnp.ones(3)))
            pt.observe_words(entries, docs, proportions[:, : self.num_topics], topics)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (pt.LDA(3), {"guide": "normal"}, "guide must be"),
        (pt.LDA(3), {"optimizer": "adam"}, "optimizer must be"),
        (pt.LDA(3), {"batch_size": 0}, "batch_size"),
        (pt.LDA(3), {"doc_smoothing": 1}, "smoothing is for PLSA"),
        (pt.LDA(3), {"guide": lambda entries: None}, "must sample .*doc_topic"),
        (pt.PLSA(3), {"guide": "explicit"}, "explicit guide needs"),
        (Mistaken(2), {}, r"'doc_topic' of shape \(24, 2\)"),
        (Mistaken(3), {}, "outside every plate"),
    ],
)
def test_what_cannot_work_is_refused(model, settings, message):
    with pytest.raises(pt.InputError, match=message):
        pt.fit(model, small(), pt.SVI(**settings))
