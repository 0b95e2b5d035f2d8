"""A corpus on the device, in the layout that suits the platform."""

import jax
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import to_device
from ppl_topics.kernels.layouts.base import Layout
from ppl_topics.kernels.layouts.blocked import Blocked
from ppl_topics.kernels.layouts.listed import Listed
from ppl_topics.value import Value


class DeviceCounts(Value):
    """What a sweep runs on."""

    layout: Layout
    doc_lengths: Float[Array, " D"]
    word_totals: Float[Array, " V"]

    @property
    def num_docs(self) -> int:
        return self.doc_lengths.shape[-1]

    @property
    def num_words(self) -> int:
        return self.word_totals.shape[-1]


def lay_out(
    counts: sp.csr_matrix, num_topics: int, *, capacity: int | None = None, docs_only: bool = False
) -> DeviceCounts:
    """Lay out a documents x words matrix for sweeps with ``num_topics`` topics.

    Args:
        counts: with no stored zeros.
        num_topics: K, which sets the size of tiles and blocks.
        capacity: pad to this many entries. Matrices of one shape and capacity then share
            one compiled program.
        docs_only: sweeps will give no counts of words, at about half the cost.
    """
    layout: Layout
    if platform() == "cpu":
        layout = Listed.build(counts, num_topics, capacity or max(counts.nnz, 1), docs_only)
    else:
        layout = Blocked.build(counts, num_topics, capacity, docs_only)
    return DeviceCounts(
        layout, to_device(np.ravel(counts.sum(1))), to_device(np.ravel(counts.sum(0)))
    )


def platform() -> str:
    return jax.default_backend()
