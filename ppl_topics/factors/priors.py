"""From a part's Dirichlet prior to the form in which factors and samplers learn it."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float

from ppl_topics.kernels.doc_priors import DocPrior, FixedPrior, RegressedPrior, SharedPrior
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.metadata import COEFFICIENTS
from ppl_topics.models.parts import Parts, Proportions, RegressedProportions, Topics


def prior_on_proportions(
    part: Proportions, data: DeviceCounts, values: Mapping[str, Any]
) -> DocPrior:
    """α for the laid-out documents, as far as ``values`` have learned it, with its update."""
    if isinstance(part, RegressedProportions):
        return _regressed(part, data, values)
    prior = part.priors["alpha"]
    alpha = jnp.asarray(values["alpha"]) if "alpha" in values else prior.vector(part.num_topics)
    return SharedPrior(alpha, **prior.learned.limits) if prior.learned else FixedPrior(alpha)


def prior_on_topics(
    part: Topics, num_words: int, values: Mapping[str, Any]
) -> Float[Array, "*K V"]:
    """β, as far as ``values`` have learned it."""
    part.check_words(num_words)
    return values["beta"] if "beta" in values else part.priors["beta"].vector(num_words)


def first_priors(
    parts: Parts, data: DeviceCounts, values: Mapping[str, Any]
) -> tuple[DocPrior, Float[Array, "*K V"]]:
    alpha = prior_on_proportions(parts.proportions, data, values)
    return alpha, prior_on_topics(parts.topics, data.num_words, values)


def limits_of(part: Topics) -> dict[str, Any] | None:
    """The keywords within which β is learned, or None if it is fixed."""
    return learned.limits if (learned := part.priors["beta"].learned) else None


def _regressed(
    part: RegressedProportions, data: DeviceCounts, values: Mapping[str, Any]
) -> DocPrior:
    x, sigma = part.covariates(data.metadata, data.num_docs), jnp.asarray(part.sigma, float)
    first = part.first_coefficients(data.metadata)
    found = values.get(COEFFICIENTS, first) if part.coefficients is None else part.coefficients
    if found.shape != first.shape:  # they are an earlier fit's, which had another formula
        return RegressedPrior.at(x, first, sigma)
    prior = RegressedPrior.at(x, jnp.asarray(found, first.dtype), sigma)
    prior = prior.replace(alpha=jnp.asarray(values.get("alpha", prior.alpha)))
    return prior if part.coefficients is None else FixedPrior(prior.alpha)
