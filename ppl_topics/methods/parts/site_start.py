"""A start's proportions and topics, as values for the latent sites of a NumPyro program."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray
from numpyro.distributions import biject_to
from numpyro.optim import Adam

from ppl_topics.kernels.arrays import Scalar, Tree, normalise
from ppl_topics.models import Entries, Model
from ppl_topics.ppl import sites
from ppl_topics.starts import InitialPoint

ZERO_LOGIT = -1e4  # This logit is finite, and yet its softmax is exactly zero.
MATCHING_STEPS = 200


def start_counts(start: InitialPoint) -> dict[str, Array]:
    """The expected counts behind each of the two result sites."""
    return {"doc_topic": start.expected.docs, "topic_word": start.expected.words.T}


def logits(probabilities: Array) -> Array:
    return jnp.maximum(jnp.log(probabilities), ZERO_LOGIT)


def free_values(
    model: Model, entries: Entries, start: InitialPoint, key: PRNGKeyArray
) -> dict[str, Array]:
    """An unconstrained value for each latent site, as :func:`sites.constrain` reads it."""
    doc_topic, latent = start.doc_topic, sites.latent_sites(model, entries)
    if any(map(sites.has_no_prior, latent.values())):
        # Nothing will move the proportions of an empty document, so they start uniform.
        doc_topic = normalise(doc_topic * (entries.doc_lengths[:, None] > 0))
    given = model.parts.sites_at(entries, doc_topic, start.topic_word)
    known = {
        name: logits(given[name])
        for name, site in latent.items()
        if name in given and sites.is_simplex(site)
    }
    for name, site in latent.items():
        if name in given and name not in known:
            found = start.parameters.get(name, given[name])
            value = jnp.asarray(found if found.shape == given[name].shape else given[name])
            known[name] = biject_to(site["fn"].support).inv(value)
    others = {
        name: 0.1 * jax.random.normal(jax.random.fold_in(key, index), sites.free_shape(site))
        for index, (name, site) in enumerate(latent.items())
        if name not in known
    }
    if others and given.keys() - known.keys():
        others = _match_counts(model, entries, start, others)
    return known | others


def matched_parameters(
    model: Model, entries: Entries, start: InitialPoint, free: dict[str, Array]
) -> dict[str, Any]:
    """The program's ``param`` sites, moved until the topics that they give are the start's."""
    trace = sites.trace_program(model, entries)
    own = {name: site for name, site in trace.items() if site["type"] == "param"}
    if not own or sites.is_latent(trace["topic_word"]):
        return {}

    def values_at(point: dict[str, Any]) -> dict[str, Any]:
        return {name: sites.parameter_constraint(own[name])(x) for name, x in point.items()}

    def misfit(point: dict[str, Any]) -> Scalar:
        values = values_at(point) | {n: sites.constrain(trace[n], x) for n, x in free.items()}
        topics = sites.trace_program(model, entries, lambda site: values.get(site["name"]))
        return -(start.topic_word * sites.floored_log(topics["topic_word"]["value"])).sum()

    first = {name: sites.parameter_constraint(s).inv(s["value"]) for name, s in own.items()}
    return values_at(_descend(misfit, first))


def _match_counts(
    model: Model, entries: Entries, start: InitialPoint, free: dict[str, Array]
) -> dict[str, Array]:
    """Move the sites from which a program computes its proportions or topics to the start's."""

    def misfit(free: dict[str, Array]) -> Scalar:
        trace = sites.trace_at(model, entries, free)
        fit = sum(
            (counts * sites.floored_log(trace[name]["value"])).sum()
            for name, counts in start_counts(start).items()
        )
        return jnp.asarray(sum((value**2).sum() for value in free.values()) / 8 - fit)

    return _descend(misfit, free)


def _descend(misfit: Callable[[Tree], Scalar], first: Tree) -> Tree:
    adam = Adam(0.1)
    state = jax.lax.fori_loop(
        0,
        MATCHING_STEPS,
        lambda _, state: adam.update(jax.grad(misfit)(adam.get_params(state)), state),
        adam.init(first),
    )
    return adam.get_params(state)
