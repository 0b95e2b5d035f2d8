"""Tables of topic counts whose size follows the tokens, for short texts and many topics."""

from collections.abc import Iterator
from typing import Any, Self, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ppl_topics.kernels import native
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.pytree import Value, static


class SparseCounts(Value):
    """How often each document, or each word, has each topic. ``np.asarray`` gives the table.

    A row has a slot for each of its tokens, and at most K. Its counts above zero fill the first
    slots, in the :func:`order_of_draws`. The others hold topic 0 and count 0.

    Attributes:
        first: where each row's slots begin.
        row: the row of each slot.
        topic, count: with a first axis of samples, if it holds several.
    """

    first: Int[AnyArray, " rows+1"]
    row: Int[AnyArray, " slots"]
    topic: Int[AnyArray, "*samples slots"]
    count: Int[AnyArray, "*samples slots"]
    num_topics: int = static()

    saved_as = "sparse_counts"

    @classmethod
    def empty(cls, lengths: Int[np.ndarray, " rows"], num_topics: int) -> Self:
        """The slots of rows with so many tokens, which :meth:`holding` fills."""
        sizes, nothing = np.minimum(lengths, num_topics), np.zeros(0, np.int32)
        first = np.append(0, np.cumsum(sizes)).astype(np.int32)
        row = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        return cls(first, row, nothing, nothing, num_topics)

    def holding(self, table: Int[Array, "rows K"]) -> Self:
        order = order_of_draws(self.num_topics)
        table = table[:, order]
        slot = self.first[:-1, None] + jnp.cumsum(table > 0, 1, dtype=jnp.int32) - 1
        slot, zeros = jnp.where(table > 0, slot, len(self.row)), jnp.zeros_like(self.row)
        topic, count = (zeros.at[slot].set(values, mode="drop") for values in (order, table))
        return self.replace(topic=topic, count=count)

    @property
    def table_shape(self) -> tuple[int, int]:
        return len(self.first) - 1, self.num_topics

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, samples: Any) -> Self:
        return self.replace(topic=self.topic[samples], count=self.count[samples])

    def __iter__(self) -> Iterator[Self]:
        return (self[sample] for sample in range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        topic, count = np.asarray(self.topic), np.asarray(self.count)
        table = np.zeros((*count.shape[:-1], *self.table_shape), dtype or count.dtype)
        *samples, slot = held = np.nonzero(count)
        table[*samples, np.asarray(self.row)[slot], topic[held]] = count[held]
        return table


Counts: TypeAlias = Int[AnyArray, "*samples rows K"] | SparseCounts


def order_of_draws(num_topics: int) -> Int[np.ndarray, " K"]:
    """A draw sums the weights of every sixteenth topic first, since vectors add those at once."""
    return np.argsort(np.arange(num_topics) % native.GROUP, stable=True).astype(np.int32)


def dense(counts: Counts) -> Int[Array, "rows K"]:
    if not isinstance(counts, SparseCounts):
        return jnp.asarray(counts)
    return added(jnp.zeros(counts.table_shape, jnp.int32), counts)


def added(table: Array, counts: Counts, weights: Float[Array, " K"] | None = None) -> Array:
    """The table plus the counts, each times its topic's weight."""
    if not isinstance(counts, SparseCounts):
        return table + (counts if weights is None else counts * weights)
    values = counts.count if weights is None else counts.count * weights[counts.topic]
    row = jnp.where(counts.count > 0, counts.row, len(table))
    return table.at[row, counts.topic].add(values.astype(table.dtype), mode="drop")


def with_values(counts: Counts, change: Any, *others: Counts) -> Counts:
    """Apply ``change`` to the arrays that differ between samples, as ``jax.tree.map`` would."""
    if not isinstance(counts, SparseCounts):
        return change(counts, *others)
    values = [(each.topic, each.count) for each in (counts, *others)]  # type: ignore[union-attr]
    topic, count = jax.tree.map(change, *values)
    return counts.replace(topic=topic, count=count)


def renumbered(counts: Counts, order: Int[np.ndarray, " K"]) -> Counts:
    """Stored samples whose topic k is what topic ``order[k]`` was."""
    if not isinstance(counts, SparseCounts):
        return counts[..., order]
    return counts.replace(topic=np.argsort(order).astype(counts.topic.dtype)[counts.topic])
