"""What a sweep runs on, and the choice of its layout."""

import dataclasses
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Bool, Float

from ppl_topics.kernels.arrays import AnyArray, Tree, round_up_to_bucket, to_device
from ppl_topics.kernels.layouts import definitions
from ppl_topics.kernels.layouts.base import Footprint, Layout, Revised, Rule
from ppl_topics.kernels.layouts.blocked import Blocked
from ppl_topics.kernels.layouts.compressed import Compressed
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.kernels.platforms import platform
from ppl_topics.pytree import Value, static

SHARED_SIZES = 2**17  # up to this many entries, compiling costs more than sweeping


class DeviceCounts(Value):
    """What a sweep runs on: a corpus, or one device's or one minibatch's part of it.

    Attributes:
        is_document: False for the empty rows that pad a part to the size of the others.
        mesh_axes: the axes over which the other devices' parts lie.
        metadata: the columns that the model reads, with an entry for each row.
        by_group: the layout and the totals of :meth:`grouped`, if groups have their own topics.
    """

    layout: Layout
    doc_lengths: Float[Array, " D"]
    word_totals: Float[Array, " V"]
    is_document: Bool[Array, " D"]
    mesh_axes: tuple[str, ...] = static(default=())
    metadata: Metadata = dataclasses.field(default_factory=Metadata)
    by_group: tuple[Layout, Float[Array, " GV"]] | None = None

    def sum_over_docs(self, values: Float[AnyArray, "D *rest"]) -> Float[Array, "*rest"]:
        return self.across_devices(self._without_padding(values).sum(0))

    def mean_over_docs(self, values: Float[AnyArray, "D *rest"]) -> Float[Array, "*rest"]:
        return self.sum_over_docs(values) / self.count_docs()

    def max_over_docs(self, sizes: Float[Array, "D *rest"]) -> Float[Array, "*rest"]:
        """The maximum over all documents. Padding counts as zero, so no size may be negative."""
        largest = self._without_padding(sizes).max(0)
        return jax.lax.pmax(largest, self.mesh_axes) if self.mesh_axes else largest

    def _without_padding(self, rows: Float[AnyArray, "D *rest"]) -> Float[Array, "D *rest"]:
        return jnp.where(self.is_document.reshape(-1, *[1] * (rows.ndim - 1)), rows, 0)

    def count_docs(self) -> Array:
        return self.across_devices(self.is_document.sum())

    def docs_only(self) -> "DeviceCounts":
        """The same counts, for sweeps that need no counts of words, at about half the cost."""
        return self.replace(layout=self.layout.without_words())

    def grouped(self) -> "DeviceCounts":
        """The same counts with the column g V + v for word v in group g, if there are groups."""
        if self.by_group is None:
            return self
        return self.replace(layout=self.by_group[0], word_totals=self.by_group[1], by_group=None)

    def revise(
        self,
        rule: Rule,
        a: Float[Array, "D K"],
        b: Float[Array, "V K"],
        responsibilities: Float[Array, "*entries K"] | None,
        *shared: Array,
        twin: str | None = None,
    ) -> Revised:
        """Run :meth:`Layout.revise`, and sum the word counts and the score over all devices.

        Responsibilities of None are zeros. Pass the rule's other arrays as ``shared``: ``grad`` and
        ``vmap`` cannot see arrays that it closes over.
        """
        if responsibilities is None:
            responsibilities = jnp.zeros((*self.layout.entries()[2].shape, a.shape[1]), a.dtype)
        kernel = definitions.with_definition(
            lambda layout, *arrays: layout.revise(rule, twin, *arrays),
            partial(definitions.revise, rule),
        )
        revised = kernel(self.layout, a, b, responsibilities, shared)
        words, score = self.across_devices((revised.words, revised.score))
        return revised._replace(words=words, score=score)

    def across_devices(self, partial_sums: Tree) -> Tree:
        return jax.lax.psum(partial_sums, self.mesh_axes) if self.mesh_axes else partial_sums

    @property
    def num_docs(self) -> int:
        return self.doc_lengths.shape[-1]

    @property
    def num_words(self) -> int:
        return self.word_totals.shape[-1]


def lay_out(
    counts: sp.csr_matrix,
    num_topics: int,
    *,
    rows: int | None = None,
    capacity: int | None = None,
    docs_only: bool = False,
    metadata: Metadata | None = None,
) -> DeviceCounts:
    """Lay out a documents x words matrix for sweeps with ``num_topics`` topics.

    Args:
        counts: the matrix, which must store no zeros.
        num_topics: K, which sets the size of tiles and blocks.
        rows: pad to this many documents.
        capacity: pad to this many entries. Parts with equal padding have equal shapes.
        docs_only: sweeps will give no counts of words, at about half the cost.
        metadata: the columns that the model reads, with an entry for each of these documents.
    """
    is_document = np.arange(rows or counts.shape[0]) < counts.shape[0]
    if rows is not None:
        counts = counts.copy()
        counts.resize(rows, counts.shape[1])
    metadata = (metadata or Metadata()).padded(len(is_document))

    def built(counts: sp.csr_matrix) -> tuple[Layout, Array]:
        layout = _kind().build(counts, num_topics, capacity or _room_for(counts.nnz), docs_only)
        return layout, to_device(np.ravel(counts.sum(0)))

    layout, word_totals = built(counts)
    return DeviceCounts(
        layout,
        to_device(np.ravel(counts.sum(1))),
        word_totals,
        jax.device_put(is_document),
        metadata=jax.device_put(metadata),
        by_group=built(metadata.by_group(counts)) if metadata.num_groups > 1 else None,
    )


def footprint(
    counts: sp.csr_matrix, num_topics: int, *, rows: int | None = None, capacity: int | None = None
) -> Footprint:
    """The size of what :func:`lay_out` makes of the same arguments."""
    sizes = rows or counts.shape[0], counts.shape[1]
    layout = _kind().footprint(capacity or _room_for(counts.nnz), sizes, num_topics)
    return layout._replace(stored=layout.stored + sum(sizes))


def _kind() -> Any:
    return Compressed if platform() == "cpu" else Blocked


def _room_for(entries: int) -> int:
    """Round up so that similar corpora share a compiled program. A large one grows by under 7%."""
    whole = round_up_to_bucket(max(entries, 1024))
    step = whole if whole <= SHARED_SIZES else whole // 32
    return -(-max(entries, 1) // step) * step
