"""The kernels as their equations, one entry at a time, in plain JAX.

A CPU runs these if it has no native twins. Twins and layouts compute the same values far faster,
and :func:`with_definition` gives them the derivatives of these, so that ``grad`` works on any.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_batching import sequential_vmap
from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import Scalar, Tree
from ppl_topics.kernels.layouts.base import Layout, Revised, Rule, Sums

BLOCK_FLOATS = 2**20  # at most this many responsibilities exist at once, also under `grad`

# It maps an entry's rows of a and b, and its stored row, to its responsibilities and a log score.
Responsibility = Callable[[Array, Array, Any], tuple[Float[Array, " K"], Scalar]]


def with_definition(
    fast: Callable[..., Tree], definition: Callable[..., Tree]
) -> Callable[..., Tree]:
    """Give ``fast`` the derivatives of ``definition``. Under ``vmap`` its calls run in turn."""
    joined = jax.custom_jvp(sequential_vmap(fast))
    joined.defjvp(lambda primals, tangents: jax.jvp(definition, primals, tangents))
    return joined


def sums(layout: Layout, a: Float[Array, "D K"], b: Float[Array, "V K"], from_logs: bool) -> Sums:
    _, docs, words, score = _over_entries(layout, _from_logs if from_logs else _from_weights, a, b)
    return Sums(docs, words if layout.counts_words else None, score)


def revise(
    rule: Rule,
    layout: Layout,
    a: Float[Array, "D K"],
    b: Float[Array, "V K"],
    stored: Float[Array, "*entries K"],
    shared: tuple[Array, ...],
) -> Revised:
    def responsibility(*rows: Array) -> tuple[Array, Scalar]:
        new, score = rule(*rows, *shared)
        return new, jnp.log(score)

    return _over_entries(layout, responsibility, a, b, stored)


def _from_weights(a: Float[Array, " K"], b: Float[Array, " K"], _: None) -> tuple[Array, Scalar]:
    total = (a * b).sum()
    return a * b / total, jnp.log(total)


def _from_logs(a: Float[Array, " K"], b: Float[Array, " K"], _: None) -> tuple[Array, Scalar]:
    return jax.nn.softmax(a + b), jax.nn.logsumexp(a + b)


def _over_entries(
    layout: Layout,
    responsibility: Responsibility,
    a: Float[Array, "D K"],
    b: Float[Array, "V K"],
    stored: Float[Array, "*entries K"] | None = None,
) -> Revised:
    """Sum the counts that the responsibilities imply. Only ``stored`` ones are returned too."""
    doc, word, count = layout.entries()
    num_topics = a.shape[1]
    size = min(max(BLOCK_FLOATS // num_topics, 1), count.size)

    def in_blocks(values: Array) -> Array:
        values = values.reshape(count.size, *values.shape[count.ndim :])
        padding = [(0, -count.size % size)] + [(0, 0)] * (values.ndim - 1)
        return jnp.pad(values, padding).reshape(-1, size, *values.shape[1:])

    @jax.checkpoint
    def add_block(sums: tuple[Array, Array], block: Any) -> tuple[tuple[Array, Array], Any]:
        doc, word, count, old = block
        is_entry = count[:, None] > 0  # padding gets harmless weights, or 0 / 0 would spread
        rows = jnp.where(is_entry, a[doc], 1), jnp.where(is_entry, b[word], 1)
        new, log_scores = jax.vmap(responsibility)(*rows, old)
        counts = count[:, None] * new
        sums = sums[0].at[doc].add(counts), sums[1].at[word].add(counts)
        kept = None if old is None else jnp.where(is_entry, new, 0)
        return sums, (kept, (count * log_scores).sum())

    blocks = jax.tree.map(in_blocks, (doc, word, count, stored))
    sums, (new, scores) = jax.lax.scan(add_block, (jnp.zeros_like(a), jnp.zeros_like(b)), blocks)
    if stored is not None:
        new = new.reshape(-1, num_topics)[: count.size].reshape(stored.shape)
    return Revised(new, sums[0], sums[1], scores.sum())
