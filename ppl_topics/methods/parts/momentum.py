"""Nesterov's extrapolation for EM, with a restart whenever the objective would fall."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.extrapolation import carry_on
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.posteriors import PLSAEstimate


class Momentum(NamedTuple):
    previous: PLSAEstimate  # This is what the last plain M step gave.
    streak: Scalar  # This counts the steps that were accepted in a row.
    objective: Scalar  # This is the objective of the last accepted step.

    @classmethod
    def at(cls, estimate: PLSAEstimate) -> Self:
        return cls(estimate, jnp.zeros(()), jnp.zeros(()))

    def extrapolate(self, estimate: PLSAEstimate, data: DeviceCounts) -> PLSAEstimate:
        """Go on past ``estimate``, in the direction that it moved from the previous one."""
        weight = self.streak / (self.streak + 3)
        far = jax.tree.map(lambda new, old: carry_on(new, old, weight), estimate, self.previous)
        return far.normalised(data)

    def after(self, estimate: PLSAEstimate, objective: Scalar) -> tuple[Self, Bool[Array, ""]]:
        """The next momentum, and whether to keep the step. A plain EM step is always kept."""
        accepted = (self.streak == 0) | (objective >= self.objective)
        return self._replace(
            previous=estimate,
            streak=jnp.where(accepted, self.streak + 1, 0),
            objective=jnp.where(accepted, objective, self.objective),
        ), accepted
