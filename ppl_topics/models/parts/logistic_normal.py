"""Proportions that are the softmax of a Gaussian, so that topics can go together."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, Float, Int
from numpyro.distributions import InverseWishart, MatrixNormal, MultivariateNormal

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import PRECISION, AnyArray
from ppl_topics.kernels.metadata import COEFFICIENTS
from ppl_topics.models.parts.formula import FormulaProportions, checked_coefficients
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.sites import AS_POINT
from ppl_topics.pytree import is_traced

if TYPE_CHECKING:
    import pandas as pd

LOGITS, COVARIANCE = "eta", "covariance"
LEAST_SHARE = 1e-3  # of an equal share, so that no first logit is far below the others


class LogisticNormalProportions(FormulaProportions):
    """η[d] ~ Normal(Γ x[d], Σ) and θ[d] = softmax(η[d]). The settings are as for ``STM``."""

    covariance: Float[AnyArray, "K K"] | None = None

    def declare(self, entries: Entries) -> tuple[Int[Array, " B"], Float[Array, "B K"]]:
        x, size = self.covariates(entries.metadata, entries.num_docs), self.num_topics
        coefficients, covariance = self.given_or(None, None)
        if covariance is None:
            prior = InverseWishart(self.prior_docs - size - 1.0, self.prior_docs * jnp.eye(size))
            covariance = numpyro.sample(COVARIANCE, prior, infer=dict(AS_POINT))
        root = jnp.linalg.cholesky(covariance)
        if coefficients is None:
            zeros, scales = jnp.zeros((size, x.shape[1])), self.sigma * jnp.eye(x.shape[1])
            prior = MatrixNormal(zeros, root, scales)
            coefficients = numpyro.sample(COEFFICIENTS, prior, infer=dict(AS_POINT))
        with entries.documents() as docs:
            mean = jnp.matmul(x[docs], coefficients.T, precision=PRECISION)
            eta = numpyro.sample(LOGITS, MultivariateNormal(mean, scale_tril=root))
            return docs, numpyro.deterministic("doc_topic", jax.nn.softmax(eta))

    @property
    def prior_docs(self) -> int:
        """The prior on Σ weighs as much as so many documents whose covariance is the identity."""
        return 3 * (self.num_topics + 1)

    def given_or(self, coefficients: Any, covariance: Any) -> tuple[Any, Any]:
        """Γ and Σ where they are fixed, and else these values."""
        pairs = (self.coefficients, coefficients), (self.covariance, covariance)
        first, second = (other if own is None else jnp.asarray(own, float) for own, other in pairs)
        return first, second

    def mean_for(self, frame: "pd.DataFrame | None", num_docs: int) -> Float[np.ndarray, "D K"]:
        """Γ x, for documents that have this metadata."""
        return self._predicted(frame, num_docs)

    @property
    def learned_settings(self) -> list[str]:
        return [*super().learned_settings, COVARIANCE]

    def sites_at(self, entries: Entries, doc_topic: Float[Array, "D K"]) -> dict[str, Array]:
        eta, size = first_logits(doc_topic), self.num_topics
        x = self.covariates(entries.metadata, entries.num_docs)
        first = {COEFFICIENTS: jnp.linalg.lstsq(x, eta)[0].T, COVARIANCE: jnp.eye(size)}
        learned = {name: value for name, value in first.items() if getattr(self, name) is None}
        return {LOGITS: eta} | learned

    def fitted(self, values: Mapping[str, Any], frame: "pd.DataFrame | None") -> Self:
        is_learned = self.covariance is None and COVARIANCE in values
        part = super().fitted(values, frame)
        return part.replace(covariance=values[COVARIANCE]) if is_learned else part

    def cut_down(self, num_topics: int, words: Int[np.ndarray, " words"]) -> Self:
        kept = None if self.covariance is None else self.covariance[:num_topics, :num_topics]
        return super().cut_down(num_topics, words).replace(covariance=kept)


def first_logits(doc_topic: Float[Array, "D K"]) -> Float[Array, "D K"]:
    """Where η begins, given a start's proportions."""
    logs = jnp.log(doc_topic + LEAST_SHARE / doc_topic.shape[1])
    return logs - logs.mean(1, keepdims=True)


def checked_prior_of_logits(coefficients: Any, covariance: Any, size: int) -> tuple[Any, Any]:
    """Γ and Σ for K logits. They may be given for K − 1, of which the last is then zero.

    Adding one standard normal number to all K leaves the proportions as they are.
    """
    if np.ndim(coefficients) and len(coefficients) == size - 1 and not is_traced(coefficients):
        coefficients = [*coefficients, np.zeros_like(coefficients[0])]
    coefficients = checked_coefficients(coefficients, size)
    if covariance is None or is_traced(covariance):
        return coefficients, covariance
    given = np.array(covariance)
    if given.shape not in ((size, size), (size - 1, size - 1)) or given.dtype.kind not in "iuf":
        raise InputError(f"covariance must be a square of {size} or {size - 1} rows of numbers")
    given = given.astype(float) if len(given) == size else np.pad(given, (0, 1)) + 1.0
    is_symmetric = np.isfinite(given).all() and np.allclose(given, given.T, atol=1e-5)
    if not is_symmetric or np.linalg.eigvalsh(given)[0] <= 0:
        raise InputError("covariance must be symmetric and positive definite")
    return coefficients, given
