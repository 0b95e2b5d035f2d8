"""EM and tempered EM against the textbook's equations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import xlogy

import ppl_topics as pt
from tests import reference
from tests.corpora import planted, small

COUNTS = small().counts.toarray()
THETA, PHI = reference.random_parameters(COUNTS, 3)
START = pt.GivenStart(PHI, THETA)

# Li Hang, Statistical Learning Methods, exercise 18.3: the words of nine book titles.
TITLES = [
    "guide investing market stock",
    "dummies investing",
    "book investing market stock",
    "book investing value",
    "investing value",
    "dads guide investing rich rich",
    "estate investing real",
    "dummies investing stock",
    "dads estate investing real rich",
]


def steps(model, method, count=4):
    return pt.fit(model, small(), method, start=START, max_steps=count, tol=0)


@pytest.mark.parametrize("form", ["generative", "cooccurrence"])
@pytest.mark.parametrize(("a", "b"), [(0, 0), (0.3, 0.05)])
def test_both_forms_take_the_textbooks_steps(form, a, b, float64):
    fit = steps(pt.PLSA(3, form), pt.EM(a, b))
    theta, phi = THETA, PHI
    for reported in fit.history.objective:
        theta, phi = reference.em_step(COUNTS, theta, phi, a, b)
        log_prior = xlogy(a, theta).sum() + xlogy(b, phi).sum()
        assert_allclose(reported, reference.log_likelihood(COUNTS, theta, phi) + log_prior, 1e-12)
    assert_allclose(fit.doc_topic, theta, atol=1e-12)
    assert_allclose(fit.topic_word, phi, atol=1e-12)


@pytest.mark.parametrize("form", ["generative", "cooccurrence"])
def test_either_form_gives_every_distribution(form, float64):
    found = steps(pt.PLSA(3, form), pt.EM()).posterior
    lengths = COUNTS.sum(1)
    both = THETA.T * lengths / lengths.sum()
    wanted = both.sum(1), reference.normalise(both), PHI
    for _ in range(4):
        wanted = reference.cooccurrence_step(COUNTS, *wanted)
    topic_prob, topic_doc, topic_word = wanted
    joint = topic_word.T @ np.diag(topic_prob) @ topic_doc

    for estimate in found, found.to_generative(), found.to_cooccurrence():
        assert_allclose(estimate.topic_prob, topic_prob)
        assert_allclose(estimate.topic_doc, topic_doc, atol=1e-12)
        assert_allclose(estimate.doc_prob, lengths / lengths.sum())
        u, sigma, v_transposed = estimate.factors()
        assert_allclose(u @ sigma @ v_transposed, joint, atol=1e-12)
    assert_allclose(found.joint_log_likelihood(small()), xlogy(COUNTS, joint.T).sum())
    conditional = xlogy(COUNTS, reference.normalise(joint.T)).sum()
    assert_allclose(found.conditional_log_likelihood(small()), conditional)
    [(words, probabilities)] = found.responsibilities(small(), [5])
    assert (words == np.flatnonzero(COUNTS[5])).all()
    weights = topic_prob * topic_doc[:, 5] * topic_word.T[words]
    assert_allclose(probabilities, reference.normalise(weights), atol=1e-12)


def test_li_hangs_exercise_reaches_the_best_known_optimum():
    corpus = pt.Corpus.from_texts([title.split() for title in TITLES])
    fit = pt.fit(pt.PLSA(3), corpus, restarts=30)
    assert fit.history.objective[-1] == pytest.approx(-49.269, abs=1e-3)
    assert fit.history.objective[-1] == fit.history.restart_objectives.max()
    assert fit.history.restart_objectives.min() < -49.3


def test_planted_topics_are_recovered():
    truth = planted()
    found, from_truth = (
        reference.match(truth.topic_word, pt.fit(pt.PLSA(5), truth.corpus, start=s).topic_word)[1]
        for s in ("annealed", pt.GivenStart(truth.topic_word, truth.doc_topic))
    )
    assert found < 1.1 * from_truth < 0.12  # what remains is sampling error


def test_acceleration_halves_the_sweeps_and_never_falls():
    def run(method, count):
        corpus = planted().corpus
        return pt.fit(pt.PLSA(5), corpus, method, start="random", max_steps=count, tol=0)

    fast = run(pt.EM(accelerate=True), 100)
    assert fast.history.objective[-1] >= run(pt.EM(), 200).history.objective[-1]
    assert np.diff(fast.history.objective).min() > -0.05
    recomputed = fast.posterior.conditional_log_likelihood(planted().corpus)
    assert fast.history.objective[-1] == pytest.approx(recomputed, rel=1e-6)


@pytest.mark.parametrize("model", [pt.PLSA(3), pt.LDA(3, [0.1, 0.2, 0.3], 0.05)], ids=repr)
def test_tempered_em_follows_its_schedule(model, float64):
    a, b = (model.alpha, model.beta) if isinstance(model, pt.LDA) else (0, 0)
    fit = steps(model, pt.TemperedEM([0.6, 0.7, 0.8]))
    theta, phi = THETA, PHI
    for tau in 0.6, 0.7, 0.8, 0.8:
        theta, phi = reference.em_step(COUNTS, theta, phi, a, b, tau)
    assert_allclose(fit.doc_topic, theta, atol=1e-12)
    assert_allclose(fit.topic_word, phi, atol=1e-12)
    tempered = reference.log_likelihood(COUNTS, theta**0.8, phi**0.8) / 0.8
    log_prior = xlogy(a, theta).sum() + xlogy(b, phi).sum()
    assert_allclose(fit.history.objective[-1], tempered + log_prior)
    assert fit.tuned == {"tau": 0.8}


@pytest.mark.slow
def test_validation_lowers_tau_where_plain_em_overfits():
    train, test = pt.metrics.split(planted(200, 400, 5, 30).corpus, 0.25)
    model = pt.LDA(20, 0.01, 0.001)
    chosen = pt.fit(model, train, pt.TemperedEM(validation_share=0.1), start="random")
    plain, *tempered = (
        pt.metrics.perplexity(pt.fit(model, train, pt.TemperedEM(tau), start="random"), test)
        for tau in (1.0, 0.9, 0.8, 0.7, 0.6)
    )
    assert chosen.tuned["tau"] < 0.9
    assert chosen.history.passes[0] > 40
    assert pt.metrics.perplexity(chosen, test) < 1.02 * min(tempered) < plain
