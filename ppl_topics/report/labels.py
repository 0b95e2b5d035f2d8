"""How much the documents of each label use each topic."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from ppl_topics.kernels.arrays import normalise

MOST_LABELS = 60


class LabelShares(NamedTuple):
    """For each label that is shown, the number of its documents and its share in each topic."""

    labels: list[str]
    sizes: list[int]
    shares: Float[np.ndarray, "labels K"]
    num_rare: int
    num_empty: int

    @property
    def left_out(self) -> str:
        """A sentence about the labels that are not shown, if there are any."""
        reasons = {"as the rarest": self.num_rare, "for having no words": self.num_empty}
        total = len(self.labels) + sum(reasons.values())
        parts = " and ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
        return parts and f"Left out of {total:,} labels: {parts}."


def label_shares(
    labels: Sequence[str],
    doc_topic: Float[np.ndarray, "D K"],
    weights: Float[np.ndarray, " D"],
    most: int | None = MOST_LABELS,
) -> LabelShares:
    """The commonest labels: in order of value if they are numbers, or else as they first occur."""
    sizes = Counter(label for label, weight in zip(labels, weights, strict=True) if weight)
    commonest = dict(sizes.most_common(most))
    shown = [label for label in sizes if label in commonest]
    with suppress(ValueError):
        shown = sorted(shown, key=lambda label: float(label or "inf"))
    row = {label: index for index, label in enumerate(shown)}
    rows = np.array([row.get(label, -1) for label in labels])
    totals = np.array([weights[rows == index] @ doc_topic[rows == index] for index in row.values()])
    return LabelShares(
        [label or "(no label)" for label in shown],
        [sizes[label] for label in shown],
        normalise(totals),
        len(sizes) - len(shown),
        len(set(labels)) - len(sizes),
    )
