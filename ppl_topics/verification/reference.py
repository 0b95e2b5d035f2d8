"""NumPyro's side of each relation. It runs the model's program, and never the sweep."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro.infer import TraceMeanField_ELBO

from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.methods.parts.site_start import logits
from ppl_topics.models import LDA, PLSA, Entries, Model
from ppl_topics.ppl import guides, reparam, sites

PARTICLES = 256
RUNS_ONCE = {"xla_backend_optimization_level": 0}  # optimising would cost more than it saves
GAMMA, RHO = "doc_topic_concentration", "topic_word_concentration"
Params = dict[str, AnyArray]


@jax.jit
@sites.unvalidated()
def log_likelihood(model: Model, entries: Entries, values: Params) -> Scalar:
    """The log density of the observed sites, which for PLSA is its whole log density."""
    trace = sites.trace_program(model, entries, lambda site: values.get(site["name"]))
    return reparam.log_likelihood(trace)


@jax.jit
def likelihood_and_counts(
    model: Model, entries: Entries, theta: Float[AnyArray, "D K"], phi: Float[AnyArray, "K V"]
) -> tuple[Scalar, Float[Array, "D K"], Float[Array, "K V"]]:
    """The log-likelihood at any weights, and each weight times its gradient."""

    def at(theta: Array, phi: Array) -> Scalar:
        return log_likelihood(model, entries, model.sites_at(entries, theta, phi))

    value, (by_theta, by_phi) = jax.value_and_grad(at, (0, 1))(theta, phi)
    return value, theta * by_theta, phi * by_phi


@jax.jit
@sites.unvalidated()
def point_gradient(
    model: PLSA, entries: Entries, values: Params, doc_smoothing: float, word_smoothing: float
) -> Params:
    """The gradient that SVI follows, in the logits of its point estimates."""
    program = sites.smoothed(model.program, doc_smoothing, word_smoothing)
    guide = guides.mean_field_guide(model, entries)
    params = {f"{name}_free": logits(jnp.asarray(value)) for name, value in values.items()}
    loss = TraceMeanField_ELBO().loss
    return jax.grad(lambda params: loss(jax.random.key(0), params, program, guide, entries))(params)


def _geometric_means(entries: Entries, params: Params) -> tuple[Params, Scalar]:
    """exp E log θ and exp E log φ, scaled so as not to underflow, and the likelihood this adds."""
    log_theta, log_phi = (guides.mean_log(jnp.asarray(params[name])) for name in (GAMMA, RHO))
    doc_shift, word_shift = log_theta.max(1), log_phi.max(0)
    added = -(entries.count * (doc_shift[entries.doc] + word_shift[entries.word])).sum()
    floor = jnp.log(jnp.finfo(log_theta.dtype).tiny) / 2
    theta, phi = (
        jnp.exp(jnp.maximum(shifted, floor))
        for shifted in (log_theta - doc_shift[:, None], log_phi - word_shift)
    )
    return {"doc_topic": theta, "topic_word": phi}, added


class ExactElbo(NamedTuple):
    """The explicit guide's ELBO in two parts: less the KL divergences, and the tokens' terms."""

    parts: Float[Array, " 2"]
    gradients: Params  # of each part, in the logarithm of each parameter
    counts: tuple[Array, Array]  # the topic counts of documents and words under q(z)


@partial(jax.jit, compiler_options=RUNS_ONCE)
def exact_elbo(model: LDA, entries: Entries, params: Params) -> ExactElbo:
    """The ELBO with an explicit q(z), and with no sampling error.

    Its sampled terms are linear in log θ and log φ, so the geometric means, put in the place
    of a draw, give their expectation.
    """

    def at(params: Params) -> tuple[Array, tuple[Array, Params]]:
        means, added = _geometric_means(entries, params)
        priors, tokens = _elbo_parts(model, entries, params | means, explicit=True)
        parts = jnp.stack([priors, tokens - added])
        return parts, (parts, means)

    gradients, (parts, means) = jax.jacrev(at, has_aux=True)(params)
    counts = likelihood_and_counts(model, entries, means["doc_topic"], means["topic_word"])[1:]
    return ExactElbo(parts, jax.tree.map(jnp.multiply, params, gradients), counts)


@jax.jit
def sampled_token_terms(
    model: LDA, entries: Entries, params: Params, directions: Params, key: PRNGKeyArray
) -> tuple[Float[Array, " particles"], Params, Float[Array, " particles"]]:
    """For each draw from the guide, the part of the ELBO that is not analytic.

    Gives it with an explicit q(z), its slope along each direction, and it with z summed out.
    """

    def at(params: Params, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        with sites.unvalidated():
            factors = sites.trace_guide(
                guides.mean_field_guide(model, entries), entries, params, key
            )
        drawn = params | {name: site["value"] for name, site in factors.items()}
        explicit, summed_out = (_elbo_parts(model, entries, drawn, z)[1] for z in (True, False))
        return explicit, summed_out

    def particle(key: PRNGKeyArray) -> tuple[Scalar, Params, Scalar]:
        (explicit, summed_out), gradient = jax.value_and_grad(at, has_aux=True)(params, key)
        slopes = {x: (params[x] * gradient[x] * way).sum() for x, way in directions.items()}
        return explicit, slopes, summed_out

    return jax.lax.map(particle, jax.random.split(key, PARTICLES))


@partial(jax.jit, compiler_options=RUNS_ONCE)
def summed_out_elbos(
    model: LDA, entries: Entries, params: Params, draws: Params
) -> Float[Array, " draws"]:
    """The ELBO with z summed out of the model, at each given draw of θ and φ."""
    return jax.vmap(lambda draw: jnp.add(*_elbo_parts(model, entries, params | draw, False)))(draws)


@sites.unvalidated()
def _elbo_parts(
    model: LDA, entries: Entries, values: Params, explicit: bool
) -> tuple[Scalar, Scalar]:
    """NumPyro's ELBO at a given draw: less the KL divergences, and the tokens' terms."""
    entries = entries.replace(explicit_topics=explicit)
    guide = guides.mean_field_guide(model, entries)
    elbo = TraceMeanField_ELBO(sum_sites=False)
    losses: Any = elbo.loss(jax.random.key(0), values, model.program, guide, entries)
    divergences = sum(losses.pop(name) for name in sites.RESULT_SITES)
    return -jnp.asarray(divergences), -jnp.asarray(sum(losses.values()))
