"""Draws from any posterior: by its own means, or else from the guide that it states."""

from functools import partial

import jax
from jaxtyping import Array, PRNGKeyArray
from numpyro import handlers

from ppl_topics.models import Entries, Model
from ppl_topics.posteriors.base import Posterior, Sample
from ppl_topics.ppl import sites


def draws_of(
    posterior: Posterior, model: Model, entries: Entries, count: int, seed: int
) -> Sample | None:
    """None for a point estimate."""
    kind = type(posterior)
    has_own = kind.draw is not Posterior.draw or kind._draw is not Posterior._draw
    if has_own or posterior.dirichlets() is not None:
        return posterior.draw(count, seed)
    drawn = _from_guide(posterior, model, entries, jax.random.key(seed), count)
    return drawn and Sample(*jax.device_get(drawn))


@partial(jax.jit, static_argnames="count")
@sites.unvalidated()
def _from_guide(
    posterior: Posterior, model: Model, entries: Entries, key: PRNGKeyArray, count: int
) -> tuple[Array, ...] | None:
    """The program turns the guide's sites into proportions and topics. Other sites are points."""

    def draw(key: PRNGKeyArray) -> tuple[Array, ...]:
        trace = handlers.trace(handlers.seed(posterior.guide, key)).get_trace(entries)
        stated = {name: site["value"] for name, site in trace.items() if site["type"] != "plate"}
        points = {x: y for x, y in posterior.site_values().items() if x not in computed}
        program = handlers.substitute(handlers.seed(model.program, key), points | stated)
        found = handlers.trace(program).get_trace(entries)
        return tuple(found[name]["value"] for name in sites.RESULT_SITES)

    if all(map(sites.is_delta, sites.trace_guide(posterior.guide, entries, {}, key).values())):
        return None
    declared = sites.trace_program(model, entries)
    computed = {name for name, site in declared.items() if site["type"] == "deterministic"}
    return jax.vmap(draw)(jax.random.split(key, count))
