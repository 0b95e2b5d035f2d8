"""The factor of logistic-normal proportions, as in CTM and STM.

With p = softmax(m + diag S / 2), a document with the topic counts c and n tokens has its optimum at

    c − n p − Σ⁻¹ (m − Γx) = 0        S⁻¹ = Σ⁻¹ + n diag p
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.scipy.special import multigammaln
from jaxtyping import Array, Float
from numpyro.distributions import MultivariateNormal
from scipy.special import softmax

from ppl_topics.factors.gaussian import LEAST_INFORMATION, GaussianFactor
from ppl_topics.kernels.arrays import CACHED_NUMBERS, PRECISION, AnyArray, Scalar, blocks_of
from ppl_topics.kernels.covariances import inverted, with_each_covariance
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.models import Entries
from ppl_topics.models.parts import LogisticNormalProportions
from ppl_topics.models.parts.logistic_normal import LOGITS, first_logits

LONGEST_STEP = 1.0  # of a logit
product = partial(jnp.matmul, precision=PRECISION)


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
        m, size = first_logits(counts), part.num_topics
        guess = _best_prior(part, data, m, data.count_docs() * jnp.eye(size) / 2)
        earlier = [values.get(name) for name in ("coefficients", "covariance")]
        if all(map(_has_shape_of, earlier, guess)):
            guess = part.given_or(*map(jnp.asarray, earlier))
        h = data.doc_lengths[:, None] * jax.nn.softmax(m) + LEAST_INFORMATION
        return cls._solved(part, data, counts, m, h, guess, jnp.ones(()))

    def _moved(
        self, part: LogisticNormalProportions, data: DeviceCounts, counts: Float[Array, "D K"]
    ) -> Self:
        now, best = (
            (self.coefficients, self.covariance),
            _best_prior(part, data, self.centre, self.total),
        )
        prior = jax.tree.map(lambda old, new: old + self.pace * (new - old), now, best)
        h = self._next_information(counts)
        return self._solved(part, data, counts, self.centre, h, prior, self.pace)

    @classmethod
    def _solved(
        cls,
        part: LogisticNormalProportions,
        data: DeviceCounts,
        counts: Float[Array, "D K"],
        m: Float[AnyArray, "D K"],
        h: Float[Array, "D K"],
        prior: tuple[Float[Array, "K P"], Float[Array, "K K"]],
        pace: Scalar,
    ) -> Self:
        """The factor that has this prior and h, after Newton's step on m."""
        precision, log_det = inverted(prior[1])
        pulls = product(m - _prior_mean(part, data, prior[0]), precision)

        def newton(s: Array, h: Array, m: Array, counts: Array, pull: Array) -> tuple[Array, Array]:
            """The curvature is S⁻¹ − h hᵀ / Σh, whose inverse is Sherman and Morrison's."""
            slope = counts - counts.sum() * jax.nn.softmax(m + jnp.diag(s) / 2) - pull
            step, left = (s * slope).sum(1), (s * precision.sum(1)).sum(1)  # left = 1 − S h
            step += (1 - left) * (h * step).sum() / (h * left).sum()
            return m + pace * step / jnp.maximum(jnp.abs(step).max() / LONGEST_STEP, 1), jnp.diag(s)

        (m, variance), log_dets, total = with_each_covariance(
            newton, data, precision, h, jnp.asarray(m), counts, pulls
        )
        return cls(m, h, variance, log_dets + log_det, pace, total, *prior)

    def _bound(
        self, part: LogisticNormalProportions, data: DeviceCounts, counts: Float[Array, "D K"]
    ) -> Scalar:
        assigned = data.sum_over_docs((counts * self.expected_log()).sum(1))
        return assigned - self.divergence(part, data)

    def expected_log(self) -> Float[Array, "D K"]:
        return self.centre - jax.nn.logsumexp(self.centre + self.variance / 2, 1, keepdims=True)

    def divergence(self, part: LogisticNormalProportions, data: DeviceCounts) -> Scalar:
        """The trace of Σ⁻¹S is K − h · diag S, so no S is needed."""
        precision, log_det = inverted(jnp.asarray(self.covariance))
        residuals = self.centre - _prior_mean(part, data, self.coefficients)
        terms = product(residuals, precision) * residuals - self.information * self.variance
        of_docs = data.sum_over_docs(terms.sum(1) + self.log_ratio) / 2
        return of_docs - _log_prior(part, self.coefficients, precision, log_det)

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
            added = jnp.asarray(self.information)[docs, :, None] * jnp.eye(len(self.covariance))
            precision = jnp.linalg.inv(self.covariance) + added
            q = MultivariateNormal(jnp.asarray(self.centre)[docs], precision_matrix=precision)
            numpyro.sample(LOGITS, q)


def _prior_mean(
    part: LogisticNormalProportions, data: DeviceCounts, coefficients: Float[AnyArray, "K P"]
) -> Float[Array, "D K"]:
    return product(part.covariates(data.metadata, data.num_docs), coefficients.T)


def _best_prior(
    part: LogisticNormalProportions,
    data: DeviceCounts,
    m: Float[AnyArray, "D K"],
    total: Float[AnyArray, "K K"],
) -> tuple[Float[Array, "K P"], Float[Array, "K K"]]:
    """The M step: a ridge regression of m on x, and the mean of S + (m − Γx)(m − Γx)ᵀ, shrunk."""
    x, size = part.covariates(data.metadata, data.num_docs), part.num_topics
    counted = jnp.where(data.is_document[:, None], x, 0)
    gram, moments = data.across_devices((product(counted.T, x), product(m.T, counted)))
    ridge = inverted(gram + jnp.eye(len(gram)) / part.sigma**2)[0]
    coefficients = part.given_or(product(moments, ridge), None)[0]

    residuals = jnp.where(data.is_document[:, None], m - product(x, coefficients.T), 0)
    scatter = total + data.across_devices(product(residuals.T, residuals))
    scatter += part.prior_docs * jnp.eye(size)
    count = data.count_docs() + part.prior_docs
    if part.coefficients is None:
        scatter += product(coefficients, coefficients.T) / part.sigma**2
        count += len(gram)
    return part.given_or(coefficients, (scatter + scatter.T) / 2 / count)


def _log_prior(
    part: LogisticNormalProportions,
    coefficients: Float[AnyArray, "K P"],
    precision: Float[Array, "K K"],
    log_det: Scalar,
) -> Scalar | float:
    """log p(Γ | Σ) + log p(Σ), for whichever of them is learned. ``log_det`` is that of Σ."""
    (size, width), total = coefficients.shape, 0.0
    if part.coefficients is None:
        squares = (product(precision, coefficients) * coefficients).sum() / part.sigma**2
        total -= (squares + width * (log_det + size * jnp.log(2 * jnp.pi * part.sigma**2))) / 2
    if part.covariance is None:
        weight, freedom = part.prior_docs, part.prior_docs - size - 1
        total += freedom * size * jnp.log(weight / 2) / 2 - multigammaln(freedom / 2, size)
        total -= weight * (log_det + jnp.trace(precision)) / 2
    return total


def _has_shape_of(earlier: Any, guess: Array) -> bool:
    return earlier is not None and earlier.shape == guess.shape
