"""Parts of a corpus that are small enough to check, each with the model cut down to match."""

from typing import Any

import numpy as np
from jaxtyping import Int

from ppl_topics.corpus import Corpus
from ppl_topics.expressions import is_ours
from ppl_topics.models import Model
from ppl_topics.models.changes import cut_down

MOST_PARAMETERS = 8_000  # K (D + V), which is what a draw from the guide costs
MOST_PRODUCTS = 200_000  # K x non-zero counts, which is what a likelihood costs
FEWEST_ROWS_AND_COLUMNS, FEWEST_WORDS = 60, 15
TINY_DOCS, TINY_WORDS, TINY_TOKENS, TINY_TOPICS = 3, 4, 9, 3
MOST_DRAWN = 200_000  # K x tokens, which is what the conditionals of a pass cost
MOST_BATCHED = 40_000  # K x non-zero counts, where a step has many E steps
LARGEST_REPEATED_BATCH = 2_000
LARGE = 50  # times those sizes, for a few steps
LARGE_DRAWN = 1_000_000


def affordable(model: Model, corpus: Corpus, seed: int, times: int = 1) -> tuple[Model, Corpus]:
    """The whole corpus if it is small; else random documents, and their most frequent words."""
    num_topics, counts = model.num_topics, corpus.counts
    room = max(times * MOST_PARAMETERS // num_topics, FEWEST_ROWS_AND_COLUMNS)
    most_entries = max(times * MOST_PRODUCTS // num_topics, room)
    # The guide of a word has a covariance matrix over the periods or groups.
    copies = len(groups.labels) if (groups := model.parts.topics.groups) else 1
    if corpus.num_docs + copies * corpus.num_words <= room and counts.nnz <= most_entries:
        return model, corpus
    docs = np.random.default_rng(seed).permutation(np.flatnonzero(corpus.doc_lengths))
    docs = docs[: max(room // 4, room - corpus.num_words)]
    # A program of the user's may hold arrays that go with its words, so it keeps them all.
    can_cut = model.parts.are_conjugate or is_ours(type(model))
    most_words = max((room - len(docs)) // copies, FEWEST_WORDS) if can_cut else corpus.num_words
    words = _most_frequent(np.ravel(counts[docs].sum(0)), most_words)
    counts = counts[docs][:, words]
    kept = np.searchsorted(counts.indptr, most_entries, side="right") - 1
    if kept >= np.count_nonzero(corpus.doc_lengths) and len(words) == corpus.num_words:
        return model, corpus
    return cut_down(model, num_topics, words), part_of(corpus, docs[:kept], counts[:kept])


def some_documents(corpus: Corpus, count: int) -> Corpus:
    """Documents from the first to the last, with all the corpus's words."""
    used = np.flatnonzero(corpus.doc_lengths)
    docs = used[np.linspace(0, len(used) - 1, min(count, len(used))).astype(int)]
    return part_of(corpus, docs, corpus.counts[docs])


def tiny(model: Model, corpus: Corpus) -> tuple[Model, Corpus]:
    """A few whole tokens from the longest documents, so that every z can be listed."""
    docs = _most_frequent(corpus.doc_lengths, TINY_DOCS)
    longest = corpus.counts[docs]
    words = _most_frequent(np.ravel(longest.sum(0)), TINY_WORDS)
    weights = longest[:, words].toarray()
    docs, weights = docs[weights.any(1)], weights[weights.any(1)]
    shares = weights / weights.sum(1, keepdims=True)
    counts = np.random.default_rng(0).multinomial(TINY_TOKENS // len(shares), shares)
    return cut_down(model, min(model.num_topics, TINY_TOPICS), words), part_of(corpus, docs, counts)


def thinned(model: Model, corpus: Corpus, seed: int, *, large: bool) -> Corpus:
    """A random share of the tokens, if large counts would make a pass slow to check."""
    share = (LARGE_DRAWN if large else MOST_DRAWN) / (model.num_topics * corpus.num_tokens)
    if share >= 1:
        return corpus
    counts = corpus.counts.copy()
    counts.data = np.random.default_rng(seed).binomial(counts.data, share)
    return part_of(corpus, np.arange(corpus.num_docs), counts)


def in_three_batches(
    model: Model, corpus: Corpus, batch_size: int, whole_docs: int, seed: int
) -> tuple[Model, Corpus]:
    """Just too many documents for two minibatches, since one alone is not scaled.

    A huge batch that holds all ``whole_docs`` of the user's corpus stays a single batch.
    """
    if batch_size > LARGEST_REPEATED_BATCH and batch_size >= whole_docs:
        return model, corpus
    count = 2 * batch_size + 1 + (batch_size > 1 and batch_size % 3 == 1)  # of unequal sizes
    used = np.random.default_rng(seed).permutation(np.flatnonzero(corpus.doc_lengths))
    docs = np.resize(used, count)
    counts = corpus.counts[docs]
    entries = counts.getnnz(0)
    room = np.searchsorted(np.sort(entries)[::-1].cumsum(), MOST_BATCHED // model.num_topics)
    words = _most_frequent(entries, max(int(room), TINY_WORDS))
    return cut_down(model, model.num_topics, words), part_of(corpus, docs, counts[:, words])


def part_of(corpus: Corpus, docs: Int[np.ndarray, " docs"], counts: Any) -> Corpus:
    """New counts for these documents, with what is known about them."""
    known = corpus.metadata
    metadata = None if known is None else known.iloc[docs].reset_index(drop=True)
    return Corpus.from_counts(counts, metadata=metadata)


def _most_frequent(totals: np.ndarray, count: int) -> Int[np.ndarray, " count"]:
    return np.sort(np.argsort(-totals, kind="stable")[:count])
