"""Loops whose every turn is tiny, compiled to one machine-code loop on a CPU."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import PRECISION

Carry = TypeVar("Carry")


def serial_loop(turns: Any, body: Callable[[Int[Array, ""], Carry], Carry], carry: Carry) -> Carry:
    """``lax.fori_loop(0, turns, body, carry)``, some fifteen times as fast for a small body.

    XLA's CPU runtime dispatches each operation of each turn, unless the loop is marked as a
    "small call"; it marks only very small ones itself. The mark changes no result. The body
    must not scatter, sort or draw random numbers: use :func:`row` and :func:`set_row`.
    """

    def take_turn(state: tuple[Any, Carry]) -> tuple[Any, Carry]:
        return state[0] + 1, body(*state)

    @jax.jit
    def loop(carry: Carry) -> Carry:
        return jax.lax.while_loop(lambda state: state[0] < turns, take_turn, (0, carry))[1]

    # An axis of length one lets XLA drop an index array, and it aborts the process on a
    # marked call that has an unused argument.
    traced = jax.make_jaxpr(take_turn)((0, carry))
    shapes = [jnp.shape(array) for array in (*traced.consts, *jax.tree.leaves(carry))]
    if jax.default_backend() != "cpu" or any(size < 2 for shape in shapes for size in shape):
        return loop(carry)
    return set_xla_metadata(loop(carry), xla_cpu_small_call="true", inlineable="false")


def row(table: Any, index: Int[Array, ""]) -> Array:
    """``table[index]``, for an index that is known to be in range."""
    return jax.lax.dynamic_index_in_dim(table, index, keepdims=False, allow_negative_indices=False)


def set_row(table: Array, index: Int[Array, ""], values: Array) -> Array:
    return jax.lax.dynamic_update_index_in_dim(
        table, values, index, 0, allow_negative_indices=False
    )


def add_to_row(table: Array, index: Int[Array, ""], values: Array) -> Array:
    return set_row(table, index, row(table, index) + values)


def dot(first: Float[Array, " K"], second: Float[Array, " K"]) -> Float[Array, ""]:
    """An inner product, in the form that compiles to vector code inside a serial loop."""
    return jnp.matmul(first[None], second[:, None], precision=PRECISION)[0, 0]
