"""Extrapolation, which speeds up EM by going on in the direction that a step took."""

import jax.numpy as jnp
from jaxtyping import Array

from ppl_topics.kernels.arrays import Scalar

LARGEST_RATIO = 2.0
FLOOR = 1e-12  # a much smaller probability could never grow again when the data call for it


def carry_on(new: Array, old: Array, weight: float | Scalar) -> Array:
    """Extrapolate to new (new / old)^weight. That is linear in the logs, so it stays positive."""
    # Dividing by zero would give the same value, and a gradient of NaN.
    ratio = jnp.where(old > 0, new / jnp.where(old > 0, old, 1), LARGEST_RATIO)
    ratio = jnp.clip(ratio, 1 / LARGEST_RATIO, LARGEST_RATIO)
    far = jnp.maximum(new * jnp.exp(weight * jnp.log(ratio)), weight * FLOOR)
    return jnp.where(new > 0, far, 0)


def carry_on_cheaply(new: Array, old: Array, weight: Scalar) -> Array:
    """:func:`carry_on` for positive values, by Padé's form of the power, which is within 2% of it.

    It needs no ``exp``, each of which takes XLA a tenth of a second to compile for a CPU.
    """
    ratio = jnp.clip(new / old, 1 / LARGEST_RATIO, LARGEST_RATIO)
    gain = weight * (ratio - 1)
    return new * ((ratio + 1 + gain) / (ratio + 1 - gain))
