"""The relations of a point estimate: PLSA by any method, and LDA by tempered EM."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import xlogy

from ppl_topics.kernels.arrays import normalise
from ppl_topics.results import Fit
from ppl_topics.verification import reference
from ppl_topics.verification.result import Check
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import exact, stationary

SMALL_PROBABILITY = 1e-6  # below this, an entry is compared to an absolute tolerance


def point_checks(subject: Subject) -> Iterator[Check]:
    for stage, fit in subject.stages.items():
        name = f"Reported objective = NumPyro's log density, {stage}"
        yield exact(name, fit.history.objective[-1], _objective(subject, fit), subject.tokens)
    if "doc_prob" in subject.last.posterior.site_values():
        yield _joint_likelihood(subject, subject.last.posterior)
    if subject.takes_textbook_steps:
        before, after = subject.early
        for name, found, counts in zip(
            ("proportions", "topics"),
            (after.posterior.doc_topic, after.posterior.topic_word),
            _smoothed_counts(subject, before),
            strict=True,
        ):
            name = f"A step's {name} = parameter x NumPyro's gradient, normalised"
            yield exact(name, found, normalise(counts), SMALL_PROBABILITY)
    if subject.converges:
        yield _fixed_point(subject)
    else:
        subject.notes.append("The method's objective is noisy, so no fixed point was checked.")


def pseudo_counts(subject: Subject) -> tuple[Any, Any]:
    """What the method adds to the expected counts of documents and of words."""
    if subject.model.has_priors:
        return tuple(map(np.asarray, subject.model.priors(subject.corpus.num_words)))  # type: ignore[return-value]
    return subject.traits.doc_smoothing, getattr(subject.method, "word_smoothing", 0.0)


def _objective(subject: Subject, fit: Fit) -> float:
    """ℓ(θ^τ, φ^τ) / τ + Σ a log θ + Σ b log φ, where τ is 1 unless the method tempers."""
    tau, (a, b) = fit.tuned.get("tau", 1.0), pseudo_counts(subject)
    likelihood = float(_likelihood_and_counts(subject, fit)[0])
    if not subject.model.has_priors and "joint" not in subject.traits.objective:
        lengths = subject.corpus.doc_lengths
        likelihood -= xlogy(lengths, lengths / subject.tokens).sum()
    return likelihood / tau + xlogy(a, fit.doc_topic).sum() + xlogy(b, fit.topic_word).sum()


def _likelihood_and_counts(subject: Subject, fit: Fit) -> list[np.ndarray]:
    tau = fit.tuned.get("tau", 1.0)
    weights = fit.doc_topic**tau, fit.topic_word**tau
    return list(
        map(np.asarray, reference.likelihood_and_counts(subject.model, subject.entries, *weights))
    )


def _smoothed_counts(subject: Subject, fit: Fit) -> list[np.ndarray]:
    counts = _likelihood_and_counts(subject, fit)[1:]
    return [count + added for count, added in zip(counts, pseudo_counts(subject), strict=True)]


def _with_closed_form(subject: Subject) -> dict[str, Any]:
    """The sites at the last estimate, with P(d) at its maximum."""
    return subject.model.sites_at(subject.entries, subject.last.doc_topic, subject.last.topic_word)


def _joint_likelihood(subject: Subject, estimate: Any) -> Check:
    values = _with_closed_form(subject)
    if pseudo_counts(subject)[
        0
    ]:  # smoothing the co-occurrence form moves P(d) from its closed form
        values = {name: estimate.site_values()[name] for name in values}
    return exact(
        f"Joint log-likelihood = NumPyro's log density of the {subject.model.form} form",
        estimate.joint_log_likelihood(subject.corpus),
        reference.log_likelihood(subject.model, subject.entries, values),
        subject.tokens,
    )


def _fixed_point(subject: Subject) -> Check:
    fit, counts = subject.last, _smoothed_counts(subject, subject.last)
    if not subject.model.has_priors and fit.tuned.get("tau", 1.0) == 1:
        name = "At the fixed point, the gradient of SVI's point estimates is zero"
        values = _with_closed_form(subject)
        smoothing = map(float, pseudo_counts(subject))
        parts = list(
            reference.point_gradient(subject.model, subject.entries, values, *smoothing).values()
        )
    else:
        name = "At the fixed point, NumPyro's gradient of the tempered objective is zero"
        parts = [
            count - rows * count.sum(1, keepdims=True)  # the gradient in the rows' logits
            for count, rows in zip(counts, (fit.doc_topic, fit.topic_word), strict=True)
        ]
    gradient = np.concatenate([np.ravel(part) for part in parts])
    return stationary(name, gradient, sum(count.sum() for count in counts), fit.history.objective)
