"""LDA's mean-field posterior, and its evidence lower bound term by term."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple, Self

import jax
import numpy as np
import scipy.sparse as sp
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy.special import betaincinv, digamma

from ppl_topics.corpus import Corpus
from ppl_topics.kernels.arrays import AnyArray, Scalar, normalise, to_device
from ppl_topics.kernels.dirichlet import expected_log, expected_log_density
from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.kernels.layouts import DeviceCounts, lay_out
from ppl_topics.kernels.platforms import in_float64
from ppl_topics.kernels.sweep import sweep_from_logs
from ppl_topics.models import Entries
from ppl_topics.posteriors.base import Dirichlets, Interval, Intervals, Posterior
from ppl_topics.ppl import guides


class BoundTerms(NamedTuple):
    """The seven expectations under q that make up the bound."""

    log_p_theta: float
    log_p_phi: float
    log_p_z: float
    log_p_w: float
    log_q_theta: float
    log_q_phi: float
    log_q_z: float

    @property
    def total(self) -> float:
        """The first four less the last three."""
        return sum(self[:4]) - sum(self[4:])


class MeanField(Posterior):
    """q(θ[d]) = Dirichlet(γ[d]) and q(φ[k]) = Dirichlet(ρ[k]), under the priors α and β.

    q(z) = Categorical(η) is not stored: it is the optimum given γ and ρ.
    """

    gamma: Float[AnyArray, "D K"]
    rho: Float[AnyArray, "K V"]
    alpha: Float[AnyArray, "*D K"]
    beta: Float[AnyArray, " V"]
    parameters: Mapping[str, AnyArray] | None = dataclasses.field(default=None, kw_only=True)

    saved_as = "mean_field"

    @property
    def doc_topic(self) -> Float[AnyArray, "D K"]:
        return normalise(self.gamma)

    @property
    def topic_word(self) -> Float[AnyArray, "K V"]:
        return normalise(self.rho)

    def guide(self, entries: Entries) -> None:
        guides.dirichlet_proportions(entries, self.gamma)
        guides.dirichlet_topics(self.rho)

    def mean_field(self) -> Self:
        return self

    def dirichlets(self) -> Dirichlets:
        return Dirichlets(np.asarray(self.gamma, float)[None], np.asarray(self.rho, float)[None])

    def fold_in(self, counts: sp.csr_matrix, alpha: ArrayLike) -> Float[np.ndarray, "D K"]:
        """The means of q(θ) for new documents, with q(φ) held fixed."""
        return normalise(fold_in(counts, self.rho, alpha, variational=True))

    def bound(self, corpus: Corpus) -> float:
        """The evidence lower bound of the training corpus."""
        return self.bound_terms(corpus).total

    def bound_terms(self, corpus: Corpus) -> BoundTerms:
        """Each term of the bound. Always in float64, since terms 2 and 6 nearly cancel."""
        with in_float64():
            data = lay_out(self._training_counts(corpus), len(self.rho))
            return BoundTerms(
                *map(
                    float,
                    _seven_terms(jax.tree.map(to_device, self.replace(parameters=None)), data),
                )
            )

    def _intervals(self, low: float, high: float) -> Intervals:
        return Intervals(*(_dirichlet_interval(q, low, high) for q in (self.gamma, self.rho)))

    def _log_weights(self) -> tuple[Float[np.ndarray, "D K"], Float[np.ndarray, "V K"]]:
        gamma, rho = np.asarray(self.gamma, float), np.asarray(self.rho, float)
        return digamma(gamma), digamma(rho.T) - digamma(rho.sum(1))


def _dirichlet_interval(
    concentration: Float[AnyArray, "rows n"], low: float, high: float
) -> Interval:
    """Exact quantiles, since each entry of a Dirichlet is a Beta."""
    own = np.asarray(concentration, float)
    others = own.sum(1, keepdims=True) - own
    return Interval(*(np.where(others > 0, betaincinv(own, others, p), 1.0) for p in (low, high)))


@jax.jit
def _seven_terms(q: MeanField, data: DeviceCounts) -> tuple[Scalar, ...]:
    log_theta, log_phi = expected_log(q.gamma), expected_log(q.rho)
    expected = sweep_from_logs(data, log_theta, log_phi.T)
    log_p_z = (expected.docs * log_theta).sum()
    log_p_w = (expected.words.T * log_phi).sum()
    return (
        expected_log_density(q.alpha, log_theta),
        expected_log_density(q.beta, log_phi),
        log_p_z,
        log_p_w,
        expected_log_density(q.gamma, log_theta),
        expected_log_density(q.rho, log_phi),
        log_p_z + log_p_w - expected.log_likelihood,  # since log η = Eθ + Eφ − log s
    )
