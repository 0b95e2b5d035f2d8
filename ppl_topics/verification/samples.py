"""Parts of a corpus that are small enough to check, each with the model cut down to match."""

import numpy as np
from jaxtyping import Int

from ppl_topics.data import Corpus
from ppl_topics.models import LDA, Model

MOST_PARAMETERS = 8_000  # K (D + V), which is what a draw from the guide costs
MOST_PRODUCTS = 200_000  # K x non-zero counts, which is what a likelihood costs
FEWEST_ROWS_AND_COLUMNS = 60
TINY_DOCS, TINY_WORDS, TINY_TOKENS, TINY_TOPICS = 3, 4, 9, 3


def affordable(model: Model, corpus: Corpus, seed: int) -> tuple[Model, Corpus]:
    """The whole corpus if it is small; else random documents, and their most frequent words."""
    num_topics, counts = model.num_topics, corpus.counts
    room = max(MOST_PARAMETERS // num_topics, FEWEST_ROWS_AND_COLUMNS)
    most_entries = max(MOST_PRODUCTS // num_topics, room)
    if sum(counts.shape) <= room and counts.nnz <= most_entries:
        return model, corpus
    docs = np.random.default_rng(seed).permutation(np.flatnonzero(corpus.doc_lengths))
    docs = docs[: max(room // 4, room - corpus.num_words)]
    words = _most_frequent(np.ravel(counts[docs].sum(0)), room - len(docs))
    counts = counts[docs][:, words]
    kept = np.searchsorted(counts.indptr, most_entries, side="right") - 1
    return model.cut_down(num_topics, words), Corpus.from_counts(counts[:kept])


def tiny(model: LDA, corpus: Corpus) -> tuple[LDA, Corpus]:
    """A few whole tokens from the longest documents, so that every z can be listed."""
    longest = corpus.counts[_most_frequent(corpus.doc_lengths, TINY_DOCS)]
    words = _most_frequent(np.ravel(longest.sum(0)), TINY_WORDS)
    weights = longest[:, words].toarray()
    weights = weights[weights.any(1)]
    shares = weights / weights.sum(1, keepdims=True)
    counts = np.random.default_rng(0).multinomial(TINY_TOKENS // len(shares), shares)
    return model.cut_down(min(model.num_topics, TINY_TOPICS), words), Corpus.from_counts(counts)


def _most_frequent(totals: np.ndarray, count: int) -> Int[np.ndarray, " count"]:
    return np.sort(np.argsort(-totals, kind="stable")[:count])
