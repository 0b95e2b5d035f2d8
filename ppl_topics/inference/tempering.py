"""Hofmann's tempered E step."""

import jax.numpy as jnp
from jaxtyping import Float

from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.sweep import Expected, sweep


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
