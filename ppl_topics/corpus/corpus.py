"""The corpus: sparse counts, with the words, ids, labels and metadata that belong to them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Int, Real
from numpy.typing import ArrayLike
from scipy import sparse

from ppl_topics.corpus.copies import originals_of, warn_of_copies
from ppl_topics.corpus.counts import are_bags, canonical_counts, check_size, counts_from_bags
from ppl_topics.corpus.excerpts import excerpt_of
from ppl_topics.corpus.input_warnings import warn_of_duplicate_ids
from ppl_topics.corpus.matching import in_order_of
from ppl_topics.corpus.metadata import (
    as_frame,
    by_id,
    checked_metadata,
)
from ppl_topics.corpus.refusals import refusing
from ppl_topics.corpus.saved import write_saved
from ppl_topics.corpus.settings import TextSettings, with_options
from ppl_topics.corpus.sources import Source
from ppl_topics.corpus.tables.cells import typed_frame
from ppl_topics.corpus.tables.frames import (
    documents_of_pandas,
    is_frame,
    is_series,
    with_row_names,
)
from ppl_topics.corpus.tables.table import Column, RowNumbers
from ppl_topics.corpus.text.removals import Removal
from ppl_topics.corpus.text.stems import column_finder
from ppl_topics.corpus.text.words import Texts, checked_documents, count_words
from ppl_topics.corpus.writers import write_counts
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents as word counts. Build one with `from_counts`, `from_texts` or `read_corpus`.

    Attributes:
        counts: Documents x words, with sorted indices, no duplicates and no stored zeros.
            The type is int64 if every count is whole, and float64 otherwise.
        vocabulary: The words in column order, if they are known.
        labels: A label for each document, if there are any.
        text_settings: How the counts were made from text, if they were.
        excerpts: The first 300 characters of each text, if there were texts.
        metadata: A DataFrame of what else is known, with a row for each document, or None.
        removed: What each rule left out when the corpus was read.
        texts: The texts themselves, from which a report takes its passages. They are not saved.
        source: The file that `read_corpus` read, by which a saved model finds it again.
        removed_from_whole: What was left out of the corpus that this one is a subset of.
        labels_are_unasked: Whether the labels are a column that was taken only for its name.
    """

    counts: sparse.csr_matrix
    vocabulary: list[str] | None
    _ids: Sequence[object]
    labels: list[str] | None = None
    text_settings: TextSettings | None = None
    excerpts: list[str] | None = None
    metadata: "pd.DataFrame | None" = None
    removed: tuple[Removal, ...] = ()
    texts: list[Any] | None = field(default=None, kw_only=True)
    source: Source | None = field(default=None, kw_only=True)
    removed_from_whole: tuple[Removal, ...] = field(default=(), kw_only=True)
    labels_are_unasked: bool = field(default=False, kw_only=True)

    @classmethod
    def from_counts(
        cls,
        matrix: Any,
        vocabulary: Iterable[str] | None = None,
        *,
        ids: Iterable[object] | None = None,
        labels: Iterable[object] | None = None,
        metadata: Any = None,
    ) -> "Corpus":
        """Copy a documents x words matrix: dense, sparse, a DataFrame or gensim's (id, count)s.

        A DataFrame's columns become the words, and its index the ids. The vocabulary may
        also be a mapping from word to column, as scikit-learn's ``vocabulary_`` is.
        ``metadata`` is a DataFrame, or a mapping of columns, matched as `with_metadata` does.
        """
        if hasattr(matrix, "columns"):
            matrix = with_row_names(matrix)
            # A RangeIndex has no words.
            if vocabulary is None and not hasattr(matrix.columns, "step"):
                vocabulary = matrix.columns
            ids = getattr(matrix, "index", None) if ids is None else ids
            if hasattr(matrix, "sparse") and all(kind.fill_value == 0 for kind in matrix.dtypes):
                matrix = matrix.sparse.to_coo()
        elif isinstance(matrix, Iterable) and not (
            hasattr(matrix, "shape") or isinstance(matrix, str | bytes | Mapping)
        ):
            matrix = list(matrix)  # gensim's corpora can only be walked through.
        if are_bags(matrix):
            vocabulary = list(vocabulary) if isinstance(vocabulary, Iterator) else vocabulary
            matrix = counts_from_bags(
                matrix, len(vocabulary) if isinstance(vocabulary, Sized) else None
            )
        return cls._of_canonical(canonical_counts(matrix), vocabulary, ids, labels, metadata)

    @classmethod
    def _of_canonical(
        cls,
        counts: sparse.csr_matrix,
        vocabulary: Iterable[str] | None,
        ids: Iterable[object] | None,
        labels: Iterable[object] | None,
        metadata: Any,
    ) -> "Corpus":
        num_docs, num_words = counts.shape
        has_ids = ids is not None and not isinstance(ids, RowNumbers)
        if ids is None:
            ids = range(num_docs)
        if not (isinstance(ids, range) and len(ids) == num_docs):
            names = _strings("ids", ids, num_docs, "documents")
            warn_of_duplicate_ids(names)
            ids = ids if isinstance(ids, RowNumbers) else names
        if metadata is not None and has_ids:
            metadata = in_order_of([*map(str, ids)], as_frame(metadata))
        return cls(
            counts,
            None if vocabulary is None else _checked_vocabulary(vocabulary, num_words),
            ids,
            None if labels is None else _strings("labels", labels, num_docs, "documents"),
            metadata=checked_metadata(metadata, num_docs),
        )

    @classmethod
    def from_texts(
        cls,
        texts: Texts,
        *,
        ids: Iterable[object] | None = None,
        labels: Iterable[object] | None = None,
        metadata: Any = None,
        settings: TextSettings | None = None,
        text_column: Column = None,
        **text_options: Any,
    ) -> "Corpus":
        """Count the words of strings or token lists. The options are `TextSettings`' fields.

        The index of a pandas Series gives the ids. A DataFrame is read as `read_corpus` reads a
        table: ``text_column`` holds the texts, and the other columns are metadata.
        """
        if text_column is not None and not is_frame(texts):
            raise InputError("text_column applies to a DataFrame, and these texts are not one")
        is_unasked, own = is_frame(texts) and labels is None, None
        if is_frame(texts) or is_series(texts):
            found = documents_of_pandas(texts, text_column)
            texts = found.texts
            ids = found.ids if ids is None else ids
            labels = found.labels if labels is None else labels
            own = typed_frame(found.columns) if metadata is None else None
        settings, documents = with_options(settings, text_options), checked_documents(texts)
        counts, vocabulary, settings, removed = count_words(documents, settings)
        corpus = cls._of_canonical(counts, vocabulary, ids, labels, metadata)
        if own is not None:
            corpus = replace(corpus, metadata=checked_metadata(own, len(corpus)))
        corpus = replace(corpus, texts=documents, excerpts=list(map(excerpt_of, documents)))
        corpus = replace(
            corpus, text_settings=settings, removed=tuple(removed), labels_are_unasked=is_unasked
        )
        if not settings.allow_no_words:  # New texts are not fitted, so their copies do no harm.
            warn_of_copies(corpus.originals, documents, corpus.ids)
        return corpus

    @cached_property
    def ids(self) -> list[str]:
        """A name for each document that traces it to its source."""
        return [str(name) for name in self._ids]

    @cached_property
    def originals(self) -> Int[np.ndarray, " docs"]:
        """For each document, the place of the first one with the same text, which may be itself."""
        return originals_of(self.counts, self.excerpts)

    @property
    def metadata_by_id(self) -> "pd.DataFrame | None":
        """The metadata with the ids as its index."""
        return None if self.metadata is None else by_id(self.metadata, self.ids)

    @property
    def num_copies(self) -> int:
        """How many documents repeat an earlier one. Those with no words are not counted."""
        return int((self.originals != np.arange(self.num_docs)).sum())

    @property
    def is_numbered(self) -> bool:
        """Whether the ids are only the documents' places, such as the lines of a file."""
        return isinstance(self._ids, range | RowNumbers)

    @property
    def num_docs(self) -> int:
        return int(self.counts.shape[0])

    @property
    def num_words(self) -> int:
        return int(self.counts.shape[1])

    @property
    def num_tokens(self) -> float:
        """The sum of all counts, which is an int when they are whole."""
        return self.counts.data.sum().item()

    @property
    def doc_lengths(self) -> Real[np.ndarray, " docs"]:
        return np.asarray(self.counts.sum(axis=1)).ravel()

    @property
    def word_totals(self) -> Real[np.ndarray, " words"]:
        return np.asarray(self.counts.sum(axis=0)).ravel()

    @property
    def has_whole_counts(self) -> bool:
        return self.counts.dtype.kind == "i"

    def with_metadata(self, metadata: Any) -> "Corpus":
        """The same documents with this metadata in place of their own.

        Rows are matched by id if a column or the index holds the documents' ids, or else by order.
        """
        if metadata is not None:
            frame = as_frame(metadata)
            metadata = in_order_of(self.ids, frame, self.metadata, are_numbered=self.is_numbered)
        return self._altered(metadata=checked_metadata(metadata, self.num_docs))

    def subset(self, document_indices: ArrayLike | slice) -> "Corpus":
        """The documents that positions, a slice or a mask choose, with the same columns."""
        choice = document_indices
        if not isinstance(choice, slice):
            choice = np.atleast_1d(choice)
            check_size(len(choice), self.num_words)
        with refusing(f"cannot choose among {self.num_docs} documents", IndexError):
            rows = np.arange(self.num_docs)[choice].ravel()
        known, ids = self.metadata, [self._ids[row] for row in rows.tolist()]
        return self._altered(
            counts=canonical_counts(self.counts[rows]),
            texts=self.texts and [self.texts[row] for row in rows],
            _ids=RowNumbers(ids) if self.is_numbered else ids,
            labels=None if self.labels is None else [self.labels[row] for row in rows],
            excerpts=self.excerpts and [self.excerpts[row] for row in rows],
            metadata=None if known is None else known.iloc[rows].reset_index(drop=True),
            removed=(),
            removed_from_whole=self.removed or self.removed_from_whole,
        )

    def align(self, vocabulary: Sequence[str] | None, num_words: int) -> "Corpus":
        """The same documents in a model's columns. Words that the model lacks are dropped."""
        words = None if vocabulary is None else _checked_vocabulary(vocabulary, num_words)
        own = self.vocabulary
        if own is None and words and num_words != self.num_words and "".join(words).isdecimal():
            own = [str(column) for column in range(self.num_words)]  # A filter named them so.
        if words is None or own is None:
            if num_words != self.num_words:
                raise InputError(
                    f"the documents have {self.num_words:,} word columns and the model has "
                    f"{num_words:,}, and the {'model has' if words is None else 'documents have'} "
                    "no vocabulary to match them by"
                )
            return replace(self, vocabulary=words or self.vocabulary)
        if words == self.vocabulary:
            return self
        entries = self.counts.tocoo()
        columns = np.array([*map(column_finder(words, self.text_settings), own)])[entries.col]
        known = columns >= 0
        counts = sparse.coo_matrix(
            (entries.data[known], (entries.row[known], columns[known])),
            shape=(self.num_docs, num_words),
        )
        return self._altered(counts=canonical_counts(counts), vocabulary=words)

    def _altered(self, **changes: Any) -> "Corpus":
        return replace(self, source=self.source and replace(self.source, is_whole=False), **changes)

    def save(self, path: PathLike) -> None:
        """Write everything to one file, atomically. `read_corpus` reopens it."""
        write_saved(path, vars(self) | {"ids": self.ids})

    def write(self, path: PathLike, format: str | None = None) -> None:
        """Write the counts as "uci", "ldac" or "mm", with the vocabulary in a file beside them."""
        write_counts(self.counts, self.vocabulary, path, format)

    def __len__(self) -> int:
        return self.num_docs

    def __repr__(self) -> str:
        tokens = f"{self.num_tokens:,}" if self.has_whole_counts else f"{self.num_tokens:,.2f}"
        labels = "" if self.labels is None else f", {len(set(self.labels)):,} labels"
        columns = "" if self.metadata is None else f", metadata {list(self.metadata)}"
        copies = f", {many:,} cop{'y' if many == 1 else 'ies'}" if (many := self.num_copies) else ""
        removed = ", ".join(removal.in_short for removal in self.removed)
        return (
            f"Corpus({self.num_docs:,} documents, {self.num_words:,} words, "
            f"{tokens} tokens{copies}{labels}{columns}{removed and '; removed '}{removed})"
        )


def _strings(name: str, values: Iterable[object], size: int, unit: str) -> list[str]:
    if isinstance(values, str | bytes | set | frozenset) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list, not a {type(values).__name__}")
    strings = [str(value) for value in values]
    if len(strings) != size:
        raise InputError(f"{name}: there are {len(strings):,} entries for {size:,} {unit}")
    return strings


def _checked_vocabulary(vocabulary: Any, num_words: int) -> list[str]:
    if isinstance(vocabulary, Mapping):
        vocabulary = _in_column_order(vocabulary)
    words = _strings("vocabulary", vocabulary, num_words, "word columns")
    if len(set(words)) < len(words):
        word, times = Counter(words).most_common(1)[0]
        raise InputError(f"the vocabulary holds {word!r} {times} times; words must be unique")
    return words


def _in_column_order(vocabulary: Mapping[Any, Any]) -> list[str]:
    """The words of a mapping. scikit-learn maps words to columns, and gensim the other way."""
    columns = range(len(vocabulary))
    for word_at in (dict(vocabulary), {column: word for word, column in vocabulary.items()}):
        if set(word_at) == set(columns):
            return [word_at[column] for column in columns]
    raise InputError(f"a vocabulary mapping must number its words 0 to {len(vocabulary) - 1}")
