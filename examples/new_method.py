"""A method of your own: EM that keeps only each document's strongest topics.

python examples/new_method.py [CORPUS | --quick]
"""

import sys

import jax.numpy as jnp

import ppl_topics as pt


def normalise(rows):
    return rows / rows.sum(-1, keepdims=True)


class SparseEM(pt.Method):
    """Fields are settings. The state here is the parameters and their expected counts."""

    models = (pt.LDA,)

    least_share: float = 0.02

    def init(self, model, data, start, key):
        return pt.PointEstimate(start.doc_topic, start.topic_word), start.expected

    def step(self, model, data, state, key):
        _, expected = state
        alpha, beta = model.priors(data.num_words)
        strong = expected.docs >= self.least_share * data.doc_lengths[:, None]
        doc_topic = normalise(jnp.where(strong, expected.docs, 0) + alpha)
        topic_word = normalise(expected.words.T + beta)
        expected = pt.sweep(data, doc_topic, topic_word.T)
        return (pt.PointEstimate(doc_topic, topic_word), expected), expected.log_likelihood

    def posterior(self, model, data, state):
        return state[0]


if __name__ == "__main__":
    source = sys.argv[1] if len(sys.argv) > 1 else "sotu"
    if source == "--quick":
        model, corpus = pt.LDA(3, 0.1, 0.01), pt.LDA(3, 0.5, 0.1).simulate(60, 30).corpus
    else:
        model, corpus = pt.LDA(20, 0.1, 0.01), pt.read_corpus(source)

    pt.testing.check_method(SparseEM(), model)
    comparison = pt.compare(model, corpus, methods=[SparseEM(), pt.TemperedEM()], seeds=2)
    print(comparison)
