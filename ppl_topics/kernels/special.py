"""log Γ and its first two derivatives, for positive arguments only.

XLA's versions also handle negative arguments, which makes them several times slower to run
and to compile. These step a small argument up by Γ(x + 1) = x Γ(x), then use Stirling's series.
"""

import functools
import math
import operator

import jax.numpy as jnp
from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import AnyArray

BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B2, B4, ...


def log_gamma(x: Float[AnyArray, "*shape"]) -> Float[Array, "*shape"]:
    small, steps, y = _step_up(x)
    series = _series(y, [b / (2 * n * (2 * n - 1)) for n, b in enumerate(BERNOULLI, 1)]) * y
    stirling = (y - 0.5) * jnp.log(y) - y + 0.5 * math.log(2 * math.pi) + series
    return stirling - jnp.log(jnp.where(small, functools.reduce(operator.mul, steps), 1))


def digamma(x: Float[AnyArray, "*shape"]) -> Float[Array, "*shape"]:
    small, steps, y = _step_up(x)
    series = _series(y, [b / (2 * n) for n, b in enumerate(BERNOULLI, 1)])
    # 1/a + 1/b = (a + b) / ab halves the divisions.
    pairs = zip(steps[::2], steps[1::2], strict=True)
    reciprocals = sum((a + b) / (a * b) for a, b in pairs)
    return jnp.log(y) - 0.5 * (1 / y) - series - jnp.where(small, reciprocals, 0)


def trigamma(x: Float[AnyArray, "*shape"]) -> Float[Array, "*shape"]:
    small, steps, y = _step_up(x)
    asymptote = (1 + 0.5 / y + _series(y, list(BERNOULLI))) / y
    return asymptote + jnp.where(small, sum(1 / (step * step) for step in steps), 0)


def _step_up(x: AnyArray) -> tuple[Array, list[Array], Array]:
    """Where x is too small for the series, the values x, x + 1, ... passed, and the end."""
    x = jnp.asarray(x)
    distance = 12 if x.dtype == jnp.float64 else 4
    small = x < distance
    return small, [x + step for step in range(distance)], jnp.where(small, x + distance, x)


def _series(y: Array, coefficients: list[float]) -> Array:
    """Σ_n coefficients[n - 1] / y^2n, as far as the precision needs."""
    inverse_square = (1 / y) ** 2
    total = jnp.zeros_like(y)
    for coefficient in reversed(coefficients if y.dtype == jnp.float64 else coefficients[:4]):
        total = (total + coefficient) * inverse_square
    return total
