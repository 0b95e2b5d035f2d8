"""CTM and STM: their program, their defaults, and what they recover."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax

import ppl_topics as pt
from tests.corpora import fitted, small, small_with_metadata

PAIRS = np.kron(np.eye(2), [[2, 1.6], [1.6, 2]])


def simulated(num_docs, length, effect=0.0, seed=0):
    """Four topics in two pairs, of which a treatment raises the first. Plain NumPy."""
    rng, treated = np.random.default_rng(seed), np.arange(num_docs) % 2
    eta = rng.multivariate_normal(np.zeros(4), PAIRS, num_docs)
    theta = softmax(eta + effect * np.outer(treated, [1, 0, 0, 0]), 1)
    phi = rng.dirichlet(np.full(200, 0.05), 4)
    counts = rng.multinomial(length, theta @ phi)
    return pt.Corpus.from_counts(counts, metadata={"treated": treated}), theta, phi


def test_the_program_has_the_textbook_density(float64):
    rng, corpus = np.random.default_rng(0), small_with_metadata()
    eta, gamma, phi = rng.normal(size=(24, 3)), rng.normal(size=(3, 2)), rng.dirichlet([1] * 30, 3)
    sigma, year = np.cov(rng.normal(size=(3, 9))), np.arange(24)
    x = np.c_[np.ones(24), (year - year.mean()) / 2 / year.std()]
    expected = (
        stats.invwishart(8, 12 * np.eye(3)).logpdf(sigma)
        + stats.multivariate_normal(cov=2.5**2 * sigma).logpdf(gamma.T).sum()
        + stats.multivariate_normal(cov=sigma).logpdf(eta - x @ gamma.T).sum()
        + stats.dirichlet(np.full(30, 0.1)).logpdf(phi.T).sum()
        + (corpus.counts.toarray() * np.log(softmax(eta, 1) @ phi)).sum()
    )
    values = {"eta": eta, "coefficients": gamma, "covariance": sigma, "topic_word": phi}
    assert pt.STM(3, "year", beta=0.1).log_density(corpus, **values) == pytest.approx(expected)


def test_a_prior_that_leaves_out_the_last_topic_gives_the_same_differences():
    mean, covariance = [1.0, -2.0], [[2.0, 0.5], [0.5, 1.0]]
    model, less_the_last = pt.CTM(3, 0.1, mean, covariance), np.c_[np.eye(2), -np.ones(2)]
    assert_allclose(model.prior_mean(small()) @ less_the_last.T, [mean] * 24)
    assert_allclose(less_the_last @ model.covariance @ less_the_last.T, covariance)


def test_planted_correlations_come_back_and_lda_agrees_with_its_own_proportions():
    corpus, theta, phi = simulated(1000, 30)
    fit = pt.fit(pt.CTM(4), corpus)
    order = pt.metrics.match_topics(phi, fit)[0]
    found = fit.topic_correlations().to_numpy()[np.ix_(order, order)]
    assert_allclose(found, np.corrcoef(theta.T), atol=0.1)

    assert fit.settings["learned"].keys() == {"beta", "coefficients", "covariance"}
    low, high = fit.intervals(0.9).doc_topic
    assert 0.85 < ((low[:, order] < theta) & (theta < high[:, order])).mean() < 0.95

    lda = pt.fit(pt.LDA(3), small()).named({1: "war"})
    assert_allclose(lda.topic_correlations(), np.corrcoef(lda.doc_topic.T))
    assert list(lda.topic_correlations()) == [0, "war", 2]


def test_the_sampled_score_is_the_posterior_mean_under_each_documents_own_prior():
    fit, corpus, rng = fitted("CONTENT"), small_with_metadata(), np.random.default_rng(0)
    seen = rng.binomial(corpus.counts.toarray(), 0.1)
    observed = pt.Corpus.from_counts(seen, corpus.vocabulary, metadata=corpus.metadata)
    noise, total = rng.multivariate_normal(np.zeros(3), fit.model.covariance, 20_000), 0
    known = fit.word_totals > 0
    for doc, mean in enumerate(fit.model.prior_mean(corpus)):
        phi = fit.topic_word_at(group=corpus.metadata["group"][doc])[:, known]
        words = softmax(mean + noise, 1) @ (phi / phi.sum(1, keepdims=True))
        predicted = softmax(np.log(words) @ seen[doc, known]) @ words
        total += corpus.counts[doc].toarray()[0, known] @ np.log(predicted)
    found = pt.metrics.perplexity(fit, corpus, observed=observed, fold_in="sampled", steps=2000)
    assert found == pytest.approx(np.exp(-total / corpus.num_tokens), rel=0.01)


def test_new_documents_get_their_own_prior():
    fit, corpus = fitted("CONTENT"), small_with_metadata()
    assert_allclose(fit.transform(corpus), fit.doc_topic, atol=0.02)
    frame = pd.DataFrame({"year": [1900, 2100], "group": "a"})
    empty = pt.Corpus.from_counts(np.zeros((2, 30)), corpus.vocabulary, metadata=frame)
    logits = fit.model.prior_mean(frame) + np.diag(fit.model.covariance) / 2
    assert_allclose(fit.transform(empty), softmax(logits, 1), atol=1e-4)


def test_draws_have_the_mean_and_covariance_of_q():
    q = fitted("CTM").posterior
    logs = np.log(q.draw(3000).doc_topic[:, 0])
    covariance = np.linalg.inv(
        np.linalg.inv(q.proportions.covariance) + np.diag(q.proportions.information[0])
    )
    odds = np.array([1, -1, 0])
    assert logs.mean(0) @ odds == pytest.approx(q.proportions.centre[0] @ odds, abs=0.05)
    assert np.var(logs @ odds) == pytest.approx(odds @ covariance @ odds, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 20, 40])
def test_the_covariance_stays_positive_definite_on_few_short_texts(size):
    fit = pt.fit(pt.STM(size, "treated"), simulated(30, 4)[0])
    assert 0.05 < np.linalg.eigvalsh(fit.model.covariance)[0] < 10
    assert np.diff(fit.history.objective).min(initial=0) > -0.01


@pytest.mark.slow
def test_an_effect_is_found_at_its_size():
    corpus, theta, phi = simulated(2000, 12, effect=1.5)
    fit = pt.fit(pt.STM(4, "treated"), corpus)
    found = pt.effects(fit, "treated").contrast("treated", 1, 0)["estimate"].to_numpy()
    order = pt.metrics.match_topics(phi, fit)[0]
    assert_allclose(found[order], theta[1::2].mean(0) - theta[::2].mean(0), atol=0.03)


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda: pt.CTM(3, covariance=np.ones((3, 3))), "positive definite"),
        (lambda: pt.CTM(3, covariance=np.eye(5)), "3 or 2 rows"),
        (lambda: pt.CTM(3, coefficients=[1]), "3 rows"),
        (lambda: pt.CTM(3).prior_mean(small()), "fit it"),
        (lambda: pt.STM(3, "a +"), "formula"),
        (lambda: pt.STM(3, "a", content="b", beta=0.1), "beta does not apply"),
        (lambda: pt.STM(3, "a", drift=0.1), "drift does not apply"),
        (lambda: pt.STM(3, "a", content=["b"]), "name of a column"),
    ],
)
def test_a_wrong_declaration_is_refused(declare, cause):
    with pytest.raises(pt.InputError, match=cause):
        declare()
