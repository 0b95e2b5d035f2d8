"""Holding out documents, and halving them for document completion."""

import zlib
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError


class Split(NamedTuple):
    """Two sets of documents, with the same columns."""

    train: Corpus
    test: Corpus


def split(corpus: Any, test_share: float = 0.1, *, seed: int = 0) -> Split:
    """Hold out a random share of the documents that are not empty, and at least one."""
    if isinstance(corpus, str):
        raise InputError("split takes a corpus; read a file with read_corpus")
    corpus = corpus if isinstance(corpus, Corpus) else Corpus.from_counts(corpus)
    if checks.number("test_share", test_share, 0, 1, above=True) == 1:
        raise InputError("test_share must be below 1, to leave documents to train on")
    filled = np.flatnonzero(corpus.doc_lengths)
    if len(filled) < 2:
        raise InputError("a split needs at least two documents that are not empty")
    rng = np.random.default_rng(checks.whole_number("seed", seed, minimum=0))
    size = np.clip(round(test_share * len(filled)), 1, len(filled) - 1)
    held_out = np.zeros(corpus.num_docs, bool)
    held_out[rng.permutation(filled)[:size]] = True
    return Split(corpus.subset(~held_out), corpus.subset(held_out))


def halve(counts: sp.csr_matrix, seed: int) -> tuple[sp.csr_matrix, sp.csr_matrix]:
    """Send each token to one of two halves by a coin; the fraction of a weight goes whole.

    A document's coins depend only on the seed and on its own counts, so its score does not
    depend on which other documents are tested, or on their order.
    """
    first = counts.astype(float).sorted_indices()
    for (start, stop), content in zip(pairwise(first.indptr), checksums(first), strict=True):
        weights, rng = first.data[start:stop], np.random.default_rng([seed, content])
        whole, fraction = np.divmod(weights, 1)
        coins = rng.random(len(weights)) < 0.5
        weights[:] = rng.binomial(whole.astype(np.int64), 0.5) + fraction * coins
    second = (counts - first).tocsr()
    first.eliminate_zeros()
    return first, second


def checksums(counts: sp.csr_matrix) -> list[int]:
    """A number for each document that follows from its own counts alone."""
    counts = counts.sorted_indices()
    words, weights = counts.indices.astype("<i8"), counts.data.astype("<f8")
    return [
        zlib.crc32(words[start:stop].tobytes() + weights[start:stop].tobytes())
        for start, stop in pairwise(counts.indptr)
    ]
