"""The relations of a sampler for LDA, on quantities that are free of topic labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Float

from ppl_topics.experiments.crosschecking import samples
from ppl_topics.experiments.crosschecking.enumeration import enumerate_topics, log_joint
from ppl_topics.experiments.crosschecking.result import Check
from ppl_topics.experiments.crosschecking.tolerances import exact, mean_and_error, monte_carlo
from ppl_topics.experiments.crosschecking.trial import Trial
from ppl_topics.fitting import fit
from ppl_topics.inference.methods.nuts import NUTS
from ppl_topics.inference.posteriors.collapsed import GibbsSamples
from ppl_topics.kernels.arrays import normalise

RUNS = 100  # independent, so that their spread is the standard error whatever the mixing
NUTS_BATCHES = 10  # of each chain
# Under sparser priors some states are too rare for a sample to show its own error.
LEAST_PRIOR = 0.3
QUANTITIES = ("word probabilities of each document", "chance that two documents share a topic")


def sampler_checks(trial: Trial) -> Iterator[Check]:
    if isinstance(trial.last.posterior, GibbsSamples):
        yield from _last_counts(trial, trial.last.posterior)

    model, corpus = samples.tiny(trial.model, trial.corpus)
    alpha, beta = (np.maximum(prior, LEAST_PRIOR) for prior in model.priors(corpus.num_words))
    model = model.replace(alpha=alpha, beta=beta)
    trial.notes.append(
        f"The sampler's posterior was checked on {corpus.num_tokens} tokens, with "
        f"{model.num_topics} topics and fixed priors of at least {LEAST_PRIOR}."
    )
    mixture = enumerate_topics(corpus, alpha, beta)
    truths = dirichlet_moments(mixture.gamma, mixture.rho)
    runs = [
        _run_means(trial.fit(model, corpus, seed=RUNS * trial.seed + run, start="random").posterior)
        for run in range(RUNS)
    ]
    nuts = fit(model, corpus, NUTS(draws=1000), seed=trial.seed, start="random", progress=False)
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
    theta = posterior.doc_topic_draws
    return theta @ posterior.topic_word_draws, theta @ theta.swapaxes(-1, -2)


def _run_means(posterior: Any) -> list[np.ndarray]:
    if isinstance(posterior, GibbsSamples):
        return [moment.mean(0) for moment in dirichlet_moments(*_concentrations(posterior))]
    return [moment.mean((0, 1)) for moment in _draw_moments(posterior)]


def _concentrations(kept: Any) -> tuple[np.ndarray, np.ndarray]:
    return kept.doc_counts + kept.alpha, kept.word_counts.swapaxes(1, 2) + kept.beta


def _last_counts(trial: Trial, kept: Any) -> Iterator[Check]:
    """On the corpus itself, where the last step's sample is the last one kept."""
    corpus, reported = trial.corpus, trial.last.history.objective[-1]
    yield exact(
        "Topic counts sum to each length", kept.doc_counts[-1].sum(1), corpus.doc_lengths, 1
    )
    yield exact(
        "Topic counts sum to each word's count", kept.word_counts[-1].sum(1), corpus.word_totals, 1
    )
    gamma, rho = (concentration[-1] for concentration in _concentrations(kept))
    expected = log_joint(gamma, rho, kept.alpha, kept.beta)
    yield exact("Reported objective = log p(words, topics)", reported, expected, trial.tokens)
