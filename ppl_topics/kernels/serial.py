"""Loops whose every turn is tiny, compiled to one machine-code loop on a CPU.

XLA's CPU runtime dispatches each operation of each turn, unless the loop sits in a call that
is marked as small; it marks only the very smallest itself. The mark changes no result.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import AnyArray, Tree

# Newer compilers ignore the mark on a loop whose body could run in parallel, unless the body
# is marked too. The older one makes slower code of a marked body.
MARK_THE_BODY = jax.__version_info__ >= (0, 12)
LANES = 8


def serial_loop(turns: Any, body: Callable[[Int[Array, ""], Tree], Tree], carry: Tree) -> Tree:
    """``lax.fori_loop(0, turns, body, carry)``, some fifteen times as fast for a small body.

    The body must not scatter, sort or draw random numbers: use :func:`row` and :func:`set_row`.
    It must also use all that it reads: XLA aborts the process on a marked call that does not.
    """

    def loop(body: Callable[[Any, Tree], Tree], carry: Tree) -> Tree:
        return jax.lax.while_loop(
            lambda state: state[0] < turns, lambda state: (state[0] + 1, body(*state)), (0, carry)
        )[1]

    # An axis of length one lets XLA drop an index array, which would then be unused.
    arrays = (*jax.make_jaxpr(body)(0, carry).consts, *jax.tree.leaves(carry))
    if jax.default_backend() != "cpu" or any(1 in jnp.shape(array) for array in arrays):
        return loop(body, carry)
    inner = _small_call(body) if MARK_THE_BODY else body
    # Were one result dropped as unused, what it reads would be too, and XLA would abort.
    return jax.lax.optimization_barrier(_small_call(lambda carry: loop(inner, carry))(carry))


def _small_call(function: Callable[..., Tree]) -> Callable[..., Tree]:
    return lambda *arguments: set_xla_metadata(
        jax.jit(function)(*arguments), xla_cpu_small_call="true", inlineable="false"
    )


def row(table: Any, index: Int[Array, ""]) -> Array:
    """``table[index]``, for an index that is known to be in range."""
    return jax.lax.dynamic_index_in_dim(table, index, keepdims=False, allow_negative_indices=False)


def set_row(table: Array, index: Int[Array, ""], values: Array) -> Array:
    return jax.lax.dynamic_update_index_in_dim(
        table, values, index, 0, allow_negative_indices=False
    )


def add_to_row(table: Array, index: Int[Array, ""], values: Array) -> Array:
    return set_row(table, index, row(table, index) + values)


def in_lanes(table: Float[AnyArray, "rows K"]) -> Float[Array, "rows padded"]:
    """Rows padded with zeros to whole vector registers."""
    return jnp.pad(table, ((0, 0), (0, -table.shape[1] % LANES)))


def dot(first: Float[Array, " K"], second: Float[Array, " K"]) -> Float[Array, ""]:
    """An inner product. XLA adds a plain sum term by term, each waiting for the last."""
    products = first * second
    if len(products) % LANES:
        return products.sum()
    partial = products.reshape(-1, LANES).sum(0)
    while len(partial) > 1:
        partial = partial[: len(partial) // 2] + partial[len(partial) // 2 :]
    return partial[0]
