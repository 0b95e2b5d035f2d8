"""New documents under any program, with all that they share held at its fitted value.

Each document is run by itself, so its result does not depend on the others.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro import handlers
from numpyro.distributions import biject_to
from numpyro.optim import Adam

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import Scalar, round_up_to_bucket
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.ppl import parameters, sites
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.sites import Declared, Program, Site

BLOCK_DOCS = 32
NARROWEST = 64  # entries a document; padding to a few widths lets calls share their programs
ENCODER_DRAWS = 64
CLIMBING_STEPS, FIRST_RATE = 400, 0.3


class FoldedIn(NamedTuple):
    doc_topic: Float[np.ndarray, "D K"]
    words: Float[np.ndarray, "D V"]  # P(word | document); it has no columns unless asked for


def fold_in(
    model: Declared,
    fitted: Mapping[str, Any],
    counts: sp.csr_matrix,
    metadata: Metadata,
    encoder: Program | None,
    *,
    with_words: bool,
) -> FoldedIn:
    """The means under an amortised guide; without one, the mode of each document's own sites.

    That mode is taken in unconstrained space. For LDA it is the result of smoothed EM.
    """
    sizes = np.diff(counts.indptr)
    order = np.argsort(sizes, kind="stable")
    fitted, blocks = jax.device_put(dict(fitted)), []
    for first in range(0, len(order), BLOCK_DOCS):
        docs = np.resize(order[first : first + BLOCK_DOCS], BLOCK_DOCS)
        width = min(round_up_to_bucket(max(int(sizes[docs].max()), NARROWEST)), counts.shape[1])
        entries = Entries.one_by_one(counts[docs], metadata.take(docs), width)
        blocks.append(jax.device_get(_fold_in_each(model, fitted, entries, encoder, with_words)))
    places = np.argsort(order)
    return FoldedIn(
        *(np.vstack(parts)[places].astype(float) for parts in zip(*blocks, strict=True))
    )


@partial(jax.jit, static_argnames=("encoder", "with_words"))
@sites.unvalidated()
def _fold_in_each(
    model: Declared,
    fitted: dict[str, Array],
    documents: Entries,
    encoder: Program | None,
    with_words: bool,
) -> tuple[Float[Array, "B K"], Float[Array, "B V"]]:
    def one(entries: Entries) -> tuple[Array, Array]:
        shared = _shared_values(model, entries, fitted)

        def results(own: dict[str, Array]) -> tuple[Array, Array]:
            values = shared | own
            trace = sites.trace_program(model, entries, lambda site: values.get(site["name"]))
            values = sites.reported_values(trace) | values
            words = model.word_probabilities(entries, values)[0] if with_words else jnp.zeros(0)
            return values["doc_topic"][0], words

        if encoder is None:
            return results(_mode(model, entries, shared))
        untrained = handlers.trace(handlers.seed(encoder, 0)).get_trace(entries)
        trained = handlers.substitute(encoder, _fitted_parameters(untrained, fitted))

        def at_draw(key: PRNGKeyArray) -> tuple[Array, Array]:
            trace = handlers.trace(handlers.seed(trained, key)).get_trace(entries)
            return results({name: site["value"] for name, site in trace.items() if _is_own(site)})

        draws = jax.lax.map(at_draw, jax.random.split(jax.random.key(0), ENCODER_DRAWS))
        return draws[0].mean(0), draws[1].mean(0)

    return jax.vmap(one)(documents)


def _is_own(site: Site) -> bool:
    return sites.is_latent(site) and sites.plate_axis(site, "documents") is not None


def _shared_values(model: Declared, entries: Entries, fitted: dict[str, Array]) -> dict[str, Any]:
    trace = sites.trace_program(model, entries)
    latent = {
        name: site["value"]
        for name, site in trace.items()
        if sites.is_latent(site) and not _is_own(site)
    }
    return _fitted(latent, fitted) | _fitted_parameters(trace, fitted)


def _fitted_parameters(trace: dict[str, Site], fitted: dict[str, Array]) -> dict[str, Any]:
    return _fitted(parameters.parameters_of(trace), fitted)


def _fitted(examples: dict[str, Any], fitted: dict[str, Array]) -> dict[str, Any]:
    for name, example in parameters.flattened(examples).items():
        if name not in fitted or fitted[name].shape != jnp.shape(example):
            raise InputError(
                f"new documents need the site {name!r}, of shape {jnp.shape(example)}, and the fit "
                "has no such value: the code must be that which was fitted, and a site with a row "
                "for each document must be drawn inside `with entries.documents()`"
            )
    return parameters.filled(examples, fitted)


def _mode(model: Declared, entries: Entries, shared: dict[str, Any]) -> dict[str, Array]:
    own = {name: s for name, s in sites.trace_program(model, entries).items() if _is_own(s)}

    def trace_at(free: dict[str, Array]) -> dict[str, Site]:
        def value_of(site: Site) -> Any:
            name = site["name"]
            return sites.constrain(site, free[name]) if name in free else shared.get(name)

        return sites.trace_program(model, entries, value_of)

    def loss(free: dict[str, Array]) -> Scalar:
        trace = trace_at(free)
        terms = [sites.log_density(site) for site in sites.observed(trace)]
        for name in free:
            site, value = trace[name], trace[name]["value"]
            terms.append(sites.log_density(site))
            if sites.is_simplex(site):
                terms.append(jnp.log(value))
            else:
                terms.append(biject_to(site["fn"].support).log_abs_det_jacobian(free[name], value))
        return -jnp.asarray(sum(term.sum() for term in terms))

    # Short memories let the steps follow a gradient that shrinks by orders of magnitude.
    adam = Adam(lambda step: FIRST_RATE * (1 - step / CLIMBING_STEPS) ** 2, b1=0.8, b2=0.9)
    state = jax.lax.fori_loop(
        0,
        CLIMBING_STEPS,
        lambda _, state: adam.update(jax.grad(loss)(adam.get_params(state)), state),
        adam.init({name: jnp.zeros(sites.free_shape(site)) for name, site in own.items()}),
    )
    trace = trace_at(adam.get_params(state))
    return {name: trace[name]["value"] for name in own}
