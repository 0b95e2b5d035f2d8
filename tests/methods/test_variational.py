"""Variational EM, online VB and CVB0 against the textbook's equations."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import digamma

import ppl_topics as pt
from tests import reference
from tests.corpora import planted, small

COUNTS = small().counts.toarray()
THETA, PHI = reference.random_parameters(COUNTS, 3)
FIRST_ETA = reference.normalise(THETA[:, None, :] * PHI.T[None])
SYMMETRIC = pt.Learned(symmetric=True)
MODELS = {
    "fixed": pt.LDA(3, [0.1, 0.2, 0.3], np.random.default_rng(0).uniform(0.01, 1, (3, 30))),
    "vector": pt.LDA(3, pt.Learned(), pt.Learned()),
    "symmetric": pt.LDA(3, SYMMETRIC, SYMMETRIC),
}


def steps(model, method=None, count=4):
    return pt.fit(model, small(), method, start=pt.GivenStart(PHI, THETA), max_steps=count, tol=0)


@pytest.mark.parametrize("priors", MODELS)
def test_updates_and_every_term_equal_the_equations(priors, float64):
    model = MODELS[priors]
    fit = steps(model)
    fixed = priors == "fixed"
    alpha, beta = (model.alpha, model.beta) if fixed else (np.full(3, 0.1), np.full(30, 0.01))
    eta = FIRST_ETA
    for reported in fit.history.objective:
        weighted = COUNTS[:, :, None] * eta
        gamma, rho = alpha + weighted.sum(1), beta + weighted.sum(0).T
        if not fixed:
            symmetric = priors == "symmetric"
            alpha = reference.best_prior(reference.expected_log(gamma).mean(0), symmetric)
            beta = reference.best_prior(reference.expected_log(rho).mean(0), symmetric)
        eta = reference.eta(gamma, rho)
        terms = reference.bound_terms(COUNTS, gamma, rho, alpha, beta)
        assert_allclose(reported, terms[:4].sum() - terms[4:].sum(), rtol=1e-9)

    assert_allclose(fit.posterior.gamma, gamma, rtol=1e-7)
    assert_allclose(fit.posterior.rho, rho, rtol=1e-7)
    assert_allclose(fit.model.alpha, alpha, rtol=1e-7)
    assert_allclose(fit.model.beta, beta, rtol=1e-7)
    assert_allclose(fit.posterior.bound_terms(small()), terms, rtol=1e-7)
    [(words, probabilities)] = fit.posterior.responsibilities(small(), [7])
    assert_allclose(probabilities, eta[7, words], atol=1e-7)


@pytest.mark.parametrize("priors", MODELS)
def test_the_bound_never_falls(priors, float64):
    objective = steps(MODELS[priors], count=300).history.objective
    assert np.diff(objective).min() > -1e-9


@pytest.mark.optimised
def test_float32_reports_the_bound_of_its_result(each_layout):
    fit = steps(pt.LDA(3), count=30)
    wanted = reference.bound(COUNTS, fit.posterior)
    assert fit.history.objective[-1] == pytest.approx(wanted, rel=2e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "tolerance"),
    # A left-out α also stands in for the tokens that mean field drops, so small entries are larger.
    [(pt.Learned(), {"rtol": 0.2}), (None, {"atol": 0.05})],
    ids=["learned", "left out"],
)
def test_planted_topics_and_an_asymmetric_alpha_are_recovered(prior, tolerance):
    alpha = np.array([1.0, 0.5, 0.25, 0.12, 0.06])
    truth = planted(1500, 200, 5, 200, tuple(alpha), 0.05)
    fit = pt.fit(pt.LDA(5, prior), truth.corpus)
    order, distance = reference.match(truth.topic_word, fit.topic_word)
    assert distance < 0.06
    assert_allclose(fit.model.alpha[order], alpha, **tolerance)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_annealing_loses_no_planted_topic_and_beats_a_random_start(seed):
    truth = planted(1000, 1000, 20, 100, 0.1, 0.02)
    annealed, random = (
        pt.fit(pt.LDA(20, 0.1, 0.02), truth.corpus, start=start, seed=seed, max_steps=30)
        for start in ("annealed", "random")
    )
    # Two different topics are about 0.95 apart.
    assert pt.metrics.match_topics(truth.topic_word, annealed).distance.max() < 0.2
    assert annealed.history.objective[-1] > random.history.objective[-1]
    assert (annealed.history.passes[0], random.history.passes[0]) == (52, 2)


def test_a_fit_goes_on_from_an_earlier_one(float64):
    resumed = pt.fit(pt.LDA(3), small(), start=steps(pt.LDA(3)), max_steps=3, tol=0)
    assert_allclose(resumed.posterior.rho, steps(pt.LDA(3), count=7).posterior.rho, rtol=1e-9)


def test_seed_words_steer_their_topics():
    truth = planted()
    exclusive = truth.topic_word * reference.normalise(truth.topic_word.T).T ** 4
    seeds = {f"t{k}": [f"W{word}" for word in np.argsort(-exclusive[k])[:2]] for k in (3, 0, 4)}
    model = pt.LDA.seeded(5, truth.corpus, seeds)
    for seed in range(3):
        fit = pt.fit(model, truth.corpus, seed=seed)
        order, _ = reference.match(truth.topic_word, fit.topic_word)
        assert order[[3, 0, 4]].tolist() == [0, 1, 2]
    assert fit.topic_names == ["t3", "t0", "t4", "3", "4"]


def test_online_vb_with_one_batch_and_a_full_step_is_variational_em(float64):
    online = steps(pt.LDA(3), pt.OnlineVB(batch_size=24, decay=0, local_steps=1))
    batch = steps(pt.LDA(3))
    assert_allclose(online.history.objective, batch.history.objective, rtol=1e-11)
    for name in "gamma", "rho", "alpha", "beta":
        assert_allclose(getattr(online.posterior, name), getattr(batch.posterior, name), rtol=1e-8)


def expected_counts_of(new, q, local_steps):
    gamma = np.ones((len(new), 3))
    for _ in range(local_steps):
        weighted = new[:, :, None] * reference.eta(gamma, q.rho)
        gamma = q.alpha + weighted.sum(1)
    return gamma, weighted.sum(0).T


def test_an_update_adds_the_expected_counts_of_its_documents(float64):
    before, new = steps(MODELS["fixed"]), COUNTS[:6]
    after, q = pt.update(before, new), before.posterior
    gamma, counts = expected_counts_of(new, q.replace(rho=q.beta + (q.rho - q.beta) * 30 / 24), 30)
    assert_allclose(after.posterior.gamma, gamma)
    assert_allclose(after.posterior.rho, q.rho + counts)
    assert after.tuned["documents"] == 30


def test_a_small_minibatch_gets_its_share_of_the_rate(float64):
    before, new = steps(MODELS["fixed"]), COUNTS[:6]
    after = pt.update(before, new, pt.OnlineVB(local_steps=3, decay=0.7, delay=2))
    q = before.posterior
    q = q.replace(rho=q.beta + (q.rho - q.beta) * 30 / 24)
    rate = 6 / 256 * (2 + 30 / 256) ** -0.7
    rho = (1 - rate) * q.rho + rate * (q.beta + 30 / 6 * expected_counts_of(new, q, 3)[1])
    assert_allclose(after.posterior.rho, rho)


def test_an_update_says_how_many_tokens_the_model_has_no_word_for(float64):
    words = [f"w{word}" for word in range(COUNTS.shape[1])]
    before = dataclasses.replace(steps(MODELS["fixed"]), vocabulary=words)
    new = pt.Corpus.from_counts(np.column_stack([COUNTS[:6], range(6)]), [*words, "new"])
    with pytest.warns(pt.InputWarning, match=f"15 of {new.num_tokens} tokens were dropped"):
        pt.update(before, new, pt.OnlineVB(local_steps=3, decay=0.7, delay=2))


@pytest.mark.slow
def test_a_stream_of_minibatches_recovers_planted_topics(tmp_path):
    truth = planted(1500, 200, 5, 200, (1.0, 0.5, 0.25, 0.12, 0.06), 0.05)
    truth.corpus.write(tmp_path / "docword.planted.txt", "uci")
    stream = pt.stream_corpus(tmp_path / "docword.planted.txt", part_size=300)
    fit = pt.fit_stream(pt.LDA(5), stream, pt.OnlineVB(batch_size=64), passes=2)
    assert reference.match(truth.topic_word, fit.topic_word)[1] < 0.15  # a lost one adds 0.2
    assert len(fit.history) == 10
    assert (fit.word_totals == truth.corpus.word_totals).all()
    assert fit.posterior.rho.sum() == pytest.approx(truth.corpus.num_tokens, rel=0.01)
    assert fit.model.alpha.max() > 5 * fit.model.alpha.min()


def minka_on_means(prior, counts):
    present = np.maximum(-np.expm1(-counts), 1e-30)
    above = (present * (digamma(counts / present + prior) - digamma(prior))).sum(0)
    below = (digamma(counts.sum(1) + prior.sum()) - digamma(prior.sum())).sum()
    return np.maximum(prior * above / below, 1e-6)


@pytest.mark.parametrize("priors", ["fixed", "vector"])
def test_cvb0_equals_its_equations(priors, each_layout, float64):
    model = MODELS[priors]
    fit = steps(model, pt.CVB0())
    fixed = priors == "fixed"
    alpha, beta = (model.alpha, model.beta) if fixed else (np.full(3, 0.1), np.full(30, 0.01))
    eta = FIRST_ETA * (COUNTS > 0)[:, :, None]
    for reported in fit.history.objective:
        docs, words = (COUNTS[:, :, None] * eta).sum(1), (COUNTS[:, :, None] * eta).sum(0).T
        if not fixed:
            alpha, beta = minka_on_means(alpha, docs), minka_on_means(beta, words)
        gamma, rho = alpha + docs, beta + words
        weights = (gamma[:, None, :] - eta) * (rho.T[None] - eta) / (rho.sum(1) - eta)
        eta = reference.normalise(weights) * (COUNTS > 0)[:, :, None]
        means = reference.normalise(gamma), reference.normalise(rho)
        assert_allclose(reported, reference.log_likelihood(COUNTS, *means), rtol=1e-10)
    assert_allclose(fit.posterior.gamma, gamma, rtol=1e-9)
    assert_allclose(fit.posterior.rho, rho, rtol=1e-9)


@pytest.mark.parametrize("method", [pt.CVB0(), pt.Gibbs(burn_in=100, thin=1)], ids=repr)
def test_collapsed_methods_learn_the_planted_priors(method):
    fit = pt.fit(pt.LDA(5, beta=SYMMETRIC), planted().corpus, method)
    assert_allclose(fit.model.alpha, 0.3, rtol=0.3)
    assert fit.model.beta == pytest.approx(0.1, rel=0.35)
