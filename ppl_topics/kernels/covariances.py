"""The covariance S = (P + diag h)⁻¹ of each document, of which only a block exists at a time."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import Scalar, Tree
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.platforms import platform

# A CPU's block should stay in its cache, and an accelerator's should keep it busy.
CPU_BLOCK_FLOATS, ACCELERATOR_BLOCK_FLOATS = 2**17, 2**24


def _inverted(matrix: Float[Array, "K K"]) -> tuple[Float[Array, "K K"], Scalar]:
    """The inverse and the log determinant of a positive definite matrix, by the sweep operator.

    LAPACK's batched routines wait for XLA's threads, so two at once can hang a small machine.
    """
    # With ones on the diagonal no pivot exceeds one, and the update of a pivot loses no digits.
    scale = jax.lax.rsqrt(jnp.diag(matrix))
    scales = scale[:, None] * scale

    def eliminate(rest: Array, unit: tuple[Array, Array]) -> tuple[Array, Scalar]:
        index, axis = unit
        pivot, row = rest[index, index], rest[index] - axis
        return rest - row[:, None] * (row / pivot) - 2 * axis[:, None] * axis, pivot

    units = jnp.arange(len(matrix)), jnp.eye(len(matrix), dtype=matrix.dtype)
    negated, pivots = jax.lax.scan(eliminate, matrix * scales, units)
    return -negated * scales, jnp.log(pivots / scale**2).sum()


def with_each_covariance(
    use: Callable[..., Tree],
    data: DeviceCounts,
    precision: Float[Array, "K K"],
    added: Float[Array, "D K"],
    *rows: Float[Array, "D K"],
) -> tuple[Tree, Float[Array, " D"], Float[Array, "K K"]]:
    """``use(S, h, *rows)`` and log det S⁻¹ for each document, and the sum of S over all."""
    num_docs, size = added.shape
    room = CPU_BLOCK_FLOATS if platform() == "cpu" else ACCELERATOR_BLOCK_FLOATS
    num_blocks = -(-num_docs // max(room // size**2, 1))
    length = -(-num_docs // num_blocks)

    def in_blocks(values: Array) -> Array:
        padding = [(0, num_blocks * length - num_docs)] + [(0, 0)] * (values.ndim - 1)
        return jnp.pad(values, padding, "edge").reshape(num_blocks, length, *values.shape[1:])

    def one(h: Array, *own: Array) -> tuple[Array, Any]:
        covariance, log_det = _inverted(precision + jnp.diag(h))
        return covariance, (use(covariance, h, *own), log_det)

    @jax.checkpoint
    def add_block(total: Array, block: tuple[Array, ...]) -> tuple[Array, Any]:
        covariances, found = jax.vmap(one)(*block[1:])
        return total + jnp.where(block[0][:, None, None], covariances, 0).sum(0), found

    is_counted = jnp.pad(data.is_document, (0, num_blocks * length - num_docs))
    blocks = is_counted.reshape(num_blocks, length), *map(in_blocks, (added, *rows))
    total, found = jax.lax.scan(add_block, jnp.zeros_like(precision), blocks)
    used, log_dets = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[:num_docs], found)
    return used, log_dets, data.across_devices(total)
