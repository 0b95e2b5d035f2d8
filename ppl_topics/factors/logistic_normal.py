"""The factor of logistic-normal proportions, as in CTM and STM.

With p = softmax(m + diag S / 2), a document with the topic counts c and n tokens has its optimum at

    c − n p − Σ⁻¹ (m − Γx) = 0        S⁻¹ = Σ⁻¹ + n diag p
"""

from collections.abc import Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve
from jaxtyping import Array, Float
from scipy.special import multigammaln, softmax

from ppl_topics.factors.gaussian import LEAST_INFORMATION, GaussianFactor
from ppl_topics.kernels.arrays import (
    CACHED_NUMBERS,
    AnyArray,
    Scalar,
    blocks_of,
    normalise,
    product,
)
from ppl_topics.kernels.covariances import covariances
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.models import Entries
from ppl_topics.models.parts import LogisticNormalProportions
from ppl_topics.models.parts.logistic_normal import LOGITS, first_logits
from ppl_topics.ppl import guides

LONGEST_STEP = 1.0  # of a logit


class LogisticNormalFactor(GaussianFactor):
    """q(η[d]) = Normal(m[d], S[d]), and the modes of Γ and Σ. Of all S, ``total`` is the sum."""

    total: Float[AnyArray, "K K"]
    coefficients: Float[AnyArray, "K P"]
    covariance: Float[AnyArray, "K K"]

    saved_as = "logistic_normal"
    serves = (LogisticNormalProportions,)
    logits = LOGITS

    @classmethod
    def first(
        cls,
        part: LogisticNormalProportions,
        data: DeviceCounts,
        counts: Float[Array, "D K"],
        values: Mapping[str, Any],
    ) -> Self:
        m, size = first_logits(values.get("doc_topic", normalise(counts))), part.num_topics
        h = data.doc_lengths[:, None] * jax.nn.softmax(m) + LEAST_INFORMATION
        variance, width = 1 / (1 + h), part.covariates(data.metadata, data.num_docs).shape[1]
        total = jnp.diag(data.sum_over_docs(variance))
        prior = jnp.zeros((size, width)), jnp.eye(size)  # The first update replaces these.
        first = cls(m, h, variance, jnp.asarray(jnp.inf), jnp.ones(()), total, *prior)
        return first._continued(values)

    def _moved(
        self, part: LogisticNormalProportions, data: DeviceCounts, counts: Float[Array, "D K"]
    ) -> Self:
        x = part.covariates(data.metadata, data.num_docs)
        coefficients, covariance = jax.tree.map(
            lambda old, new: old + self.pace * (new - old),
            (self.coefficients, self.covariance),
            self._best_prior(part, data, x),
        )
        mean, (precision, log_det) = product(x, coefficients.T), _inverse_and_log_det(covariance)

        # Newton's step on m has the curvature S⁻¹ − h hᵀ / Σh, which Sherman and Morrison invert.
        h, pull = self._next_information(counts), product(self.centre - mean, precision)
        slope = counts - counts.sum(1, keepdims=True) * self._shares() - pull
        variance, step, left, log_dets, total = covariances(  # left is 1 − S h
            data, precision, h, slope, precision.sum(1)
        )
        step += (1 - left) * ((h * step).sum(1) / (h * left).sum(1))[:, None]
        step /= jnp.maximum(jnp.abs(step).max(1, keepdims=True) / LONGEST_STEP, 1)
        m = self.centre + self.pace * step

        # The trace of Σ⁻¹S is K − h · diag S, so the divergence needs no more of S.
        terms = (product(m - mean, precision) * (m - mean) - h * variance).sum(1)
        cost = data.sum_over_docs(terms + log_dets + log_det) / 2
        cost -= _log_prior(part, coefficients, precision, log_det)
        return type(self)(m, h, variance, cost, self.pace, total, coefficients, covariance)

    def _best_prior(
        self, part: LogisticNormalProportions, data: DeviceCounts, x: Float[Array, "D P"]
    ) -> tuple[Float[Array, "K P"], Float[Array, "K K"]]:
        """The M step: a ridge regression of m on x, and the mean of S + (m − Γx)(m − Γx)ᵀ."""
        x, m = (jnp.where(data.is_document[:, None], rows, 0) for rows in (x, self.centre))
        gram, moments = data.across_devices((product(x.T, x), product(x.T, m)))
        ridge = jnp.linalg.solve(gram + jnp.eye(len(gram)) / part.sigma**2, moments)
        coefficients = part.given_or(ridge.T, None)[0]

        residuals = m - product(x, coefficients.T)
        scatter = self.total + data.across_devices(product(residuals.T, residuals))
        scatter += part.prior_docs * jnp.eye(part.num_topics)
        count = data.count_docs() + part.prior_docs
        if part.coefficients is None:
            scatter += product(coefficients, coefficients.T) / part.sigma**2
            count += len(gram)
        return part.given_or(coefficients, (scatter + scatter.T) / 2 / count)

    def _assigned(self, data: DeviceCounts, counts: Float[Array, "D K"]) -> Scalar:
        return data.sum_over_docs((counts * self.expected_log()).sum(1))

    def expected_log(self) -> Float[Array, "D K"]:
        return self._expected_logs()

    def table(self) -> Float[AnyArray, "D K"]:
        return self._shares()

    def draw(self, rng: np.random.Generator) -> Float[np.ndarray, "D K"]:
        precision, logits = np.linalg.inv(np.asarray(self.covariance, float)), np.array(self.centre)
        for docs in blocks_of(np.full(len(logits), precision.size), CACHED_NUMBERS):
            added = np.asarray(self.information)[docs, :, None] * np.eye(len(precision))
            roots = np.linalg.cholesky(precision + added, upper=True)
            logits[docs] += np.linalg.solve(roots, rng.normal(size=(*roots.shape[:2], 1)))[..., 0]
        return softmax(logits.astype(float), 1)

    def guide(self, entries: Entries) -> None:
        with entries.documents() as docs:
            own = (jnp.asarray(rows)[docs] for rows in (self.centre, self.information))
            guides.gaussian(LOGITS, self.covariance, *own)


def _inverse_and_log_det(matrix: Float[Array, "K K"]) -> tuple[Float[Array, "K K"], Scalar]:
    root = jnp.linalg.cholesky(matrix)
    return cho_solve((root, True), jnp.eye(len(root))), 2 * jnp.log(jnp.diag(root)).sum()


def _log_prior(
    part: LogisticNormalProportions,
    coefficients: Float[AnyArray, "K P"],
    precision: Float[Array, "K K"],
    log_det: Scalar,
) -> Scalar:
    """log p(Γ | Σ) + log p(Σ), for whichever of them is learned. ``log_det`` is that of Σ."""
    (size, width), total = coefficients.shape, jnp.zeros(())
    if part.coefficients is None:
        squares = (product(precision, coefficients) * coefficients).sum() / part.sigma**2
        total -= (squares + width * (log_det + size * jnp.log(2 * jnp.pi * part.sigma**2))) / 2
    if part.covariance is None:
        weight, freedom = part.prior_docs, part.prior_docs - size - 1
        total += freedom * size * np.log(weight / 2) / 2 - multigammaln(freedom / 2, size)
        total -= weight * (log_det + jnp.trace(precision)) / 2
    return total
