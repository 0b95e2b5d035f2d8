"""What a method must satisfy whatever it computes. These checks can fail it, but never pass it.

Only the kind of its posterior, and the numbers that it reports, choose among them.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ppl_topics.methods.claims import Density
from ppl_topics.verification.enumeration import log_joint
from ppl_topics.verification.relations import fixed_points, point_checks
from ppl_topics.verification.relations import mean_field_checks as mean_field
from ppl_topics.verification.relations.bound_checks import bound_checks, under_the_evidence
from ppl_topics.verification.relations.guide_checks import reported_bound
from ppl_topics.verification.relations.moment_checks import moment_checks
from ppl_topics.verification.result import LEARNING, OBJECTIVE, POSTERIOR, UPDATE, Check
from ppl_topics.verification.runs import Stage
from ppl_topics.verification.subject import FIRST_STEPS, Subject
from ppl_topics.verification.tolerances import closest, holds

LEAST_MOVE = 1e-9


def distribution_checks(subject: Subject) -> Iterator[Check]:
    (num_docs, num_words), num_topics = subject.corpus.counts.shape, subject.model.num_topics
    for name, rows, shape in zip(
        point_checks.NAMES,
        point_checks.point_of(subject.first),
        ((num_docs, num_topics), (num_topics, num_words)),
        strict=True,
    ):
        is_valid = (
            rows.shape == shape and rows.min() >= 0 and np.allclose(rows.sum(1), 1, atol=1e-4)
        )
        yield holds(POSTERIOR, f"The {name} are distributions", is_valid)


def unclaimed_checks(subject: Subject, why: str) -> Iterator[Check]:
    subject.findings.unchecked |= dict.fromkeys((UPDATE, LEARNING), why)
    yield from distribution_checks(subject)
    posterior, has_priors = subject.first.posterior, subject.has_priors
    last = subject.first.advanced_to(max(subject.traits.max_steps, FIRST_STEPS))
    if subject.model.num_topics > 1 and np.count_nonzero(subject.corpus.word_totals) > 1:
        moved = _distance(subject.first, last) or _distance(subject.beginning.stage, last)
        yield Check("Steps change the posterior", LEAST_MOVE, moved, "at most", 0, "none", UPDATE)
    if not subject.is_conjugate:
        subject.findings.unchecked |= dict.fromkeys((OBJECTIVE, POSTERIOR), why)
    elif has_priors and posterior.mean_field():
        yield from _of_a_mean_field(subject, last)
    elif posterior.chains() is None:
        yield from _of_a_point(subject, last)
    elif has_priors:
        yield from _of_a_sampler(subject)


def _distance(one: Stage, other: Stage) -> float:
    pairs = zip(point_checks.point_of(one), point_checks.point_of(other), strict=True)
    distance = max(float(np.abs(a - b).max()) for a, b in pairs)
    return distance if distance >= LEAST_MOVE else 0.0


def _should_settle(subject: Subject) -> bool:
    """It says that it converges, or it is seen to."""
    return subject.traits.tol > 0 or subject.settled.has_settled


def _of_a_mean_field(subject: Subject, last: Stage) -> Iterator[Check]:
    stages = subject.first, last
    yield from (positive := [mean_field.is_dirichlet(stage) for stage in stages])
    if not all(check.passed for check in positive):
        return
    yield from mean_field.posterior_checks(subject, last)
    bounds, likelihoods = (
        [reported(subject, stage) for stage in stages]
        for reported in (reported_bound, mean_field.reported_likelihood)
    )
    is_likelihood = all(check.passed for check in likelihoods)
    yield from likelihoods if is_likelihood else bounds
    if is_likelihood:
        corpus, priors = subject.corpus, subject.declared(last.posterior.site_values())
        gamma, rho = mean_field.concentrations(last)
        title = "Gamma less alpha sums to each length"
        yield subject.exact(UPDATE, title, (gamma - priors.alpha).sum(1), corpus.doc_lengths, 1)
        title = "Rho less beta sums to each word's count"
        yield subject.exact(UPDATE, title, (rho - priors.beta).sum(0), corpus.word_totals, 1)
    elif _should_settle(subject):
        yield from (ends := list(fixed_points.of_a_guide(subject, learns=True)))
        if all(check.passed for check in (*bounds, *ends)):
            yield from bound_checks(subject)
    else:
        yield from under_the_evidence(subject)


def _of_a_point(subject: Subject, last: Stage) -> Iterator[Check]:
    """For a model with priors, there are many objectives that a point could rightly climb."""
    plain = Density(
        priors="pseudo-counts",
        doc_smoothing=subject.traits.doc_smoothing,
        word_smoothing=getattr(subject.method, "word_smoothing", 0.0),
        tau=None,
    )
    density, stages = point_checks.ClaimedDensity(subject, plain), (subject.first, last)
    if subject.has_priors and "tau" not in last.tuned:
        others = replace(plain, priors="mode"), replace(plain, reports="log joint")
        for claim in plain, replace(plain, reports="likelihood"), *others:
            reading = point_checks.ClaimedDensity(subject, claim)
            found = [point_checks.reported_objective(reading, stage) for stage in stages]
            if all(check.passed for check in found):
                yield from found
                return
        subject.findings.unchecked[OBJECTIVE] = "it is none of the program's densities"
        return
    yield from closest(
        [point_checks.reported_objective(density, stage, added) for stage in stages]
        for added in (0, density.of_documents)
    )
    if "doc_prob" in last.posterior.site_values():
        yield from point_checks.both_forms(density, last)
    if _should_settle(subject):
        yield from fixed_points.if_telling(subject, point_checks.fixed_point(density))


def _of_a_sampler(subject: Subject) -> Iterator[Check]:
    """The last step's sample is taken to be the last one kept."""
    stage = subject.first.advanced_to(subject.traits.max_steps)
    posterior: Any = stage.posterior
    if (mixture := posterior.dirichlets()) and getattr(posterior, "num_chains", 1) == 1:
        corpus, (alpha, beta, log_prior) = subject.corpus, subject.declared(posterior.site_values())
        gamma, rho = mixture.gamma[-1], mixture.rho[-1]
        title = "Topic counts sum to each length"
        yield subject.exact(POSTERIOR, title, (gamma - alpha).sum(1), corpus.doc_lengths, 1)
        title = "Topic counts sum to each word's count"
        yield subject.exact(POSTERIOR, title, (rho - beta).sum(0), corpus.word_totals, 1)
        title, expected = (
            "Reported objective = log p(words, topics)",
            log_joint(gamma, rho, alpha, beta),
        )
        yield subject.exact(OBJECTIVE, title, stage.objective, expected + log_prior, subject.tokens)
    yield from moment_checks(subject, with_means=False)
