"""What a sampler returns on a few tokens, in quantities that are free of topic labels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float

from ppl_topics.kernels.arrays import normalise
from ppl_topics.verification.enumeration import enumerate_topics
from ppl_topics.verification.few_tokens import few_tokens
from ppl_topics.verification.result import POSTERIOR, Check
from ppl_topics.verification.subject import Subject, Trial
from ppl_topics.verification.tolerances import DOUBLE, SINGLE, holds, mean_and_error, monte_carlo

RUNS = 100  # independent, so that their spread is the standard error whatever the mixing
QUANTITIES = ("word probabilities of each document", "chance that two documents share a topic")
FLOAT32_FLOOR = SINGLE / DOUBLE  # as a floor, it allows the rounding of float32


def moment_checks(given: Subject, *, with_means: bool) -> Iterator[Check]:
    # Under sparser priors, some states are too rare for a sample to show its own error.
    models, corpus = few_tokens(given, {})
    subject = replace(given, model=models["moderate"], corpus=corpus, trial=Trial.PRECISE)
    runs = (replace(subject, seed=RUNS * subject.seed + run) for run in range(RUNS))
    posteriors = [run.first.advanced_to(subject.traits.max_steps).posterior for run in runs]
    if posteriors[0].dirichlets() is None and posteriors[0].chains() is None:
        yield holds(POSTERIOR, "The posterior holds samples", False)
        return
    exact = enumerate_topics(corpus, *subject.declared({})[:2])
    found = list(zip(*map(_means_of_samples, posteriors), strict=True))
    for name, truth, means in zip(
        QUANTITIES, _moments(exact.gamma, exact.rho), found, strict=False
    ):
        (mean, error), expected = mean_and_error(means), np.average(truth, 0, exact.weights)
        title = f"Mean {name} = enumeration's"
        yield monte_carlo(POSTERIOR, title, mean, expected, error, FLOAT32_FLOOR)
    for name, means in (
        zip(("doc_topic", "topic_word"), found[2:], strict=True) if with_means else ()
    ):
        returned = np.stack([getattr(posterior, name) for posterior in posteriors])
        error, title = (
            mean_and_error(returned - means)[1],
            f"The returned {name} = the samples' mean",
        )
        yield monte_carlo(
            POSTERIOR, title, returned.mean(0), np.mean(means, 0), error, FLOAT32_FLOOR
        )


def _moments(
    gamma: Float[np.ndarray, "n D K"], rho: Float[np.ndarray, "n K V"]
) -> tuple[np.ndarray, ...]:
    """E θφ, E θθᵀ, E θ and E φ under each of n products of Dirichlets."""
    theta, phi = normalise(gamma), normalise(rho)
    variance = (theta * (1 - theta)).sum(-1) / (gamma.sum(-1) + 1)
    overlap = theta @ theta.swapaxes(1, 2) + variance[..., None] * np.eye(theta.shape[1])
    return theta @ phi, overlap, theta, phi


def _means_of_samples(posterior: Any) -> list[np.ndarray]:
    if mixture := posterior.dirichlets():
        return [moment.mean(0) for moment in _moments(*mixture)]
    theta, phi = (posterior.chains()[name] for name in ("doc_topic", "topic_word"))
    return [x.mean((0, 1)) for x in (theta @ phi, theta @ theta.swapaxes(-1, -2), theta, phi)]
