"""Pseudo-counts, which turn maximum likelihood into MAP."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.kernels.layouts import DeviceCounts


def log_pseudo_prior(
    data: DeviceCounts,
    doc_topic: Float[AnyArray, "D K"],
    topic_word: Float[AnyArray, "K V"],
    a: float | Float[Array, "#K"],
    b: float | Float[Array, "#K #V"],
) -> Scalar:
    """Σ a log θ + Σ b log φ: the log density of Dirichlet(1 + a) and Dirichlet(1 + b)."""
    return (
        data.sum_over_docs(_weighted_log(a, doc_topic).sum(1)) + _weighted_log(b, topic_word).sum()
    )


def _weighted_log(weight: float | Array, x: AnyArray) -> Array:
    """Compute weight × log x. Where both are zero, the result is zero and its gradient finite."""
    return weight * jnp.log(jnp.where((weight == 0) & (x == 0), 1, x))


def light_smoothing(
    num_tokens: float, num_docs: int, num_words: int, num_topics: int
) -> tuple[float, float]:
    """The pseudo-counts 0.1 for documents and 0.01 for words, capped at 5% of the real counts."""
    budget = 0.05 * num_tokens / num_topics
    return min(0.1, budget / num_docs), min(0.01, budget / num_words)
