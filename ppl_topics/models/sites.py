"""What a model's program declares, read by tracing it."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpyro
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import (
    Dirichlet,
    Distribution,
    ExpandedDistribution,
    MaskedDistribution,
    biject_to,
    constraints,
)

from ppl_topics.errors import InputError
from ppl_topics.models.base import Model
from ppl_topics.models.entries import Entries

Site: TypeAlias = dict[str, Any]
Program: TypeAlias = Callable[[Entries], object]
RESULT_SITES = ("doc_topic", "topic_word")

# In float32 a long row of probabilities misses NumPyro's simplex check, and scores −inf.
unvalidated = partial(numpyro.validation_enabled, False)


def trace_program(
    model: Model, entries: Entries, value_of: Callable[[Site], Any] = lambda site: None
) -> dict[str, Site]:
    """Every site, on the whole corpus. A latent site with no value sits at its centre."""

    def value(site: Site) -> Array | None:
        given = value_of(site) if is_latent(site) or site["type"] == "param" else None
        if given is None and is_latent(site):
            return constrain(site, jnp.zeros(free_shape(site)))
        return given

    program = handlers.substitute(model.program, substitute_fn=value)
    return handlers.trace(program).get_trace(entries.whole())


def trace_at(model: Model, entries: Entries, free: dict[str, Array]) -> dict[str, Site]:
    """Every site, given unconstrained values for some of the latent ones."""

    def value_of(site: Site) -> Array | None:
        return constrain(site, free[site["name"]]) if site["name"] in free else None

    return trace_program(model, entries, value_of)


def latent_sites(model: Model, entries: Entries) -> dict[str, Site]:
    """The sites to infer, in the program's order."""
    return {name: site for name, site in trace_program(model, entries).items() if is_latent(site)}


def check_program(model: Model, entries: Entries) -> None:
    """Refuse a user's program whose fit would fail obscurely, or be silently wrong."""
    name, num_topics = type(model).__name__, model.num_topics
    shapes = (entries.num_docs, num_topics), (num_topics, entries.num_words)

    def inspect(entries: Entries) -> None:
        sites = trace_program(model, entries)
        for result, shape in zip(RESULT_SITES, shapes, strict=True):
            if result not in sites or jnp.shape(sites[result]["value"]) != shape:
                raise InputError(f"{name}.program needs a site {result!r} of shape {shape}")
        if not any(site.get("is_observed") for site in sites.values()):
            raise InputError(f"{name}.program observes nothing: end it with observe_words")
        if "word" in sites and sites["word"]["cond_indep_stack"]:
            raise InputError(f"{name}.program must call observe_words outside every plate")

    with unvalidated():
        jax.eval_shape(inspect, entries)


def is_latent(site: Site) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def is_simplex(site: Site) -> bool:
    return site["fn"].support is constraints.simplex


def has_no_prior(site: Site) -> bool:
    """Whether the site is masked out of the density, as PLSA's parameters are."""
    return any(
        isinstance(layer, MaskedDistribution) and layer._mask is False for layer in _layers(site)
    )


def bare_distribution(site: Site) -> Distribution:
    """The site's distribution, without what plates and masks wrap it in."""
    return _layers(site)[-1]


def dirichlet_concentration(site: Site) -> Array | None:
    """A row for each draw of a Dirichlet site; None for any other site."""
    if site["type"] != "sample" or not isinstance(bare := bare_distribution(site), Dirichlet):
        return None
    return jnp.broadcast_to(bare.concentration, site["fn"].shape())


def free_shape(site: Site) -> tuple[int, ...]:
    """The shape of the unconstrained values that :func:`constrain` takes."""
    if site["fn"].support.is_discrete:
        raise InputError(f"the site {site['name']!r} is discrete: sum it out of the program")
    shape = site["fn"].shape()
    return shape if is_simplex(site) else biject_to(site["fn"].support).inverse_shape(shape)


def constrain(site: Site, free: Array) -> Array:
    """A value in the site's support. Stick-breaking fails in float32, so a simplex is a softmax."""
    return jax.nn.softmax(free) if is_simplex(site) else biject_to(site["fn"].support)(free)


def smoothed(program: Program, doc_smoothing: Any, word_smoothing: Any) -> Program:
    """The program with a Σ log θ + b Σ log φ added to its density."""

    def penalised(entries: Entries) -> None:
        with handlers.trace() as sites:
            program(entries)
        theta, phi = (sites[name]["value"] for name in RESULT_SITES)
        doc_weight = doc_smoothing * entries.num_docs / len(theta)  # scales up a minibatch
        penalty = doc_weight * floored_log(theta).sum() + word_smoothing * floored_log(phi).sum()
        numpyro.factor("smoothing", penalty)

    return penalised


def floored_log(probabilities: Array) -> Array:
    """log p, finite even where p has underflowed."""
    return jnp.log(jnp.maximum(probabilities, jnp.finfo(probabilities.dtype).tiny))


def _layers(site: Site) -> list[Distribution]:
    layers = [site["fn"]]
    while isinstance(layers[-1], ExpandedDistribution | MaskedDistribution):
        layers.append(layers[-1].base_dist)
    return layers
