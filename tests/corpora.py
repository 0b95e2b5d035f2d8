"""Small corpora for tests. Tests that share a shape and K share their compiled programs."""

from functools import cache
from typing import NamedTuple

import numpy as np

import ppl_topics as pt


class Planted(NamedTuple):
    corpus: pt.Corpus
    doc_topic: np.ndarray
    topic_word: np.ndarray


@cache
def planted(num_docs=270, num_words=200, num_topics=5, length=100, alpha=0.3, beta=0.1, seed=0):
    """LDA's generative process in plain NumPy. ``alpha`` may be a tuple."""
    rng = np.random.default_rng(seed)
    topic_word = rng.dirichlet(np.full(num_words, beta), num_topics)
    doc_topic = rng.dirichlet(np.full(num_topics, alpha), num_docs)
    counts = rng.multinomial(length, doc_topic @ topic_word)
    words = [f"w{word}" for word in range(num_words)]
    return Planted(pt.Corpus.from_counts(counts, words), doc_topic, topic_word)


def small():
    """24 documents, 30 words and 3 topics: the corpus of most tests."""
    return planted(24, 30, 3, 40).corpus
