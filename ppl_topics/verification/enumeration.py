"""LDA's exact posterior on a tiny corpus, by listing every assignment of topics to tokens."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import gammaln, logsumexp

from ppl_topics.data import Corpus


class ExactPosterior(NamedTuple):
    """A mixture, with a component θ ~ Dirichlet(γ), φ ~ Dirichlet(ρ) for each assignment."""

    log_evidence: float
    weights: Float[np.ndarray, " assignments"]
    gamma: Float[np.ndarray, "assignments D K"]
    rho: Float[np.ndarray, "assignments K V"]


def enumerate_topics(corpus: Corpus, alpha: np.ndarray, beta: np.ndarray) -> ExactPosterior:
    entries = corpus.counts.tocoo()
    doc, word = (np.repeat(ids, entries.data) for ids in entries.coords)
    assignments = np.indices([len(alpha)] * len(doc)).reshape(len(doc), -1).T
    topics = np.eye(len(alpha))[assignments]
    gamma = alpha + np.eye(corpus.num_docs)[doc].T @ topics
    rho = beta + topics.swapaxes(1, 2) @ np.eye(corpus.num_words)[word]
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
