"""A guide's factors: fast draws from them, and the expectations that need no draws."""

import zlib

import jax
import jax.numpy as jnp
from jax.scipy.special import digamma
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro.distributions import (
    Beta,
    Dirichlet,
    Distribution,
    Gamma,
    MultivariateNormal,
    Normal,
    kl_divergence,
)

from ppl_topics.kernels.arrays import Scalar
from ppl_topics.ppl import guides, sites
from ppl_topics.ppl.fast_dirichlet import FastDirichlet, log_gamma_draws
from ppl_topics.ppl.sites import Site

GAUSSIANS = (Normal, MultivariateNormal)


def fast_draw(site: Site) -> Array | None:
    """A draw of a site of the gamma family, which JAX would make one entry at a time."""
    if not sites.is_latent(site):
        return None
    factor, shape, key = (
        sites.bare_distribution(site),
        site["fn"].shape(),
        site["kwargs"]["rng_key"],
    )
    if isinstance(factor, Dirichlet):
        return FastDirichlet(jnp.broadcast_to(factor.concentration, shape)).sample(key)
    if isinstance(factor, Beta):
        both = [jnp.broadcast_to(x, shape) for x in (factor.concentration1, factor.concentration0)]
        drawn = FastDirichlet(jnp.stack(both, -1)).sample(key)[..., 0]
        return jnp.minimum(drawn, 1 - jnp.finfo(drawn.dtype).epsneg)
    if isinstance(factor, Gamma):
        logs = log_gamma_draws(key, jnp.broadcast_to(factor.concentration, shape) * 1.0)
        return jnp.maximum(jnp.exp(logs) / factor.rate, jnp.finfo(logs.dtype).tiny)
    return None


def mirrored_draw(site: Site, key: PRNGKeyArray, sign: Scalar) -> Array | None:
    """A draw of a Gaussian site, which the other sign reflects in its mean.

    The mean of such a pair is exact for every term that is linear in the site.
    """
    if not (sites.is_latent(site) and isinstance(sites.bare_distribution(site), GAUSSIANS)):
        return None
    own = jax.random.fold_in(key, zlib.crc32(site["name"].encode()) >> 1)
    mean = sites.bare_distribution(site).mean
    return mean + sign * (site["fn"].sample(own) - mean)


def negative_divergence(factor: Site, prior: Site) -> Scalar:
    """E[log p − log q] for one site, in closed form if NumPyro has one, and else at its draw."""
    q, p = sites.bare_distribution(factor), sites.bare_distribution(prior)
    if isinstance(q, GAUSSIANS) and isinstance(p, GAUSSIANS) and type(q) is not type(p):
        q, p = _as_multivariate(factor), _as_multivariate(prior)
    is_plain = prior["scale"] is None and not sites.is_masked(prior)
    for family in Dirichlet, Beta, Gamma, *GAUSSIANS:
        if is_plain and isinstance(q, family) and isinstance(p, family):
            shape = factor["fn"].shape()
            return -jnp.broadcast_to(kl_divergence(q, p), shape[: len(shape) - q.event_dim]).sum()
    return sites.log_density(prior) - factor["fn"].log_prob(factor["value"]).sum()


def mean_log(table: Float[Array, "rows n"], factors: dict[str, Site]) -> Float[Array, "rows n"]:
    """E log of a table that is a Dirichlet factor's own draw; else the log of this draw of it."""
    for factor in factors.values():
        concentration = sites.dirichlet_concentration(factor)
        if factor["value"] is table and concentration is not None:
            return guides.mean_log(concentration)
    return sites.floored_log(table)


def softmax_moments(
    logits: Site, factors: dict[str, Site], size: int
) -> tuple[Float[Array, "rows n"], Float[Array, "rows 1"]]:
    """E η and E Σ exp η if the factor of the logits η gives them; else η and Σ exp η as drawn."""
    q = sites.bare_distribution(factors[logits["name"]]) if logits["name"] in factors else None
    mean = logits_of(logits, factors)
    if isinstance(q, Gamma):
        weights = jnp.broadcast_to(q.mean, mean.shape)
        return jnp.log(weights / q.concentration) + digamma(q.concentration), weights.sum(1)[
            :, None
        ]
    mean, variance = (
        (jnp.broadcast_to(q.mean, mean.shape), q.variance)
        if isinstance(q, GAUSSIANS)
        else (mean, 0)
    )
    return padded(mean, size), jnp.exp(padded(mean + variance / 2, size)).sum(1, keepdims=True)


def logits_of(site: Site, factors: dict[str, Site]) -> Array:
    """A site with a Gamma factor holds weights that are normalised, and any other holds logits."""
    factor = factors.get(site["name"])
    is_gamma = factor is not None and isinstance(sites.bare_distribution(factor), Gamma)
    return jnp.log(site["value"]) if is_gamma else site["value"]


def padded(logits: Float[Array, "rows m"], size: int) -> Float[Array, "rows size"]:
    """Logits that leave out the last entry of their softmax have a zero there."""
    return jnp.pad(logits, [(0, 0), (0, size - logits.shape[1]), *[(0, 0)] * (logits.ndim - 2)])


def _as_multivariate(site: Site) -> Distribution:
    gaussian, shape = sites.bare_distribution(site), site["fn"].shape()
    if isinstance(gaussian, MultivariateNormal):
        return gaussian
    scales = jnp.broadcast_to(gaussian.scale, shape)[..., None] * jnp.eye(shape[-1])
    return MultivariateNormal(jnp.broadcast_to(gaussian.loc, shape), scale_tril=scales)
