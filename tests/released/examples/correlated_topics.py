"""A model of your own: the correlated topic model of Blei and Lafferty, fitted by SVI.

Usage: python examples/correlated_topics.py [--quick]
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.distributions import Dirichlet, HalfNormal, LKJCholesky, MultivariateNormal, Normal

import ppl_topics as pt


class CorrelatedTopics(pt.Model):
    """LDA, with logistic-normal proportions in the place of Dirichlet ones."""

    beta: float = 0.1

    def program(self, entries: pt.Entries) -> None:
        size = self.num_topics
        mean = numpyro.sample("mean", Normal(jnp.zeros(size), 1).to_event(1))
        scale = numpyro.sample("scale", HalfNormal(jnp.full(size, 2.0)).to_event(1))
        root = numpyro.sample("correlation_root", LKJCholesky(size))
        numpyro.deterministic("correlation", root @ root.T)
        with numpyro.plate("topics", size):
            topic_word = numpyro.sample(
                "topic_word", Dirichlet(jnp.full(entries.num_words, self.beta))
            )
        with entries.documents() as docs:
            logits = numpyro.sample(
                "logits", MultivariateNormal(mean, scale_tril=scale[:, None] * root)
            )
            doc_topic = numpyro.deterministic("doc_topic", jax.nn.softmax(logits))
        pt.observe_words(entries, docs, doc_topic, topic_word)


if __name__ == "__main__":
    num_docs, steps = (150, 400) if "--quick" in sys.argv else (500, 2000)
    model = CorrelatedTopics(num_topics=4)
    correlation = np.kron(np.eye(2), [[1, 0.8], [0.8, 1]])  # topics come in two pairs
    given = {"mean": np.zeros(4), "scale": np.full(4, 2.0)}
    truth = model.simulate(num_docs, 100, correlation_root=np.linalg.cholesky(correlation), **given)

    fit = pt.fit(model, truth.corpus, pt.SVI(), max_steps=steps)
    order, distance = pt.metrics.match_topics(truth.topic_word, fit)
    print(f"Hellinger distance to the true topics: {distance.mean():.3f}")
    print(
        f"Correlations:\n{fit.posterior.parameters['correlation'][np.ix_(order, order)].round(2)}"
    )
