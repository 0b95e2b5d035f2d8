"""Models, guides and methods as users write them."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.distributions import Dirichlet, Multinomial, Normal

import ppl_topics as pt
from tests.corpora import small


def topics(model, entries, beta=0.1):
    with numpyro.plate("topics", model.num_topics):
        return numpyro.sample("topic_word", Dirichlet(jnp.full(entries.num_words, beta)))


def logistic_proportions(model, mean=0.0):
    logits = numpyro.sample("logits", Normal(jnp.zeros(model.num_topics) + mean, 1).to_event(1))
    return numpyro.deterministic("doc_topic", jax.nn.softmax(logits))


class EvenLDA(pt.LDA):
    """Its program holds every document near equal proportions, whatever ``alpha`` says."""

    evenness: float = 500.0

    def program(self, entries):
        topic_word = topics(self, entries)
        with entries.documents() as docs:
            prior = Dirichlet(jnp.full(self.num_topics, self.evenness))
            doc_topic = numpyro.sample("doc_topic", prior)
        pt.observe_words(entries, docs, doc_topic, topic_word)


class Product(pt.Model):
    """ProdLDA with NumPyro's own likelihood, and an encoder that starts at zero."""

    methods = (pt.SVI(learning_rate=0.05),)

    def program(self, entries):
        experts = numpyro.param(
            "experts", lambda key: jax.random.normal(key, (self.num_topics, entries.num_words))
        )
        numpyro.deterministic("topic_word", jax.nn.softmax(experts))
        with entries.documents() as docs:
            self.observe(entries.dense(docs), logistic_proportions(self) @ experts)

    def observe(self, counts, logits):
        numpyro.sample("counts", Multinomial(counts.sum(1), logits=logits), obs=counts)


def encoder(entries):
    """Its weights are one nested parameter, as a network library's are."""
    zeros = {"weights": jnp.zeros((entries.num_words, 3)), "log_scale": jnp.zeros(3)}
    network = numpyro.param("network", zeros)
    with entries.documents() as docs:
        counts = entries.dense(docs)
        mean = 5 * counts / (1 + counts.sum(1, keepdims=True)) @ network["weights"]
        numpyro.sample("logits", Normal(mean, jnp.exp(network["log_scale"])).to_event(1))


class ByGroup(pt.Model):
    """Each group of documents has its own mean of the logits."""

    metadata_columns = ("group",)

    def program(self, entries):
        shape = len(entries.metadata.levels("group")), self.num_topics
        means = numpyro.sample("means", Normal(jnp.zeros(shape), 3).to_event(2))
        topic_word = topics(self, entries)
        with entries.documents() as docs:
            doc_topic = logistic_proportions(self, means[entries.metadata["group"][docs]])
        pt.observe_words(entries, docs, doc_topic, topic_word)


def grouped(num_docs=120, length=4):
    """Short documents, each of the ten words of its group."""
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=num_docs)
    counts = rng.multinomial(length, np.kron(np.eye(3), np.full(10, 0.1))[group])
    metadata = {"group": np.array(["a", "b", "c"])[group], "row": np.arange(num_docs)}
    return pt.Corpus.from_counts(counts, small().vocabulary, metadata=metadata)


class Reporting(pt.VariationalEM):
    """Returns what ``extras`` makes of its data, beside the usual estimate."""

    def extras(self, data):
        return {}

    def posterior(self, model, data, state):
        q = super().posterior(model, data, state)
        return pt.PointEstimate(q.doc_topic, q.topic_word, parameters=self.extras(data))
