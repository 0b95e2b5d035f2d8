"""The Dirichlet factors of LDA and DMR.

γ = α + Σ_v n η,  ρ = β + Σ_d n η,  and Newton's method on each prior that is learned
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from jaxtyping import Array, Float

from ppl_topics.factors.base import Factor
from ppl_topics.factors.priors import prior_on_proportions, prior_on_topics
from ppl_topics.kernels.arrays import AnyArray, Scalar, normalise
from ppl_topics.kernels.dirichlet import divergence, draw_dirichlets, expected_log
from ppl_topics.kernels.doc_priors import DocPrior
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.priors import newton_prior
from ppl_topics.models import Entries
from ppl_topics.models.learned import Chosen
from ppl_topics.models.parts import (
    DirichletProportions,
    DirichletTopics,
    Proportions,
    RegressedProportions,
)
from ppl_topics.ppl import guides


class ProportionsFactor(Factor):
    """q(θ[d]) = Dirichlet(γ[d]). ``parameters`` are what α follows from, such as coefficients."""

    gamma: Float[AnyArray, "D K"]
    alpha: Float[AnyArray, "*D K"]
    parameters: Mapping[str, AnyArray] | None

    saved_as = "dirichlet_proportions"
    serves = (DirichletProportions, RegressedProportions)

    @classmethod
    def first(
        cls,
        part: Proportions,
        data: DeviceCounts,
        counts: Float[Array, "D K"],
        values: Mapping[str, Any],
    ) -> Self:
        prior = prior_on_proportions(part, data, values)
        return cls(prior.alpha + counts, prior.alpha, prior.parameters)

    def updated(self, part: Proportions, data: DeviceCounts, counts: Float[Array, "D K"]) -> Self:
        gamma = self.alpha + counts
        if any(isinstance(prior.learned, Chosen) for prior in part.priors.values()):
            return self.replace(gamma=gamma)
        prior = self._prior(part, data).maximised(data, expected_log(gamma))
        return type(self)(gamma, prior.alpha, prior.parameters)

    def expected_log(self) -> Float[Array, "D K"]:
        return expected_log(self.gamma)

    def divergence(self, part: Proportions, data: DeviceCounts) -> Scalar:
        """Term 5 less term 1, and less the log prior of the coefficients."""
        of_each = divergence(self.gamma, self.alpha, self.expected_log())
        return data.sum_over_docs(of_each) - self._prior(part, data).log_density

    def table(self) -> Float[AnyArray, "D K"]:
        return normalise(self.gamma)

    def draw(self, rng: np.random.Generator) -> Float[np.ndarray, "D K"]:
        return draw_dirichlets(np.asarray(self.gamma, float), rng)

    def guide(self, entries: Entries) -> None:
        guides.dirichlet_proportions(entries, self.gamma)

    def _prior(self, part: Proportions, data: DeviceCounts) -> DocPrior:
        return prior_on_proportions(part, data, {"alpha": self.alpha, **(self.parameters or {})})


class TopicsFactor(Factor):
    """q(φ[k]) = Dirichlet(ρ[k])."""

    rho: Float[AnyArray, "K V"]
    beta: Float[AnyArray, "*K V"]

    saved_as = "dirichlet_topics"
    serves = (DirichletTopics,)

    @classmethod
    def first(
        cls,
        part: DirichletTopics,
        data: DeviceCounts,
        counts: Float[Array, "K V"],
        values: Mapping[str, Any],
    ) -> Self:
        beta = prior_on_topics(part, data.num_words, values)
        return cls(beta + counts, beta)

    def updated(
        self, part: DirichletTopics, data: DeviceCounts, counts: Float[Array, "K V"]
    ) -> Self:
        q = type(self)(self.beta + counts, self.beta)
        if (learned := part.prior.learned) and not isinstance(learned, Chosen):
            return q.replace(beta=newton_prior(q.beta, q.expected_log().mean(0), **learned.limits))
        return q

    def expected_log(self) -> Float[Array, "K V"]:
        return expected_log(self.rho, transposed=True)

    def divergence(self, part: DirichletTopics, data: DeviceCounts) -> Scalar:
        """Term 6 less term 2."""
        return divergence(self.rho, self.beta, self.expected_log(), transposed=True).sum()

    def table(self) -> Float[AnyArray, "K V"]:
        return normalise(self.rho)

    def draw(self, rng: np.random.Generator) -> Float[np.ndarray, "K V"]:
        return draw_dirichlets(np.asarray(self.rho, float), rng)

    def guide(self, entries: Entries) -> None:
        guides.dirichlet_topics(self.rho)
