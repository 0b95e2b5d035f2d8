"""Mean-field variational EM for LDA and DMR."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from ppl_topics.corpus import Corpus
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.dirichlet import divergence, expected_log
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.priors import newton_prior
from ppl_topics.kernels.sweep import Expected, sweep_from_logs
from ppl_topics.methods.base import Method, Traits, affordable_tol
from ppl_topics.methods.claims import CoordinateAscent
from ppl_topics.models import DMR, LDA, SmoothedModel
from ppl_topics.posteriors import MeanField
from ppl_topics.starts import InitialPoint


class VariationalState(NamedTuple):
    q: MeanField
    expected: Expected  # counts under the η that is optimal for ``q``


class VariationalEM(Method[SmoothedModel, VariationalState]):
    """Coordinate ascent on the evidence lower bound of LDA or DMR.

        E step:  η[d,v,k] ∝ exp(E log θ[d,k] + E log φ[k,v])
                 γ = α + Σ_v n η,  ρ = β + Σ_d n η
        M step:  Newton's method on each prior that is learned

    A step updates γ and ρ, the priors, and then η. Each maximises the bound given the rest,
    so the bound never falls. For DMR, α has a row for each document, and the objective also
    holds the log prior of the coefficients.

    Reference: Li Hang, Statistical Learning Methods, 2nd edition, chapter 20.
    """

    models = (LDA, DMR)
    shardable = True
    claim = CoordinateAscent()

    def init(
        self, model: SmoothedModel, data: DeviceCounts, start: InitialPoint, key: PRNGKeyArray
    ) -> VariationalState:
        prior, beta = start.first_priors(model, data)
        gamma, rho = prior.alpha + start.expected.docs, beta + start.expected.words.T
        q = MeanField(gamma, rho, prior.alpha, beta, parameters=prior.parameters)
        return VariationalState(q, start.expected)

    def step(
        self, model: SmoothedModel, data: DeviceCounts, state: VariationalState, key: PRNGKeyArray
    ) -> tuple[VariationalState, Scalar]:
        prior = model.prior_on_proportions(data, jnp.asarray(state.q.alpha), state.q.parameters)
        beta = state.q.beta
        gamma = prior.alpha + state.expected.docs
        rho = beta + state.expected.words.T
        log_theta = expected_log(gamma)
        log_phi = expected_log(rho, transposed=True)

        prior = prior.maximised(data, log_theta)
        if learned := model.learning("beta"):
            beta = newton_prior(beta, log_phi.mean(0), **learned.limits)

        expected = sweep_from_logs(data, log_theta, log_phi.T)
        bound = (
            expected.log_likelihood  # terms 3 + 4 − 7
            - data.sum_over_docs(divergence(gamma, prior.alpha, log_theta))  # terms 1 − 5
            - divergence(rho, beta, log_phi, transposed=True).sum()  # terms 2 − 6
            + prior.log_density
        )
        q = MeanField(gamma, rho, prior.alpha, beta, parameters=prior.parameters)
        return VariationalState(q, expected), bound

    def posterior(
        self, model: SmoothedModel, data: DeviceCounts, state: VariationalState
    ) -> MeanField:
        return state.q

    def describe(self, model: SmoothedModel, corpus: Corpus) -> Traits:
        return Traits(
            objective="evidence lower bound",
            tol=affordable_tol(model, corpus),
            monotone=True,
            start="sampled",
        )
