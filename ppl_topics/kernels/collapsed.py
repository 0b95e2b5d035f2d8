"""LDA with θ and φ integrated out: the evidence of a sampler's counts, and priors that raise it."""

from collections.abc import Callable, Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.dirichlet import count_gains
from ppl_topics.kernels.priors import minka_step
from ppl_topics.kernels.special import digamma, log_gamma
from ppl_topics.kernels.tokens import Assignments, Tokens, topic_totals

LEARNING_EVERY = 4  # passes from one step of the priors to the next


def learn_priors(
    tokens: Tokens,
    drawn: Assignments,
    alpha: Float[Array, " K"],
    beta: Float[Array, "*K V"],
    limits: Mapping[str, Any],
) -> tuple[Array, Array]:
    """A step of Minka's fixed point, for each prior that ``limits`` names."""
    if "alpha" in limits:
        above = count_gains(digamma, drawn.docs, alpha[None]).columns
        below = _of_totals(digamma, jnp.diff(tokens.first_of_doc), alpha)
        above, below = tokens.documents.across_devices((above, below))
        alpha = minka_step(alpha, above, below, **limits["alpha"])
    if "beta" in limits:
        above = count_gains(digamma, drawn.words, beta[:, None]).rows
        below = _of_totals(digamma, topic_totals(tokens, drawn), beta)
        beta = minka_step(beta, above, below, **limits["beta"])
    return alpha, beta


def log_joint(
    tokens: Tokens, drawn: Assignments, alpha: Float[Array, " K"], beta: Float[Array, "*K V"]
) -> Scalar:
    """log p(words, topics), which is a Dirichlet-multinomial for each document and each topic."""
    of_docs = count_gains(log_gamma, drawn.docs, alpha[None]).columns.sum()
    of_docs -= _of_totals(log_gamma, jnp.diff(tokens.first_of_doc), alpha)
    of_topics = count_gains(log_gamma, drawn.words, jnp.atleast_2d(beta).T).columns.sum()
    of_topics -= _of_totals(log_gamma, topic_totals(tokens, drawn), beta)
    return tokens.documents.across_devices(of_docs) + of_topics


def _of_totals(
    function: Callable[[Array], Array], totals: Int[Array, " rows"], prior: Float[Array, "*rows n"]
) -> Scalar:
    return count_gains(function, totals[:, None], prior.sum(-1).reshape(-1, 1)).columns[0]
