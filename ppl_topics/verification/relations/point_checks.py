"""The relations of a point estimate: EM, tempered EM and MAP estimation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import xlogy

from ppl_topics.kernels.arrays import normalise
from ppl_topics.methods.claims import Density, EMStep
from ppl_topics.models.simulation import latent_shapes
from ppl_topics.verification import reference
from ppl_topics.verification.relations import prior_checks
from ppl_topics.verification.result import OBJECTIVE, POSTERIOR, UPDATE, Check
from ppl_topics.verification.runs import Stage
from ppl_topics.verification.subject import FIRST_STEPS, LARGE_STEPS, Subject
from ppl_topics.verification.tolerances import bounded_sum, closest, stationary

SMALL_PROBABILITY = 1e-6  # below this, an entry is compared to an absolute tolerance
NAMES = ("proportions", "topics")
LARGEST_RATIO, LEAST_EXTRAPOLATED = 2.0, 1e-12


@dataclass
class ClaimedDensity:
    """The density that a claim names, from the subject's program."""

    subject: Subject
    claim: Density

    @cached_property
    def pseudo_counts(self) -> tuple[Any, Any]:
        claim, offset = self.claim, self.claim.priors == "mode"
        alpha, beta = (0 if x is None else x - offset for x in self.subject.declared({})[:2])
        return alpha + claim.doc_smoothing, beta + claim.word_smoothing

    @cached_property
    def schedule(self) -> np.ndarray | None:
        tau, placement = self.claim.tau, self.subject.first.restart.placement
        return None if tau is None else np.atleast_1d(tau(placement) if callable(tau) else tau)

    def tau_after(self, stage: Stage) -> float:
        if self.schedule is None:
            return stage.tuned.get("tau", 1.0)
        return float(self.schedule[min(stage.step, len(self.schedule) - 1)])

    def e_step(self, point: tuple[Any, Any], tau: float) -> list[Any]:
        return self.subject.counts_at(*(rows**tau for rows in point))

    def value(self, point: tuple[Any, Any], tau: float, reports: str = "density") -> float:
        subject = self.subject
        if reports == "log joint":
            return float(reference.log_joint(subject.model, subject.entries, *point))
        likelihood = self.e_step(point, tau)[0] - self.of_documents
        if reports == "likelihood":
            return likelihood / tau
        # Where a pseudo-count is negative, a mode lies on the boundary, which has no density.
        logs = (xlogy(n * (x > 0), x).sum() for n, x in zip(self.pseudo_counts, point, strict=True))
        return likelihood / tau + sum(logs)

    @cached_property
    def of_documents(self) -> float:
        """The log probability of the documents themselves, which PLSA's program includes."""
        lengths = self.subject.corpus.doc_lengths
        return 0 if self.subject.has_priors else xlogy(lengths, normalise(1.0 * lengths)).sum()

    def smoothed(self, docs: Any, words: Any) -> list[np.ndarray]:
        pairs = zip((docs, words), self.pseudo_counts, strict=True)
        return [np.maximum(counts + added, 0) for counts, added in pairs]


def point_of(stage: Stage) -> tuple[np.ndarray, np.ndarray]:
    posterior = stage.posterior
    return np.asarray(posterior.doc_topic, float), np.asarray(posterior.topic_word, float)


def em_checks(subject: Subject, claim: EMStep) -> Iterator[Check]:
    density = ClaimedDensity(subject, claim)
    yield from estimate_checks(density, subject.first)
    yield from closest(
        _plain_step(density, claim, point, subject.beginning.stage, subject.first)
        for point in _first_points(subject)
    )
    if claim.held_out:
        yield from _held_out(subject, *claim.held_out)
    if claim.momentum:
        yield from _extrapolated_steps(density, claim.momentum)
    scheduled = range(0 if density.schedule is None else len(density.schedule) + 2)
    for before, after in subject.steps(also=scheduled):
        yield from estimate_checks(density, after)
        if not claim.momentum:
            yield from _plain_step(density, claim, point_of(before), before, after)
    has_interior_mode = min(np.min(added) for added in density.pseudo_counts) >= 0
    if subject.is_precise and claim.doc_counts is None and has_interior_mode:
        yield fixed_point(density)


def _first_points(subject: Subject) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The first step may go on from the start, or from what ``init`` made of that."""
    yield subject.beginning.point
    yield point_of(subject.beginning.stage)


def estimate_checks(density: ClaimedDensity, stage: Stage) -> Iterator[Check]:
    """The objective that a stage reports, and what its posterior holds beside the point."""
    subject, tau, values = density.subject, density.tau_after(stage), stage.posterior.site_values()
    yield reported_objective(density, stage)
    yield from prior_checks.as_declared(subject, values, stage)
    yield from prior_checks.unchanged(subject, {}, values, stage)
    if "tau" in stage.tuned:
        title = "The reported tau is that of the settings"
        yield subject.exact(POSTERIOR, title, stage.tuned["tau"], tau, 1, stage)
    if "doc_prob" in values and stage.step in (1, FIRST_STEPS):
        yield from both_forms(density, stage)


def reported_objective(density: ClaimedDensity, stage: Stage, added: float = 0.0) -> Check:
    subject, tau = density.subject, density.tau_after(stage)
    expected = density.value(point_of(stage), tau, density.claim.reports) + added / tau
    title = "Reported objective = NumPyro's log density"
    return subject.exact(OBJECTIVE, title, stage.objective, expected, subject.tokens, stage)


def fixed_point(density: ClaimedDensity) -> Check:
    subject, stage = density.subject, density.subject.settled
    point, tau = point_of(stage), density.tau_after(stage)
    counts = density.smoothed(*density.e_step(point, tau)[1:])
    if not subject.has_priors and tau == 1:
        name = "At the fixed point, the gradient of SVI's point estimates is zero"
        values = subject.model.parts.sites_at(subject.entries, *point)
        smoothing = map(float, density.pseudo_counts)
        gradient = reference.point_gradient(subject.model, subject.entries, values, *smoothing)
        parts = list(gradient.values())
    else:
        name = "At the fixed point, NumPyro's gradient of the density is zero"
        parts = [
            count - rows * count.sum(1, keepdims=True)  # the gradient in the rows' logits
            for count, rows in zip(counts, point, strict=True)
        ]
    slopes = np.concatenate([np.ravel(part) for part in parts])
    return stationary(
        UPDATE, name, slopes, sum(n.sum() for n in counts), stage.objectives, subject.noise
    )


def _plain_step(
    density: ClaimedDensity, claim: EMStep, point: tuple[Any, Any], before: Stage, after: Stage
) -> Iterator[Check]:
    subject = density.subject
    _, docs, words = density.e_step(point, density.tau_after(before))
    is_clear = np.ones((len(docs), 1), bool)
    if thin := claim.doc_counts:
        lengths, margin = subject.corpus.doc_lengths, subject.rounding
        low, docs, high = (np.asarray(thin(docs * (1 + x * margin), lengths)) for x in (-1, 0, 1))
        # Rounding decides on which side of a threshold these documents fall.
        is_clear = np.isclose(low, high, rtol=10 * margin, atol=0).all(1, keepdims=True)
    counts = density.smoothed(docs, words)
    for name, found, rows, added, clear in zip(
        NAMES, point_of(after), counts, density.pseudo_counts, (is_clear, True), strict=True
    ):
        totals = rows.sum(1, keepdims=True)
        # Any distribution is right for a row with no counts.
        expected = np.where(clear & (totals > 0), normalise(rows), found)
        cancelled = np.maximum(-np.asarray(added), 0) / np.where(totals > 0, totals, 1)
        title = f"A step's {name} = parameter x NumPyro's gradient, normalised"
        yield subject.exact(UPDATE, title, found, expected, SMALL_PROBABILITY + cancelled, after)


def _extrapolated_steps(density: ClaimedDensity, momentum: Any) -> Iterator[Check]:
    """The first step is a plain one, as is each one after a step that was discarded."""
    subject, before = density.subject, density.subject.first
    sites = latent_shapes(subject.model, subject.entries)
    by_document = "doc_topic" in sites
    values = before.posterior.site_values()
    previous, streak = {name: np.asarray(values[name], float) for name in sites}, 1
    for step in range(2, LARGE_STEPS + 1 if subject.is_large else 4 * FIRST_STEPS):
        after, tau = before.advanced_to(step), density.tau_after(before)
        docs, words = density.smoothed(*density.e_step(point_of(before), tau)[1:])
        plain = {"topic_word": normalise(words), "doc_topic": normalise(docs)}
        plain |= {"topic_prob": normalise(docs.sum(0)), "topic_doc": normalise(docs.T)}
        far = {x: _carried_on(plain[x], previous[x], momentum(streak)) for x in sites}
        theta = (
            far["doc_topic"] if by_document else normalise(far["topic_doc"].T * far["topic_prob"])
        )
        tried = theta, far["topic_word"]
        is_discarded = streak and all(map(np.array_equal, point_of(before), point_of(after)))
        ends = density.value(point_of(before), tau), density.value(tried, tau)
        lower, higher = ends[::-1] if is_discarded else ends
        title = "An extrapolated step is kept if, and only if, it raises NumPyro's density"
        yield subject.exact(
            UPDATE, title, lower, higher, subject.tokens, after, relation="at most", slack=0.1
        )
        # Near the end, a step that was kept may change no bit, and so look like one that was not.
        if abs(higher - lower) <= subject.rounding * abs(higher) / 10 and is_discarded:
            return
        for name, found, expected in zip(NAMES, point_of(after), tried, strict=True):
            if not is_discarded:
                title = f"A step's {name} = NumPyro's M step, extrapolated"
                yield subject.exact(UPDATE, title, found, expected, SMALL_PROBABILITY, after)
        before, previous, streak = after, plain, 0 if is_discarded else streak + 1


def _carried_on(new: np.ndarray, old: np.ndarray, power: float) -> np.ndarray:
    ratio = np.divide(new, old, out=np.full_like(new, LARGEST_RATIO), where=old > 0)
    far = new * np.clip(ratio, 1 / LARGEST_RATIO, LARGEST_RATIO) ** power
    return normalise(np.where(new > 0, np.maximum(far, power * LEAST_EXTRAPOLATED), 0))


def both_forms(density: ClaimedDensity, stage: Stage) -> Iterator[Check]:
    subject, estimate = density.subject, stage.posterior
    model, values = subject.model, estimate.site_values()
    at_maximum = model.parts.sites_at(subject.entries, *point_of(stage))
    doc_prob = normalise(1.0 * subject.corpus.doc_lengths)
    is_moved = np.any(density.pseudo_counts[0]) or getattr(density.claim, "momentum", None)
    if is_moved and "topic_doc" in at_maximum:  # this form then has a P(d) of its own
        at_maximum = {name: np.asarray(values[name], float) for name in at_maximum}
        doc_prob = values["doc_prob"]
    joint = point_of(stage)[0].T * doc_prob
    found = values["topic_doc"] * values["topic_prob"][:, None]
    title = "P(z) P(d | z) = P(d) P(z | d)"
    yield subject.exact(POSTERIOR, title, found, joint, SMALL_PROBABILITY, stage)
    totals = np.append(values["topic_doc"].sum(1), values["topic_prob"].sum())
    is_used = np.append(values["topic_prob"] > 0, True)
    yield subject.exact(POSTERIOR, "P(z) and P(d | z) sum to one", totals[is_used], 1.0, 1, stage)
    with subject.arithmetic.entered():
        reported = estimate.joint_log_likelihood(subject.corpus)
    title = f"Joint log-likelihood = NumPyro's log density of the {model.form} form"
    expected = reference.log_likelihood(model, subject.entries, at_maximum)
    yield subject.exact(POSTERIOR, title, reported, expected, subject.tokens, stage)


def _held_out(subject: Subject, share: float, lengths_of: Any) -> Iterator[Check]:
    rest, held = subject.first.read(lambda data, _: lengths_of(data), with_data=True)
    corpus, title = subject.corpus, "The tokens that choose tau and the rest make up the corpus"
    yield subject.exact(UPDATE, title, rest + held, corpus.doc_lengths, 1)
    # Fractional counts are held out whole.
    weights = np.ones(int(subject.tokens)) if corpus.has_whole_counts else corpus.counts.data
    variance = share * (1 - share) * (weights**2).sum()
    title = "The tokens that choose tau are the share that was asked for"
    yield bounded_sum(title, held.sum(), share * subject.tokens, variance, weights.max())
    subject.findings.note("The steps were checked at the tau that the method's search chose.")
