"""What a fitted guide says about a model, as one of the library's posteriors."""

from typing import Any

import jax
from jaxtyping import Array, PRNGKeyArray
from numpyro import handlers
from numpyro.distributions import Delta

from ppl_topics.kernels.arrays import normalise
from ppl_topics.models import Entries, Model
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

    def run(key: PRNGKeyArray) -> tuple[dict[str, Site], dict[str, Array], Array | None]:
        factors = sites.trace_guide(guide, entries, params, key)
        replayed = handlers.substitute(handlers.replay(model.program, factors), params)
        trace = handlers.trace(handlers.seed(replayed, key)).get_trace(entries)
        return factors, sites.reported_values(trace), sites.shared_doc_prior(trace)

    factors, values, doc_prior = run(jax.random.key(0))
    learned = flattened(params)
    kept = learned if keep_params else {}
    priors = model.priors_at(entries.num_words, values)
    if is_deterministic(factors):
        return _point_estimate(model, values, priors or (doc_prior, None), kept)
    dirichlets = {
        name: concentration
        for name in values.keys() & factors.keys()
        if (concentration := sites.dirichlet_concentration(factors[name])) is not None
    }
    if priors and dirichlets.keys() == set(RESULT_SITES):
        gamma, rho = (dirichlets[name] for name in RESULT_SITES)
        points = {name: values[name] for name in values.keys() & factors.keys() - dirichlets.keys()}
        return MeanField(gamma, rho, *priors, parameters=(points | kept) or None)

    def draw(key: PRNGKeyArray) -> tuple[dict[str, Array], Array | None]:
        _, values, doc_prior = run(key)
        return {name: values[name] for name in varying}, doc_prior

    varying = values.keys() - learned.keys()
    affordable = STORED_FLOATS // sum(values[name].size for name in varying)
    keys = jax.random.split(jax.random.key(0), min(max(affordable, FEWEST_DRAWS), MOST_DRAWS))
    draws, doc_priors = jax.lax.map(draw, keys)
    theta, phi = (draws.pop(name, values[name][None])[None] for name in RESULT_SITES)
    means = values | {name: value.mean(0) for name, value in draws.items()}
    means = {name: value for name, value in means.items() if name not in RESULT_SITES}
    # A few draws of a sparse Dirichlet would give its rare words almost no probability.
    means |= {name: normalise(concentration) for name, concentration in dirichlets.items()}
    alpha, beta = priors or (None if doc_priors is None else doc_priors.mean(0), None)
    return GuideDraws(theta, phi, alpha, beta, parameters=(means | kept) or None)


def is_deterministic(factors: dict[str, Site]) -> bool:
    return all(isinstance(sites.bare_distribution(site), Delta) for site in factors.values())


def _point_estimate(
    model: Model, values: dict[str, Array], priors: tuple[Any, ...], kept: dict[str, Array]
) -> Posterior:
    theta, phi = (values.pop(name) for name in RESULT_SITES)
    if model.has_priors:
        return PointEstimate(theta, phi, priors[0], priors[1], (values | kept) or None)
    if "topic_doc" in values:
        return CooccurrenceForm(
            values["topic_prob"], values["topic_doc"], phi, parameters=kept or None
        )
    return GenerativeForm(values["doc_prob"], theta, phi, parameters=kept or None)
