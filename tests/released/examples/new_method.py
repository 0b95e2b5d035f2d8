"""Methods of your own: MAP estimation, and EM that keeps only each document's strongest topics.

python examples/new_method.py [CORPUS | --quick]
"""

import sys

import jax.numpy as jnp

import ppl_topics as pt


def normalise(rows):
    return rows / rows.sum(-1, keepdims=True)


class MapEM(pt.Method):
    """The state is the parameters and their expected counts. Priors must be above 1."""

    models = (pt.LDA,)
    claim = pt.claims.EMStep(priors="mode", reports="likelihood")

    def init(self, model, data, start, key):
        return pt.PointEstimate(start.doc_topic, start.topic_word), start.expected

    def step(self, model, data, state, key):
        doc_topic, topic_word = map(normalise, self.weights(model, data, state[1]))
        expected = pt.sweep(data, doc_topic, topic_word.T)
        return (pt.PointEstimate(doc_topic, topic_word), expected), expected.log_likelihood

    def posterior(self, model, data, state):
        return state[0]

    def weights(self, model, data, expected):
        alpha, beta = model.priors(data.num_words)
        return expected.docs + alpha - 1, expected.words.T + beta - 1


class SparseEM(MapEM):
    """Fields are settings."""

    least_share: float = 0.02

    @property
    def claim(self):
        return pt.claims.EMStep(
            priors="pseudo-counts", reports="likelihood", doc_counts=self.strong
        )

    def weights(self, model, data, expected):
        alpha, beta = model.priors(data.num_words)
        return self.strong(expected.docs, data.doc_lengths) + alpha, expected.words.T + beta

    def strong(self, docs, lengths):
        return jnp.where(docs >= self.least_share * lengths[:, None], docs, 0)


if __name__ == "__main__":
    source = sys.argv[1] if len(sys.argv) > 1 else "sotu"
    if source == "--quick":
        model, corpus = pt.LDA(3, 0.1, 0.01), pt.LDA(3, 0.5, 0.1).simulate(60, 30).corpus
    else:
        model, corpus = pt.LDA(20, 0.1, 0.01), pt.read_corpus(source)

    pt.testing.check_method(SparseEM(), model)
    pt.testing.check_claim(SparseEM(), model, corpus)
    pt.testing.check_claim(MapEM(), model.replace(alpha=1.1, beta=1.01), corpus)
    comparison = pt.compare(model, corpus, methods=[SparseEM(), pt.TemperedEM()], seeds=2)
    print(comparison)
