"""A word's logits b in each of G periods or groups, given Gaussian evidence about each of them.

The prior is Normal(0, C). A root has the variance ``spread``, and each change has ``drift``.
Evidence exp(y b − h b² / 2) gives the posterior Normal(S y, S), where S = (C⁻¹ + diag h)⁻¹.
Both kinds of C are trees, so that costs O(G) for each word and topic.
"""

from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import AnyArray, Scalar

Paths: TypeAlias = Float[Array, "G *words"]


class Smoothed(NamedTuple):
    """S y, the diagonal of S, the root's variance, and log det (C S⁻¹) for each path."""

    mean: Paths
    variance: Paths
    root_variance: Float[Array, "*words"]
    log_ratio: Float[Array, "*words"]


class Walk(NamedTuple):
    """b[0] is the root, and b[t] − b[t−1] are the changes."""

    spread: Scalar
    drift: Scalar

    def split(self, b: Paths) -> tuple[Array, Array]:
        """The root and the changes."""
        return b[0], b[1:] - b[:-1]

    def smoothed(self, h: Float[AnyArray, "G *words"], y: Float[AnyArray, "G *words"]) -> Smoothed:
        """Kalman's filter, and then Rauch, Tung and Striebel's smoother."""

        def forwards(predicted: Any, seen: Any) -> tuple[Any, Any]:
            (mean, variance, log_ratio), (h, y) = predicted, seen
            ratio = 1 + variance * h
            filtered = (mean + variance * y) / ratio, variance / ratio
            return (filtered[0], filtered[1] + self.drift, log_ratio + jnp.log(ratio)), filtered

        def backwards(later: Any, filtered: Any) -> tuple[Any, Any]:
            mean, variance = filtered
            gain = variance / (variance + self.drift)
            found = mean + gain * (later[0] - mean), gain * (self.drift + gain * later[1])
            return found, found

        zeros = jnp.zeros_like(h[0])
        (*beyond, log_ratio), filtered = jax.lax.scan(
            forwards, (zeros, zeros + self.spread, zeros), (h, y)
        )
        mean, variance = jax.lax.scan(backwards, tuple(beyond), filtered, reverse=True)[1]
        return Smoothed(mean, variance, variance[0], log_ratio)


class Star(NamedTuple):
    """The root is a value c that the groups share, and b[g] − c are the changes."""

    spread: Scalar
    drift: Scalar

    def split(self, b: Paths) -> tuple[Array, Array]:
        """The likeliest root, and the changes from it."""
        root = b.sum(0) / (len(b) + self.drift / self.spread)
        return root, b - root

    def smoothed(self, h: Float[AnyArray, "G *words"], y: Float[AnyArray, "G *words"]) -> Smoothed:
        """The root's posterior, and then each group's given the root."""
        following = 1 / (1 + self.drift * jnp.asarray(h))
        root_variance = 1 / (1 / self.spread + (h * following).sum(0))
        root = root_variance * (y * following).sum(0)
        return Smoothed(
            following * (root + self.drift * y),
            following * (self.drift + following * root_variance),
            root_variance,
            jnp.log(self.spread / root_variance) - jnp.log(following).sum(0),
        )
