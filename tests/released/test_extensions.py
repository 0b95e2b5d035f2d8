"""Subclasses that were written as the first release's manual and examples showed."""

import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ppl_topics as pt
from tests.released import cases


class PlainEM(pt.Method):
    """It writes every method that the manual listed."""

    models = (pt.LDA,)
    shardable = True

    floor: float = 1e-9

    def init(self, model, data, start, key):
        return pt.PointEstimate(start.doc_topic, start.topic_word), start.expected

    def step(self, model, data, state, key):
        alpha, beta = model.priors(data.num_words)
        docs, words = state[1].docs + alpha + self.floor, state[1].words.T + beta
        theta, phi = docs / docs.sum(1, keepdims=True), words / words.sum(1, keepdims=True)
        expected = pt.sweep(data, theta, phi.T)
        prior = data.sum_over_docs(jnp.log(theta) @ alpha) + (beta * jnp.log(phi)).sum()
        return (pt.PointEstimate(theta, phi), expected), expected.log_likelihood + prior

    def posterior(self, model, data, state):
        return state[0]

    def describe(self, model, corpus):
        return pt.Traits(objective="log posterior", max_steps=9, tol=0, monotone=True)

    def prepare(self, model, corpus, placement):
        return placement.laid_out


def test_a_method_fits_conforms_and_compares():
    model, corpus = pt.LDA(3, 0.5, 0.1), cases.corpus()
    fit = pt.testing.check_method(PlainEM(), model, corpus, steps=9)
    same = pt.fit(model, corpus, pt.TemperedEM(tau=1), max_steps=9, tol=0)
    assert_allclose(fit.history.objective, same.history.objective, rtol=1e-5)
    assert (fit.history.objective_name, fit.settings["method"]) == ("log posterior", "PlainEM()")
    result = pt.compare(model, corpus, [PlainEM(floor=1e-8)], seeds=1)
    assert (result.best, result.failures) == ("PlainEM(floor=1e-08)", [])


def test_a_subclass_of_a_built_in_method_takes_effect():
    damped = pt.fit(pt.PLSA(3), cases.corpus(), cases.DampedEM(damping=2), max_steps=5, tol=0)
    smoothed = pt.fit(pt.PLSA(3), cases.corpus(), pt.EM(doc_smoothing=2), max_steps=5, tol=0)
    assert_allclose(damped.doc_topic, smoothed.doc_topic, atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_a_model_simulates_fits_and_reopens_without_its_code(tmp_path):
    model = cases.LogisticTopics(3, scale=1.5)
    assert model.simulate(24, 30, 10).parameters["logits"].shape == (24, 3)
    fit = pt.fit(model, cases.corpus(), max_steps=100)
    assert fit.settings["method"] == "SVI()"
    assert fit.posterior.parameters["logits"].shape == (24, 3)
    assert pt.metrics.perplexity(fit, cases.corpus()) < 25  # 30 if it had learned nothing
    fit.save(tmp_path / "model.npz")
    loaded = pt.load(tmp_path / "model.npz")
    new = cases.new_documents()
    np.testing.assert_array_equal(loaded.transform(new), fit.transform(new))
