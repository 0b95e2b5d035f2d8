"""Programs and guides that are right, and written in ways that the built-in ones are not."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from numpy.testing import assert_allclose
from numpyro import handlers
from numpyro.distributions import Categorical, Multinomial, Normal

import ppl_topics as pt
from ppl_topics.ppl.topic_axes import topic_axes
from ppl_topics.results.prediction import Prediction
from tests import own
from tests.corpora import small

COUNTS = small().counts.toarray()


class Mixing(pt.Model):
    def program(self, entries):
        topic_word = own.topics(self, entries)
        with entries.documents() as docs:
            words = own.logistic_proportions(self) @ topic_word
        self.observe(entries, docs, words)


class Scaled(Mixing):
    def observe(self, entries, docs, words):
        with handlers.scale(scale=entries.count):
            numpyro.sample("word", Categorical(words[entries.doc]), obs=entries.word)


class HoldingItsCounts(Mixing):
    def observe(self, entries, docs, words):
        counts = jnp.asarray(COUNTS)[docs]
        numpyro.sample("counts", Multinomial(counts.sum(1), words), obs=counts)


class WrongTable(Scaled):
    def word_probabilities(self, entries, values):
        return jax.nn.softmax(values["doc_topic"] @ values["topic_word"])


@pytest.mark.parametrize(
    ("kind", "cause"), [(HoldingItsCounts, "words from the entries"), (WrongTable, "disagrees")]
)
def test_a_program_that_would_mislead_about_new_documents_is_refused_for_them(kind, cause):
    fit = pt.fit(kind(3), small(), start="random", max_steps=2)
    with pytest.raises(pt.InputError, match=cause):
        fit.transform(COUNTS)


def test_the_axes_of_topics_are_found_if_the_program_ignores_num_topics():
    class Fixed(Scaled):
        def program(self, entries):
            Scaled(3).program(entries)

    assert topic_axes(Fixed(3), pt.Entries.from_counts(small().counts))["logits"] == (1,)


def test_a_site_of_ones_own_is_not_taken_for_the_prior_of_that_name():
    class Regression(pt.LDA):
        def program(self, entries):
            slopes = numpyro.param("beta", jnp.zeros((2, self.num_topics)))
            topic_word = own.topics(self, entries)
            with entries.documents() as docs:
                doc_topic = own.logistic_proportions(self, slopes[0])
            pt.observe_words(entries, docs, doc_topic, topic_word)

    fit = pt.fit(Regression(3), small(), start="random", max_steps=3)
    assert (fit.settings["learned"], fit.model.beta) == ({}, None)


def test_a_start_reaches_topics_that_are_parameters():
    topics = np.kron(np.eye(3), np.full(10, 0.097)) + 0.001
    fit = pt.fit(own.Product(3), small(), start=pt.GivenStart(topics), max_steps=1)
    assert_allclose(fit.topic_word, topics, atol=0.015)


def test_other_documents_do_not_inherit_the_rows_of_an_earlier_fit():
    earlier = pt.fit(own.Product(3), small(), max_steps=100)
    shuffled = small().subset(np.roll(np.arange(24), 1))
    later = pt.fit(own.Product(3), shuffled, start=earlier, max_steps=1)
    assert (later.doc_topic.argmax(1) == np.roll(earlier.doc_topic.argmax(1), 1)).mean() > 0.8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("own_plate", [True, False])
def test_a_guide_with_a_row_for_each_document_is_no_encoder(own_plate):
    def guide(entries):
        mean = numpyro.param("mean", jnp.zeros((24, 3)))
        with numpyro.plate("documents", 24) if own_plate else entries.documents() as docs:
            numpyro.sample("logits", Normal(mean[docs], 1).to_event(1))

    assert Prediction.of(own.Product(3), (24, 30), None, guide).encoder_name is None


def test_an_encoder_with_dropout_is_used_and_its_nan_is_refused():
    def guide(entries):
        weights = numpyro.param("weights", jnp.zeros((entries.num_words, 3)))
        with entries.documents() as docs:
            counts = entries.dense(docs)
            if not entries.are_new:
                counts *= jax.random.bernoulli(numpyro.prng_key(), 0.9, counts.shape)
            mean = counts / counts.sum(1, keepdims=True) @ weights
            numpyro.sample("logits", Normal(mean, 1).to_event(1))

    fit = pt.fit(own.Product(3), small(), pt.SVI(guide), max_steps=2)
    assert fit.prediction.encoder is guide
    with pytest.raises(pt.NonFiniteError, match="first for number 1"):
        fit.transform([COUNTS[0], 0 * COUNTS[0]])
    assert pickle.loads(pickle.dumps(fit)).prediction.encoder is None
