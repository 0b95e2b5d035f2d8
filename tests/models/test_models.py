"""The one declaration of each model simulates and scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import xlogy
from scipy.stats import dirichlet

import ppl_topics as pt
from tests import reference
from tests.corpora import small

MODELS = [pt.LDA(3, 0.5, 0.5), pt.PLSA(3), pt.PLSA(3, "cooccurrence")]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_simulated_words_follow_the_true_parameters(model):
    truth = model.simulate(6, 10, 5000, seed=1)
    counts = truth.corpus.counts.toarray()
    expected = counts.sum(1, keepdims=True) * (truth.doc_topic @ truth.topic_word)
    assert counts.sum() == 30000
    assert (np.abs(counts - expected) < 4.5 * np.sqrt(expected) + 1).all()
    assert (model.simulate(6, 10, 5000, seed=1).corpus.counts != counts).sum() == 0
    assert (model.simulate(6, 10, 5000, seed=2).corpus.counts != counts).sum() > 0


def test_simulation_takes_lengths_priors_and_given_topics():
    topics = np.eye(3, 4)
    lengths = np.arange(2000) % 7
    truth = pt.LDA(3, alpha=[8, 1, 1]).simulate(2000, 4, lengths, topic_word=topics)
    assert_allclose(truth.topic_word, topics)
    assert (truth.corpus.doc_lengths == lengths).all()
    assert truth.corpus.word_totals[3] == 0
    assert_allclose(truth.doc_topic.mean(0), [0.8, 0.1, 0.1], atol=0.02)


def test_log_densities_equal_their_formulas(float64):
    counts = small().counts.toarray()
    theta, phi = reference.random_parameters(counts, 3)
    conditional = reference.log_likelihood(counts, theta, phi)
    doc_prob = counts.sum(1) / counts.sum()
    joint = conditional + xlogy(counts.sum(1), doc_prob).sum()
    priors = dirichlet.logpdf(theta.T, [1, 2, 3]).sum() + dirichlet.logpdf(phi.T, [0.5] * 30).sum()
    both = theta.T * doc_prob
    other_form = {"topic_prob": both.sum(1), "topic_doc": reference.normalise(both)}

    found = [
        pt.LDA(3, [1, 2, 3], 0.5).log_density(small(), doc_topic=theta, topic_word=phi),
        pt.PLSA(3).log_density(small(), doc_topic=theta, topic_word=phi),
        pt.PLSA(3, "cooccurrence").log_density(small(), topic_word=phi, **other_form),
    ]
    assert_allclose(found, [conditional + priors, joint, joint], rtol=1e-12)


def test_models_are_immutable_values():
    model = pt.LDA(2, alpha=[1, 2], beta=pt.Learned(symmetric=True))
    assert model == pt.LDA(2, np.array([1.0, 2.0]), pt.Learned(symmetric=True))
    assert model != model.replace(alpha=[1, 3])
    assert repr(pt.LDA(20, alpha=0.1)) == "LDA(num_topics=20, alpha=0.1)"
    with pytest.raises(AttributeError):
        model.num_topics = 3


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda: pt.LDA(0), "num_topics"),
        (lambda: pt.PLSA(2.5), "num_topics"),
        (lambda: pt.PLSA(2, form="joint"), "form"),
        (lambda: pt.LDA(2, alpha=0), "alpha must be finite and positive"),
        (lambda: pt.LDA(2, beta=np.nan), "beta must be finite and positive"),
        (lambda: pt.LDA(2, alpha=[1, 1, 1]), "2 topics"),
        (lambda: pt.LDA(2, alpha="auto"), "Learned"),
        (lambda: pt.fit(pt.LDA(3, beta=[1, 1]), small()), "30 words"),
        (lambda: pt.LDA(3).simulate(5, 5, -1), "doc_length"),
        (lambda: pt.LDA(3).log_density(small(), theta=1), "doc_topic"),
        (lambda: pt.LDA.seeded(3, small(), {"a": ["nowhere"]}), "'nowhere'"),
        (lambda: pt.LDA.seeded(1, small(), {"a": ["w1"], "b": ["w2"]}), "2 topics are named"),
    ],
)
def test_bad_declarations_name_the_cause(declare, cause):
    with pytest.raises(ValueError, match=cause):
        declare()
