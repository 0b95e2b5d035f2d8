"""The relations of a point estimate: PLSA by any method, and LDA by tempered EM."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import xlogy

from ppl_topics.experiments.crosschecking import reference
from ppl_topics.experiments.crosschecking.result import Check
from ppl_topics.experiments.crosschecking.tolerances import exact, stationary
from ppl_topics.experiments.crosschecking.trial import Trial
from ppl_topics.inference.posteriors import GenerativeForm, PLSAEstimate
from ppl_topics.inference.site_start import plsa_sites
from ppl_topics.kernels.arrays import normalise
from ppl_topics.models import LDA, PLSA
from ppl_topics.results import Fit

SMALL_PROBABILITY = 1e-6  # below this, an entry is compared to an absolute tolerance


def point_checks(trial: Trial) -> Iterator[Check]:
    for stage, fit in trial.stages.items():
        name = f"Reported objective = NumPyro's log density, {stage}"
        yield exact(name, fit.history.objective[-1], _objective(trial, fit), trial.tokens)
    if isinstance(trial.last.posterior, PLSAEstimate):
        yield _joint_likelihood(trial, trial.last.posterior)
    if trial.takes_textbook_steps:
        before, after = trial.early
        for name, found, counts in zip(
            ("proportions", "topics"),
            (after.posterior.doc_topic, after.posterior.topic_word),
            _smoothed_counts(trial, before),
            strict=True,
        ):
            name = f"A step's {name} = parameter x NumPyro's gradient, normalised"
            yield exact(name, found, normalise(counts), SMALL_PROBABILITY)
    if trial.converges:
        yield _fixed_point(trial)
    else:
        trial.notes.append("The method's objective is noisy, so no fixed point was checked.")


def pseudo_counts(trial: Trial) -> tuple[Any, Any]:
    """What the method adds to the expected counts of documents and of words."""
    if isinstance(trial.model, LDA):
        return tuple(map(np.asarray, trial.model.priors(trial.corpus.num_words)))  # type: ignore[return-value]
    return trial.traits.doc_smoothing, getattr(trial.method, "word_smoothing", 0.0)


def _objective(trial: Trial, fit: Fit) -> float:
    """ℓ(θ^τ, φ^τ) / τ + Σ a log θ + Σ b log φ, where τ is 1 unless the method tempers."""
    tau, (a, b) = fit.tuned.get("tau", 1.0), pseudo_counts(trial)
    likelihood = float(_likelihood_and_counts(trial, fit)[0])
    if isinstance(trial.model, PLSA) and "joint" not in trial.traits.objective:
        lengths = trial.corpus.doc_lengths
        likelihood -= xlogy(lengths, lengths / trial.tokens).sum()
    return likelihood / tau + xlogy(a, fit.doc_topic).sum() + xlogy(b, fit.topic_word).sum()


def _likelihood_and_counts(trial: Trial, fit: Fit) -> list[np.ndarray]:
    tau = fit.tuned.get("tau", 1.0)
    weights = fit.doc_topic**tau, fit.topic_word**tau
    return list(
        map(np.asarray, reference.likelihood_and_counts(trial.model, trial.entries, *weights))
    )


def _smoothed_counts(trial: Trial, fit: Fit) -> list[np.ndarray]:
    counts = _likelihood_and_counts(trial, fit)[1:]
    return [count + added for count, added in zip(counts, pseudo_counts(trial), strict=True)]


def _with_closed_form(trial: Trial) -> GenerativeForm:
    """The last estimate, with P(d) at its maximum."""
    doc_prob = trial.corpus.doc_lengths / trial.tokens
    return GenerativeForm(doc_prob, trial.last.doc_topic, trial.last.topic_word)


def _joint_likelihood(trial: Trial, estimate: PLSAEstimate) -> Check:
    # Smoothing the co-occurrence form moves P(d) too, away from its closed form.
    moved = trial.model.form == "cooccurrence" and pseudo_counts(trial)[0]
    values = plsa_sites(trial.model, estimate if moved else _with_closed_form(trial))
    return exact(
        f"Joint log-likelihood = NumPyro's log density of the {trial.model.form} form",
        estimate.joint_log_likelihood(trial.corpus),
        reference.log_likelihood(trial.model, trial.entries, values),
        trial.tokens,
    )


def _fixed_point(trial: Trial) -> Check:
    fit, counts = trial.last, _smoothed_counts(trial, trial.last)
    if isinstance(trial.model, PLSA) and fit.tuned.get("tau", 1.0) == 1:
        name = "At the fixed point, the gradient of SVI's point estimates is zero"
        values = plsa_sites(trial.model, _with_closed_form(trial))
        smoothing = map(float, pseudo_counts(trial))
        parts = list(
            reference.point_gradient(trial.model, trial.entries, values, *smoothing).values()
        )
    else:
        name = "At the fixed point, NumPyro's gradient of the tempered objective is zero"
        parts = [
            count - rows * count.sum(1, keepdims=True)  # the gradient in the rows' logits
            for count, rows in zip(counts, (fit.doc_topic, fit.topic_word), strict=True)
        ]
    gradient = np.concatenate([np.ravel(part) for part in parts])
    return stationary(name, gradient, sum(count.sum() for count in counts), fit.history.objective)
