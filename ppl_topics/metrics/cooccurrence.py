"""Coherence: whether a topic's top words turn up in the same documents."""

from typing import Any

import numpy as np
from jaxtyping import Float

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.metrics.inputs import Topics, in_columns, in_order_of, topic_matrix
from ppl_topics.metrics.ranking import top_columns

EPSILON = 1e-12  # added to a joint probability, as in gensim and Palmetto

Pairs = Float[np.ndarray, " pairs"]


def coherence(
    topics: Topics, corpus: Any, measure: str = "npmi", *, count: int = 10
) -> Float[np.ndarray, " K"]:
    """Each topic's mean score over the pairs of its top words; higher is better.

        npmi  = log (P(u, v) / (P(u) P(v))) / −log P(u, v)
        umass = log (P(u, v) / P(u)),  where u ranks above v

    P is the share of the documents that hold the words. A pair with a word that the corpus
    lacks gets the lowest score: −1, or log ε. A pair that is in every document gets 0.

    Args:
        topics: a fit, or a topics x words matrix.
        corpus: the reference documents, usually the training corpus.
        measure: "npmi" or "umass".
        count: how many top words.
    """
    measures = {"npmi": _npmi, "umass": _umass}
    if measure not in measures:
        raise InputError(f"measure must be 'npmi' or 'umass', not {measure!r}")
    topics = in_order_of(topics, corpus)
    topic_word = topic_matrix(topics)
    top = top_columns(topic_word, checks.whole_number("count", count, minimum=2))
    if top.shape[1] < 2:  # a vocabulary of one word has no pairs
        return np.zeros(len(top))
    counts, _ = in_columns(topics, corpus, topic_word.shape[1])
    used, positions = np.unique(top, return_inverse=True)
    present = (counts[:, used] > 0).astype(float).tocsc()
    higher, lower = np.triu_indices(top.shape[1], 1)
    scores = []
    for words in positions.reshape(top.shape):
        joint = (present[:, words].T @ present[:, words]).toarray() / counts.shape[0]
        alone = joint.diagonal()
        scores.append(measures[measure](joint[higher, lower], alone[higher], alone[lower]).mean())
    return np.array(scores)


def _npmi(joint: Pairs, first: Pairs, second: Pairs) -> Pairs:
    scores = np.where(joint == 1, 0.0, -1.0)
    defined = (first * second > 0) & (joint < 1)
    together = joint[defined] + EPSILON
    scores[defined] = np.log(together / (first * second)[defined]) / -np.log(together)
    return np.clip(scores, -1, 1)


def _umass(joint: Pairs, first: Pairs, second: Pairs) -> Pairs:
    return np.log((joint + EPSILON) / np.where(first * second > 0, first, 1))
