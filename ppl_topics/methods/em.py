"""Expectation-maximisation for PLSA."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.kernels.arrays import Scalar, choose, normalise
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.smoothing import log_pseudo_prior
from ppl_topics.kernels.sweep import Expected, sweep
from ppl_topics.methods.base import Method, Traits, affordable_tol
from ppl_topics.methods.claims import EMStep
from ppl_topics.methods.parts.momentum import Momentum
from ppl_topics.models import PLSA
from ppl_topics.posteriors import CooccurrenceForm, GenerativeForm, PLSAEstimate
from ppl_topics.pytree import static, traceable_number
from ppl_topics.starts import InitialPoint


class EMState(NamedTuple):
    estimate: PLSAEstimate
    expected: Expected  # This is the E step at ``estimate``, which also gives its likelihood.
    momentum: Momentum | None = None


class EM(Method[PLSA, EMState]):
    """Maximum likelihood for both forms of PLSA.

        E step:  P(z | d, w) ∝ P(z | d) P(w | z)
        M step:  P(z | d) ∝ a + Σ_w n[d,w] P(z | d, w),  P(w | z) ∝ b + Σ_d n[d,w] P(z | d, w)

    Both forms report Σ n[d,w] log P(w | d) + a Σ log P(z | d) + b Σ log P(w | z), which
    without smoothing is the conditional log-likelihood.

    Args:
        doc_smoothing: the pseudo-count a; MAP under Dirichlet(1 + a).
        word_smoothing: the pseudo-count b; MAP under Dirichlet(1 + b).
        accelerate: extrapolate each M step, and discard a step that lowers the objective.
            A step still takes one sweep.

    Reference: Li Hang, Statistical Learning Methods, 2nd edition, chapter 18.
    """

    models = (PLSA,)
    shardable = True

    doc_smoothing: float = 0.0
    word_smoothing: float = 0.0
    accelerate: bool = static(default=False)

    def __post_init__(self) -> None:
        self.doc_smoothing = traceable_number("doc_smoothing", self.doc_smoothing)
        self.word_smoothing = traceable_number("word_smoothing", self.word_smoothing)
        self.accelerate = checks.flag("accelerate", self.accelerate)

    def init(
        self, model: PLSA, data: DeviceCounts, start: InitialPoint, key: PRNGKeyArray
    ) -> EMState:
        estimate = self.m_step(model, data, start.expected)
        return EMState(estimate, start.expected, Momentum.at(estimate) if self.accelerate else None)

    def step(
        self, model: PLSA, data: DeviceCounts, state: EMState, key: PRNGKeyArray
    ) -> tuple[EMState, Scalar]:
        estimate = self.m_step(model, data, state.expected)
        if state.momentum is None:
            return self.e_step(data, estimate)
        tried, objective = self.e_step(data, state.momentum.extrapolate(estimate, data))
        momentum, accepted = state.momentum.after(estimate, objective)
        kept = choose(accepted, tried, state._replace(momentum=None))
        return kept._replace(momentum=momentum), momentum.objective

    def m_step(self, model: PLSA, data: DeviceCounts, expected: Expected) -> PLSAEstimate:
        docs = expected.docs + self.doc_smoothing
        topic_word = normalise(expected.words.T + self.word_smoothing)
        if model.form == "generative":
            doc_prob = data.doc_lengths / data.sum_over_docs(data.doc_lengths)
            return GenerativeForm(doc_prob, normalise(docs), topic_word)
        topic_counts = data.sum_over_docs(docs)
        topic_doc = docs.T / jnp.where(topic_counts > 0, topic_counts, 1)[:, None]
        return CooccurrenceForm(normalise(topic_counts), topic_doc, topic_word)

    def e_step(self, data: DeviceCounts, estimate: PLSAEstimate) -> tuple[EMState, Scalar]:
        # In the co-occurrence form, P(z | d) is P(z) P(d | z) normalised over z.
        doc_topic, topic_word = estimate.doc_topic, estimate.topic_word
        expected = sweep(data, doc_topic, topic_word.T)
        log_prior = log_pseudo_prior(
            data, doc_topic, topic_word, self.doc_smoothing, self.word_smoothing
        )
        return EMState(estimate, expected), expected.log_likelihood + log_prior

    def posterior(self, model: PLSA, data: DeviceCounts, state: EMState) -> PLSAEstimate:
        return state.estimate

    @property
    def claim(self) -> EMStep:
        return EMStep(
            doc_smoothing=self.doc_smoothing,
            word_smoothing=self.word_smoothing,
            momentum=(lambda streak: streak / (streak + 3)) if self.accelerate else None,
        )

    def describe(self, model: PLSA, corpus: Corpus) -> Traits:
        smoothed = self.doc_smoothing or self.word_smoothing
        table = model.num_topics * (corpus.num_docs + corpus.num_words)
        return Traits(
            objective=("penalised " if smoothed else "") + "conditional log-likelihood",
            tol=affordable_tol(model, corpus),
            monotone=True,
            state_floats=table * self.accelerate,  # Momentum keeps the estimate before.
            doc_smoothing=self.doc_smoothing,
        )
