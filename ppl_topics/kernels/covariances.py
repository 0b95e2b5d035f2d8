"""What a step needs of each document's covariance S = (P + diag h)⁻¹. No S is kept."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from ppl_topics.kernels import native
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.layouts.compressed import Compressed
from ppl_topics.kernels.layouts.definitions import with_definition
from ppl_topics.kernels.platforms import platform

# A CPU's block should stay in its cache, and an accelerator's should keep it busy.
CPU_BLOCK_FLOATS, ACCELERATOR_BLOCK_FLOATS = 2**17, 2**24


class Covariances(NamedTuple):
    """The diagonal of S, S times a vector of its own and a shared one, log det S⁻¹, and Σ_d S."""

    variance: Float[Array, "D K"]
    of_own: Float[Array, "D K"]
    of_shared: Float[Array, "D K"]
    log_det: Float[Array, " D"]
    total: Float[Array, "K K"]


def covariances(
    data: DeviceCounts,
    precision: Float[Array, "K K"],
    added: Float[Array, "D K"],
    own: Float[Array, "D K"],
    shared: Float[Array, " K"],
) -> Covariances:
    """``added`` is h. The total is over the documents of all devices."""
    kernels = data.layout.kernels if isinstance(data.layout, Compressed) else native.JAX

    def natively(*given: Array) -> Covariances:
        shapes = *[added.shape] * 3, added.shape[:1], precision.shape
        outputs = [(shape, added.dtype) for shape in shapes]
        return Covariances(*native.call("covariances", kernels, given, outputs))

    kernel = with_definition(lambda *x: native.twin(kernels, natively, _in_blocks, *x), _in_blocks)
    found = kernel(precision, added, own, data.is_document.astype(added.dtype), shared)
    return found._replace(total=data.across_devices(found.total))


def _in_blocks(
    precision: Float[Array, "K K"],
    added: Float[Array, "D K"],
    own: Float[Array, "D K"],
    weights: Float[Array, " D"],
    shared: Float[Array, " K"],
) -> Covariances:
    num_docs, size = added.shape
    room = CPU_BLOCK_FLOATS if platform() == "cpu" else ACCELERATOR_BLOCK_FLOATS
    num_blocks = -(-num_docs // max(room // size**2, 1))

    def split(values: Array) -> Array:
        padding = [(0, -num_docs % num_blocks)] + [(0, 0)] * (values.ndim - 1)
        return jnp.pad(values, padding).reshape(num_blocks, -1, *values.shape[1:])

    @jax.checkpoint
    def add_block(total: Array, block: tuple[Array, ...]) -> tuple[Array, Any]:
        added, own, weights = block
        s, log_det = jax.vmap(_inverted)(precision + added[:, None] * jnp.eye(size))
        found = jnp.diagonal(s, 0, 1, 2), (s * own[:, None]).sum(2), (s * shared).sum(2), log_det
        return total + (weights[:, None, None] * s).sum(0), found

    blocks = split(added), split(own), split(weights)
    total, found = jax.lax.scan(add_block, jnp.zeros_like(precision), blocks)
    return Covariances._make([*(x.reshape(-1, *x.shape[2:])[:num_docs] for x in found), total])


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
