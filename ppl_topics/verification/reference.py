"""NumPyro's side of each relation. It runs the model's program, and never the sweep."""

from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray
from numpyro import handlers
from numpyro.infer import TraceMeanField_ELBO

from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.methods.parts.site_start import logits
from ppl_topics.models import Entries, Model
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


class Declared(NamedTuple):
    """The program's Dirichlet concentrations, if it has any, and the log prior of the rest."""

    alpha: Any  # D x K
    beta: Any  # K x V
    log_prior: Any


@partial(jax.jit, compiler_options=RUNS_ONCE)
@sites.unvalidated()
def parameters(model: Model, entries: Entries) -> Params:
    """The first value of each site that sets the priors, such as a learned α."""
    docs, words, topics = entries.num_docs, entries.num_words, model.num_topics
    even = jnp.full((docs, topics), 1 / topics), jnp.full((topics, words), 1 / words)
    first = model.sites_at(entries, *even)
    trace = sites.trace_program(model, entries, lambda site: first.get(site["name"]))
    return {name: jnp.asarray(site["value"]) for name, site in trace.items() if _sets_priors(site)}


@sites.unvalidated()
def _declared(model: Model, entries: Entries, values: Params) -> Declared:
    trace = sites.trace_program(model, entries, lambda site: values.get(site["name"]))
    alpha, beta = (
        sites.dirichlet_concentration(trace[name]) if model.has_priors else None
        for name in sites.RESULT_SITES
    )
    others = [
        sites.log_density(site)
        for name, site in trace.items()
        if site["type"] == "sample"
        and not (name in sites.RESULT_SITES or sites.is_over_entries(site))
    ]
    return Declared(alpha, beta, jnp.asarray(sum(others), float))


declared = jax.jit(_declared, compiler_options=RUNS_ONCE)


def _sets_priors(site: sites.Site) -> bool:
    is_shared = sites.is_latent(site) and not (
        sites.is_simplex(site) or sites.is_over_entries(site)
    )
    return site["type"] == "param" or is_shared


@partial(jax.jit, static_argnames="name", compiler_options=RUNS_ONCE)
def newton_step(
    model: Model,
    entries: Entries,
    values: Params,
    name: str,
    rising: Float[AnyArray, "D K"],
    falling: Float[AnyArray, "D 1"],
) -> tuple[Float[Array, "K P"], Float[Array, "D K"]]:
    """Newton's step of a parameter on Σ (rising log α − falling α) + log prior, and that of log α.

    The parameter has a row for each topic, which sets that topic's α alone.
    """

    def bound(rows: Array) -> Scalar:
        alpha, _, log_prior = _declared(model, entries, values | {name: rows})
        return (rising * jnp.log(alpha) - falling * alpha).sum() + log_prior

    def log_alpha(rows: Array) -> Array:
        return jnp.log(_declared(model, entries, values | {name: rows}).alpha)

    rows = jnp.asarray(values[name])
    gradient, curvature = jax.linearize(jax.grad(bound), rows)
    hessians = jax.lax.map(lambda unit: curvature(unit + 0 * rows), jnp.eye(rows.shape[1]))
    step = -jnp.linalg.solve(hessians.swapaxes(0, 1), gradient[..., None])[..., 0]
    return step, jax.jvp(log_alpha, (rows,), (step,))[1]


@partial(jax.jit, compiler_options=RUNS_ONCE)
@sites.unvalidated()
def log_joint(model: Model, entries: Entries, theta: Array, phi: Array) -> Scalar:
    """The program's whole log density."""
    values = model.sites_at(entries, theta, phi)
    trace = sites.trace_program(model, entries, lambda site: values.get(site["name"]))
    return jnp.asarray(sum(sites.log_density(s) for s in trace.values() if s["type"] == "sample"))


@partial(jax.jit, compiler_options=RUNS_ONCE)
@sites.unvalidated()
def new_words(
    model: Model, entries: Entries, theta: Array, phi: Array, key: PRNGKeyArray
) -> Int[Array, "draws N"]:
    """The words that the program draws, given each of many θ and φ."""

    def draw(theta: Array, phi: Array, key: PRNGKeyArray) -> Array:
        given = handlers.substitute(model.program, model.sites_at(entries, theta, phi))
        return handlers.trace(handlers.seed(given, key)).get_trace(entries)["word"]["value"]

    return jax.vmap(draw)(theta, phi, jax.random.split(key, len(theta)))


@jax.jit
@sites.unvalidated()
def point_gradient(
    model: Model, entries: Entries, values: Params, doc_smoothing: float, word_smoothing: float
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
    gradients: Params  # of each part


@partial(jax.jit, compiler_options=RUNS_ONCE)
def exact_elbo(model: Model, entries: Entries, params: Params) -> ExactElbo:
    """The ELBO with an explicit q(z), and with no sampling error.

    Its sampled terms are linear in log θ and log φ, so the geometric means, put in the place
    of a draw, give their expectation.
    """

    def at(params: Params) -> tuple[Array, Array]:
        means, added = _geometric_means(entries, params)
        priors, tokens = _elbo_parts(model, entries, params | means, explicit=True)
        parts = jnp.stack([priors, tokens - added])
        return parts, parts

    gradients, parts = jax.jacrev(at, has_aux=True)(params)
    return ExactElbo(parts, gradients)


@jax.jit
def sampled_token_terms(
    model: Model, entries: Entries, params: Params, directions: Params, key: PRNGKeyArray
) -> tuple[Float[Array, " particles"], Params, Float[Array, " particles"]]:
    """For each draw from the guide, the part of the ELBO that is not analytic.

    Gives it with an explicit q(z), its slope along each direction, and it with z summed out.
    """

    def at(params: Params, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        with sites.unvalidated():
            factors = sites.trace_guide(
                _given_priors(model, entries, params)[1], entries, params, key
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
    model: Model, entries: Entries, params: Params, draws: Params
) -> Float[Array, " draws"]:
    """The ELBO with z summed out of the model, at each given draw of θ and φ."""
    return jax.vmap(lambda draw: jnp.add(*_elbo_parts(model, entries, params | draw, False)))(draws)


def _given_priors(model: Model, entries: Entries, values: Params) -> tuple[Any, Any]:
    """The program with the sites that set its priors held at these values, and a guide for it."""
    program = handlers.condition(
        model.program,
        condition_fn=lambda site: (
            values[site["name"]] if site["type"] == "sample" and _sets_priors(site) else None
        ),
    )
    given: Any = SimpleNamespace(program=program)
    return program, guides.mean_field_guide(given, entries)


@sites.unvalidated()
def _elbo_parts(
    model: Model, entries: Entries, values: Params, explicit: bool
) -> tuple[Scalar, Scalar]:
    """NumPyro's ELBO at a given draw: less the KL divergences, and the tokens' terms."""
    entries = entries.replace(explicit_topics=explicit)
    program, guide = _given_priors(model, entries, values)
    elbo = TraceMeanField_ELBO(sum_sites=False)
    losses: Any = elbo.loss(jax.random.key(0), values, program, guide, entries)
    divergences = sum(losses.pop(name) for name in sites.RESULT_SITES)
    return -jnp.asarray(divergences), -jnp.asarray(sum(losses.values()))
