"""log Γ and its first two derivatives, for positive arguments only.

XLA's versions also handle negative arguments, which makes them several times slower to run
and to compile. These step the argument up by Γ(x + 1) = x Γ(x), then use Stirling's series.
No logarithm or quotient is used twice, since XLA would store it instead of fusing it.
"""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import AnyArray

BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B2, B4, ...
LOG_GAMMA_SERIES = tuple(b / (2 * n * (2 * n - 1)) for n, b in enumerate(BERNOULLI, 1))
DIGAMMA_SERIES = tuple(b / (2 * n) for n, b in enumerate(BERNOULLI, 1))


@jax.custom_jvp
def log_gamma(x: Float[AnyArray, "*shape"]) -> Float[Array, "*shape"]:
    y, product, _ = _step_up(x)
    stirling = (y - 0.5) * jnp.log(y) - y + 0.5 * math.log(2 * math.pi)
    return stirling + _series(y, LOG_GAMMA_SERIES) * y - jnp.log(product)


@jax.custom_jvp
def digamma(x: Float[AnyArray, "*shape"]) -> Float[Array, "*shape"]:
    y, product, derivative = _step_up(x)
    asymptote = jnp.log(y) - 0.5 / y - _series(y, DIGAMMA_SERIES)
    # Ending on a quotient makes XLA compute the result once, not again for each use.
    return (asymptote * product - derivative) / product


def trigamma(x: Float[AnyArray, "*shape"]) -> Float[Array, "*shape"]:
    y, _, _ = _step_up(x)
    passed = sum(1 / (x + step) ** 2 for step in range(_distance(y)))
    return (1 + 0.5 / y + _series(y, BERNOULLI)) / y + jnp.where(y > x, passed, 0)


log_gamma.defjvps(lambda change, _, x: change * digamma(x))
digamma.defjvps(lambda change, _, x: change * trigamma(x))


def _distance(x: AnyArray) -> int:
    """The smallest argument at which Stirling's series is exact in the precision of x."""
    return 12 if x.dtype == jnp.float64 else 4


def _step_up(x: AnyArray) -> tuple[Array, Array, Array]:
    """An argument y that suits the series, the product x (x + 1) ... (y − 1), and its slope."""
    distance = _distance(x)
    product, derivative = jnp.ones_like(x), jnp.zeros_like(x)
    for step in range(distance):
        product, derivative = product * (x + step), derivative * (x + step) + product
    small = x < distance
    return (
        jnp.where(small, x + distance, x),
        jnp.where(small, product, 1),
        jnp.where(small, derivative, 0),
    )


def _series(y: Array, coefficients: tuple[float, ...]) -> Array:
    """Σ_n coefficients[n − 1] / y^2n, as far as the precision needs, with one division."""
    square = jnp.minimum(y, 1e18 if y.dtype == jnp.float64 else 1e4) ** 2
    used = coefficients if y.dtype == jnp.float64 else coefficients[:4]
    numerator = jnp.zeros_like(y)
    for coefficient in used:
        numerator = numerator * square + coefficient
    return numerator / (square ** (len(used) - 1) * y * y)
