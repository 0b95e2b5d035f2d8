"""What a model's program declares, read by tracing it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, Self, TypeAlias

import jax
import jax.numpy as jnp
import numpyro
from jaxtyping import Array, PRNGKeyArray
from numpyro import handlers
from numpyro.distributions import (
    Delta,
    Dirichlet,
    Distribution,
    ExpandedDistribution,
    Independent,
    MaskedDistribution,
    biject_to,
    constraints,
)

from ppl_topics.errors import InputError
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.parameters import flattened

Site: TypeAlias = dict[str, Any]
Program: TypeAlias = Callable[[Entries], object]
RESULT_SITES = ("doc_topic", "topic_word")
AS_POINT = {"as_point": True}  # a site's ``infer``, if variational methods should find its mode

# In float32 a long row of probabilities misses NumPyro's simplex check, and scores −inf.
unvalidated = partial(numpyro.validation_enabled, False)


class Declared(Protocol):
    """A model, as far as this layer knows one."""

    num_topics: int

    def program(self, entries: Entries) -> None: ...
    def word_probabilities(self, entries: Entries, values: Mapping[str, Array]) -> Array: ...
    def replace(self, **changes: Any) -> Self: ...


def trace_with(
    program: Program, entries: Entries, value_of: Callable[[Site], Any] = lambda site: None
) -> dict[str, Site]:
    """Every site. A latent site with no value sits at its centre."""

    def value(site: Site) -> Array | None:
        given = value_of(site) if is_latent(site) or site["type"] in ("param", "mutable") else None
        if given is None and is_latent(site):
            return constrain(site, jnp.zeros(free_shape(site)))
        return given

    # The key is for a parameter that starts at random.
    seeded = handlers.seed(handlers.substitute(program, substitute_fn=value), 0)
    return handlers.trace(seeded).get_trace(entries)


def trace_program(
    model: Declared, entries: Entries, value_of: Callable[[Site], Any] = lambda site: None
) -> dict[str, Site]:
    """Every site of the model, on the whole corpus."""
    return trace_with(model.program, entries.whole(), value_of)


def trace_at(model: Declared, entries: Entries, free: dict[str, Array]) -> dict[str, Site]:
    """Every site, given unconstrained values for some of the latent ones."""

    def value_of(site: Site) -> Array | None:
        return constrain(site, free[site["name"]]) if site["name"] in free else None

    return trace_program(model, entries, value_of)


def latent_sites(model: Declared, entries: Entries) -> dict[str, Site]:
    """The sites to infer, in the program's order."""
    return {name: site for name, site in trace_program(model, entries).items() if is_latent(site)}


def trace_guide(
    guide: Program, entries: Entries, params: Mapping[str, Any], key: PRNGKeyArray
) -> dict[str, Site]:
    """The guide's sample sites."""
    seeded = handlers.substitute(handlers.seed(guide, key), params)
    trace = handlers.trace(seeded).get_trace(entries)
    return {name: site for name, site in trace.items() if site["type"] == "sample"}


def reported_values(trace: dict[str, Site]) -> dict[str, Array]:
    """The value of every site that is latent, learned or computed."""
    values = {
        name: site["value"]
        for name, site in trace.items()
        if is_latent(site) or site["type"] in ("param", "deterministic")
    }
    return {name: jnp.asarray(value) for name, value in flattened(values).items()}


def observed(trace: dict[str, Site]) -> list[Site]:
    return [site for site in trace.values() if site.get("is_observed")]


def log_density(site: Site) -> Array:
    """A sample site's term in the joint density, with any ``handlers.scale``."""
    scale = 1 if site["scale"] is None else site["scale"]
    return (scale * site["fn"].log_prob(site["value"])).sum()


def parameter_constraint(site: Site) -> Any:
    """The transform from unconstrained values to those of a ``param`` site."""
    return biject_to(site["kwargs"].get("constraint", constraints.real))


def is_over_entries(site: Site) -> bool:
    """Whether it is one of the sparse likelihoods, which cover all documents in one draw."""
    return hasattr(bare_distribution(site), "count")


def plate_axis(site: Site, plate: str) -> int | None:
    """The axis of a sample site's value that the plate adds; None if it is outside the plate."""
    dims = [frame.dim for frame in site["cond_indep_stack"] if frame.name == plate]
    return len(site["fn"].batch_shape) + dims[0] if dims else None


def is_latent(site: Site) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def is_of_a_document(site: Site) -> bool:
    """Whether it is a latent site of which each document has its own."""
    return is_latent(site) and plate_axis(site, "documents") is not None


def is_simplex(site: Site) -> bool:
    return site["fn"].support is constraints.simplex


def has_no_prior(site: Site) -> bool:
    """Whether the site is masked out of the density, as PLSA's parameters are."""
    return any(
        isinstance(layer, MaskedDistribution) and layer._mask is False for layer in _layers(site)
    )


def is_delta(site: Site) -> bool:
    return isinstance(bare_distribution(site), Delta)


def is_masked(site: Site) -> bool:
    return any(isinstance(layer, MaskedDistribution) for layer in _layers(site))


def is_point(site: Site) -> bool:
    """Whether the derived guide gives the site one value, and no spread."""
    return has_no_prior(site) or AS_POINT.items() <= site["infer"].items()


def bare_distribution(site: Site) -> Distribution:
    """The site's distribution, without what plates, masks and ``to_event`` wrap it in."""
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
    while isinstance(layers[-1], ExpandedDistribution | Independent | MaskedDistribution):
        layers.append(layers[-1].base_dist)
    return layers
