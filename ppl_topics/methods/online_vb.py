"""Online variational Bayes for LDA: natural-gradient steps on minibatches."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.dirichlet import divergence, expected_log
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.layouts.minibatches import Minibatches, minibatch_floats
from ppl_topics.kernels.priors import newton_prior
from ppl_topics.kernels.sweep import sweep_from_logs
from ppl_topics.methods.base import Method, Traits
from ppl_topics.methods.claims import NaturalGradient
from ppl_topics.models import LDA
from ppl_topics.posteriors import MeanField
from ppl_topics.pytree import static, traceable_number
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts import InitialPoint


class Topics(NamedTuple):
    """What all minibatches share."""

    rho: Float[Array, "K V"]
    log_phi: Float[Array, "K V"]
    alpha: Float[Array, " K"]
    beta: Float[Array, "*K V"]
    updates: Scalar


class OnlineState(NamedTuple):
    topics: Topics
    gamma: Float[Array, "D K"]
    log_theta: Float[Array, "D K"]


class OnlineVB(Method[LDA, OnlineState]):
    """Stochastic variational inference. A step is one pass, in which each minibatch does

        γ = α + Σ_v n η,  repeated ``local_steps`` times
        ρ ← (1 − r) ρ + r (β + (D / batch size) Σ_d n η),  r = (delay + t)^−decay

    at the t-th update. A learned α moves by r towards the batch's Newton solution, and a
    learned β is the Newton solution for ρ. The history holds the bound of the whole corpus.
    With one batch, ``decay=0`` and ``local_steps=1``, a step is a step of ``VariationalEM``.

    Args:
        batch_size: the most documents in a minibatch.
        local_steps: E steps on a batch before it updates the topics.
        decay: from above 0.5 up to 1, the updates converge. Zero gives r = 1.
        delay: damps the first updates.
        total_docs: D, if the corpus is only a part of a stream.

    Reference: Hoffman, Blei and Bach, Online Learning for Latent Dirichlet Allocation, 2010.
    """

    models = (LDA,)
    shardable = True

    batch_size: int = static(default=256)
    local_steps: int = 10
    decay: float = 0.6
    delay: float = 4.0
    total_docs: float | None = None

    def __post_init__(self) -> None:
        self.batch_size = checks.whole_number("batch_size", self.batch_size)
        self.local_steps = checks.whole_number("local_steps", self.local_steps)
        self.decay = traceable_number("decay", self.decay, high=1)
        self.delay = traceable_number("delay", self.delay)
        if self.total_docs is not None:
            self.total_docs = checks.number("total_docs", self.total_docs, low=1)

    def init(
        self, model: LDA, data: Minibatches, start: InitialPoint, key: PRNGKeyArray
    ) -> OnlineState:
        alpha, beta = start.priors or model.priors(data.whole.num_words)
        gamma = alpha + start.expected.docs
        if start.q is None:
            rho = beta + start.expected.words.T * self._scale(data.whole, data.whole)
            log_theta, log_phi = jnp.log(start.doc_topic), jnp.log(start.topic_word)
        else:
            rho = jnp.asarray(start.q.rho)
            log_theta, log_phi = expected_log(start.q.gamma), expected_log(rho)
        return OnlineState(Topics(rho, log_phi, alpha, beta, jnp.zeros(())), gamma, log_theta)

    def step(
        self, model: LDA, data: Minibatches, state: OnlineState, key: PRNGKeyArray
    ) -> tuple[OnlineState, Scalar]:
        topics, gamma = data.scan(
            lambda topics, batch, log_theta: self.update(
                model, data.whole, topics, batch, log_theta
            ),
            state.topics,
            state.log_theta,
            key,
        )
        log_theta = expected_log(gamma)
        bound = (
            sweep_from_logs(data.whole, log_theta, topics.log_phi.T).log_likelihood
            - data.whole.sum_over_docs(divergence(gamma, topics.alpha, log_theta))
            - divergence(topics.rho, topics.beta, topics.log_phi).sum()
        )
        return OnlineState(topics, gamma, log_theta), bound

    def update(
        self,
        model: LDA,
        whole: DeviceCounts,
        topics: Topics,
        batch: DeviceCounts,
        log_theta: Float[Array, "B K"],
    ) -> tuple[Topics, Float[Array, "B K"]]:
        """One minibatch's update of the topics, and its documents' γ."""
        rho, log_phi, alpha, beta, updates = topics

        def local_step(_: int, log_theta: Array) -> Array:
            docs = sweep_from_logs(batch.docs_only(), log_theta, log_phi.T).docs
            return expected_log(alpha + docs)

        log_theta = jax.lax.fori_loop(1, self.local_steps, local_step, log_theta)
        expected = sweep_from_logs(batch, log_theta, log_phi.T)
        gamma = alpha + expected.docs

        rate = (self.delay + updates + 1) ** -self.decay
        rho = (1 - rate) * rho + rate * (beta + self._scale(whole, batch) * expected.words.T)
        log_phi = expected_log(rho)
        if learned := model.parts.learned.get("alpha"):
            mean_log = batch.mean_over_docs(expected_log(gamma))
            best = newton_prior(alpha, mean_log, **learned.limits)
            alpha = (1 - rate) * alpha + rate * best
        if learned := model.parts.learned.get("beta"):
            beta = newton_prior(beta, log_phi.mean(0), **learned.limits)
        return Topics(rho, log_phi, alpha, beta, updates + 1), gamma

    def posterior(self, model: LDA, data: Minibatches, state: OnlineState) -> MeanField:
        return MeanField(state.gamma, state.topics.rho, state.topics.alpha, state.topics.beta)

    def prepare(self, model: LDA, corpus: Corpus, placement: Placement) -> Minibatches:
        return placement.minibatches(self.batch_size)

    def tuned(self, state: OnlineState) -> dict[str, Any]:
        stands_for = {} if self.total_docs is None else {"total_docs": self.total_docs}
        return {"updates": state.topics.updates} | stands_for

    @property
    def claim(self) -> NaturalGradient:
        return NaturalGradient(
            batch_size=self.batch_size,
            rate=lambda t: (self.delay + t) ** -self.decay,
            local_steps=self.local_steps,
            total_docs=self.total_docs,
        )

    def describe(self, model: LDA, corpus: Corpus) -> Traits:
        return Traits(
            objective="evidence lower bound",
            max_steps=20,
            tol=1e-4,
            passes_per_step=self.local_steps + 1,
            working_floats=minibatch_floats(corpus.counts, model.num_topics, self.batch_size),
        )

    def _scale(self, whole: DeviceCounts, part: DeviceCounts) -> Scalar:
        total = whole.count_docs() if self.total_docs is None else self.total_docs
        return total / part.count_docs()
