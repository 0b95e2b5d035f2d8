"""Mean-field variational EM for LDA."""

from typing import NamedTuple

from jaxtyping import PRNGKeyArray

from ppl_topics.data import Corpus
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.dirichlet import divergence, expected_log
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.priors import newton_prior
from ppl_topics.kernels.sweep import Expected, sweep_from_logs
from ppl_topics.methods.base import Method, Traits, affordable_tol
from ppl_topics.models import LDA
from ppl_topics.posteriors import MeanField
from ppl_topics.starts import InitialPoint


class VariationalState(NamedTuple):
    q: MeanField
    expected: Expected  # counts under the η that is optimal for ``q``


class VariationalEM(Method[LDA, VariationalState]):
    """Coordinate ascent on LDA's evidence lower bound.

        E step:  η[d,v,k] ∝ exp(E log θ[d,k] + E log φ[k,v])
                 γ = α + Σ_v n η,  ρ = β + Σ_d n η
        M step:  Newton's method on each prior that is learned

    A step updates γ and ρ, the priors, and then η. Each maximises the bound given the rest,
    so the bound never falls.

    Reference: Li Hang, Statistical Learning Methods, 2nd edition, chapter 20.
    """

    models = (LDA,)
    shardable = True

    def init(
        self, model: LDA, data: DeviceCounts, start: InitialPoint, key: PRNGKeyArray
    ) -> VariationalState:
        alpha, beta = start.priors or model.priors(data.num_words)
        q = MeanField(alpha + start.expected.docs, beta + start.expected.words.T, alpha, beta)
        return VariationalState(q, start.expected)

    def step(
        self, model: LDA, data: DeviceCounts, state: VariationalState, key: PRNGKeyArray
    ) -> tuple[VariationalState, Scalar]:
        alpha, beta = state.q.alpha, state.q.beta
        gamma = alpha + state.expected.docs
        rho = beta + state.expected.words.T
        log_theta = expected_log(gamma)
        log_phi = expected_log(rho)

        if learned := model.learning("alpha"):
            alpha = newton_prior(alpha, data.mean_over_docs(log_theta), **learned.limits)
        if learned := model.learning("beta"):
            beta = newton_prior(beta, log_phi.mean(0), **learned.limits)

        expected = sweep_from_logs(data, log_theta, log_phi.T)
        bound = (
            expected.log_likelihood  # terms 3 + 4 − 7
            - data.sum_over_docs(divergence(gamma, alpha, log_theta))  # terms 1 − 5
            - divergence(rho, beta, log_phi).sum()  # terms 2 − 6
        )
        return VariationalState(MeanField(gamma, rho, alpha, beta), expected), bound

    def posterior(self, model: LDA, data: DeviceCounts, state: VariationalState) -> MeanField:
        return state.q

    def describe(self, model: LDA, corpus: Corpus) -> Traits:
        return Traits(
            objective="evidence lower bound",
            tol=affordable_tol(model, corpus),
            monotone=True,
            start="sampled",
        )
