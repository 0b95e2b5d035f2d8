"""New documents follow a model's own prior, and never see a response."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from numpyro.distributions import Bernoulli, Dirichlet, Normal
from scipy.special import softmax

import ppl_topics as pt
from tests import own
from tests.corpora import small

MEAN = np.array([1.9, 0, -1.9])
NEW = small().counts.toarray()[:6]


class Leaning(pt.Model):
    def program(self, entries):
        topic_word = own.topics(self, entries)
        with entries.documents() as docs:
            doc_topic = own.logistic_proportions(self, MEAN)
        pt.observe_words(entries, docs, doc_topic, topic_word)


@pytest.fixture(scope="module")
def leaning():
    return pt.fit(Leaning(3), small(), max_steps=200)


def test_an_empty_document_gets_what_the_prior_says(leaning, tmp_path):
    assert_allclose(leaning.transform(np.zeros((1, 30)))[0], (0.85, 0.13, 0.02), atol=0.005)
    leaning.save(tmp_path / "fit")
    with pytest.raises(pt.InputError, match="model=Leaning"):
        pt.load(tmp_path / "fit").transform(NEW)
    reopened = pt.load(tmp_path / "fit", model=Leaning)
    assert_array_equal(reopened.transform(NEW), leaning.transform(NEW))


def test_the_sampled_score_takes_the_posterior_mean_under_that_prior(leaning):
    observed, scored = NEW // 4, NEW - NEW // 4
    seen = small().word_totals > 0
    topics = leaning.topic_word[:, seen] / leaning.topic_word[:, seen].sum(1, keepdims=True)
    theta = softmax(MEAN + np.random.default_rng(0).normal(size=(200_000, 3)), 1)
    means = softmax(observed @ np.log(theta @ leaning.topic_word).T, 1) @ theta
    wanted = np.exp(-(scored[:, seen] * np.log(means @ topics)).sum() / scored[:, seen].sum())
    found = pt.metrics.perplexity(leaning, scored, observed=observed, fold_in="sampled", steps=3000)
    assert found == pytest.approx(wanted, rel=0.003)
    for other in {}, {"alpha": 0.1}:
        rival = pt.metrics.perplexity(leaning, scored, observed=observed, **other)
        assert rival != pytest.approx(wanted, rel=0.003)


def test_such_a_model_does_not_lose_to_lda_on_its_own_documents():
    truth = Leaning(3).simulate(400, 30, 4, topic_word=np.kron(np.eye(3), np.full(10, 0.1)))
    methods = [(Leaning(3), pt.SVI()), (pt.LDA(3, 0.1), pt.VariationalEM())]
    start = pt.GivenStart(truth.topic_word)
    result = pt.compare([Leaning(3), pt.LDA(3, 0.1)], truth.corpus, methods, seeds=1, start=start)
    mine, lda = (row["perplexity"] for row in result.summary)
    assert result.setup["fold_in"] == "sampled"
    assert mine < lda


class Supervised(pt.Model):
    """Supervised LDA. Its subclasses write the response, or the prior, in other ways."""

    metadata_columns = ("y",)

    def program(self, entries):
        slopes = numpyro.param("slopes", jnp.array([3.0, 0, -3]))
        topic_word = own.topics(self, entries)
        with entries.documents() as docs:
            doc_topic = self.proportions(entries, docs)
            self.respond(entries, doc_topic @ slopes, entries.metadata["y"][docs])
        pt.observe_words(entries, docs, doc_topic, topic_word)

    def proportions(self, entries, docs):
        return numpyro.sample("doc_topic", Dirichlet(jnp.array([0.2, 0.5, 0.3])))

    def respond(self, entries, mean, y):
        numpyro.sample("response", Normal(mean, 0.1), obs=y)


class ByFactor(Supervised):
    def proportions(self, entries, docs):
        return own.logistic_proportions(self)

    def respond(self, entries, mean, y):
        numpyro.factor("response", -50 * (y - mean) ** 2)


class WithCovariate(Supervised):
    metadata_columns = ("y", "x")

    def proportions(self, entries, docs):
        return own.logistic_proportions(self, entries.metadata["x"][docs, None] * MEAN)

    def respond(self, entries, mean, y):
        numpyro.sample("response", Bernoulli(logits=mean), obs=None if entries.are_new else y > 0)


@pytest.mark.parametrize("kind", [Supervised, ByFactor, WithCovariate])
def test_a_response_is_hidden_from_new_documents_and_not_required(kind):
    known = {"y": np.linspace(-3, 3, 24), "x": np.tile([-1.0, 1], 12)}
    fit = pt.fit(kind(3), small().with_metadata(known), start="random", max_steps=30)
    covariates = {"x": known["x"][:6]} if kind is WithCovariate else {}
    plain = pt.Corpus.from_counts(NEW, metadata=covariates or None)
    for y in 3.0, -3.0, np.nan:
        given = plain.with_metadata(covariates | {"y": np.full(6, y)})
        assert_array_equal(fit.transform(given), fit.transform(plain))
        assert pt.metrics.perplexity(fit, given) == pt.metrics.perplexity(fit, plain)
    if kind is Supervised:
        assert_allclose(fit.transform(np.zeros((1, 30)))[0], (0.2, 0.5, 0.3), atol=1e-6)
    if kind is WithCovariate:
        with pytest.raises(pt.InputError, match="column 'x'"):
            fit.transform(NEW)


def test_an_encoder_that_reads_the_response_is_not_used():
    def guide(entries):
        weights = numpyro.param("weights", jnp.ones((entries.num_words, 3)) / 40)
        with entries.documents() as docs:
            mean = entries.dense(docs) @ weights + entries.metadata["y"][docs, None] * MEAN
            numpyro.sample("logits", Normal(mean, 1).to_event(1))
        with numpyro.plate("topics", 3):
            numpyro.sample(
                "topic_word",
                Dirichlet(jnp.ones(entries.num_words) + jax.nn.one_hot(jnp.arange(3), 30)),
            )

    corpus = small().with_metadata({"y": np.linspace(-3, 3, 24)})
    fit = pt.fit(ByFactor(3), corpus, pt.SVI(guide), max_steps=2)
    with pytest.warns(UserWarning, match="reads the response 'y'"):
        found = fit.transform(NEW)
    without = replace(fit, prediction=replace(fit.prediction, encoder=None, encoder_name=None))
    assert_array_equal(found, without.transform(NEW))


@pytest.mark.parametrize("role", ["covariate", "response"])
def test_an_array_that_the_program_holds_is_refused_as_a_covariate_and_hidden_as_a_response(role):
    held = np.repeat([-1.0, 1], 12)  # The first documents agree, as in any sorted corpus.

    class Holding(pt.Model):
        def program(self, entries):
            topic_word = own.topics(self, entries)
            with entries.documents() as docs:
                own_values = jnp.asarray(held)[docs]
                mean = own_values[:, None] * MEAN if role == "covariate" else 0
                doc_topic = own.logistic_proportions(self, mean)
                if role == "response":
                    numpyro.sample("response", Normal(doc_topic[:, 0], 0.1), obs=own_values)
            pt.observe_words(entries, docs, doc_topic, topic_word)

    fit = pt.fit(Holding(3), small(), start="random", max_steps=2)
    if role == "response":
        assert_allclose(fit.transform(np.zeros((1, 30))), 1 / 3, atol=1e-3)
    else:
        with pytest.raises(pt.InputError, match=r"corpus\.metadata"):
            fit.transform(NEW)
