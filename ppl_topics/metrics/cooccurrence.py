"""Coherence: whether a topic's top words turn up together."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.metrics.inputs import (
    Topics,
    as_documents,
    in_columns,
    in_order_of,
    topic_matrix,
    vocabulary_of,
)
from ppl_topics.metrics.ranking import top_columns
from ppl_topics.metrics.windows import Windows

EPSILON = 1e-12  # added to a joint probability, as in gensim and Palmetto
C_V_WINDOW = 110

Pairs = Float[np.ndarray, "n n"]  # for one topic's top words; P(u, v) has P(u) on its diagonal


def coherence(
    topics: Topics,
    corpus: Any,
    measure: str = "npmi",
    *,
    count: int = 10,
    window: int | None = None,
) -> Float[np.ndarray, " K"]:
    """A score for each topic's top words; higher is better.

        npmi  = the mean over pairs of log (P(u, v) / (P(u) P(v))) / −log P(u, v)
        umass = the mean over pairs of log (P(u, v) / P(u)),  where u ranks above v
        c_v   = the mean over words of the cosine between a word's NPMIs and the topic's sums

    P is the share of the documents, or of the windows, that hold the words. A word that the
    corpus lacks gets the lowest score: −1, log ε, or 0. A pair that is everywhere gets 0.

    Args:
        topics: a fit, or a topics x words matrix.
        corpus: the reference documents, usually the training corpus.
        measure: "npmi", "umass" or "c_v" (Röder, Both and Hinneburg, 2015).
        count: how many top words.
        window: the tokens of a sliding window, which needs a corpus that was made from text.
            By default 110 for "c_v", and whole documents for the others.
    """
    if measure not in MEASURES:
        raise InputError(f"measure must be 'npmi', 'umass' or 'c_v', not {measure!r}")
    topics = in_order_of(topics, corpus)
    topic_word = topic_matrix(topics)
    top = top_columns(topic_word, checks.whole_number("count", count, minimum=2))
    if top.shape[1] < 2:  # a vocabulary of one word has no pairs
        return np.zeros(len(top))
    joint = _joint_probabilities(topics, corpus, topic_word.shape[1], measure, window)
    return np.array([MEASURES[measure](joint(words)) for words in top])


def _joint_probabilities(
    topics: Topics, documents: Any, num_words: int, measure: str, window: int | None
) -> Callable[[Int[np.ndarray, " n"]], Pairs]:
    corpus = as_documents(topics, documents)
    counts, _ = in_columns(topics, corpus, num_words)
    size = C_V_WINDOW if measure == "c_v" else np.inf
    size = size if window is None else checks.whole_number("window", window, minimum=2)
    if counts.sum(1).max() > size:
        if windows := Windows.of(corpus, vocabulary_of(topics), counts, int(size)):
            return windows.joint
        raise InputError(
            f"a window of {size} tokens needs their order, which only a corpus that was just made "
            f"from text, without bigrams, has; to use whole documents instead, give "
            f"window={int(np.ceil(counts.sum(1).max()))}, or a measure other than c_v and no window"
        )
    present = (counts > 0).astype(float).tocsc()
    return lambda words: (present[:, words].T @ present[:, words]).toarray() / corpus.num_docs


def _npmi_of_pairs(joint: Pairs, undefined: float) -> Pairs:
    independent = np.outer(joint.diagonal(), joint.diagonal())
    scores = np.where(joint == 1, 0.0, undefined)
    defined = (independent > 0) & (joint < 1)
    together = joint[defined] + EPSILON
    scores[defined] = np.log(together / independent[defined]) / -np.log(together)
    return np.clip(scores, -1, 1)


def _npmi(joint: Pairs) -> float:
    return _npmi_of_pairs(joint, -1.0)[np.triu_indices_from(joint, 1)].mean()


def _umass(joint: Pairs) -> float:
    alone = joint.diagonal()
    given = np.where(np.outer(alone, alone) > 0, alone[:, None], 1)
    return np.log((joint + EPSILON) / given)[np.triu_indices_from(joint, 1)].mean()


def _c_v(joint: Pairs) -> float:
    # With −1 for them, absent words would resemble each other, and score well.
    of_words = _npmi_of_pairs(joint, 0.0)
    of_topic = of_words.sum(0)
    lengths = np.linalg.norm(of_words, axis=1) * np.linalg.norm(of_topic)
    return (of_words @ of_topic / np.where(lengths > 0, lengths, 1)).mean()


MEASURES = {"npmi": _npmi, "umass": _umass, "c_v": _c_v}
