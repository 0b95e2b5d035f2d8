"""LDA with θ and φ integrated out: the evidence of a sampler's counts, and priors that raise it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import Scalar, normalise
from ppl_topics.kernels.dirichlet import count_gains, gain_of_totals
from ppl_topics.kernels.doc_priors import DocPrior
from ppl_topics.kernels.draws import Assignments
from ppl_topics.kernels.priors import minka_step
from ppl_topics.kernels.sparse_counts import added
from ppl_topics.kernels.special import digamma, log_gamma
from ppl_topics.kernels.tokens import Tokens

LEARNING_EVERY = 4  # passes from one step of the priors to the next


class Sums(NamedTuple):
    """Sums over samples, from which the means of θ and φ follow. A sample adds only its counts.

    A sample's φ[k,v] is (n[v,k] + β[v]) s[k], where s[k] = 1 / (n[k] + Σβ). So ``words`` sums
    n[v,k] s[k], and ``scales`` sums s[k].
    """

    docs: Float[Array, "D K"]
    words: Float[Array, "V K"]
    scales: Float[Array, " K"]
    samples: Int[Array, ""]

    @classmethod
    def of_nothing(cls, tokens: Tokens, num_topics: int) -> Self:
        rows = tokens.num_docs, tokens.documents.num_words
        docs, words = (jnp.zeros((size, num_topics)) for size in rows)
        return cls(docs, words, jnp.zeros(num_topics), jnp.int32(0))

    def plus(self, drawn: Assignments, beta: Float[Array, "*K V"]) -> "Sums":
        scale = 1 / (drawn.totals + beta.sum(-1))
        docs, words = added(self.docs, drawn.docs), added(self.words, drawn.words, scale)
        return Sums(docs, words, self.scales + scale, self.samples + 1)

    def means(
        self, alpha: Float[Array, "*D K"], beta: Float[Array, "*K V"]
    ) -> tuple[Float[Array, "D K"], Float[Array, "K V"]]:
        topics = self.words.T + self.scales[:, None] * beta
        return normalise(self.docs + self.samples * alpha), normalise(topics)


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
        below = gain_of_totals(digamma, drawn.totals, beta)
        beta = minka_step(beta, above, below, **limits)
    return prior.stepped(tokens, drawn.docs), beta


def log_joint(
    tokens: Tokens, drawn: Assignments, alpha: Float[Array, "*D K"], beta: Float[Array, "*K V"]
) -> Scalar:
    """log p(words, topics), which is a Dirichlet-multinomial for each document and each topic."""
    of_docs = count_gains(log_gamma, drawn.docs, jnp.atleast_2d(alpha)).columns.sum()
    of_docs -= gain_of_totals(log_gamma, jnp.diff(tokens.first_of_doc), alpha)
    of_topics = count_gains(log_gamma, drawn.words, jnp.atleast_2d(beta).T).columns.sum()
    of_topics -= gain_of_totals(log_gamma, drawn.totals, beta)
    return tokens.documents.across_devices(of_docs) + of_topics
