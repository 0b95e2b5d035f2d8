"""What the Gaussian factors of a softmax share. None of their updates has a closed form."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import jax.numpy as jnp
from jax.nn import logsumexp
from jaxtyping import Array, Float

from ppl_topics.factors.base import Factor
from ppl_topics.kernels.arrays import AnyArray, Scalar, choose, normalise
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.pytree import fields_of

LEAST_INFORMATION = 1e-12  # It moves by factors, so it may not be zero.
SLOWEST_PACE = 2.0**-10


class GaussianFactor(Factor):
    """q(logits) = Normal(m, S), where S⁻¹ is the prior's precision plus diag h.

    The optimum has that form, with h = n softmax(m + diag S / 2) for a row of n tokens.

    Attributes:
        centre: m. Its second axis is that of the softmax.
        information: h.
        variance: the diagonal of S.
        cost: its divergence, which needs S. It is infinite until the first update, which is thus
            always taken.
        pace: the share of a whole step that the next update tries.
    """

    centre: Float[AnyArray, "rows n *rest"]
    information: Float[AnyArray, "rows n *rest"]
    variance: Float[AnyArray, "rows n *rest"]
    cost: Scalar
    pace: Scalar

    def updated(self, part: Any, data: DeviceCounts, counts: Float[Array, "rows n"]) -> Self:
        """A step that would lower the bound is not taken, and the next one is half as long."""
        moved = self._moved(part, data, counts)
        before, after = (q._assigned(data, counts) - q.cost for q in (self, moved))
        is_better = after >= before - 4 * jnp.finfo(before.dtype).eps * jnp.abs(before)
        pace = jnp.clip(jnp.where(is_better, 2 * self.pace, self.pace / 2), SLOWEST_PACE, 1)
        return choose(is_better, moved, self).replace(pace=pace)

    def _continued(self, values: Mapping[str, Any]) -> Self:
        """With the arrays of an earlier fit's like factor, if they all have these shapes."""
        own = {x: y for x, y in fields_of(self).items() if x not in ("cost", "pace")}
        for prefix in "topics/", "":  # A name that both factors have is marked in the topics'.
            earlier = {name: values.get(prefix + name, values.get(name)) for name in own}
            if all(getattr(earlier[x], "shape", None) == own[x].shape for x in own):
                return self.replace(**{x: jnp.asarray(earlier[x], own[x].dtype) for x in own})
        return self

    def divergence(self, part: Any, data: DeviceCounts) -> Scalar:
        return self.cost

    @abstractmethod
    def _moved(self, part: Any, data: DeviceCounts, counts: Float[Array, "rows n"]) -> Self:
        """The factor after a step of its prior, then of h, and then of m."""

    @abstractmethod
    def _assigned(self, data: DeviceCounts, counts: Float[Array, "rows n"]) -> Scalar:
        """The sum of the counts times ``expected_log``."""

    def _next_information(self, counts: Float[Array, "rows n *rest"]) -> Array:
        """Newton's step on log h. A larger h narrows q, which lowers the h that is wanted."""
        wanted = counts.sum(1, keepdims=True) * self._shares() + LEAST_INFORMATION
        step = jnp.log(wanted / self.information) / (1 + self.information * self.variance**2 / 2)
        return jnp.exp(self.pace * step) * self.information

    def _expected_logs(self) -> Float[Array, "rows n *rest"]:
        """The bound on E log softmax, which has log E Σ exp in the place of E log Σ exp."""
        normaliser = logsumexp(self.centre + self.variance / 2, 1, keepdims=True)
        return jnp.asarray(self.centre) - normaliser

    def _shares(self) -> Float[AnyArray, "rows n *rest"]:
        """softmax(m + diag S / 2). A result's arrays are NumPy's, and then nothing is compiled."""
        logits = self.centre + self.variance / 2
        weights = logits.__array_namespace__().exp(logits - logits.max(1, keepdims=True))
        return normalise(weights.swapaxes(1, -1)).swapaxes(1, -1)
