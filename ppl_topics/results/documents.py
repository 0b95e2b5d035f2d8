"""A fit's documents, or others under its topics: their proportions beside what is known of them."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.errors import InputError
from ppl_topics.metrics.ranking import highest
from ppl_topics.results.names import Topic
from ppl_topics.results.training import (
    CorpusNeededError,
    has_all_tokens,
    holds_all_documents,
    training_corpus,
)

if TYPE_CHECKING:
    import pandas as pd

    from ppl_topics.results.fit import Fit

COMPARED_DOCS, ALIGNED_SHARE = 200, 0.75


class Documents(NamedTuple):
    """The documents that a table or a page describes."""

    ids: list[str]
    labels: list[str] | None
    lengths: Float[np.ndarray, " D"]
    doc_topic: Float[np.ndarray, "D K"]
    metadata: "pd.DataFrame | None"
    folded_in: bool = False

    @classmethod
    def of(cls, fit: "Fit", corpus: Corpus | None) -> Self:
        """The fit's own documents, unless the corpus holds others, which are then folded in."""
        own = cls(fit.doc_ids, fit.doc_labels, fit.doc_lengths, fit.doc_topic, fit.doc_metadata)
        if corpus is None:
            return own
        known = corpus.align(fit.vocabulary, len(fit.word_totals))
        # Ids are often line numbers, which an edited file keeps while its texts move.
        if (
            len(known) == len(own.lengths)
            and np.allclose(known.doc_lengths, own.lengths)
            and has_all_tokens(fit, known)
            and (corpus.ids == own.ids or set(corpus.ids) != set(own.ids))
            and (np.ptp(known.doc_lengths) > 0 or _are_in_order(fit, known.counts))
        ):
            labels = corpus.labels or own.labels
            metadata = own.metadata if corpus.metadata is None else corpus.metadata
            return own._replace(ids=corpus.ids, labels=labels, metadata=metadata)
        lengths = known.counts @ fit.topic_word.any(axis=0)
        if not lengths.any():
            raise InputError("the corpus has none of the model's words")
        return cls(corpus.ids, corpus.labels, lengths, fit.transform(corpus), corpus.metadata, True)

    def beside(self, found: dict[str, Any]) -> "pd.DataFrame":
        """Ids, labels and metadata, and then ``found``. A name that is taken gets a prefix."""
        import pandas as pd

        columns = {"id": self.ids} | ({"label": self.labels} if self.labels else {})
        found = {"tokens": self.lengths} | found
        for name, column in () if self.metadata is None else self.metadata.items():
            while name in columns or name in found:
                name = f"metadata_{name}"
            columns[name] = column.array
        return pd.DataFrame(columns | found)


def _are_in_order(fit: "Fit", counts: sp.csr_matrix) -> bool:
    """Whether documents suit their own proportions best, as they would not if they had moved."""
    docs = np.random.default_rng(0).permutation(counts.shape[0])[:COMPARED_DOCS]
    entries = counts[docs].tocoo()

    def scores(rows: np.ndarray) -> np.ndarray:
        chances = (fit.doc_topic[rows[entries.row]] * fit.topic_word.T[entries.col]).sum(1)
        return np.bincount(entries.row, entries.data * np.log(chances + 1e-300), len(docs))

    return bool((scores(docs) >= scores(np.roll(docs, 1))).mean() >= ALIGNED_SHARE)


def documents_frame(fit: "Fit", corpus: Any = None) -> "pd.DataFrame":
    """A row for each document: its id, label, metadata, tokens, and a column for each topic.

    They are the training documents, unless ``corpus`` holds others, which are then folded in.
    """
    documents, _ = documents_of(fit, corpus)
    names = (f"topic_{name}" for name in fit.topic_names)
    return documents.beside(dict(zip(names, documents.doc_topic.T, strict=True)))


def top_documents(
    fit: "Fit", topic: Topic, count: int = 5, *, corpus: Any = None, by: str = "proportion"
) -> "pd.DataFrame":
    """The documents with most of one topic, best first. The index is their place in the corpus.

    Args:
        topic: its number or its name.
        count: how many. Documents with no tokens are never among them.
        corpus: adds the opening of each text, which a fit does not hold. Documents other than
            the training ones are folded in.
        by: "proportion", under which the longer of two equal documents comes first; or
            "typicality", which discounts short documents as the report does.

    Example:
        >>> fit.top_documents("war", corpus=corpus)[["year", "proportion", "text"]]
    """
    if by not in ("proportion", "typicality"):
        raise InputError(f"documents are ranked by proportion or typicality, not {by!r:.40}")
    topic, count = fit.topic_number(topic), checks.whole_number("count", count)
    documents, texts = documents_of(fit, corpus)
    proportions, lengths = documents.doc_topic[:, topic], documents.lengths
    scores = proportions * discounts(lengths) if by == "typicality" else proportions
    found = {"proportion": proportions} | ({"text": texts} if texts else {})
    return documents.beside(found).iloc[best_documents(scores, lengths, count)]


def documents_of(fit: "Fit", corpus: Any) -> tuple[Documents, list[str] | None]:
    """The documents to describe, and the openings of their texts if there are any."""
    if corpus is not None:
        corpus = fit.as_corpus(corpus)
        return Documents.of(fit, corpus), corpus.excerpts
    left_out, is_whole = len(fit.training.left_out), holds_all_documents(fit)
    if is_whole and not left_out:
        return Documents.of(fit, None), None
    try:
        corpus, cause = training_corpus(fit), "its file does not have them as they were fitted"
    except CorpusNeededError as error:
        cause = str(error)
    documents = Documents.of(fit, corpus if left_out or fit.record.stream else None)
    if lacking := left_out + _width(fit.doc_metadata) - _width(documents.metadata):
        warn(
            f"the saved model does not hold {lacking} of the corpus's columns, and {cause}; "
            "give the corpus (CORPUS) to have them"
        )
    if not np.isclose(documents.lengths.sum(), fit.word_totals.sum()):
        warn(
            f"a streamed or updated fit keeps only its last {len(fit.doc_lengths):,} documents; "
            "give the corpus to have all of them"
        )
    return documents, None


def _width(frame: "pd.DataFrame | None") -> int:
    return 0 if frame is None else len(frame.columns)


def discounts(lengths: Float[np.ndarray, " D"]) -> Float[np.ndarray, " D"]:
    """What turns each document's proportion of a topic into its typicality.

    A document of two words is easily all of one topic, so a proportion is discounted by
    n / (n + m), where n is the document's length and m is half the median length.
    """
    return lengths / (lengths + np.median(lengths[lengths > 0]) / 2)


def best_documents(
    scores: Float[np.ndarray, " D"], lengths: Float[np.ndarray, " D"], count: int
) -> Int[np.ndarray, " count"]:
    scores = np.where(lengths > 0, scores, 0)
    best = highest(scores, count, lengths)
    return best[scores[best] > 0]
