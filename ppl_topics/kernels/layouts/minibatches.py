"""A corpus dealt into minibatches of one shape."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics.kernels.arrays import Tree, round_up_to_bucket
from ppl_topics.kernels.layouts import DeviceCounts, lay_out


class Minibatches(NamedTuple):
    """Document d is in batch d mod the number of batches, which also mixes a sorted corpus."""

    whole: DeviceCounts
    batches: DeviceCounts  # stacked along a first axis

    def scan(
        self,
        update: Callable[[Tree, DeviceCounts, Float[Array, "B K"]], tuple[Tree, Array]],
        shared: Tree,
        per_doc: Float[Array, "D K"],
        key: PRNGKeyArray,
    ) -> tuple[Tree, Float[Array, "D K"]]:
        """Visit the batches in random order. Each updates ``shared`` and its rows of ``per_doc``."""
        num_batches, rows = self.batches.doc_lengths.shape
        padding = ((0, rows * num_batches - len(per_doc)), (0, 0))
        dealt = jnp.pad(per_doc, padding).reshape(rows, num_batches, -1)

        def visit(carry: tuple[Tree, Array], index: Array) -> tuple[tuple[Tree, Array], None]:
            shared, dealt = carry
            batch = jax.tree.map(lambda stacked: stacked[index], self.batches)
            shared, own_rows = update(shared, batch, dealt[:, index])
            return (shared, dealt.at[:, index].set(own_rows)), None

        order = jax.random.permutation(key, num_batches)
        (shared, dealt), _ = jax.lax.scan(visit, (shared, dealt), order)
        return shared, dealt.reshape(rows * num_batches, -1)[: len(per_doc)]


def deal_into_batches(
    counts: sp.csr_matrix, whole: DeviceCounts, num_topics: int, batch_size: int
) -> Minibatches:
    num_batches = -(-counts.shape[0] // batch_size)
    parts = [counts[first::num_batches] for first in range(num_batches)]
    rows = parts[0].shape[0]
    capacity = round_up_to_bucket(max(1024, *(part.nnz for part in parts)))
    batches = [lay_out(part, num_topics, rows=rows, capacity=capacity) for part in parts]
    return Minibatches(whole, jax.device_put(jax.tree.map(lambda *a: np.stack(a), *batches)))
