"""A corpus dealt into minibatches of one shape."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ppl_topics.kernels.arrays import Tree, round_up_to_bucket
from ppl_topics.kernels.layouts import DeviceCounts, lay_out
from ppl_topics.kernels.metadata import Metadata


class Minibatches(NamedTuple):
    """Document d is in batch d mod the number of batches, which also mixes a sorted corpus."""

    whole: DeviceCounts
    batches: DeviceCounts  # stacked along a first axis
    first_doc: int | Int[Array, ""]  # the d of this device's first document

    def scan(
        self,
        update: Callable[[Tree, DeviceCounts, Float[Array, "B K"]], tuple[Tree, Array]],
        shared: Tree,
        per_doc: Float[Array, "D K"],
        key: PRNGKeyArray,
    ) -> tuple[Tree, Float[Array, "D K"]]:
        """Visit the batches in random order; each updates ``shared`` and its ``per_doc`` rows."""
        num_batches, rows = self.batches.doc_lengths.shape
        padding = ((0, rows * num_batches - len(per_doc)), (0, 0))
        dealt = jnp.pad(per_doc, padding).reshape(rows, num_batches, -1)

        def visit(carry: tuple[Tree, Array], index: Array) -> tuple[tuple[Tree, Array], None]:
            shared, dealt = carry
            batch = jax.tree.map(lambda stacked: stacked[index], self.batches)
            shared, own_rows = update(shared, batch, dealt[:, index])
            return (shared, dealt.at[:, index].set(own_rows)), None

        order = (jnp.argsort(jax.random.bits(key, (num_batches,))) - self.first_doc) % num_batches
        (shared, dealt), _ = jax.lax.scan(visit, (shared, dealt), order)
        return shared, dealt.reshape(rows * num_batches, -1)[: len(per_doc)]


def deal(
    counts: sp.csr_matrix,
    metadata: Metadata,
    num_topics: int,
    num_batches: int,
    *,
    docs: int | None = None,
    capacity: int | None = None,
) -> DeviceCounts:
    """The batches, stacked, with room for ``docs`` documents in all and ``capacity`` in each."""
    rows = max(-(-(docs or counts.shape[0]) // num_batches), 2)
    capacity = capacity or largest_batch(counts, num_batches)
    batches = [
        lay_out(
            counts[docs], num_topics, rows=rows, capacity=capacity, metadata=metadata.take(docs)
        )
        for docs in (slice(first, None, num_batches) for first in range(num_batches))
    ]
    return jax.device_put(jax.tree.map(lambda *arrays: np.stack(arrays), *batches))


def largest_batch(counts: sp.csr_matrix, num_batches: int) -> int:
    """Room for any batch's entries, rounded up so that similar corpora share a program."""
    entries = np.bincount(np.arange(counts.shape[0]) % num_batches, np.diff(counts.indptr))
    return round_up_to_bucket(int(entries.max(initial=1024)))
