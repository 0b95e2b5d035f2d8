"""Nesterov's extrapolation for EM, with a restart whenever the objective would fall."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from ppl_topics.inference.posteriors import CooccurrenceForm, PLSAEstimate
from ppl_topics.kernels.arrays import Scalar, normalise
from ppl_topics.kernels.layouts import DeviceCounts

LARGEST_RATIO = 2.0
FLOOR = 1e-12  # from much further down, a probability that is wanted again would never come back


def carry_on(new: Array, old: Array, weight: float | Scalar) -> Array:
    """new (new / old)^weight: a straight line in the logarithms, so it stays positive."""
    ratio = jnp.clip(new / old, 1 / LARGEST_RATIO, LARGEST_RATIO)
    far = jnp.maximum(new * jnp.exp(weight * jnp.log(ratio)), weight * FLOOR)
    return jnp.where(new > 0, far, 0)


class Momentum(NamedTuple):
    previous: PLSAEstimate  # the last plain M step
    streak: Scalar  # steps accepted in a row
    objective: Scalar  # of the last step that was accepted

    @classmethod
    def at(cls, estimate: PLSAEstimate) -> Self:
        return cls(estimate, jnp.zeros(()), jnp.zeros(()))

    def extrapolate(self, estimate: PLSAEstimate, data: DeviceCounts) -> PLSAEstimate:
        """Go on past ``estimate``, in the direction that it moved from the previous one."""
        weight = self.streak / (self.streak + 3)
        far = jax.tree.map(lambda new, old: carry_on(new, old, weight), estimate, self.previous)
        far = far.replace(topic_word=normalise(far.topic_word))
        if not isinstance(far, CooccurrenceForm):
            return far.replace(doc_topic=normalise(far.doc_topic))
        totals = data.sum_over_docs(far.topic_doc.T)
        topic_doc = far.topic_doc / jnp.where(totals > 0, totals, 1)[:, None]
        return far.replace(topic_prob=normalise(far.topic_prob), topic_doc=topic_doc)

    def after(self, estimate: PLSAEstimate, objective: Scalar) -> tuple[Self, Bool[Array, ""]]:
        """The next momentum, and whether to keep the step. A plain EM step is always kept."""
        accepted = (self.streak == 0) | (objective >= self.objective)
        return self._replace(
            previous=estimate,
            streak=jnp.where(accepted, self.streak + 1, 0),
            objective=jnp.where(accepted, objective, self.objective),
        ), accepted
