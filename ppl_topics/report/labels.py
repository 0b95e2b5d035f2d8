"""How much the documents of each label use each topic."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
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

    def commonest(self, count: int | None) -> Self:
        """Only so many labels, those with most documents, in the order that they had."""
        rows = np.sort(np.argsort(-np.array(self.sizes), kind="stable")[:count])
        return self._replace(
            labels=[self.labels[row] for row in rows],
            sizes=[self.sizes[row] for row in rows],
            shares=self.shares[rows],
            num_rare=self.num_rare + len(self.labels) - len(rows),
        )


def label_shares(
    labels: Sequence[str], doc_topic: Float[np.ndarray, "D K"], weights: Float[np.ndarray, " D"]
) -> LabelShares:
    """The labels come in order of value if they are numbers, or else as they first occur."""
    docs = np.flatnonzero(weights).tolist()
    sizes = Counter(labels[doc] for doc in docs)
    shown = list(sizes)
    with suppress(ValueError):
        shown = sorted(shown, key=lambda label: float(label or "inf"))
    row = {label: index for index, label in enumerate(shown)}
    entries = weights[docs], ([row[labels[doc]] for doc in docs], docs)
    return LabelShares(
        [label or "(no label)" for label in shown],
        [sizes[label] for label in shown],
        normalise(sp.csr_matrix(entries, (len(shown), len(labels))) @ doc_topic),
        num_rare=0,
        num_empty=len(set(labels)) - len(sizes),
    )
