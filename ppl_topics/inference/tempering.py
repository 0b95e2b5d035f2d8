"""Hofmann's tempered E step, and the exponent below which topics merge."""

import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Float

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


def critical_tau(counts: sp.csr_matrix, num_topics: int, rng: np.random.Generator) -> float:
    """Roughly the lowest τ at which tempered EM keeps ``num_topics`` topics apart.

    Where all topics are equal, a sweep multiplies a small difference between them by
    τ (1 + σ), for each singular value σ of n[d,v] / √(n[d] n[v]). K topics need the first K
    directions to grow, so τ must exceed 1 / (1 + σ_K).
    """
    if num_topics > min(counts.shape):
        return CRITICAL_RANGE[1]
    doc_scale, word_scale = (
        sp.diags(1 / np.sqrt(np.where(totals > 0, totals, 1)))
        for totals in (np.ravel(counts.sum(1)), np.ravel(counts.sum(0)))
    )
    scaled = (doc_scale @ counts @ word_scale).astype(np.float32)
    if scaled.shape[0] > scaled.shape[1]:
        scaled = scaled.T  # orthogonalise on the shorter side
    width = min(num_topics + 10, scaled.shape[0])
    image = rng.standard_normal((scaled.shape[0], width), np.float32)
    for _ in range(POWER_ITERATIONS):
        basis = np.linalg.qr(image).Q
        image = scaled @ (scaled.T @ basis)
    sigma = np.sqrt(np.linalg.svd(image, compute_uv=False)[num_topics - 1])
    return float(np.clip(1 / (1 + sigma), *CRITICAL_RANGE))
