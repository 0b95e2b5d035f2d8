"""A guide's first parameters: from a start, or from an earlier fit of the same guide."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array
from numpyro import handlers

from ppl_topics.errors import InputError
from ppl_topics.methods.parts.site_start import start_counts
from ppl_topics.models import Entries, Model
from ppl_topics.ppl import guides, parameters, sites
from ppl_topics.ppl.sites import Program
from ppl_topics.starts import InitialPoint


def derived_guide_start(
    model: Model, data: Entries, start: InitialPoint, free: dict[str, Array]
) -> dict[str, Array]:
    """The parameters of the guide that is derived from the program."""
    counts, params = start_counts(start), {}
    known = {} if start.q is None else {"doc_topic": start.q.gamma, "topic_word": start.q.rho}
    for name, site in sites.trace_at(model, data, free).items():
        if not sites.is_latent(site):
            continue
        value = free[name]
        if guides.has_dirichlet_factor(site):
            prior = sites.dirichlet_concentration(site)
            # With no counts to go by, as sure as ten tokens an entry would make it.
            seen = counts.get(name, 10 * value.shape[-1] * site["value"])
            value = jnp.asarray(known.get(name, seen + (jnp.ones(()) if prior is None else prior)))
        params[guides.parameter_name(site)] = value
    return params


def continued_parameters(
    model: Model, guide: Program, data: Entries, start: InitialPoint, *, required: bool
) -> dict[str, Any]:
    """The parameters of guide and model that the earlier fit has too.

    ``required`` is for a guide that could take nothing else from that fit.
    """
    if start.earlier is None:
        return {}
    of_guide = parameters.parameters_of(handlers.trace(handlers.seed(guide, 0)).get_trace(data))
    own = parameters.parameters_of(sites.trace_program(model, data)) | of_guide
    stored, found = start.earlier.parameters, {}
    for name, array in parameters.flattened(own).items():
        if name not in stored:
            continue
        if stored[name].shape == jnp.shape(array):
            found[name] = jnp.asarray(stored[name], jnp.result_type(array))
        elif data.num_docs not in jnp.shape(array):  # other documents get new rows
            raise InputError(
                f"the parameter {name!r} has shape {jnp.shape(array)}, "
                f"and in the fit to start from it has {stored[name].shape}"
            )
    if required and found.keys().isdisjoint(parameters.flattened(of_guide)):
        raise InputError(
            "start would do nothing: this guide sets its own first parameters, "
            "and the fit to start from has none of them"
        )
    return {
        name: value
        for name, value in parameters.filled(own, found).items()
        if not found.keys().isdisjoint(parameters.flattened({name: value}))
    }
