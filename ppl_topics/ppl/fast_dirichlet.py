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

QUADRATURE_RULE = np.transpose(np.polynomial.legendre.leggauss(16))  # nodes and weights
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
    # Gamma(a) is Gamma(a + 1) U^(1/a), whose logarithm cannot underflow.
    boosted, log_uniform = _marsaglia_tsang(key, jax.lax.stop_gradient(shape) + 1)
    return _at_fixed_quantile(shape + 1, boosted) + log_uniform / shape


def _marsaglia_tsang(
    key: PRNGKeyArray, shape: Float[Array, "*n"]
) -> tuple[Float[Array, "*n"], Float[Array, "*n"]]:
    """Log-gamma draws for shapes of at least one, and independent log-uniform draws.

    A round accepts at least 95% of its proposals. The uniform that accepted one is uniform
    below its threshold, so it gives the second result without more random numbers.
    """
    centre, edge = shape - 1 / 3, float(jnp.finfo(shape.dtype).epsneg)

    def propose(carry: tuple[int, Array, Array]) -> tuple[int, Array, Array]:
        rounds, log_cube, margin = carry
        uniform = jax.random.uniform(
            jax.random.fold_in(key, rounds), (2, *shape.shape), shape.dtype, minval=edge
        )
        normal = 2**0.5 * jax.lax.erf_inv(2 * uniform[0] - 1)
        step = normal * jax.lax.rsqrt(9 * centre)
        proposed = 3 * jnp.log1p(step)
        threshold = normal**2 / 2 + centre * (proposed - jnp.expm1(proposed))
        excess = jnp.where(step <= -1, 1, jnp.log(uniform[1]) - threshold)
        waiting = margin > 0  # NaN is not waiting: it must reach the loop's check, not spin here
        return (
            rounds + 1,
            jnp.where(waiting, proposed, log_cube),
            jnp.where(waiting, excess, margin),
        )

    first = 0, jnp.zeros_like(shape), jnp.ones_like(shape)
    _, log_cube, margin = jax.lax.while_loop(lambda carry: (carry[2] > 0).any(), propose, first)
    return jnp.log(centre) + log_cube, margin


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
    offset = log_draw - digamma(shape)

    def newton_step(_: int, end: Array) -> Array:
        growth = draw * jnp.expm1(end)
        return end + (shape * end - growth + NEGLIGIBLE_LOG) / (excess + growth)

    def add_node(total: Array, node_and_weight: Array) -> tuple[Array, None]:
        node, weight = node_and_weight
        t = end * (node + 1) / 2
        return total + weight * (offset + t) * jnp.exp(shape * t - draw * jnp.expm1(t)), None

    # Unrolled, these two loops take several times as long to compile.
    end = jax.lax.fori_loop(0, 2, newton_step, end)
    rule = jnp.asarray(QUADRATURE_RULE, shape.dtype)
    return jax.lax.scan(add_node, jnp.zeros_like(shape), rule)[0] * end / 2
