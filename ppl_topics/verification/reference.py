"""NumPyro's side of each relation. It runs the model's program, and never the sweep."""

from functools import partial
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

RUNS_ONCE = {"xla_backend_optimization_level": 0}  # optimising would cost more than it saves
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
        return log_likelihood(model, entries, model.parts.sites_at(entries, theta, phi))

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
    """The first value of each parameter, and of each site from which a conjugate α follows."""
    docs, words, topics = entries.num_docs, entries.num_words, model.num_topics
    even = jnp.full((docs, topics), 1 / topics), jnp.full((topics, words), 1 / words)
    first = model.parts.sites_at(entries, *even) if model.parts.are_conjugate else {}
    trace = sites.trace_program(model, entries, lambda site: first.get(site["name"]))
    return {
        name: jnp.asarray(site["value"])
        for name, site in trace.items()
        if name not in sites.RESULT_SITES
        and (site["type"] == "param" or (name in first and not sites.is_simplex(site)))
    }


@sites.unvalidated()
def _declared(model: Model, entries: Entries, values: Params) -> Declared:
    trace = sites.trace_program(model, entries, lambda site: values.get(site["name"]))
    alpha, beta = (
        None
        if sites.has_no_prior(trace["topic_word"])
        else sites.dirichlet_concentration(trace[name])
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
    values = model.parts.sites_at(entries, theta, phi)
    trace = sites.trace_program(model, entries, lambda site: values.get(site["name"]))
    return jnp.asarray(sum(sites.log_density(s) for s in trace.values() if s["type"] == "sample"))


@partial(jax.jit, compiler_options=RUNS_ONCE)
@sites.unvalidated()
def new_words(
    model: Model, entries: Entries, theta: Array, phi: Array, key: PRNGKeyArray
) -> Int[Array, "draws N"]:
    """The words that the program draws, given each of many θ and φ."""

    def draw(theta: Array, phi: Array, key: PRNGKeyArray) -> Array:
        given = handlers.substitute(model.program, model.parts.sites_at(entries, theta, phi))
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
