"""Hofmann's tempered E step, and the exponent below which topics merge."""

import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Float

from ppl_topics.inference.placement import Placement
from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.sweep import Expected, sweep

POWER_ITERATIONS = 4
CRITICAL_RANGE = (0.6, 0.9)


def tempered_sweep(
    data: DeviceCounts,
    doc_topic: Float[AnyArray, "D K"],
    topic_word: Float[AnyArray, "K V"],
    doc_tau: float | Scalar,
    word_tau: float | Scalar,
) -> Expected:
    """Expected counts under P(z | d, w) ∝ θ[d,z]^τ φ[z,w]^τ, with a τ for each factor."""
    # exp(τ log x) is three times as fast as a power on a CPU.
    doc_weights = jnp.exp(doc_tau * jnp.log(doc_topic))
    return sweep(data, doc_weights, jnp.exp(word_tau * jnp.log(topic_word.T)))


def critical_tau(placement: Placement) -> float:
    """Roughly the lowest τ at which tempered EM keeps K topics of this corpus apart.

    Where all topics are equal, a sweep multiplies a small difference between them by
    τ (1 + σ), for each singular value σ of n[d,v] / √(n[d] n[v]). K topics need the first K
    directions to grow, so τ must exceed 1 / (1 + σ_K). Power iteration estimates σ_K.
    """
    counts, num_topics = placement.counts, placement.num_topics
    if num_topics > min(placement.total_docs, counts.shape[1]):
        return CRITICAL_RANGE[1]
    single = sp.csr_matrix(
        (counts.data.astype(np.float32), counts.indices, counts.indptr), counts.shape
    )
    per_doc, per_word = _inverse(np.ravel(counts.sum(1))), np.sqrt(_inverse(placement.word_totals))

    width = min(num_topics + 10, counts.shape[1])
    image = np.random.default_rng(0).standard_normal((counts.shape[1], width), np.float32)
    for _ in range(POWER_ITERATIONS):
        basis, _ = _orthonormal(image)
        own_part = single.T @ (per_doc * (single @ (per_word * basis)))
        image = per_word * placement.sum_over_processes(own_part)
    sigma = np.sqrt(_orthonormal(image)[1][-num_topics])
    return round(float(np.clip(1 / (1 + sigma), *CRITICAL_RANGE)), 3)


def _inverse(totals: Float[np.ndarray, " n"]) -> Float[np.ndarray, "n 1"]:
    return (1 / np.where(totals > 0, totals, 1)).astype(np.float32)[:, None]


def _orthonormal(
    columns: Float[np.ndarray, "V n"],
) -> tuple[Float[np.ndarray, "V n"], Float[np.ndarray, " n"]]:
    """A basis of the columns, and their singular values in rising order; faster than QR."""
    precise = columns.astype(float)
    squares, rotation = np.linalg.eigh(precise.T @ precise)
    lengths = np.sqrt(np.maximum(squares, 1e-12 * squares[-1]))
    return columns @ (rotation / lengths).astype(np.float32), lengths
