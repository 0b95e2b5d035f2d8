"""A corpus dealt into minibatches of one shape."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ppl_topics.kernels.arrays import Tree, round_up_to_bucket
from ppl_topics.kernels.layouts import DeviceCounts, footprint, lay_out
from ppl_topics.kernels.metadata import Metadata


class Minibatches(NamedTuple):
    """The ``data`` of a method that visits the corpus a minibatch at a time.

    ``Placement.minibatches`` makes it. Document d is in batch d mod the number of batches, so
    that each batch spans the whole of a sorted corpus.

    Attributes:
        whole: all the documents, as a method without minibatches gets them. Give it to ``sweep``
            for the objective, and read ``num_words``, ``doc_lengths`` and ``metadata`` from it.
            A batch's counts stand for the corpus once they are multiplied by
            ``whole.count_docs() / batch.count_docs()``.
        batches: the batches, stacked along a first axis. :meth:`scan` visits them.
        first_doc: the number, in the whole corpus, of this device's first document.
    """

    whole: DeviceCounts
    batches: DeviceCounts
    first_doc: int | Int[Array, ""]

    def scan(
        self,
        update: Callable[[Tree, DeviceCounts, Float[Array, "B K"]], tuple[Tree, Array]],
        shared: Tree,
        per_doc: Float[Array, "D K"],
        key: PRNGKeyArray,
    ) -> tuple[Tree, Float[Array, "D K"]]:
        """Make one pass over the corpus, calling ``update`` on each batch in a random order.

        All batches have B rows, so that one compiled ``update`` serves them. A smaller batch ends
        in empty documents, whose rows of ``per_doc`` may come in as zeros, and are discarded.
        ``batch.sum_over_docs`` and ``batch.count_docs`` leave those out.

        Args:
            update: a pure function ``update(shared, batch, rows)``, which returns the new
                ``shared`` and the new ``rows``, in the shapes and types that it got. ``batch``
                is what ``sweep`` takes, and ``rows`` are the batch's B rows of ``per_doc``.
            shared: any pytree that one batch hands on to the next, such as the topics.
            per_doc: one matrix with a row for each document, such as γ.
            key: the random key that chooses the order. Pass the key that ``step`` got.

        Returns:
            ``shared`` after the last batch, and the new ``per_doc`` in the corpus's order.

        Example:
            >>> def update(rho, batch, log_theta):
            ...     expected = sweep_from_logs(batch, log_theta, expected_log(rho).T)
            ...     scale = data.whole.count_docs() / batch.count_docs()
            ...     rho = (1 - rate) * rho + rate * (beta + scale * expected.words.T)
            ...     return rho, expected_log(alpha + expected.docs)
            >>> rho, log_theta = data.scan(update, rho, log_theta, key)
        """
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
    """Stack the batches, with room for ``docs`` documents in all and ``capacity`` entries each."""
    rows = max(-(-(docs or counts.shape[0]) // num_batches), 2)
    capacity = capacity or largest_batch(counts, num_batches)
    each = (
        lay_out(
            counts[docs], num_topics, rows=rows, capacity=capacity, metadata=metadata.take(docs)
        )
        for docs in (slice(first, None, num_batches) for first in range(num_batches))
    )
    # The batches wait on the host, or the device would hold them twice.
    return jax.device_put(
        jax.tree.map(lambda *arrays: np.stack(arrays), *map(jax.device_get, each))
    )


def minibatch_floats(counts: sp.csr_matrix, num_topics: int, batch_size: int) -> int:
    """How many numbers the stacked batches hold."""
    num_batches = -(-counts.shape[0] // batch_size)
    rows, capacity = -(-counts.shape[0] // num_batches), largest_batch(counts, num_batches)
    return num_batches * footprint(counts, num_topics, rows=rows, capacity=capacity).stored


def largest_batch(counts: sp.csr_matrix, num_batches: int) -> int:
    """Count the largest batch's entries, and round up so that similar corpora share a program."""
    entries = np.bincount(np.arange(counts.shape[0]) % num_batches, np.diff(counts.indptr))
    return round_up_to_bucket(int(entries.max(initial=1024)))
