"""A model's posterior on unconstrained coordinates that suit NUTS.

A simplex is the softmax of log-gamma variables y. Under a sparse Dirichlet prior y has a left
tail hundreds long that ends at a steep wall, so the sampler moves u instead, where
y = u − e^(−u) shortens that tail to the scale of the wall.

The softmax leaves the total Σ e^y free, and any density on it gives the same simplex. A Gamma
whose shape is about the row's tokens makes the coordinates nearly independent.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from numpyro.distributions import Normal, biject_to, constraints
from numpyro.distributions.transforms import Transform

from ppl_topics.kernels.arrays import Scalar
from ppl_topics.ppl import sites
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.sites import Declared, Site

HYPERPRIOR_SCALE = 1.5  # of a learned prior's logarithm, around that of its initial value


def log_posterior(
    model: Declared, entries: Entries, position: dict[str, Array]
) -> tuple[Scalar, dict[str, Site]]:
    """The log density at a position, up to a constant; and the program's sites there."""
    terms = []

    def value_of(site: Site) -> Array:
        free = position[site["name"]]
        if site["type"] == "param":
            transform = _transform(site)
            terms.append(Normal(transform.inv(site["args"][0]), HYPERPRIOR_SCALE).log_prob(free))
            return transform(free)
        if sites.is_simplex(site):
            value, log_density = _simplex(site, free, _row_total(site, entries))
            terms.append(log_density)
            return value
        transform = _transform(site)
        value = transform(free)
        terms.extend([site["fn"].log_prob(value), transform.log_abs_det_jacobian(free, value)])
        return value

    trace = sites.trace_program(model, entries, value_of)
    return sum((term.sum() for term in terms), log_likelihood(trace)), trace


def log_likelihood(trace: dict[str, Site]) -> Scalar:
    """The log density of the observed sites."""
    total = jnp.zeros(())
    for site in sites.observed(trace):
        scale = 1 if site["scale"] is None else site["scale"]
        total += (scale * site["fn"].log_prob(site["value"])).sum()
    return total


def position_at(model: Declared, entries: Entries, free: dict[str, Array]) -> dict[str, Array]:
    """The coordinates of ``free``, as :func:`sites.constrain` reads it, and of initial priors."""
    position = {}
    for name, site in sites.trace_program(model, entries).items():
        if site["type"] == "param":
            position[name] = _transform(site).inv(site["value"])
        elif sites.is_latent(site) and sites.is_simplex(site):
            y = jax.nn.log_softmax(free[name]) + jnp.log(_row_total(site, entries))[..., None]
            u = jnp.where(y > 0, y, -jnp.log1p(jnp.abs(y)))
            for _ in range(4):  # Newton's method on y = u − e^(−u)
                u -= (u - jnp.exp(-u) - y) / (1 + jnp.exp(-u))
            position[name] = u
        elif sites.is_latent(site):
            position[name] = free[name]
    return position


def _simplex(
    site: Site, u: Float[Array, "*rows n"], total: Float[Array, "*rows"]
) -> tuple[Float[Array, "*rows n"], Float[Array, "*rows"]]:
    """The site's value, and the log density of each row of ``u``."""
    y = u - jnp.exp(-u)
    log_total = jax.nn.logsumexp(y, -1)
    log_value = y - log_total[..., None]
    value = jnp.maximum(jnp.exp(log_value), jnp.finfo(u.dtype).tiny)
    concentration = sites.dirichlet_concentration(site)
    if concentration is None:
        log_prior = site["fn"].log_prob(value) + log_value.sum(-1)
    else:
        # ``value`` underflows. At x = 1 the density is its normaliser, and it is linear in log x.
        log_prior = site["fn"].log_prob(jnp.ones_like(u)) + (concentration * log_value).sum(-1)
    excess = log_total - jnp.log(total)
    return value, log_prior + jax.nn.softplus(-u).sum(-1) + total * (excess - jnp.expm1(excess))


def _row_total(site: Site, entries: Entries) -> Float[Array, "*rows"]:
    rows = jnp.ones(site["fn"].batch_shape)
    if site["name"] == "doc_topic":
        return 1 + entries.doc_lengths
    return rows + entries.doc_lengths.sum() / rows.size


def _transform(site: Site) -> Transform:
    if site["type"] == "param":
        return biject_to(site["kwargs"].get("constraint", constraints.real))
    return biject_to(site["fn"].support)
