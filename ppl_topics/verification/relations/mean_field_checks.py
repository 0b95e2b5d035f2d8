"""The relations of a mean field, γ and ρ: what it returns, and a step of coordinate ascent."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from scipy.special import digamma

from ppl_topics.kernels.arrays import normalise
from ppl_topics.methods.claims import CoordinateAscent
from ppl_topics.verification.reference import Params
from ppl_topics.verification.relations import fixed_points, prior_checks
from ppl_topics.verification.relations.guide_checks import reported_bound
from ppl_topics.verification.result import LEARNING, OBJECTIVE, POSTERIOR, UPDATE, Check
from ppl_topics.verification.runs import Stage
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import closest, holds, worst_entry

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


def settled_checks(subject: Subject) -> Iterator[Check]:
    yield (positive := is_dirichlet(subject.settled))
    if positive.passed:
        yield from posterior_checks(subject, subject.settled)


def coordinate_ascent_checks(subject: Subject, claim: CoordinateAscent) -> Iterator[Check]:
    """Where the model is conjugate, each single step has a closed form."""
    if claim.learns:
        first = subject.beginning.stage.posterior.site_values()
        yield from prior_checks.begun_as_declared(subject, first)
    for before, after in chain([(subject.beginning.stage, subject.first)], subject.steps()):
        old = before.posterior.site_values()
        yield from closest(_e_step(subject, old, n, after) for n in _counts_at(subject, before))
        if not (positive := is_dirichlet(after)).passed:
            yield positive
            return
        yield reported_bound(subject, after)
        yield from posterior_checks(subject, after)
        if claim.learns:
            yield from _m_step(subject, after)


def _counts_at(subject: Subject, stage: Stage) -> Iterator[list[Any]]:
    """The first step may take its q(z) from the start, or from what ``init`` made of that."""
    if not stage.step:
        yield subject.counts_at(*subject.beginning.point)[1:]
    yield expected_counts(subject, *concentrations(stage))


def _e_step(subject: Subject, old: Params, counts: list[Any], stage: Stage) -> Iterator[Check]:
    priors = subject.declared(old)[:2]
    for label, found, prior, count in zip(
        ("gamma", "rho"), concentrations(stage), priors, counts, strict=True
    ):
        title = f"A step's {label} = prior + parameter x NumPyro's gradient"
        yield subject.exact(UPDATE, title, found, prior + count, SMALL_COUNT, stage)


def _m_step(subject: Subject, stage: Stage) -> Iterator[Check]:
    at, (gamma, rho) = subject.guided(stage), concentrations(stage)
    slopes = fixed_points.gradient_at(subject, at)[0].points if subject.initial else {}
    for name in subject.initial:
        if subject.is_held(name, stage.posterior.site_values()):
            continue
        title = f"After a step, the ELBO's gradient in {name} is zero"
        if name in subject.learning:
            prior, (rows, size) = (
                np.asarray(at.points[name]),
                (gamma if name == "alpha" else rho).shape,
            )
            copies = size // prior.size
            digammas = np.abs(digamma(prior)) + abs(digamma(copies * prior.sum()))
            terms = rows * copies * (1 + prior * digammas)
            yield subject.exact(
                LEARNING, title, 0, slopes[name], terms, stage, slack=prior_checks.SLACK
            )
        else:
            # An iteration with no exact Hessian stops near the square root of the precision.
            allowed = SEARCH_SLACK * np.sqrt(subject.noise) * len(gamma)
            source = "convergence of a step's own search"
            check = worst_entry(LEARNING, title, 0, slopes[name], "equal", allowed, source)
            yield check.at(f"step {stage.step}, {subject.place}")
