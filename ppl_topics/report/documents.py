"""What documents say about topics: the most typical ones, and shares by label."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise
from ppl_topics.results import Fit

MOST_LABELS = 60


class Documents(NamedTuple):
    """The documents that a page describes."""

    ids: list[str]
    labels: list[str] | None
    lengths: Float[np.ndarray, " D"]
    doc_topic: Float[np.ndarray, "D K"]
    folded_in: bool = False

    @classmethod
    def of(cls, fit: Fit, corpus: Corpus | None) -> Self:
        """The fit's own, unless the corpus is another one, which is then folded in."""
        own = cls(fit.doc_ids, fit.doc_labels, fit.doc_lengths, fit.doc_topic)
        if corpus is None:
            return own
        counts = fit.known_counts(corpus)
        if counts.nnz == 0:
            raise InputError("the corpus has none of the model's words")
        lengths = np.ravel(counts.sum(1))
        # Ids are often line numbers, which an edited file keeps while its texts move.
        if (
            len(lengths) == len(own.lengths)
            and np.allclose(lengths, own.lengths)
            and np.allclose(np.ravel(counts.sum(0)), fit.word_totals)
            and (corpus.ids == own.ids or set(corpus.ids) != set(own.ids))
        ):
            labels = corpus.labels or own.labels
            return own._replace(ids=corpus.ids, labels=labels)
        proportions = fit.transform(corpus)
        return cls(corpus.ids, corpus.labels, lengths, proportions, True)


class LabelShares(NamedTuple):
    """For each label, its documents' number and the share of their tokens in each topic."""

    labels: list[str]
    sizes: list[int]
    shares: Float[np.ndarray, "labels K"]
    left_out: int


def label_shares(
    labels: Sequence[str], doc_topic: Float[np.ndarray, "D K"], lengths: Float[np.ndarray, " D"]
) -> LabelShares:
    """The commonest labels: in order of value if they are numbers, or else as they first occur."""
    sizes = Counter(label for label, length in zip(labels, lengths, strict=True) if length)
    commonest = dict(sizes.most_common(MOST_LABELS))
    shown = [label for label in sizes if label in commonest]
    with suppress(ValueError):
        shown = sorted(shown, key=float)
    row = {label: index for index, label in enumerate(shown)}
    rows = np.array([row.get(label, -1) for label in labels])
    tokens = np.array([lengths[rows == index] @ doc_topic[rows == index] for index in row.values()])
    return LabelShares(
        [label or "(no label)" for label in shown],
        [sizes[label] for label in shown],
        normalise(tokens),
        len(sizes) - len(shown),
    )


def typicality(
    proportions: Float[np.ndarray, " D"], lengths: Float[np.ndarray, " D"]
) -> Float[np.ndarray, " D"]:
    """How much of one topic each document has.

    A document of two words is easily all of one topic, so a proportion is discounted by
    n / (n + m), where n is the document's length and m is half the median length.
    """
    return proportions * lengths / (lengths + np.median(lengths[lengths > 0]) / 2)


def typical_documents(
    proportions: Float[np.ndarray, " D"], lengths: Float[np.ndarray, " D"], count: int
) -> Int[np.ndarray, " count"]:
    """The documents with most of one topic, best first."""
    scores = typicality(proportions, lengths)
    best = np.argsort(-scores, kind="stable")[:count]
    return best[scores[best] > 0]
