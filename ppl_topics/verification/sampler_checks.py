"""The relations of a sampler for LDA, on quantities that are free of topic labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Float

from ppl_topics.kernels.arrays import normalise
from ppl_topics.methods.nuts import NUTS
from ppl_topics.training.fitting import fit
from ppl_topics.verification import samples
from ppl_topics.verification.enumeration import enumerate_topics, log_joint
from ppl_topics.verification.result import Check
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import exact, mean_and_error, monte_carlo

RUNS = 100  # independent, so that their spread is the standard error whatever the mixing
NUTS_BATCHES = 10  # of each chain
# Under sparser priors some states are too rare for a sample to show its own error.
LEAST_PRIOR = 0.3
QUANTITIES = ("word probabilities of each document", "chance that two documents share a topic")


def sampler_checks(subject: Subject) -> Iterator[Check]:
    if subject.last.posterior.dirichlets():
        yield from _last_counts(subject, subject.last.posterior)

    model, corpus = samples.tiny(subject.model, subject.corpus)
    alpha, beta = (np.maximum(prior, LEAST_PRIOR) for prior in model.priors(corpus.num_words))
    model = model.replace(alpha=alpha, beta=beta)
    subject.notes.append(
        f"The sampler's posterior was checked on {corpus.num_tokens} tokens, with "
        f"{model.num_topics} topics and fixed priors of at least {LEAST_PRIOR}."
    )
    mixture = enumerate_topics(corpus, alpha, beta)
    truths = dirichlet_moments(mixture.gamma, mixture.rho)
    runs = [
        _run_means(
            subject.fit(model, corpus, seed=RUNS * subject.seed + run, start="random").posterior
        )
        for run in range(RUNS)
    ]
    nuts = fit(model, corpus, NUTS(draws=1000), seed=subject.seed, start="random", progress=False)
    for name, truth, means, draws in zip(
        QUANTITIES, truths, zip(*runs, strict=True), _draw_moments(nuts.posterior), strict=True
    ):
        mean, error = mean_and_error(means)
        expected = np.average(truth, 0, mixture.weights)
        yield monte_carlo(f"Mean {name} = enumeration's", mean, expected, error, 1)
        batches = draws.reshape(len(draws) * NUTS_BATCHES, -1, *mean.shape).mean(1)
        expected, nuts_error = mean_and_error(batches)
        yield monte_carlo(f"Mean {name} = NUTS's", mean, expected, np.hypot(error, nuts_error), 1)


def dirichlet_moments(
    gamma: Float[np.ndarray, "n D K"], rho: Float[np.ndarray, "n K V"]
) -> tuple[Float[np.ndarray, "n D V"], Float[np.ndarray, "n D D"]]:
    """E θφ and E θθᵀ under each of n products of Dirichlets."""
    theta = normalise(gamma)
    variance = (theta * (1 - theta)).sum(-1) / (gamma.sum(-1) + 1)
    overlap = theta @ theta.swapaxes(1, 2) + variance[..., None] * np.eye(theta.shape[1])
    return theta @ normalise(rho), overlap


def _draw_moments(posterior: Any) -> tuple[np.ndarray, np.ndarray]:
    theta, phi = (posterior.chains()[name] for name in ("doc_topic", "topic_word"))
    return theta @ phi, theta @ theta.swapaxes(-1, -2)


def _run_means(posterior: Any) -> list[np.ndarray]:
    if mixture := posterior.dirichlets():
        return [moment.mean(0) for moment in dirichlet_moments(*mixture)]
    return [moment.mean((0, 1)) for moment in _draw_moments(posterior)]


def _last_counts(subject: Subject, kept: Any) -> Iterator[Check]:
    """On the corpus itself, where the last step's sample is the last one kept."""
    corpus, reported = subject.corpus, subject.last.history.objective[-1]
    yield exact(
        "Topic counts sum to each length", kept.doc_counts[-1].sum(1), corpus.doc_lengths, 1
    )
    yield exact(
        "Topic counts sum to each word's count", kept.word_counts[-1].sum(1), corpus.word_totals, 1
    )
    gamma, rho = (concentration[-1] for concentration in kept.dirichlets())
    expected = log_joint(gamma, rho, kept.alpha, kept.beta)
    yield exact("Reported objective = log p(words, topics)", reported, expected, subject.tokens)
