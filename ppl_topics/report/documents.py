"""What documents say about topics: the most typical ones, and shares by label."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ppl_topics.kernels.arrays import normalise

MOST_LABELS = 60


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


def typical_documents(
    proportions: Float[np.ndarray, " D"], lengths: Float[np.ndarray, " D"], count: int
) -> Int[np.ndarray, " count"]:
    """The documents with most of one topic, best first.

    A document of two words is easily all of one topic, so a proportion is discounted by
    n / (n + m), where n is the document's length and m is half the median length.
    """
    scores = proportions * lengths / (lengths + np.median(lengths[lengths > 0]) / 2)
    best = np.argsort(-scores, kind="stable")[:count]
    return best[scores[best] > 0]
