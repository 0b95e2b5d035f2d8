"""Expectations under Dirichlet distributions, one to a row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.special import softmax

from ppl_topics.kernels import native
from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.kernels.sparse_counts import Counts, SparseCounts
from ppl_topics.kernels.special import digamma, log_gamma


class Gains(NamedTuple):
    rows: Float[Array, " rows"]
    columns: Float[Array, " n"]


def expected_log(
    concentration: Float[AnyArray, "rows n"], *, transposed: bool = False
) -> Float[Array, "rows n"]:
    """E log x = ψ(a) − ψ(Σa).

    ``transposed`` changes only the speed. It suits a table that is the transpose of another.
    """

    def definition(a: Array) -> list[Array]:
        return [digamma(a) - digamma(a.sum(-1, keepdims=True))]

    a = jnp.asarray(concentration)
    rows = a.reshape(-1, a.shape[-1])
    [result] = _with_twin("expected_log", definition, [rows], [rows.shape], transposed)
    return result.reshape(a.shape)


def expected_log_density(
    concentration: Float[AnyArray, "#rows n"], mean_log: Float[Array, "rows n"]
) -> Scalar:
    """Σ_rows E log Dirichlet(x | a) = Σ_rows [C(a) + Σ (a − 1) E log x]."""
    log_normaliser = log_gamma(concentration.sum(-1)) - log_gamma(concentration).sum(-1)
    return (log_normaliser + (mean_log * (concentration - 1)).sum(-1)).sum()


def divergence(
    posterior: Float[AnyArray, "rows n"],
    prior: Float[AnyArray, "#rows n"],
    mean_log: Float[Array, "rows n"],
    *,
    transposed: bool = False,
) -> Float[Array, " rows"]:
    """KL(Dirichlet(posterior) ‖ Dirichlet(prior)) of each row, given the posterior's E log x.

    Terms are paired before they are summed: most entries of a posterior are close to the
    prior, and float32 would lose their difference between two large totals.
    """

    def definition(posterior: Array, prior: Array, mean_log: Array) -> list[Array]:
        entries = log_gamma(prior) - log_gamma(posterior) + mean_log * (posterior - prior)
        return [log_gamma(posterior.sum(-1)) - log_gamma(prior.sum(-1)) + entries.sum(-1)]

    tables = [
        jnp.atleast_2d(table).astype(mean_log.dtype) for table in (posterior, prior, mean_log)
    ]
    return _with_twin("divergence", definition, tables, [tables[0].shape[:1]], transposed)[0]


def count_gains(
    function: Callable[[Array], Array], counts: Counts, prior: Float[Array, "#rows #n"]
) -> Gains:
    """f(count + prior) − f(prior) for f = log Γ or ψ, summed over each row and each column."""

    def gains(counts: Array, prior: Array) -> Array:
        return jnp.where(counts > 0, function(counts + prior) - function(prior), 0)

    def of_table(counts: Array, prior: Array) -> list[Array]:
        each = gains(counts, prior)
        return [each.sum(1), each.sum(0)]

    def of_slots(count: Array, topic: Array, row: Array, _: Array, prior: Array) -> list[Array]:
        each = gains(count, jnp.broadcast_to(prior, shape)[row, topic])
        # Empty slots are dropped. Added to topic 0, they would make atomic additions queue.
        groups = row, jnp.where(count > 0, topic, shape[1])
        return [jax.ops.segment_sum(each, *group) for group in zip(groups, shape, strict=True)]

    definition: Callable[..., list[Array]]
    if isinstance(counts, SparseCounts):
        shape, arrays = counts.table_shape, [counts.count, counts.topic, counts.row, counts.first]
        kernel, definition = f"{function.__name__}_sparse_gains", of_slots
    else:
        shape, arrays = (len(counts), counts.shape[1]), [counts]
        kernel, definition = f"{function.__name__}_gains", of_table
    return Gains(*_with_twin(kernel, definition, [*arrays, prior], [shape[:1], shape[1:]]))


def gain_of_totals(
    function: Callable[[Array], Array], totals: Int[Array, " rows"], prior: Float[Array, "*rows n"]
) -> Scalar:
    """Σ_rows f(total + Σ prior) − f(Σ prior)."""
    return count_gains(function, totals[:, None], prior.sum(-1).reshape(-1, 1)).columns[0]


def _with_twin(
    kernel: str,
    definition: Callable[..., list[Array]],
    tables: list[Any],
    shapes: list[tuple[int, ...]],
    transposed: bool = False,
) -> list[Array]:
    """Run the native ``kernel`` on a CPU, else its ``definition``. The results have ``shapes``."""
    kernels, outputs = native.chosen(), [(shape, tables[-1].dtype) for shape in shapes]

    def natively(*tables: Array) -> list[Array]:
        if not transposed:
            return list(native.call(kernel, kernels, tables, outputs))
        # XLA cancels these against the caller's own transposes, so that no table is copied.
        turned = [table.T for table in tables], [(shape[::-1], kind) for shape, kind in outputs]
        return [result.T for result in native.call(f"{kernel}_by_columns", kernels, *turned)]

    joined = jax.custom_jvp(lambda *tables: native.twin(kernels, natively, definition, *tables))
    joined.defjvp(lambda primals, tangents: jax.jvp(definition, primals, tangents))
    return joined(*tables)


def draw_dirichlets(
    concentration: Float[np.ndarray, "*rows n"], rng: np.random.Generator
) -> Float[np.ndarray, "*rows n"]:
    # Gamma(a) is Gamma(a + 1) U^(1/a); in logarithms, a tiny a cannot underflow a whole row.
    shrinkage = rng.standard_exponential(concentration.shape) / concentration
    return softmax(np.log(rng.standard_gamma(concentration + 1)) - shrinkage, axis=-1)
