"""LDA with θ and φ integrated out: the evidence of a sampler's counts, and priors that raise it."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.dirichlet import count_gains, gain_of_totals
from ppl_topics.kernels.doc_priors import DocPrior
from ppl_topics.kernels.priors import minka_step
from ppl_topics.kernels.special import digamma, log_gamma
from ppl_topics.kernels.tokens import Assignments, Tokens, topic_totals

LEARNING_EVERY = 4  # passes from one step of the priors to the next


def learn_priors(
    tokens: Tokens,
    drawn: Assignments,
    prior: DocPrior,
    beta: Float[Array, "*K V"],
    limits: Mapping[str, Any] | None,
) -> tuple[DocPrior, Array]:
    """A step of Minka's fixed point for α, and for β within its ``limits`` if it has any."""
    if limits:
        above = count_gains(digamma, drawn.words, beta[:, None]).rows
        below = gain_of_totals(digamma, topic_totals(tokens, drawn), beta)
        beta = minka_step(beta, above, below, **limits)
    return prior.stepped(tokens, drawn.docs), beta


def log_joint(
    tokens: Tokens, drawn: Assignments, alpha: Float[Array, "*D K"], beta: Float[Array, "*K V"]
) -> Scalar:
    """log p(words, topics), which is a Dirichlet-multinomial for each document and each topic."""
    of_docs = count_gains(log_gamma, drawn.docs, jnp.atleast_2d(alpha)).columns.sum()
    of_docs -= gain_of_totals(log_gamma, jnp.diff(tokens.first_of_doc), alpha)
    of_topics = count_gains(log_gamma, drawn.words, jnp.atleast_2d(beta).T).columns.sum()
    of_topics -= gain_of_totals(log_gamma, topic_totals(tokens, drawn), beta)
    return tokens.documents.across_devices(of_docs) + of_topics
