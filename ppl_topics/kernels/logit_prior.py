"""A logistic-normal prior on proportions, for a chain whose kernels know only Dirichlet priors.

Such a prior cannot be integrated out, so the chain holds each document's logits η and draws them.
Under a Dirichlet that is very sure of θ = softmax(η), a token's topic is drawn given that θ.
"""

from typing import Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics.kernels.arrays import PRECISION
from ppl_topics.kernels.doc_priors import FixedPrior
from ppl_topics.kernels.sparse_counts import Counts, dense

SURE = 1e4  # The Dirichlet weighs so many times its document's tokens.
LEAST_ALPHA = 1e-20
WIDTH = 3.5  # of a uniform proposal, to either side, in standard deviations of the conditional


class LogitPrior(FixedPrior):
    """η[d] ~ Normal(``mean[d]``, ``precision``⁻¹). The logits have a row for each topic."""

    logits: Float[Array, "K D"]
    mean: Float[Array, "K D"]
    precision: Float[Array, "K K"]

    def given(self, counts: Counts, key: PRNGKeyArray) -> Self:
        """A Metropolis step of each topic's logit in turn, for all documents at once."""
        seen, (move_key, test_key) = (
            dense(counts).T.astype(self.logits.dtype),
            jax.random.split(key),
        )
        lengths, own = seen.sum(0), jnp.diag(self.precision)[:, None]
        moves = jax.random.uniform(move_key, seen.shape, minval=-WIDTH, maxval=WIDTH)
        moves *= jax.lax.rsqrt(own + seen)
        weights = jax.nn.softmax(self.logits, 0)
        allowed = jax.random.exponential(test_key, seen.shape) + moves * (seen - own * moves / 2)

        def step(carry: tuple[Array, Array], topic: Array) -> tuple[tuple[Array, Array], None]:
            (residuals, total), move = carry, moves[topic]
            proposed = total + weights[topic] * jnp.expm1(move)
            pull = jnp.matmul(self.precision[topic], residuals, precision=PRECISION)
            is_taken = lengths * jnp.log(proposed / total) + move * pull < allowed[topic]
            total = jnp.where(is_taken, proposed, total)
            return (residuals.at[topic].add(is_taken * move), total), None

        first = self.logits - self.mean, jnp.ones_like(lengths)
        logits = self.mean + jax.lax.scan(step, first, jnp.arange(len(seen)))[0][0]
        alpha = SURE * (lengths + 1) * jax.nn.softmax(logits, 0) + LEAST_ALPHA
        return self.replace(alpha=alpha.T, logits=logits)
