"""The marginal likelihood of whole held-out documents, by annealed importance sampling."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy.special import gammaln, logsumexp

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.metrics.held_out import proportions
from ppl_topics.metrics.inputs import (
    KnownWords,
    Topics,
    as_documents,
    in_order_of,
    needs_program,
    own_alpha,
)
from ppl_topics.metrics.sampling import are_positive, check_tokens

BLOCK_SIZE = 1 << 15  # topic counts of the chains that advance together; they stay in cache


class MarginalLikelihood(NamedTuple):
    """An estimate of log P(documents | φ, α), with its Monte Carlo standard error."""

    log_likelihood: float
    standard_error: float
    tokens: float
    unknown_tokens: float

    @property
    def perplexity(self) -> float:
        return float(np.exp(-self.log_likelihood / self.tokens))


def marginal_likelihood(
    topics: Topics,
    documents: Any,
    *,
    alpha: ArrayLike | None = None,
    train: Any = None,
    steps: int = 64,
    chains: int = 8,
    seed: int = 0,
) -> MarginalLikelihood:
    """The log-likelihood of the token sequences, with proportions and assignments summed out.

    Chains anneal the prior on a document's proportions through Dirichlet(α + c θ), where θ is
    its fold-in and c falls from infinity to zero. At infinity the likelihood has a closed
    form, and the assignments are already near their posterior, so few steps are needed.

    Each chain's weight is unbiased for the likelihood. The jackknife over chains gives the
    standard error, and removes the leading bias of the logarithm.

    Args:
        topics: a fit, or a topics x words matrix.
        documents: whole counts. Unknown words are treated as in :func:`completion`.
        alpha: one number or K; by default the fit's own, or 0.1 if it has none.
        train: the training corpus, for a matrix.
        steps: of annealing, each a Gibbs sweep. Time grows as tokens x K x steps x chains.
        chains: independent chains for each document.
        seed: the same seed gives the same estimate.

    References: Neal, Annealed Importance Sampling (2001); Wallach, Murray, Salakhutdinov and
    Mimno, Evaluation Methods for Topic Models (2009).
    """
    steps = checks.whole_number("steps", steps)
    chains = checks.whole_number("chains", chains, minimum=2)
    rng = np.random.default_rng(checks.whole_number("seed", seed, minimum=0))
    topics = in_order_of(topics, documents, train)
    known, documents = KnownWords.of(topics, train), as_documents(topics, documents)
    own: Any = own_alpha(topics, documents) if alpha is None else None
    if needs_program(topics, alpha) or np.ndim(own) == 2:
        raise InputError(
            "the marginal likelihood is that of a mixture under one Dirichlet prior, and this "
            "model is no mixture or has another prior: use perplexity, which follows its program"
        )
    prior = _checked_alpha(own if alpha is None else alpha, len(known.topic_word))
    counts, unknown_tokens = known.scorable(documents)
    lengths = np.ravel(counts.sum(1))
    check_tokens(counts, "the marginal likelihood")
    topic_word, groups = known.by_group(documents)
    counts = groups.by_group(counts)

    # Longest first, so that the chains that have an n-th token are the first of their block.
    docs = np.repeat(np.argsort(-lengths)[: np.count_nonzero(lengths)], chains)
    doc_topic = proportions(counts, topic_word, prior, steps=100)
    word_topic = np.ascontiguousarray(topic_word.T)
    size = max(BLOCK_SIZE // len(prior), 1)
    log_weights = [
        _anneal(counts[block], doc_topic[block], word_topic, prior, steps, rng)
        for block in np.split(docs, range(size, len(docs), size))
    ]
    estimate, error = _jackknife(np.concatenate(log_weights).reshape(-1, chains))
    return MarginalLikelihood(estimate, error, lengths.sum().item(), unknown_tokens)


def _anneal(
    counts: sp.csr_matrix,
    theta: Float[np.ndarray, "chains K"],
    word_topic: Float[np.ndarray, "V K"],
    alpha: Float[np.ndarray, " K"],
    steps: int,
    rng: np.random.Generator,
) -> Float[np.ndarray, " chains"]:
    """The log weight of one chain for each row of ``counts``."""
    lengths, chain = np.ravel(counts.sum(1)), np.arange(len(theta))
    tokens, starts = np.repeat(counts.indices, counts.data), lengths.cumsum() - lengths
    words_at = [tokens[starts[lengths > position] + position] for position in range(lengths[0])]

    # At c = ∞ the assignments are independent, and can be drawn exactly.
    log_weight, used, topics_at = np.zeros(len(theta)), np.zeros(theta.shape), []
    for words in words_at:
        weights = theta[: len(words)] * word_topic[words]
        topics = _draw(weights, rng)
        log_weight[: len(words)] += np.log(weights.sum(1))
        used[chain[: len(words)], topics] += 1
        topics_at.append(topics)
    log_weight -= (used * np.log(theta)).sum(1)

    for step in range(1, steps):
        # Equal steps in log(1 + n / Σ prior), the factor by which topic counts are overdispersed.
        total = lengths / np.expm1(step / steps * np.log1p(lengths / alpha.sum()))
        prior = alpha + (total - alpha.sum())[:, None] * theta
        log_weight += _log_assignments(used, prior)
        for words, topics in zip(words_at, topics_at, strict=True):
            active = len(words)
            used[chain[:active], topics] -= 1
            topics[:] = _draw((used[:active] + prior[:active]) * word_topic[words], rng)
            used[chain[:active], topics] += 1
        log_weight -= _log_assignments(used, prior)
    return log_weight + _log_assignments(used, alpha)


def _log_assignments(
    used: Float[np.ndarray, "chains K"], prior: Float[np.ndarray, "*chains K"]
) -> Float[np.ndarray, " chains"]:
    """log P(z | prior), for assignments with these topic counts."""
    total = prior.sum(-1)
    by_topic = (gammaln(prior + used) - gammaln(prior)).sum(1)
    return by_topic + gammaln(total) - gammaln(total + used.sum(1))


def _draw(
    weights: Float[np.ndarray, "chains K"], rng: np.random.Generator
) -> Int[np.ndarray, " chains"]:
    cumulative = weights.cumsum(1)
    return (cumulative > rng.random((len(weights), 1)) * cumulative[:, -1:]).argmax(1)


def _jackknife(estimates: Float[np.ndarray, "docs chains"]) -> tuple[float, float]:
    """The sum over documents of log mean exp, less its estimated bias; and its standard error."""
    chains = estimates.shape[1]
    pooled = logsumexp(estimates, axis=1) - np.log(chains)
    without = [logsumexp(np.delete(estimates, one, 1), axis=1) for one in range(chains)]
    left_out = np.array(without) - np.log(chains - 1)
    corrected = pooled + (chains - 1) * (pooled - left_out.mean(0))
    return float(corrected.sum()), float(np.sqrt((chains - 1) * left_out.var(0).sum()))


def _checked_alpha(alpha: Any, num_topics: int) -> Float[np.ndarray, " K"]:
    values = np.asarray(0.1 if alpha is None else alpha)
    if not (values.shape in ((), (num_topics,)) and are_positive(values)):
        raise InputError(f"alpha must be one positive number, or {num_topics} of them")
    return np.full(num_topics, values, float)
