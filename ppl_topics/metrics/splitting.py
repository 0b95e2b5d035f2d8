"""Holding out documents, and halving them for document completion."""

import warnings
import zlib
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from jaxtyping import Bool, Int

from ppl_topics import checks
from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.corpus.copies import originals_of
from ppl_topics.corpus.metadata import with_labels
from ppl_topics.errors import InputError, InputWarning

Numbers = Int[np.ndarray, " docs"]


class Split(NamedTuple):
    """Two sets of documents, with the same columns."""

    train: Corpus
    test: Corpus


def split(corpus: Any, test_share: float = 0.1, *, seed: int = 0, by: Any = None) -> Split:
    """Hold out a random share of the documents. Copies of a document stay on one side.

    Args:
        corpus: the documents. An empty one is held out only with its group.
        test_share: the share to hold out, as nearly as whole groups allow.
        seed: chooses the documents.
        by: a column of the metadata, or a value for each document. Documents with the same value
            stay on one side too, such as the paragraphs of one speech.
    """
    corpus = as_corpus(corpus)
    is_train, is_test, _ = sides_of(corpus, test_share, seed, by)
    return Split(corpus.subset(is_train), corpus.subset(is_test))


def sides_of(
    corpus: Corpus, test_share: float, seed: int, by: Any
) -> tuple[Bool[np.ndarray, " docs"], Bool[np.ndarray, " docs"], Numbers]:
    """Which documents are trained on, which are tested, and the group that each went with."""
    if checks.number("test_share", test_share, 0, 1, above=True) == 1:
        raise InputError("test_share must be below 1, to leave documents to train on")
    seed, is_filled = checks.whole_number("seed", seed, minimum=0), corpus.doc_lengths > 0
    copies, wanted = originals_of(corpus.counts), test_share * is_filled.sum()
    declared = copies if by is None else declared_groups(corpus, by)
    if len(np.unique(declared[is_filled])) < 2:
        of_what = "different documents" if by is None else "groups of documents"
        raise InputError(f"a split needs at least two {of_what} that are not empty")
    groups = _joined(declared, copies)
    # A stock phrase that recurs in most groups would join them all, and leave none to hold out.
    if by is not None and np.bincount(groups).max() > max(
        len(groups) / 2, np.bincount(declared).max()
    ):
        groups = declared
    is_test = _held_out(groups, is_filled, wanted, np.random.default_rng(seed))
    is_train, is_seen = ~is_test, is_test & np.isin(copies, copies[~is_test])
    if not (is_test & is_filled & ~is_seen).any():
        raise InputError("every document of the held-out groups is a copy of one in another group")
    if is_seen.any():
        warnings.warn(
            f"{is_seen.sum():,} documents of the held-out groups are copies of training "
            "documents, so they are on neither side",
            InputWarning,
            stacklevel=3,
        )
    return is_train, is_test & ~is_seen, groups


def declared_groups(corpus: Corpus, by: Any) -> Numbers:
    """A document whose value is missing is a group of its own."""
    import pandas as pd

    if isinstance(by, str):
        known = with_labels(corpus.metadata, corpus.labels)
        columns = {"id": corpus.ids} | ({} if known is None else dict(known.items()))
        if by not in columns:
            raise InputError(f"cannot split by {by!r}: the columns are {', '.join(columns)}")
        by = columns[by]
    if np.shape(by) != (len(corpus),):
        raise InputError(f"split by a column's name, or by {len(corpus):,} values, one a document")
    numbers = pd.Series(by).factorize()[0]
    return np.where(numbers < 0, len(numbers) + np.arange(len(numbers)), numbers)


def _joined(groups: Numbers, copies: Numbers) -> Numbers:
    """The groups, of which any two that hold copies of one document have become one."""
    from scipy.sparse.csgraph import connected_components

    links = sp.coo_matrix((np.ones(len(groups)), (groups, groups[copies])), (groups.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][groups]


def _held_out(
    groups: Numbers, is_filled: Bool[np.ndarray, " docs"], wanted: float, rng: np.random.Generator
) -> Bool[np.ndarray, " docs"]:
    """Groups are taken in a random order if they bring the test nearer to the wanted size."""
    sizes = np.bincount(groups[is_filled])
    order, lacking, taken = rng.permutation(np.flatnonzero(sizes)), round(wanted), list[int]()
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        if size < 2 * lacking and len(taken) < len(order) - 1:
            taken.append(group)
            lacking -= size
    return np.isin(groups, taken or min(order, key=sizes.__getitem__))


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
