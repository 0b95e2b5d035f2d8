"""Array types and the few helpers that every layer above shares."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike

from ppl_topics.forks import check_not_forked

# Values hold JAX arrays inside a compiled step, and NumPy arrays once they are results.
AnyArray: TypeAlias = Array | np.ndarray
Scalar: TypeAlias = Float[Array, ""]
SameArray = TypeVar("SameArray", bound=AnyArray)
Tree = TypeVar("Tree")

# Without this, GPUs and TPUs contract float32 at about three decimal digits.
PRECISION = jax.lax.Precision.HIGHEST
BLOCK_NUMBERS = 2**23  # a block of documents holds about this many numbers in each table
CACHED_NUMBERS = 2**19  # NumPy's temporary tables are several times quicker up to this size


def product(first: AnyArray, second: AnyArray) -> Array:
    return jnp.matmul(first, second, precision=PRECISION)


def float_type() -> np.dtype:
    """The working precision is float64 when JAX has it on, and float32 otherwise."""
    return jax.dtypes.canonicalize_dtype(np.float64)


def to_device(values: ArrayLike) -> Float[Array, "..."]:
    """Copy floats to the device in the working precision, without compiling anything."""
    check_not_forked()
    return jax.device_put(np.asarray(values, float_type()))


def normalise(rows: SameArray) -> SameArray:
    """Scale the last axis to sum to one. A row of zeros becomes uniform."""
    total = rows.sum(-1, keepdims=True)
    empty = total == 0
    if isinstance(rows, np.ndarray) and not empty.any():  # This spares a copy of a large table.
        return rows / total  # type: ignore[return-value]
    return (rows + empty) / (total + empty * rows.shape[-1])  # type: ignore[return-value]


def choose(condition: Array, if_true: Tree, if_false: Tree) -> Tree:
    """Choose between two pytrees leaf by leaf, as ``jnp.where`` does between arrays."""
    return jax.tree.map(lambda yes, no: jnp.where(condition, yes, no), if_true, if_false)


def in_place_if(condition: Any, change: Callable[..., Tree], state: Tree, *given: Any) -> Tree:
    """Apply ``change(state, *given)`` if the condition holds, without the copy of ``lax.cond``."""

    def turn(index: Array, state: Tree) -> Tree:
        # Without the barrier, XLA moves work out of the loop, and does it every time.
        return change(state, *jax.lax.optimization_barrier((index, given))[1])

    return jax.lax.fori_loop(0, jnp.asarray(condition, jnp.int32), turn, state)


def round_up_to_bucket(size: int) -> int:
    """Round up to a power of two, so that similar inputs share one compiled program."""
    return 1 << max(size - 1, 0).bit_length()


def blocks_of(sizes: Float[np.ndarray, " rows"], most: int = BLOCK_NUMBERS) -> Iterator[slice]:
    """Runs of rows whose sizes sum to ``most`` or less. A larger row stands alone."""
    before, first = np.append(0, np.cumsum(sizes)), 0
    while first < len(sizes):
        end = int(np.searchsorted(before, before[first] + most, "right")) - 1
        yield slice(first, first := max(end, first + 1))
