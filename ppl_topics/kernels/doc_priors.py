"""The Dirichlet prior on documents' proportions, as the hand-written methods learn it.

There is a kind for each part that declares one, so one factor and one sampler serve them all.
"""

from abc import abstractmethod
from typing import Self

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics.kernels import regression
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.dirichlet import count_gains, gain_of_totals
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.limits import WIDEST, Bounds
from ppl_topics.kernels.metadata import COEFFICIENTS
from ppl_topics.kernels.priors import minka_step, newton_prior
from ppl_topics.kernels.sparse_counts import Counts, dense
from ppl_topics.kernels.special import digamma
from ppl_topics.kernels.tokens import Tokens
from ppl_topics.pytree import Value, static

# What a sampler's step of λ takes: the documents, x, λ, the terms of Minka's bound, and σ.
Regression = tuple[DeviceCounts, Float[Array, "D P"], Float[Array, "K P"], regression.Terms, Scalar]


class DocPrior(Value):
    """α, which all documents share or which has a row for each."""

    alpha: Float[Array, "*D K"]

    @abstractmethod
    def maximised(self, data: DeviceCounts, mean_log: Float[Array, "D K"]) -> Self:
        """Variational EM's M step, given E log θ."""

    @abstractmethod
    def stepped(self, tokens: Tokens, counts: Counts) -> Self:
        """A sampler's step, which raises the evidence of the documents' topic counts."""

    def given(self, counts: Counts, key: PRNGKeyArray) -> Self:
        """A chain's draw of whatever each document holds that cannot be integrated out."""
        return self

    @property
    def parameters(self) -> dict[str, Array] | None:
        """What α follows from, by the names of the program's sites. Topics are the first axis."""
        return None

    @property
    def log_density(self) -> Scalar | float:
        """The log prior of those parameters, which is a term of the objective."""
        return 0.0


class FixedPrior(DocPrior):
    def maximised(self, data: DeviceCounts, mean_log: Float[Array, "D K"]) -> Self:
        return self

    def stepped(self, tokens: Tokens, counts: Counts) -> Self:
        return self


class SharedPrior(DocPrior):
    """One α for all documents, learned by maximum likelihood."""

    symmetric: bool = static(default=False)
    bounds: Bounds = static(default=WIDEST)

    def maximised(self, data: DeviceCounts, mean_log: Float[Array, "D K"]) -> Self:
        mean_log = data.mean_over_docs(mean_log)
        alpha = newton_prior(self.alpha, mean_log, symmetric=self.symmetric, bounds=self.bounds)
        return self.replace(alpha=alpha)

    def stepped(self, tokens: Tokens, counts: Counts) -> Self:
        above = count_gains(digamma, counts, self.alpha[None]).columns
        below = gain_of_totals(digamma, jnp.diff(tokens.first_of_doc), self.alpha)
        above, below = tokens.documents.across_devices((above, below))
        alpha = minka_step(self.alpha, above, below, symmetric=self.symmetric, bounds=self.bounds)
        return self.replace(alpha=alpha)


class RegressedPrior(DocPrior):
    """α[d,k] = exp(x[d] · λ[k]), where λ ~ Normal(0, σ²) is learned as its posterior mode."""

    x: Float[Array, "D P"]
    coefficients: Float[Array, "K P"]
    sigma: Scalar

    @classmethod
    def at(cls, x: Float[Array, "D P"], coefficients: Float[Array, "K P"], sigma: Scalar) -> Self:
        return cls(regression.concentration(x, coefficients), x, coefficients, sigma)

    def maximised(self, data: DeviceCounts, mean_log: Float[Array, "D K"]) -> Self:
        best = regression.newton_coefficients(data, self.x, self.coefficients, mean_log, self.sigma)
        return self._moved(best)

    def stepped(self, tokens: Tokens, counts: Counts) -> Self:
        return self._moved(regression.minka_coefficients(*self._regression(tokens, counts)))

    def step_scale(self, tokens: Tokens) -> Float[Array, "K P P"]:
        """The ``scale`` that suits a chain near these coefficients."""
        return regression.langevin_root(tokens.documents, self.x, self.coefficients, self.sigma)

    def redrawn(
        self,
        tokens: Tokens,
        counts: Counts,
        scale: Float[Array, "K P P"],
        key: PRNGKeyArray,
    ) -> Self:
        """A step of a chain that draws λ, where :meth:`stepped` seeks its mode."""
        given = self._regression(tokens, counts)
        return self._moved(regression.langevin_coefficients(*given, scale, key))

    @property
    def parameters(self) -> dict[str, Array]:
        return {COEFFICIENTS: self.coefficients}

    @property
    def log_density(self) -> Scalar:
        return regression.log_prior(self.coefficients, self.sigma)

    def _regression(self, tokens: Tokens, counts: Counts) -> Regression:
        given = tokens.documents, self.x, self.coefficients
        return *given, regression.terms_of(*given, dense(counts)), self.sigma

    def _moved(self, coefficients: Float[Array, "K P"]) -> Self:
        return self.at(self.x, coefficients, self.sigma)
