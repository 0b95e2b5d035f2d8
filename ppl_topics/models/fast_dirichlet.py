"""NumPyro's Dirichlet, with draws and gradients computed for a whole array at once.

On a CPU, JAX draws gamma variables one by one and differentiates them one by one, which is
nearly all of an SVI step at a real vocabulary size.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import digamma
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro.distributions import Dirichlet

NODES, WEIGHTS = np.polynomial.legendre.leggauss(16)
NEGLIGIBLE_LOG = 18.0  # the integral in ``quantile_slope`` stops where its weight is e^-18


class FastDirichlet(Dirichlet):
    """The same distribution, so NumPyro's analytic KL still applies."""

    def sample(self, key: PRNGKeyArray, sample_shape: tuple[int, ...] = ()) -> Array:
        shapes = jnp.broadcast_to(self.concentration, self.shape(sample_shape))
        draw = jax.nn.softmax(log_gamma_draws(key, shapes))
        return jnp.maximum(draw, jnp.finfo(draw.dtype).tiny)


@jax.jit
def log_gamma_draws(key: PRNGKeyArray, shape: Float[Array, "*n"]) -> Float[Array, "*n"]:
    """The logarithms of Gamma(shape) variables, differentiable in ``shape``."""
    boosted_key, uniform_key = jax.random.split(key)
    # Gamma(a) is Gamma(a + 1) U^(1/a), whose logarithm cannot underflow.
    boosted = _marsaglia_tsang(boosted_key, jax.lax.stop_gradient(shape) + 1)
    log_uniform = -jax.random.exponential(uniform_key, shape.shape, shape.dtype)
    return _at_fixed_quantile(shape + 1, boosted) + log_uniform / shape


def _marsaglia_tsang(key: PRNGKeyArray, shape: Float[Array, "*n"]) -> Float[Array, "*n"]:
    """Log-gamma draws for shapes of at least one. A round accepts at least 95% of them."""
    centre = shape - 1 / 3

    def propose(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        key, draws, waiting = carry
        key, normal_key, test_key = jax.random.split(key, 3)
        normal = jax.random.normal(normal_key, shape.shape, shape.dtype)
        step = normal * jax.lax.rsqrt(9 * centre)
        log_cube = 3 * jnp.log1p(step)
        acceptance = jnp.exp(normal**2 / 2 + centre * (log_cube - jnp.expm1(log_cube)))
        # Written so that NaN is accepted: it must reach the loop's check, not spin here.
        rejected = (step <= -1) | (jax.random.uniform(test_key, shape.shape) > acceptance)
        return key, jnp.where(waiting, log_cube, draws), waiting & rejected

    first = key, jnp.zeros_like(shape), jnp.ones(shape.shape, bool)
    return jnp.log(centre) + jax.lax.while_loop(lambda carry: carry[2].any(), propose, first)[1]


@jax.custom_jvp
def _at_fixed_quantile(shape: Array, log_draw: Array) -> Array:
    return log_draw


@_at_fixed_quantile.defjvp
def _implicit_gradient(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    return primals[1], quantile_slope(*primals) * tangents[0]


def quantile_slope(shape: Float[Array, "*n"], log_draw: Float[Array, "*n"]) -> Float[Array, "*n"]:
    """dy/da of y = log Gamma(a) at a fixed quantile, for a ≥ 1, by Gauss-Legendre quadrature.

        dy/da = ∫ (y + t − ψ(a)) p(y + t) / p(y) dt,  from 0 into the nearer tail

    where log p(y + t) − log p(y) = a t − e^y (e^t − 1).
    """
    draw = jnp.exp(log_draw)
    excess = draw - shape
    # Where the weight becomes negligible: by a parabola, then by Newton's method.
    reach = jnp.sqrt(excess**2 + 2 * NEGLIGIBLE_LOG * draw) + jnp.abs(excess)
    end = jnp.where(excess > 0, 2, -2) * NEGLIGIBLE_LOG / reach
    for _ in range(2):
        growth = draw * jnp.expm1(end)
        end += (shape * end - growth + NEGLIGIBLE_LOG) / (excess + growth)

    offset, total = log_draw - digamma(shape), jnp.zeros_like(shape)
    for node, weight in zip(NODES.tolist(), WEIGHTS.tolist(), strict=True):
        t = end * ((node + 1) / 2)
        total += weight * (offset + t) * jnp.exp(shape * t - draw * jnp.expm1(t))
    return total * end / 2
