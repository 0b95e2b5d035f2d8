"""Sparse counts, cut into equal rows and blocks for the sweep."""

import jax
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import float_type, round_up_to_bucket, to_device
from ppl_topics.value import Value

ROW_LENGTHS = (4, 8, 16, 32, 64)
ROW_OVERHEAD = 4  # the fixed cost of a row, in entries
# Weights gathered at once: a CPU wants them in cache, an accelerator wants few launches.
CPU_BLOCK_FLOATS = 2**17
ACCELERATOR_BLOCK_FLOATS = 2**27


class Rows(Value):
    """The non-zeros of a matrix. Each row holds entries of one owner, padded with zero counts."""

    owner: Int[Array, "blocks rows"]
    partner: Int[Array, "blocks rows length"]
    count: Float[Array, "blocks rows length"]


class BlockedCounts(Value):
    """A corpus on the device, grouped once by document and once by word.

    Two copies cost less than adding into colliding words, and make the sums repeatable.
    """

    by_doc: Rows
    by_word: Rows
    doc_lengths: Float[Array, " D"]
    word_totals: Float[Array, " V"]

    @property
    def num_docs(self) -> int:
        return self.doc_lengths.shape[-1]

    @property
    def num_words(self) -> int:
        return self.word_totals.shape[-1]


def block_counts(counts: sp.csr_matrix, num_topics: int) -> BlockedCounts:
    """Lay out a documents x words matrix for sweeps with ``num_topics`` topics."""
    return BlockedCounts(
        by_doc=block_rows(counts, num_topics),
        by_word=block_rows(counts.T.tocsr(), num_topics),
        doc_lengths=to_device(np.ravel(counts.sum(1))),
        word_totals=to_device(np.ravel(counts.sum(0))),
    )


def block_rows(matrix: sp.csr_matrix, num_topics: int, *, bucketed: bool = False) -> Rows:
    """Lay out one side. ``bucketed`` pads to one of a few shapes, which saves compiling."""
    sizes = np.diff(matrix.indptr)
    length = 16 if bucketed else _cheapest_row_length(sizes)
    rows_of_owner = -(-sizes // length)
    used_rows = int(rows_of_owner.sum())
    wanted_rows = round_up_to_bucket(max(used_rows, 16)) if bucketed else max(used_rows, 1)
    num_blocks = -(-wanted_rows * length // max(block_entries(num_topics), length))
    shape = (num_blocks, -(-wanted_rows // num_blocks), length)

    owner = np.full(shape[:2], matrix.shape[0] - 1, np.int32)
    owner.flat[:used_rows] = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), rows_of_owner)
    first_slot = (np.cumsum(rows_of_owner, dtype=np.int64) - rows_of_owner) * length
    slot = np.repeat(first_slot - matrix.indptr[:-1], sizes)
    slot += np.arange(matrix.nnz)
    partner, count = np.zeros(shape, np.int32), np.zeros(shape, float_type())
    partner.reshape(-1)[slot] = matrix.indices
    count.reshape(-1)[slot] = matrix.data
    return jax.device_put(Rows(owner, partner, count))


def block_entries(num_topics: int) -> int:
    """How many entries to work on at once."""
    floats = CPU_BLOCK_FLOATS if jax.default_backend() == "cpu" else ACCELERATOR_BLOCK_FLOATS
    return round_up_to_bucket(floats // max(num_topics, 16) // 2 + 1)


def _cheapest_row_length(sizes: Int[np.ndarray, " owners"]) -> int:
    def cost(length: int) -> int:
        return int((-(-sizes // length)).sum()) * (length + ROW_OVERHEAD)

    return min(ROW_LENGTHS, key=cost)
