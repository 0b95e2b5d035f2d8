"""What a fitted guide says about a model, as one of the library's posteriors."""

from typing import Any

import jax
from jaxtyping import Array, PRNGKeyArray
from numpyro import handlers
from numpyro.distributions import Delta

from ppl_topics.kernels.arrays import normalise
from ppl_topics.models import Entries, Model
from ppl_topics.models.parts import FreeTopics
from ppl_topics.posteriors import (
    CooccurrenceForm,
    Draws,
    GenerativeForm,
    MeanField,
    PointEstimate,
    Posterior,
)
from ppl_topics.ppl import sites
from ppl_topics.ppl.parameters import flattened
from ppl_topics.ppl.sites import RESULT_SITES, Program, Site

STORED_FLOATS = 2**23
FEWEST_DRAWS, MOST_DRAWS = 32, 400


class GuideDraws(Draws):
    """Independent draws from one guide, whose topics keep their numbers."""

    def on_host(self) -> Draws:  # type: ignore[override]
        return Draws(**vars(self))


def guide_posterior(
    model: Model, entries: Entries, guide: Program, params: dict[str, Any], *, keep_params: bool
) -> Posterior:
    """Points or Dirichlets as they are; any other guide by its draws.

    With ``keep_params``, its ``parameters`` also hold the guide's, from which a fit can go on.
    """

    def run(key: PRNGKeyArray) -> tuple[dict[str, Site], dict[str, Array]]:
        factors = sites.trace_guide(guide, entries, params, key)
        replayed = handlers.substitute(handlers.replay(model.program, factors), params)
        trace = handlers.trace(handlers.seed(replayed, key)).get_trace(entries)
        return factors, sites.reported_values(trace)

    factors, values = run(jax.random.key(0))
    learned = flattened(params)
    kept = learned if keep_params else {}
    alpha, beta = model.parts.concentrations_at(values, entries.num_words)
    if is_deterministic(factors):
        return _point_estimate(model, values, (alpha, beta), kept)

    dirichlets = {
        name: concentration
        for name in values.keys() & factors.keys()
        if (concentration := sites.dirichlet_concentration(factors[name])) is not None
    }
    if alpha is not None and beta is not None and dirichlets.keys() == set(RESULT_SITES):
        gamma, rho = (dirichlets[name] for name in RESULT_SITES)
        points = {name: values[name] for name in values.keys() & factors.keys() - dirichlets.keys()}
        return MeanField(gamma, rho, alpha, beta, parameters=(points | kept) or None)

    varying = values.keys() - learned.keys()
    affordable = STORED_FLOATS // sum(values[name].size for name in varying)
    keys = jax.random.split(jax.random.key(0), min(max(affordable, FEWEST_DRAWS), MOST_DRAWS))
    draws = jax.lax.map(lambda key: {x: y for x, y in run(key)[1].items() if x in varying}, keys)
    theta, phi = (draws.pop(name, values[name][None])[None] for name in RESULT_SITES)
    means = values | {name: value.mean(0) for name, value in draws.items()}
    means = {name: value for name, value in means.items() if name not in RESULT_SITES}
    # A few draws of a sparse Dirichlet would give its rare words almost no probability.
    means |= {name: normalise(concentration) for name, concentration in dirichlets.items()}
    return GuideDraws(theta, phi, alpha, beta, parameters=(means | kept) or None)


def is_deterministic(factors: dict[str, Site]) -> bool:
    return all(isinstance(sites.bare_distribution(site), Delta) for site in factors.values())


def _point_estimate(
    model: Model, values: dict[str, Array], priors: tuple[Any, ...], kept: dict[str, Array]
) -> Posterior:
    theta, phi = (values.pop(name) for name in RESULT_SITES)
    if not isinstance(model.parts.topics, FreeTopics):
        return PointEstimate(theta, phi, priors[0], priors[1], (values | kept) or None)
    if "topic_doc" in values:
        return CooccurrenceForm(
            values["topic_prob"], values["topic_doc"], phi, parameters=kept or None
        )
    return GenerativeForm(values["doc_prob"], theta, phi, parameters=kept or None)
