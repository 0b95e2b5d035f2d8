"""What a fitted guide says about a model, as one of the library's posteriors."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro import handlers
from numpyro.distributions import Delta

from ppl_topics.inference.posteriors import (
    CooccurrenceForm,
    Draws,
    GenerativeForm,
    MeanField,
    PointEstimate,
    Posterior,
)
from ppl_topics.kernels.arrays import AnyArray, normalise
from ppl_topics.kernels.priors import PRIOR_FLOOR
from ppl_topics.models import LDA, PLSA, Entries, Model, sites
from ppl_topics.models.sites import RESULT_SITES, Program, Site

STORED_FLOATS = 2**23
FEWEST_DRAWS, MOST_DRAWS = 32, 400


class GuideDraws(Draws):
    """Independent draws from one guide, whose topics keep their numbers."""

    def on_host(self) -> Draws:  # type: ignore[override]
        return Draws(**vars(self))


def guide_posterior(
    model: Model, entries: Entries, guide: Program, params: dict[str, Array]
) -> Posterior:
    """Points or Dirichlets as they are; any other guide by its draws."""

    def run(key: PRNGKeyArray) -> tuple[dict[str, Site], dict[str, Array]]:
        factors = trace_guide(guide, entries, params, key)
        replayed = handlers.substitute(handlers.replay(model.program, factors), params)
        return factors, reported_values(handlers.trace(replayed).get_trace(entries))

    factors, values = run(jax.random.key(0))
    priors = lda_priors(model, entries, params)
    if is_deterministic(factors):
        return _point_estimate(model, values, priors)
    dirichlets = {
        name: concentration
        for name in values.keys() & factors.keys()
        if (concentration := sites.dirichlet_concentration(factors[name])) is not None
    }
    if priors and values.keys() - {"alpha", "beta"} == dirichlets.keys() == set(RESULT_SITES):
        return MeanField(dirichlets["doc_topic"], dirichlets["topic_word"], *priors)

    affordable = STORED_FLOATS // sum(value.size for value in values.values())
    keys = jax.random.split(jax.random.key(0), min(max(affordable, FEWEST_DRAWS), MOST_DRAWS))
    draws = jax.lax.map(lambda key: run(key)[1], keys)
    theta, phi = (draws.pop(name)[None] for name in RESULT_SITES)
    means = {name: value.mean(0) for name, value in draws.items()}
    # A few draws of a sparse Dirichlet would give its rare words almost no probability.
    means |= {name: normalise(concentration) for name, concentration in dirichlets.items()}
    alpha, beta = priors or (None, None)
    return GuideDraws(theta, phi, alpha, beta, parameters=means or None)


def trace_guide(
    guide: Program, entries: Entries, params: Mapping[str, AnyArray], key: PRNGKeyArray
) -> dict[str, Site]:
    """The guide's sample sites."""
    trace = handlers.trace(handlers.substitute(handlers.seed(guide, key), params)).get_trace(
        entries
    )
    return {name: site for name, site in trace.items() if site["type"] == "sample"}


def is_deterministic(factors: dict[str, Site]) -> bool:
    return all(isinstance(sites.bare_distribution(site), Delta) for site in factors.values())


def reported_values(trace: dict[str, Site]) -> dict[str, Array]:
    """The value of every site that is latent, learned or computed."""
    return {
        name: jnp.asarray(site["value"])
        for name, site in trace.items()
        if sites.is_latent(site) or site["type"] in ("param", "deterministic")
    }


def lda_priors(
    model: Model, entries: Entries, values: dict[str, Array]
) -> tuple[Float[Array, "..."], ...]:
    """α and β, from ``values`` where they are learned; nothing for another model."""
    if not isinstance(model, LDA):
        return ()
    return tuple(
        jnp.maximum(jnp.broadcast_to(values.get(name, declared), declared.shape), PRIOR_FLOOR)
        for name, declared in zip(("alpha", "beta"), model.priors(entries.num_words), strict=True)
    )


def _point_estimate(model: Model, values: dict[str, Array], priors: tuple[Array, ...]) -> Posterior:
    if isinstance(model, PLSA) and "topic_doc" in values:
        return CooccurrenceForm(values["topic_prob"], values["topic_doc"], values["topic_word"])
    if isinstance(model, PLSA) and "doc_prob" in values:
        return GenerativeForm(values["doc_prob"], values["doc_topic"], values["topic_word"])
    theta, phi = (values.pop(name) for name in RESULT_SITES)
    alpha, beta = priors or (None, None)
    return PointEstimate(theta, phi, alpha, beta, values or None)
