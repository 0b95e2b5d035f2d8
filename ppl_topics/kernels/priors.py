"""Maximum-likelihood updates of a Dirichlet prior, within bounds."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from ppl_topics.kernels import native
from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.kernels.limits import WIDEST, Bounds
from ppl_topics.kernels.special import digamma, log_gamma, trigamma

MAX_NEWTON_STEPS = 50
LARGEST_FALL = 0.9  # the share of itself that an entry may lose in one step
SHORTEST_STEP = 2.0**-30


class Domain(NamedTuple):
    """The range that Newton's method searches. A symmetric prior is one entry in many copies."""

    copies: float
    low: float
    high: float


def newton_prior(
    prior: Float[AnyArray, " n"],
    mean_log: Float[Array, " n"],
    *,
    symmetric: bool = False,
    bounds: Bounds = WIDEST,
) -> Float[Array, " n"]:
    """The a that maximises C(a) + Σ (a − 1) mean_log, by Newton's method from ``prior``.

    ``mean_log`` is E log x averaged over rows: over documents for α, over topics for β.
    """
    prior = jnp.asarray(prior)
    if prior.size == 1:  # every one-dimensional Dirichlet is the same distribution
        return prior
    if not symmetric:
        return _solution(prior, mean_log, Domain(1.0, *bounds))
    one = _solution(prior[:1], jnp.mean(mean_log, keepdims=True), Domain(prior.size, *bounds))
    return jnp.broadcast_to(one, prior.shape)


def minka_prior(
    prior: Float[Array, " n"],
    counts: Float[Array, "rows n"],
    *,
    symmetric: bool = False,
    bounds: Bounds = WIDEST,
    expected: bool = False,
    sum_rows: Callable[[Array], Array] = lambda values: values.sum(0),
) -> Float[Array, " n"]:
    """One step of Minka's fixed point, which raises the counts' Dirichlet-multinomial evidence.

    a ← a Σ_rows [ψ(n + a) − ψ(a)] / Σ_rows [ψ(Σn + Σa) − ψ(Σa)]

    With ``expected``, the counts are only means. The step would read a mean of 0.1 as a small
    count that is surely there, and raise the prior without end. So each count is taken to be
    zero with the Poisson probability, and otherwise to be its mean given that it is not.
    """
    present = jnp.maximum(-jnp.expm1(-counts), 1e-30) if expected else 1
    above = sum_rows(present * (digamma(counts / present + prior) - digamma(prior)))
    below = sum_rows(digamma(counts.sum(1) + prior.sum()) - digamma(prior.sum()))
    return minka_step(prior, above, below, symmetric=symmetric, bounds=bounds)


def minka_step(
    prior: Float[Array, " n"],
    above: Float[Array, " n"],
    below: Scalar,
    *,
    symmetric: bool,
    bounds: Bounds,
) -> Float[Array, " n"]:
    """Take the step of :func:`minka_prior`, given the sums above and below its fraction bar."""
    ratio = (above.mean() if symmetric else above) / below
    return jnp.clip(prior * jnp.where(below > 0, ratio, 1), *bounds)


@partial(jax.custom_jvp, nondiff_argnums=(2,))
def _solution(
    prior: Float[Array, " n"], mean_log: Float[Array, " n"], domain: Domain
) -> Float[Array, " n"]:
    kernels = native.chosen()

    def natively(prior: Array, mean_log: Array) -> Array:
        limits = jnp.array([*domain, MAX_NEWTON_STEPS, LARGEST_FALL, SHORTEST_STEP], prior.dtype)
        outputs = [(prior.shape, prior.dtype)]
        return native.call("newton", kernels, [prior, mean_log, limits], outputs)[0]

    definition = partial(_newton, domain=domain)
    return native.twin(kernels, natively, definition, prior, mean_log.astype(prior.dtype))


@_solution.defjvp
def _solution_slope(
    domain: Domain, primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    """The gradient stays zero at the solution, so a moves by −H⁻¹ times mean_log's move."""
    a = _solution(*primals, domain)
    return a, _direction(a, tangents[1], (a <= domain.low) | (a >= domain.high), domain)


def _newton(
    prior: Float[Array, " n"], mean_log: Float[Array, " n"], domain: Domain
) -> Float[Array, " n"]:
    # Convergence is quadratic, so the step after one this small would be lost in rounding.
    tolerance = float(jnp.finfo(prior.dtype).eps) ** 0.5

    def improve(carry: tuple[Array, Array, int]) -> tuple[Array, Array, int]:
        a, _, steps = carry
        g = _gradient(a, mean_log, domain)
        held = jnp.where(g < 0, a <= domain.low, a >= domain.high)
        moved = _shortened_step(a, _direction(a, g, held, domain), mean_log, domain)
        return moved, jnp.max(jnp.abs(moved - a) / a), steps + 1

    return jax.lax.while_loop(
        lambda carry: (carry[1] > tolerance) & (carry[2] < MAX_NEWTON_STEPS),
        improve,
        (jnp.clip(prior, domain.low, domain.high), jnp.array(jnp.inf, prior.dtype), 0),
    )[0]


def _gradient(
    a: Float[Array, " n"], mean_log: Float[Array, " n"], domain: Domain
) -> Float[Array, " n"]:
    return digamma(domain.copies * a.sum()) - digamma(a) + mean_log


def _direction(
    a: Float[Array, " n"], g: Float[Array, " n"], held: Bool[Array, " n"], domain: Domain
) -> Float[Array, " n"]:
    """Solve for −H⁻¹g in linear time, using H = diag(h) + z 11ᵀ. ``held`` entries do not move."""
    h, z = -trigamma(a), domain.copies * trigamma(domain.copies * a.sum())
    inverse_h = jnp.where(held, 0, 1 / h)
    c = (g * inverse_h).sum() / (1 / z + inverse_h.sum())
    return -(g - c) * inverse_h


def _shortened_step(
    a: Float[Array, " n"],
    direction: Float[Array, " n"],
    mean_log: Float[Array, " n"],
    domain: Domain,
) -> Float[Array, " n"]:
    """Shorten the step until the prior stays positive and the objective does not fall."""
    longest = 1 / jnp.maximum(jnp.max(-direction / a) / LARGEST_FALL, 1)
    # Near the optimum, Newton's step is exact, while rounding would decide the sign of its gain.
    nearly_there = jnp.max(jnp.abs(direction) / a) < float(jnp.finfo(a.dtype).eps) ** (1 / 3)

    def moved(length: Scalar) -> Float[Array, " n"]:
        return jnp.clip(a + length * direction, domain.low, domain.high)

    def too_long(length: Scalar) -> Bool[Array, ""]:
        b, copies = moved(length), domain.copies
        entries = log_gamma(a) - log_gamma(b) + (b - a) * mean_log
        gain = log_gamma(copies * b.sum()) - log_gamma(copies * a.sum()) + copies * entries.sum()
        # By concavity, still climbing at b proves a gain that rounding may hide.
        climbing = ((b - a) * _gradient(b, mean_log, domain)).sum() >= 0
        return ~((gain >= 0) | climbing | nearly_there) & (length > SHORTEST_STEP * longest)

    length = jax.lax.while_loop(too_long, lambda length: length / 2, longest)
    return jnp.where(length > SHORTEST_STEP * longest, moved(length), a)
