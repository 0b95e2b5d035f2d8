"""A logistic-normal prior on proportions, for a chain whose kernels know only Dirichlet priors.

Such a prior cannot be integrated out, so the chain holds each document's logits η and draws them.
Under a Dirichlet that is very sure of θ = softmax(η), a token's topic is drawn given that θ.
"""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics.kernels.arrays import Scalar, product, to_device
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

    @classmethod
    def at(
        cls,
        doc_topic: Float[np.ndarray, "D K"],
        mean: Float[np.ndarray, "D K"],
        covariance: Float[np.ndarray, "K K"],
        *others: Any,
    ) -> Self:
        """Of all logits that give these proportions, a chain begins at the likeliest."""
        logits, precision = np.log(doc_topic + LEAST_ALPHA), np.linalg.inv(covariance)
        logits -= (logits - mean) @ precision.sum(1, keepdims=True) / precision.sum()
        return cls(*map(to_device, (doc_topic, logits.T, mean.T, precision, *others)))

    def given(self, counts: Counts, key: PRNGKeyArray) -> Self:
        """A Metropolis step of each topic's logit in turn, for all documents at once."""
        move_key, test_key, shift_key = jax.random.split(key, 3)
        seen = dense(counts).T.astype(self.logits.dtype)
        lengths, own = seen.sum(0), jnp.diag(self.precision)[:, None]
        moves = jax.random.uniform(move_key, seen.shape, minval=-WIDTH, maxval=WIDTH)
        moves *= jax.lax.rsqrt(own + seen)
        weights = jax.nn.softmax(self.logits, 0)
        allowed = jax.random.exponential(test_key, seen.shape) + moves * (seen - own * moves / 2)

        def step(carry: tuple[Array, Array], topic: Array) -> tuple[tuple[Array, Array], None]:
            (residuals, total), move = carry, moves[topic]
            proposed = total + weights[topic] * jnp.expm1(move)
            pull = product(self.precision[topic], residuals)
            is_taken = lengths * jnp.log(proposed / total) + move * pull < allowed[topic]
            total = jnp.where(is_taken, proposed, total)
            return (residuals.at[topic].add(is_taken * move), total), None

        first = self.logits - self.mean, jnp.ones_like(lengths)
        residuals = jax.lax.scan(step, first, jnp.arange(len(seen)))[0][0]
        # A shift of all logits changes no proportion, and single steps would be slow to make one.
        pull, stiffness = product(self.precision.sum(0), residuals), self.precision.sum()
        noise = jax.random.normal(shift_key, pull.shape) * jnp.sqrt(stiffness)
        logits = self.mean + residuals + (noise - pull) / stiffness
        alpha = SURE * (lengths + 1) * jax.nn.softmax(logits, 0) + LEAST_ALPHA
        return self.replace(alpha=alpha.T, logits=logits)


class RegressedLogitPrior(LogitPrior):
    """The mean is Γx, and the chain draws Γ and Σ too, under the priors that STM gives them."""

    x: Float[Array, "D P"]
    sigma: Scalar
    prior_docs: Scalar

    def given(self, counts: Counts, key: PRNGKeyArray) -> Self:
        keys, (size, num_docs) = jax.random.split(key, 4), self.logits.shape
        chain = super().given(counts, keys[0])
        gram = product(self.x.T, self.x) + jnp.eye(self.x.shape[1]) / self.sigma**2
        ridge = jnp.linalg.solve(gram, product(chain.logits, self.x).T)
        residuals = chain.logits - product(self.x, ridge).T
        scatter = product(residuals, residuals.T) + product(ridge.T, ridge) / self.sigma**2
        scatter += self.prior_docs * jnp.eye(size)

        # Σ⁻¹ is a Wishart, by Bartlett's decomposition, and Γ given Σ is a matrix normal.
        freedom = num_docs + self.prior_docs - size - 1 - jnp.arange(size)
        bartlett = jnp.tril(jax.random.normal(keys[1], (size, size)), -1)
        bartlett += jnp.diag(jnp.sqrt(jax.random.chisquare(keys[2], freedom)))
        root = jnp.linalg.solve(jnp.linalg.cholesky(scatter).T, bartlett)
        noise = jnp.linalg.solve(root.T, jax.random.normal(keys[3], ridge.T.shape))
        coefficients = ridge + jnp.linalg.solve(jnp.linalg.cholesky(gram).T, noise.T)
        return chain.replace(mean=product(self.x, coefficients).T, precision=product(root, root.T))
