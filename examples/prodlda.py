"""A model that is no mixture, with an amortised guide: ProdLDA (Srivastava and Sutton, 2017).

python examples/prodlda.py [CORPUS | --quick]

It is fitted, saved, loaded, applied to new documents, and compared with LDA by its own likelihood.
"""

import sys
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.distributions import Normal

import ppl_topics as pt


def weights(name, rows, columns):
    """A parameter that starts at random, on the scale that keeps a layer's output near one."""
    return numpyro.param(name, lambda key: jax.random.normal(key, (rows, columns)) / rows**0.5)


class ProdLDA(pt.Model):
    """A product of experts: a document mixes the topics' logits, not their probabilities."""

    hidden: int = pt.static(default=100)

    methods = (pt.SVI(learning_rate=0.02, batch_size=256),)  # the default of fit and compare

    def program(self, entries):
        background = numpyro.param("background", jnp.zeros(entries.num_words))
        experts = weights("experts", self.num_topics, entries.num_words)
        numpyro.deterministic("topic_word", jax.nn.softmax(background + experts))
        with entries.documents() as docs:
            logits = numpyro.sample("logits", Normal(jnp.zeros(self.num_topics), 1).to_event(1))
            doc_topic = numpyro.deterministic("doc_topic", jax.nn.softmax(logits))
        pt.observe_logits(entries, docs, background + doc_topic @ experts)

    def guide(self, entries):
        """One network gives every document its q(logits), so it encodes new ones too."""
        first = weights("first_layer", entries.num_words, self.hidden)
        to_mean = weights("to_mean", self.hidden, self.num_topics)
        to_scale = weights("to_scale", self.hidden, self.num_topics)
        with entries.documents() as docs:
            counts = entries.dense(docs)
            lengths = 1 + counts.sum(1, keepdims=True)
            features = jnp.tanh(jnp.sqrt(counts / lengths) @ first)
            scale = jax.nn.softplus(features @ to_scale + 3) / jnp.sqrt(lengths)
            numpyro.sample("logits", Normal(features @ to_mean, scale).to_event(1))


def simulated(num_topics):
    """Documents from the model itself, whose experts disagree strongly."""
    rng = np.random.default_rng(0)
    doc_topic = jax.nn.softmax(rng.normal(size=(200, num_topics)))
    logits = np.asarray(doc_topic, float) @ rng.normal(0, 6, (num_topics, 30))
    words = np.exp(logits)
    return pt.Corpus.from_counts(rng.multinomial(100, words / words.sum(1, keepdims=True)))


if __name__ == "__main__":
    source = sys.argv[1] if len(sys.argv) > 1 else "sotu"
    if source == "--quick":
        model, corpus = ProdLDA(3, hidden=20), simulated(3)
    else:
        model, corpus = ProdLDA(20), pt.read_corpus(source)
    train, test = pt.metrics.split(corpus)

    fit = pt.fit(model, train)
    for words in fit.top_words(8, by="relevance"):
        print(*words)

    with tempfile.TemporaryDirectory() as folder:
        fit.save(path := Path(folder) / "prodlda.npz")
        loaded = pt.load(path, model=ProdLDA)  # code is never saved, so give the class again
    proportions = loaded.transform(test)
    print(f"\nThe first new document: {proportions[0].round(2)}\n")

    lda = pt.LDA(model.num_topics)
    as_fitted = {"seeds": 1, "start": "auto", "passes": float("inf")}
    rows = [(model, *model.methods), "variational-em"]
    comparison = pt.compare([model, lda], corpus, rows, **as_fitted)
    print(comparison)
