"""Turning any matrix of counts into one checked, canonical sparse form."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int, Shaped
from scipy import sparse

from ppl_topics.corpus.refusals import refusing
from ppl_topics.errors import InputError

MAX_DOCS = 50_000_000
MAX_WORDS = 50_000_000
MAX_NONZEROS = 2**31 - 1
MAX_COUNT = 10**12

Indices = Int[np.ndarray, " entries"]
Values = Shaped[np.ndarray, " entries"]


class Totals(NamedTuple):
    """The sizes on which defaults depend. On several hosts they are of all the documents."""

    num_tokens: float
    num_entries: int
    num_docs: int
    num_words: int
    has_whole_counts: bool


def check_size(num_docs: int, num_words: int, num_nonzeros: int = 0, where: str = "") -> None:
    """Refuse a size before any memory is spent on it. ``where`` prefixes the message."""
    for name, size, smallest, limit in (
        ("documents", num_docs, 1, MAX_DOCS),
        ("words", num_words, 1, MAX_WORDS),
        ("non-zero counts", num_nonzeros, 0, MAX_NONZEROS),
    ):
        if size < smallest:
            raise InputError(f"{where}the corpus has no {name}")
        if size > limit:
            raise InputError(f"{where}{size:,} {name} is more than the limit of {limit:,}")


def canonical_counts(matrix: Any) -> sparse.csr_matrix:
    """A checked copy of a dense or sparse documents x words matrix."""
    if not sparse.issparse(matrix):
        fault = "counts must be numbers in rows of equal length"
        with refusing(fault, TypeError, ValueError, OverflowError):
            matrix = np.asarray(matrix)
            matrix = matrix.astype(np.float64) if matrix.dtype == object else matrix
    if matrix.shape == (0,):
        raise InputError("the corpus has no documents")
    if matrix.ndim != 2:
        raise InputError(f"counts must be a documents x words matrix, not of shape {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise InputError(
            f"counts must be real numbers, not {matrix.dtype}; for text use Corpus.from_texts"
        )
    with refusing("the sparse matrix is damaged", ValueError):
        docs, words, values = _entries(matrix)
    return counts_from_entries(
        docs, words, values, matrix.shape, lambda at: f"document {docs[at]}, word {words[at]}"
    )


def _entries(matrix: Any) -> tuple[Indices, Indices, Values]:
    if not sparse.issparse(matrix):
        docs, words = np.nonzero(matrix)
        return docs, words, matrix[docs, words]
    if matrix.format not in ("csr", "csc"):
        entries = matrix.tocoo()
        return entries.row, entries.col, entries.data
    # SciPy's own conversions trust the indices, and write out of bounds when one is wrong.
    lengths = np.diff(matrix.indptr)
    if matrix.indptr[-1] > len(matrix.indices) or (lengths < 0).any():
        raise ValueError("its index pointers are out of order")
    major = np.repeat(np.arange(len(lengths)), lengths)
    minor, values = matrix.indices[: len(major)], matrix.data[: len(major)]
    return (major, minor, values) if matrix.format == "csr" else (minor, major, values)


def are_bags(documents: Any) -> bool:
    """Whether these are gensim's documents, each a list of (word id, count)."""
    if not isinstance(documents, list | tuple):
        return False
    first = next((bag for bag in documents if not isinstance(bag, list | tuple) or bag), None)
    return (
        isinstance(first, list | tuple)
        and isinstance(first[0], list | tuple)
        and len(first[0]) == 2
    )


def counts_from_bags(bags: Sequence[Any], num_words: int | None) -> sparse.csr_matrix:
    def locate(entry: int) -> str:
        return f"document {docs[entry]}"

    with refusing("each document must be a list of (word id, count)", TypeError, ValueError):
        docs = np.repeat(np.arange(len(bags)), list(map(len, bags)))
        pairs = np.array([pair for bag in bags for pair in bag], float).reshape(len(docs), 2)
    words = whole_ids(pairs[:, 0], locate)
    shape = len(bags), num_words or int(words.max(initial=0)) + 1
    return counts_from_entries(docs, words, pairs[:, 1], shape, locate)


def counts_from_entries(
    docs: Indices,
    words: Indices,
    values: Values,
    shape: tuple[int, int],
    locate: Callable[[int], str],
    first_id: int = 0,
) -> sparse.csr_matrix:
    """Sum entries whose ids start at ``first_id``. ``locate`` names a bad entry's place."""
    check_size(*shape, len(values))
    for name, ids, size in (("document", docs, shape[0]), ("word", words, shape[1])):
        last_id = size - 1 + first_id
        outside = (ids < first_id) | (ids > last_id)
        if outside.any():
            entry = int(outside.argmax())
            raise InputError(
                f"{locate(entry)}: {name} id {ids[entry]} is outside {first_id} to {last_id}"
            )
    values = values.astype(np.float64)
    unusable = ~((values >= 0) & (values <= MAX_COUNT))
    if unusable.any():
        entry = int(unusable.argmax())
        raise InputError(f"{locate(entry)}: the count {values[entry]:g} {_fault(values[entry])}")
    counts = sparse.csr_matrix((values, (docs - first_id, words - first_id)), shape=shape)
    counts.eliminate_zeros()
    if np.array_equal(counts.data, np.rint(counts.data)):
        counts.data = counts.data.astype(np.int64)
    return counts


def whole_ids(numbers: Values, locate: Callable[[int], str]) -> Indices:
    """Ids that were parsed as floats, since R writes 100000 as 1e+05."""
    with np.errstate(invalid="ignore"):
        ids = numbers.astype(np.int32)
    if (unusable := ids != numbers).any():
        raise InputError(f"{locate(int(unusable.argmax()))}: ids must be whole numbers below 2**31")
    return ids


def _fault(count: float) -> str:
    if np.isnan(count):
        return "is NaN (missing)"
    if count < 0:
        return "is negative"
    return "is infinite" if np.isinf(count) else f"is more than the limit of {MAX_COUNT:,}"
