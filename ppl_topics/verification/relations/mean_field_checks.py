"""The relations of a mean field, γ and ρ: its bound, a step of coordinate ascent, and its end."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import jax
import numpy as np
from scipy.special import digamma, gammaln

from ppl_topics.kernels.arrays import normalise
from ppl_topics.methods.claims import CoordinateAscent
from ppl_topics.verification import reference
from ppl_topics.verification.reference import GAMMA, RHO, ExactElbo, Params
from ppl_topics.verification.relations import prior_checks
from ppl_topics.verification.result import LEARNING, OBJECTIVE, POSTERIOR, UPDATE, Check
from ppl_topics.verification.runs import Stage
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import closest, holds, stationary, worst_entry

LABELS = {GAMMA: "gamma", RHO: "rho"}
SMALL_COUNT = 1e-2  # below this, an entry is compared to an absolute tolerance
SEARCH_SLACK = 300
LEAST_LOG = -354.0  # a product of two such weights is still a float64


def is_dirichlet(stage: Stage) -> Check:
    """Fails for a concentration of zero or less, where no other relation has a meaning."""
    if not (q := stage.posterior.mean_field()):
        return holds(POSTERIOR, "The posterior is a mean field", False)
    least = min(float(np.min(x)) for x in (q.gamma, q.rho, q.alpha, q.beta))
    tiny = float(np.finfo(float).tiny)
    return Check("Concentrations are positive", tiny, least, "at most", 0, "none", POSTERIOR)


def concentrations(stage: Stage) -> tuple[np.ndarray, np.ndarray]:
    q = stage.posterior.mean_field()
    return np.asarray(q.gamma, float), np.asarray(q.rho, float)


def mean_log(concentration: np.ndarray) -> np.ndarray:
    return digamma(concentration) - digamma(concentration.sum(-1, keepdims=True))


def expected_counts(subject: Subject, gamma: Any, rho: Any, entries: Any = None) -> list[Any]:
    """Under the best q(z): the gradient of the ELBO's likelihood in E log θ and E log φ."""
    logs = (mean_log(gamma), 1), (mean_log(rho), 0)
    theta, phi = (np.exp(np.maximum(x - x.max(axis, keepdims=True), LEAST_LOG)) for x, axis in logs)
    return subject.counts_at(theta, phi, entries)[1:]


def params_of(subject: Subject, stage: Stage) -> Params:
    """The guide's parameters and the learned priors. Fixed priors come from the declaration."""
    guide = dict(zip((GAMMA, RHO), concentrations(stage), strict=True))
    return subject.parameters(stage.posterior.site_values()) | guide


def elbo_at(subject: Subject, params: Params) -> ExactElbo:
    return jax.device_get(reference.exact_elbo(subject.model, subject.entries, params))


def size_of_bound(subject: Subject, stage: Stage) -> float:
    """Roughly the terms that cancel in it."""
    return max(subject.tokens, 0.1 * sum(np.abs(gammaln(x)).sum() for x in concentrations(stage)))


def reported_bound(subject: Subject, stage: Stage, elbo: ExactElbo | None = None) -> Check:
    expected = (elbo or elbo_at(subject, params_of(subject, stage))).parts.sum()
    title = "Reported bound = NumPyro's ELBO with an explicit q(z)"
    size = size_of_bound(subject, stage)
    return subject.exact(OBJECTIVE, title, stage.objective, expected, size, stage)


def reported_likelihood(subject: Subject, stage: Stage) -> Check:
    theta, phi = map(normalise, concentrations(stage))
    expected = subject.counts_at(theta, phi)[0]
    title = "Reported objective = NumPyro's log-likelihood at the means"
    return subject.exact(OBJECTIVE, title, stage.objective, expected, subject.tokens, stage)


def posterior_checks(subject: Subject, stage: Stage) -> Iterator[Check]:
    posterior = stage.posterior
    returned = posterior.doc_topic, posterior.topic_word
    for name, found, q in zip(
        ("proportions", "topics"), returned, concentrations(stage), strict=True
    ):
        title = f"The returned {name} are the means of q"
        yield subject.exact(POSTERIOR, title, found, normalise(q), 1e-9, stage)
    for found, q in zip(posterior.dirichlets() or (), concentrations(stage), strict=False):
        yield subject.exact(POSTERIOR, "The returned Dirichlets are q", found, q, 1e-9, stage)
    yield from prior_checks.as_declared(subject, posterior.site_values(), stage)


def coordinate_ascent_checks(subject: Subject, claim: CoordinateAscent) -> Iterator[Check]:
    if claim.learns:
        first = subject.beginning.stage.posterior.site_values()
        yield from prior_checks.begun_as_declared(subject, first)
    for before, after in chain([(subject.beginning.stage, subject.first)], subject.steps()):
        old, params = before.posterior.site_values(), params_of(subject, after)
        yield from closest(_e_step(subject, old, n, after) for n in _counts_at(subject, before))
        if not (positive := is_dirichlet(after)).passed:
            yield positive
            return
        elbo = elbo_at(subject, params)
        yield reported_bound(subject, after, elbo)
        yield from posterior_checks(subject, after)
        if claim.learns:
            yield from _m_step(subject, params, elbo, after)
        else:
            yield from prior_checks.unchanged(subject, {}, params, after)


def _counts_at(subject: Subject, stage: Stage) -> Iterator[list[Any]]:
    """The first step may take its q(z) from the start, or from what ``init`` made of that."""
    if not stage.step:
        yield subject.counts_at(*subject.beginning.point)[1:]
    yield expected_counts(subject, *concentrations(stage))


def _e_step(subject: Subject, old: Params, counts: list[Any], stage: Stage) -> Iterator[Check]:
    priors = subject.declared(old)[:2]
    for label, found, prior, count in zip(
        LABELS.values(), concentrations(stage), priors, counts, strict=True
    ):
        title = f"A step's {label} = prior + parameter x NumPyro's gradient"
        yield subject.exact(UPDATE, title, found, prior + count, SMALL_COUNT, stage)


def _m_step(subject: Subject, params: Params, elbo: ExactElbo, stage: Stage) -> Iterator[Check]:
    for name in subject.learning:
        prior = params[name]
        rows, size = params[GAMMA if name == "alpha" else RHO].shape
        copies = size // prior.size
        digammas = np.abs(digamma(prior)) + abs(digamma(copies * prior.sum()))
        terms = rows * copies * (1 + prior * digammas)
        title = f"After a step, the ELBO's gradient in {name} is zero"
        slope = _slope(subject, name, params, elbo)
        yield subject.exact(LEARNING, title, 0, slope, terms, stage, slack=prior_checks.SLACK)
    for name in subject.regressors:
        # An iteration with no exact Hessian stops near the square root of the precision.
        allowed = SEARCH_SLACK * np.sqrt(subject.noise) * len(params[GAMMA])
        title = f"After a step, the ELBO's gradient in {name} is zero"
        slope, source = _slope(subject, name, params, elbo), "convergence of a step's own search"
        check = worst_entry(LEARNING, title, 0, slope, "equal", allowed, source)
        yield check.at(f"step {stage.step}, {subject.place}")


def fixed_point(subject: Subject, *, learns: bool) -> dict[str, Check]:
    stage = subject.settled
    params = params_of(subject, stage)
    elbo = elbo_at(subject, params)
    return {
        name: stationary(
            UPDATE if name in LABELS else LEARNING,
            f"At the fixed point, the ELBO's gradient in {LABELS.get(name, name)} is zero",
            _slope(subject, name, params, elbo),
            mass(subject, name, params),
            stage.objectives,
            subject.noise,
        )
        for name in (*LABELS, *(subject.initial if learns else ()))
    }


def mass(subject: Subject, name: str, params: Params) -> float:
    """Roughly the bound's total curvature in one group of parameters."""
    if name in LABELS:
        return float((1 + params[name]).sum())
    return params[RHO if name == "beta" else GAMMA].size


def _slope(subject: Subject, name: str, params: Params, elbo: ExactElbo) -> np.ndarray:
    """The gradient, in logarithms for a concentration, and zero where a bound holds it."""
    value, gradient = np.asarray(params[name]), np.asarray(elbo.gradients[name].sum(0))
    if learned := subject.learning.get(name):
        (low, high), margin = learned.bounds, subject.rounding / 10
        held = np.where(gradient < 0, value <= low * (1 + margin), value >= high * (1 - margin))
        return np.where(held, 0, value * gradient)
    return value * gradient if name in LABELS else gradient
