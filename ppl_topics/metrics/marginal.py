"""The marginal likelihood of whole held-out documents, by a left-to-right particle filter."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.metrics.inputs import KnownWords, Topics

LONGEST_DOCUMENT = 100_000
BLOCK_SIZE = 1 << 17  # numbers in the particles that advance together; they stay in cache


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
    particles: int = 64,
    repeats: int = 8,
    seed: int = 0,
) -> MarginalLikelihood:
    """The log-likelihood of the token sequences, with proportions and assignments summed out.

        P(w[n] | z[:n]) = Σ_k φ[k, w[n]] (α[k] + #{m < n : z[m] = k}) / (Σ α + n)

    Each filter's product of these is unbiased for P(document). The jackknife over filters
    gives the standard error, and removes the leading bias of the logarithm. What is left is
    downward, and shrinks with more particles.

    Args:
        topics: a fit, or a topics x words matrix.
        documents: whole counts. Unknown words are treated as in :func:`completion`.
        alpha: one number or K; by default the fit's own, or 0.1 if it has none.
        train: the training corpus, for a matrix.
        particles: in each filter. Time grows as tokens x K x particles x repeats.
        repeats: independent filters for each document.
        seed: the same seed gives the same estimate.

    Reference: Wallach, Murray, Salakhutdinov and Mimno, Evaluation Methods for Topic Models
    (2009). Resampling whole particles replaces their quadratic pass over earlier tokens.
    """
    particles = checks.whole_number("particles", particles)
    repeats = checks.whole_number("repeats", repeats, minimum=2)
    rng = np.random.default_rng(checks.whole_number("seed", seed, minimum=0))
    known = KnownWords.of(topics, train)
    prior = _checked_alpha(topics, alpha, len(known.topic_word))
    counts, unknown_tokens = known.scorable(documents)
    lengths = np.ravel(counts.sum(1))
    if counts.dtype.kind != "i":
        raise InputError("the marginal likelihood needs whole tokens, not fractional weights")
    if lengths.max() > LONGEST_DOCUMENT:
        raise InputError(
            f"document {lengths.argmax()} has {lengths.max():,} tokens, and the marginal "
            f"likelihood's limit is {LONGEST_DOCUMENT:,}"
        )

    # Longest first, so that the filters still running are always the first of their block.
    docs = np.repeat(np.argsort(-lengths)[: np.count_nonzero(lengths)], repeats)
    word_topic = np.ascontiguousarray(known.topic_word.T)
    size = max(BLOCK_SIZE // (particles * len(prior)), 1)
    estimates = [
        _filter(*_shuffled_tokens(counts[block], rng), word_topic, prior, particles, rng)
        for block in np.split(docs, range(size, len(docs), size))
    ]
    estimate, error = _jackknife(np.concatenate(estimates).reshape(-1, repeats))
    return MarginalLikelihood(estimate, error, lengths.sum().item(), unknown_tokens)


def _filter(
    words: Int[np.ndarray, "filters longest"],
    lengths: Int[np.ndarray, " filters"],
    word_topic: Float[np.ndarray, "V K"],
    alpha: Float[np.ndarray, " K"],
    particles: int,
    rng: np.random.Generator,
) -> Float[np.ndarray, " filters"]:
    """The logarithm of each filter's estimate. A particle is α plus its topic counts."""
    totals = np.tile(alpha, (len(words), particles, 1))
    log_likelihood = np.zeros(len(words))
    for position in range(lengths[0]):
        running = np.count_nonzero(lengths > position)
        phi = word_topic[words[:running, position]]
        weights = (totals[:running] @ phi[:, :, None])[..., 0]
        log_likelihood[:running] += np.log(weights.mean(1) / (alpha.sum() + position))

        totals = totals.reshape(-1, len(alpha))[_resample(weights, rng)]
        cumulative = (totals * phi[:, None]).cumsum(-1)
        threshold = rng.random((running, particles, 1)) * cumulative[..., -1:]
        topic = (cumulative > threshold).argmax(-1)
        totals[np.arange(running)[:, None], np.arange(particles), topic] += 1
    return log_likelihood


def _resample(
    weights: Float[np.ndarray, "filters P"], rng: np.random.Generator
) -> Int[np.ndarray, "filters P"]:
    """Systematic resampling within each filter, as indices into all the particles."""
    cumulative = weights.cumsum(1)
    reached = cumulative / cumulative[:, -1:] * weights.shape[1]
    ends = np.floor(reached + rng.random((len(weights), 1))).clip(max=weights.shape[1])
    copies = np.diff(ends.astype(int), prepend=0)
    return np.repeat(np.arange(weights.size), copies.ravel()).reshape(weights.shape)


def _shuffled_tokens(
    counts: sp.csr_matrix, rng: np.random.Generator
) -> tuple[Int[np.ndarray, "filters longest"], Int[np.ndarray, " filters"]]:
    lengths = np.ravel(counts.sum(1))
    words = np.zeros((len(lengths), lengths.max()), int)
    words[np.arange(lengths.max()) < lengths[:, None]] = np.repeat(counts.indices, counts.data)
    for row, length in zip(words, lengths, strict=True):
        rng.shuffle(row[:length])
    return words, lengths


def _jackknife(estimates: Float[np.ndarray, "docs repeats"]) -> tuple[float, float]:
    """The sum over documents of log mean exp, less its estimated bias; and its standard error."""
    repeats = estimates.shape[1]
    pooled = logsumexp(estimates, axis=1) - np.log(repeats)
    without = [logsumexp(np.delete(estimates, one, 1), axis=1) for one in range(repeats)]
    left_out = np.array(without) - np.log(repeats - 1)
    corrected = pooled + (repeats - 1) * (pooled - left_out.mean(0))
    return float(corrected.sum()), float(np.sqrt((repeats - 1) * left_out.var(0).sum()))


def _checked_alpha(topics: Topics, alpha: Any, num_topics: int) -> Float[np.ndarray, " K"]:
    if alpha is None:
        alpha = getattr(getattr(topics, "model", None), "alpha", None)
    values = np.asarray(0.1 if alpha is None else alpha)
    usable = values.dtype.kind in "iuf" and values.shape in ((), (num_topics,))
    if not (usable and (np.isfinite(values) & (values > 0)).all()):
        raise InputError(f"alpha must be one positive number, or {num_topics} of them")
    return np.full(num_topics, values, float)
