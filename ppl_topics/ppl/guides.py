"""The mean-field guide, derived from a model's program one site at a time.

    the site's prior    its factor                           its parameters
    none, as in PLSA    a point, with no Jacobian            <site>_free
    marked AS_POINT     likewise, so the ELBO has its prior  <site>_free
    Dirichlet           Dirichlet, with analytic KL          <site>_concentration
    any other           Normal, in unconstrained space       <site>_free, <site>_scale

If the entries ask for explicit topics, it also has q(z), and its ELBO is the seven-term bound.
"""

from contextlib import ExitStack

import jax
import jax.numpy as jnp
import numpyro
from jax.scipy.special import digamma
from jaxtyping import Array, Float, Int
from numpyro import distributions
from numpyro.distributions import Delta, Distribution, Normal, biject_to, constraints

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.kernels.limits import PRIOR_FLOOR
from ppl_topics.ppl import sites
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.fast_dirichlet import FastDirichlet
from ppl_topics.ppl.sites import Declared, Program, Site

INITIAL_SCALE = 0.1
MEAN_DRAWS = 1000
# An unused word's concentration falls without end, and float32 would overflow on the way.
CONCENTRATION = constraints.greater_than(PRIOR_FLOOR / 2)


def mean_field_guide(model: Declared, entries: Entries) -> Program:
    """A guide with an independent factor for each latent site of the model."""
    latent = sites.latent_sites(model, entries)
    if entries.explicit_topics and not all(
        name in latent and has_dirichlet_factor(latent[name]) for name in sites.RESULT_SITES
    ):
        raise InputError(
            "the explicit guide needs Dirichlet proportions and topics, as LDA has; "
            f"{type(model).__name__} needs the default guide"
        )
    frames = {frame.name: frame for site in latent.values() for frame in site["cond_indep_stack"]}

    def guide(entries: Entries) -> None:
        plates = {
            name: entries.documents()
            if name == "documents"
            else numpyro.plate(name, frame.size, dim=frame.dim)
            for name, frame in frames.items()
        }
        factors = {}
        for name, site in latent.items():
            with ExitStack() as stack:
                for frame in site["cond_indep_stack"]:
                    stack.enter_context(plates[frame.name])
                factors[name] = _factor(site)
                numpyro.sample(name, factors[name])
        if entries.explicit_topics:
            gamma, rho = (factors[name].concentration for name in sites.RESULT_SITES)
            with plates["documents"] as docs:
                q_topic = _topic_factor(entries, docs, gamma, rho)
            numpyro.sample("topic", q_topic)

    return guide


def dirichlet_proportions(entries: Entries, gamma: Float[AnyArray, "D K"]) -> None:
    """The statement of q(θ[d]) = Dirichlet(γ[d])."""
    with entries.documents() as docs:
        numpyro.sample("doc_topic", distributions.Dirichlet(jnp.asarray(gamma)[docs]))


def dirichlet_topics(rho: Float[AnyArray, "K V"]) -> None:
    """The statement of q(φ[k]) = Dirichlet(ρ[k])."""
    with topics(len(rho)):
        numpyro.sample("topic_word", distributions.Dirichlet(jnp.asarray(rho)))


def topics(count: int) -> numpyro.plate:
    return numpyro.plate("topics", count)


def gaussian(
    name: str,
    covariance: Float[AnyArray, "n n"],
    centre: Float[AnyArray, "rows *words n"],
    information: Float[AnyArray, "rows *words n"],
) -> None:
    """The statement, within a plate of its rows, of Normal(m, (C⁻¹ + diag h)⁻¹)."""
    precision = jnp.linalg.inv(covariance) + information[..., None] * jnp.eye(len(covariance))
    factor = distributions.MultivariateNormal(jnp.asarray(centre), precision_matrix=precision)
    numpyro.sample(name, factor.to_event(centre.ndim - 2))


def stated_points(trace: dict[str, Site]) -> dict[str, Array]:
    """The values that a guide gives outright, by ``param``, ``deterministic`` or a Delta."""
    points = {
        x: site["value"] for x, site in trace.items() if site["type"] in ("param", "deterministic")
    }
    for name, site in trace.items():
        if sites.is_latent(site) and sites.is_delta(site):
            points[name] = jnp.broadcast_to(sites.bare_distribution(site).v, site["fn"].shape())
    return points


def shared_values(guide: Program, entries: Entries) -> dict[str, Array]:
    """A point or the mean of each site of a guide that all documents share."""
    trace = sites.trace_with(guide, entries)
    values = {}
    for name, site in trace.items():
        if sites.is_latent(site) and not sites.is_of_a_document(site):
            try:
                values[name] = jnp.broadcast_to(site["fn"].mean, site["fn"].shape())
            except NotImplementedError:  # as for a transformed distribution
                values[name] = site["fn"].sample(jax.random.key(0), (MEAN_DRAWS,)).mean(0)
    return values | stated_points(trace)


def parameter_name(site: Site) -> str:
    """The guide's parameter that places the site's factor."""
    return f"{site['name']}_{'concentration' if has_dirichlet_factor(site) else 'free'}"


def has_dirichlet_factor(site: Site) -> bool:
    return sites.is_latent(site) and sites.is_simplex(site) and not sites.has_no_prior(site)


def mean_log(concentration: Float[Array, "rows n"]) -> Float[Array, "rows n"]:
    """E log x under a Dirichlet, by JAX's digamma and not the sweep's own."""
    return digamma(concentration) - digamma(concentration.sum(-1, keepdims=True))


def _factor(site: Site) -> Distribution:
    name, prior = parameter_name(site), site["fn"]
    zeros = jnp.zeros(sites.free_shape(site))
    event_dim = zeros.ndim - len(prior.batch_shape)
    if has_dirichlet_factor(site):
        return FastDirichlet(numpyro.param(name, zeros + 1, constraint=CONCENTRATION, event_dim=1))
    free = numpyro.param(name, zeros, event_dim=event_dim)
    if sites.is_point(site):
        return Delta(sites.constrain(site, free), event_dim=prior.event_dim)
    scale = numpyro.param(
        f"{site['name']}_scale",
        zeros + INITIAL_SCALE,
        constraint=constraints.positive,
        event_dim=event_dim,
    )
    normal = Normal(free, scale).to_event(event_dim)
    return distributions.TransformedDistribution(normal, biject_to(prior.support))


def _topic_factor(
    entries: Entries, docs: Int[Array, " B"], gamma: Float[Array, "B K"], rho: Float[Array, "K V"]
) -> Distribution:
    """q(z), at its optimum given γ and ρ.

    The model's density is linear in a one-hot z, so handing it the probabilities η takes the
    expectation over z exactly. At the optimum, no gradient flows through η.
    """
    batch = entries.of(docs)
    logits = mean_log(gamma)[batch.doc] + mean_log(rho).T[batch.word]
    log_eta = jax.nn.log_softmax(jax.lax.stop_gradient(logits))
    eta = jnp.exp(log_eta)
    return Delta(eta, log_density=(batch.count[:, None] * eta * log_eta).sum(), event_dim=2)
