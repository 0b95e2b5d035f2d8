"""What every metric takes: topics from any library, and documents in their columns."""

import os
import warnings
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import scipy.sparse as sp
from jaxtyping import Bool, Float
from numpy.typing import ArrayLike

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.recounting import counted_for
from ppl_topics.corpus.tables.frames import with_row_names
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise
from ppl_topics.kernels.metadata import Metadata


class HasTopics(Protocol):
    """A fit, or anything else with a K x V matrix of word weights."""

    @property
    def topic_word(self) -> Any: ...


Topics: TypeAlias = HasTopics | ArrayLike


def attribute(topics: Topics, name: str, default: Any = None) -> Any:
    """What a fit knows beside its topics. A DataFrame would answer with the word of that name."""
    return default if hasattr(topics, "columns") else getattr(topics, name, default)


def vocabulary_of(topics: Topics) -> list[str] | None:
    """A fit's words, or the column names of a DataFrame unless they are column numbers."""
    columns = getattr(_table(topics), "columns", None)
    if columns is None or _are_numbered(columns):
        words = attribute(topics, "vocabulary")
        return None if words is None else list(words)
    return [str(word) for word in columns]


def in_order_of(topics: Topics, *corpora: Any) -> Topics:
    """A DataFrame with its words in the documents' order, on which halves and ties depend."""
    frame = with_row_names(topics)
    if not (hasattr(frame, "columns") and (ours := vocabulary_of(frame))):
        return topics
    orders = (
        counted_for(one, None, ours).vocabulary if isinstance(one, Corpus) else vocabulary_of(one)
        for one in corpora
    )
    place = {word: column for column, word in enumerate(next(filter(None, orders), ours))}
    return frame.iloc[:, np.argsort([place.get(word, len(place)) for word in ours], stable=True)]


def _table(topics: Topics) -> Any:
    return with_row_names(attribute(topics, "topic_word", topics))


def _are_numbered(columns: Any) -> bool:
    return set(columns) == set(range(len(columns)))


def topic_matrix(topics: Topics) -> Float[np.ndarray, "K V"]:
    """P(word | topic) in float64. Rows of counts or other weights are normalised."""
    given = _table(topics)
    if hasattr(given, "columns") and _are_numbered(given.columns):
        given = given[list(range(len(given.columns)))]
    try:
        weights = np.asarray(given.toarray() if sp.issparse(given) else given, float)
    except (TypeError, ValueError):
        raise InputError(f"expected a fit or a topics x words matrix, not {topics!r:.60}") from None
    if weights.ndim != 2 or weights.size == 0:
        raise InputError(f"topics must be a topics x words matrix, not of shape {weights.shape}")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise InputError("topics must be finite and not negative: give weights, not their logs")
    totals = weights.sum(1, keepdims=True)
    if not totals.all():
        raise InputError(f"topic {totals.argmin()} gives no weight to any word")
    return weights / totals


def needs_program(topics: Topics, alpha: Any = None) -> bool:
    """Whether only a fit's program can score it. An ``alpha`` stands in for a mixture's prior."""
    if (predictor := attribute(topics, "predictor")) is None or not predictor.needs_program:
        return False
    if alpha is not None and not predictor.is_mixture:
        raise InputError("alpha does not apply: this model is no mixture of its topics")
    return alpha is None


def own_alpha(topics: Topics, documents: Corpus) -> Any:
    """A fit's α for these documents: one vector, a row for each, or None."""
    if (predictor := attribute(topics, "predictor")) is None:
        return attribute(topics, "doc_prior")
    return predictor.alpha_for(documents.metadata, documents.num_docs)


def as_documents(topics: Topics, documents: Any) -> Corpus:
    if isinstance(documents, str | os.PathLike):
        raise InputError("pass a corpus or a list of texts; read a file with read_corpus")
    if counted_by_fit := attribute(topics, "as_corpus"):
        return counted_by_fit(documents)
    if isinstance(documents, Corpus):
        return counted_for(documents, None, vocabulary_of(topics))
    return Corpus.from_counts(documents)


def in_columns(topics: Topics, documents: Any, num_words: int) -> tuple[sp.csr_matrix, float]:
    """Counts in the topics' columns, matched by word where both have words; and all tokens."""
    documents = as_documents(topics, documents)
    words = vocabulary_of(topics)
    if (
        hasattr(topics, "columns")
        and words
        and set(words).isdisjoint(documents.vocabulary or words)
    ):
        raise InputError(
            f"the topics' columns, such as {words[0]!r:.40}, are not the documents' words: "
            "give a row for each topic and a column for each word"
        )
    return documents.align(words, num_words).counts, documents.num_tokens


class KnownWords(NamedTuple):
    """The words that held-out scores cover: those that training saw.

    Every topic is renormalised over them. Otherwise a smoothed model would pay for the mass
    that it keeps for the other words, and an unsmoothed one would not.
    """

    topics: Topics
    mask: Bool[np.ndarray, " V"]
    topic_word: Float[np.ndarray, "K known"]
    from_training: bool  # False if they were read off the topics' own zeros

    @classmethod
    def of(cls, topics: Topics, train: Any = None) -> "KnownWords":
        topic_word = topic_matrix(topics)
        possible = topic_word.sum(0) > 0
        totals = attribute(topics, "word_totals")
        if train is not None:
            totals = np.ravel(in_columns(topics, train, len(possible))[0].sum(0))
        mask = possible if totals is None else np.asarray(totals) > 0
        if not mask.any():
            raise InputError("the training corpus has none of the topics' words")
        kept = topic_word[:, mask]
        mass = kept.sum(1, keepdims=True)
        return cls(topics, mask, kept / np.where(mass > 0, mass, 1), totals is not None)

    def counts(self, documents: Any) -> tuple[sp.csr_matrix, float]:
        """The documents' counts of known words, and how many of their tokens are left out."""
        counts, num_tokens = in_columns(self.topics, documents, len(self.mask))
        known = counts[:, self.mask]
        impossible = self.topic_word.sum(0)[known.indices] == 0
        if impossible.any():
            raise InputError(
                f"{known.data[impossible].sum():,.10g} test tokens are words that training saw "
                "but that no topic can produce, so their likelihood is zero: smooth the topics"
            )
        all_kept = known.nnz == counts.nnz and np.isclose(counts.sum(), num_tokens, 1e-12, 0)
        return known, 0 if all_kept else num_tokens - known.sum().item()

    def by_group(self, documents: Corpus) -> tuple[Float[np.ndarray, "K columns"], Metadata]:
        """The topics, and the metadata whose ``by_group`` puts these documents in their columns.

        If each period or group has topics of its own, those stand side by side.
        """
        predictor = attribute(self.topics, "predictor")
        if predictor is None or predictor.group_topics is None:
            return self.topic_word, Metadata()
        tables = normalise(predictor.group_topics[..., self.mask])
        return np.hstack(list(tables)), predictor.metadata_of(documents.metadata)

    def scorable(self, documents: Any) -> tuple[sp.csr_matrix, float]:
        """:meth:`counts`, for documents that are about to be scored."""
        counts, unknown_tokens = self.counts(documents)
        if counts.nnz == 0:
            raise InputError("there is nothing to score: no test token is a word that training saw")
        if unknown_tokens and not self.from_training:
            warnings.warn(
                f"{unknown_tokens:,.10g} test tokens that no topic can produce are left out; "
                "pass train= to score every model on the same tokens",
                stacklevel=3,
            )
        return counts, unknown_tokens
