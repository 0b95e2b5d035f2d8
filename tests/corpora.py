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


def small_with_metadata():
    """The small corpus, in three groups and over 24 years."""
    return small().with_metadata({"group": list("abc") * 8, "year": np.arange(2000, 2024)})


# Between them, these have every part that is not LDA's or DMR's.
CONTENT = pt.STM(3, "year", content="group")
DYNAMIC = pt.DTM(3, "year", periods=4)


@cache
def fitted(model_name):
    """A default fit of the small corpus, by the name of one of those two models, or "CTM"."""
    model = pt.CTM(3) if model_name == "CTM" else globals()[model_name]
    return pt.fit(model, small_with_metadata())


@cache
def rising(groups=6, num_docs=600):
    """Three topics of 60 words. In topic 0, w7 rises to eight times its share, and w3 falls.

    The true topics are K x V x G.
    """
    rng, group = np.random.default_rng(0), np.arange(num_docs) % groups
    weights = np.kron(np.eye(3), np.ones(20)) * rng.gamma(4, size=60) + 0.02
    topics = np.repeat(weights[..., None], groups, 2)
    topics[0, 7] *= np.geomspace(0.5, 4, groups)
    topics[0, 3] *= np.geomspace(3, 0.5, groups)
    topics /= topics.sum(1, keepdims=True)
    doc_topic = rng.dirichlet(np.full(3, 0.3), num_docs)
    counts = rng.multinomial(60, np.einsum("dk,kvd->dv", doc_topic, topics[..., group]))
    words, known = [f"w{word}" for word in range(60)], {"year": 2000 + group}
    return Planted(pt.Corpus.from_counts(counts, words, metadata=known), doc_topic, topics)
