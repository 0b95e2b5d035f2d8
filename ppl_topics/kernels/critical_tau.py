"""The exponent of tempered EM below which topics merge.

Where all topics are equal, a sweep multiplies a small difference between them by τ (1 + σ), for
each singular value σ of M[d,v] = n[d,v] / √(n[d] n[v]). K topics need the first K directions to
grow, so τ must exceed 1 / (1 + σ_K). Power iteration estimates σ_K.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from threadpoolctl import threadpool_limits

from ppl_topics.kernels.arrays import PRECISION, AnyArray, float_type
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.sweep import sweep

POWER_ITERATIONS = 4
SPARE_DIRECTIONS = 10
CRITICAL_RANGE = (0.6, 0.9)
FAINT = 2.0**-50  # A weight this small leaves a sweep's normaliser at one.


def first_directions(num_words: int, num_topics: int) -> Float[np.ndarray, "V n"]:
    """Random directions, the same for every seed and device, so that τ is the corpus's own."""
    width = min(num_topics + SPARE_DIRECTIONS, num_words)
    return np.random.default_rng(0).standard_normal((num_words, width), np.float32)


def power_step(
    data: DeviceCounts, directions: Float[Array, "V n"], rotation: Float[AnyArray, "n n"]
) -> tuple[Float[Array, "V n"], Float[Array, "n n"]]:
    """Multiply the rotated directions by MᵀM. Also give the inner products of the new ones."""
    per_word = jnp.sqrt(_inverse(data.across_devices(data.word_totals)))
    basis = per_word * jnp.matmul(directions, rotation, precision=PRECISION)
    docs = _product(lambda a, b: sweep(data.docs_only(), a, b).docs, data.num_docs, basis)
    docs *= _inverse(data.doc_lengths)
    words = per_word * _product(lambda b, a: sweep(data, a, b).words, data.num_words, docs)
    return words, jnp.matmul(words.T, words, precision=PRECISION)


def orthonormalising(
    inner_products: Float[AnyArray, "n n"],
) -> tuple[Float[np.ndarray, "n n"], Float[np.ndarray, " n"]]:
    """The rotation that makes the directions orthonormal, and their lengths, shortest first."""
    # On a busy machine, BLAS's threads wait for each other far longer than this takes.
    with threadpool_limits(1, "blas"):
        squares, rotation = np.linalg.eigh(np.asarray(inner_products, float))
    # Below this floor, a length is only the rounding of the inner products.
    lengths = np.sqrt(np.maximum(squares, 1e-6 * squares[-1]))
    return (rotation / lengths).astype(float_type()), lengths


def tau_of(lengths: Float[np.ndarray, " n"], num_topics: int) -> float:
    """Roughly the lowest τ that keeps K topics apart. MᵀM stretches a direction to length σ²."""
    return round(float(np.clip(1 / (1 + np.sqrt(lengths[-num_topics])), *CRITICAL_RANGE)), 3)


def _product(
    sums: Callable[[Array, Array], Array], rows: int, table: Float[Array, "partners n"]
) -> Float[Array, "rows n"]:
    """The matrix of counts times a table. ``sums`` is the side of the sweep that has ``rows``.

    A first topic of weight one makes every normaliser one, and the sweep is then linear.
    """
    table = jnp.pad(table, ((0, 0), (1, 0)), constant_values=1)
    own = jnp.where(jnp.arange(table.shape[1]) == 0, 1, FAINT).astype(table.dtype)
    return sums(jnp.broadcast_to(own, (rows, len(own))), table)[:, 1:] / FAINT


def _inverse(totals: Float[Array, " n"]) -> Float[Array, "n 1"]:
    return 1 / jnp.where(totals > 0, totals, 1)[:, None]
