"""LDA's exact posterior on a tiny corpus, by listing every assignment of topics to tokens."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import gammaln, logsumexp

from ppl_topics.corpus import Corpus


class ExactPosterior(NamedTuple):
    """A mixture, with a component θ ~ Dirichlet(γ), φ ~ Dirichlet(ρ) for each assignment."""

    log_evidence: float
    weights: Float[np.ndarray, " assignments"]
    gamma: Float[np.ndarray, "assignments D K"]
    rho: Float[np.ndarray, "assignments K V"]


def tokens_of(corpus: Corpus) -> tuple[Int[np.ndarray, " N"], Int[np.ndarray, " N"]]:
    """Each token's document and word, in order of document and then of word."""
    entries = corpus.counts.tocoo()
    doc, word = (np.repeat(ids, entries.data) for ids in entries.coords)
    return doc, word


def all_assignments(num_topics: int, num_tokens: int) -> Int[np.ndarray, "assignments N"]:
    """Row i has the digits of i in base K."""
    return np.indices([num_topics] * num_tokens).reshape(num_tokens, -1).T


def topic_counts(
    corpus: Corpus, topics: Int[np.ndarray, "n N"], num_topics: int
) -> tuple[Int[np.ndarray, "n D K"], Int[np.ndarray, "n K V"]]:
    """The counts of documents and of words, under each of n assignments."""

    def counted(owner: np.ndarray, size: int) -> np.ndarray:
        cells = (np.arange(len(topics))[:, None] * size + owner) * num_topics + topics
        counts = np.bincount(cells.ravel(), minlength=len(topics) * size * num_topics)
        return counts.reshape(-1, size, num_topics)

    docs, words = map(counted, tokens_of(corpus), corpus.counts.shape)
    return docs, words.swapaxes(1, 2)


def enumerate_topics(corpus: Corpus, alpha: np.ndarray, beta: np.ndarray) -> ExactPosterior:
    num_topics = alpha.shape[-1]
    assignments = all_assignments(num_topics, int(corpus.num_tokens))
    docs, words = topic_counts(corpus, assignments, num_topics)
    gamma, rho = alpha + docs, beta + words
    log_joints = log_joint(gamma, rho, alpha, beta)
    log_evidence = float(logsumexp(log_joints))
    return ExactPosterior(log_evidence, np.exp(log_joints - log_evidence), gamma, rho)


def log_joint(
    gamma: Float[np.ndarray, "*n D K"],
    rho: Float[np.ndarray, "*n K V"],
    alpha: np.ndarray,
    beta: np.ndarray,
) -> Float[np.ndarray, "*n"]:
    """log p(w, z), where γ and ρ are the priors plus the counts of z."""
    return _log_beta_ratio(gamma, alpha) + _log_beta_ratio(rho, beta)


def _log_beta_ratio(posterior: np.ndarray, prior: np.ndarray) -> np.ndarray:
    totals = gammaln(prior.sum(-1)) - gammaln(posterior.sum(-1))
    return (totals + (gammaln(posterior) - gammaln(prior)).sum(-1)).sum(-1)
