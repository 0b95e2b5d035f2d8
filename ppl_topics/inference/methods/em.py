"""Expectation-maximisation for PLSA."""

from typing import NamedTuple

from jax.scipy.special import xlogy
from jaxtyping import PRNGKeyArray

from ppl_topics import checks
from ppl_topics.data import Corpus
from ppl_topics.inference.method import InitialPoint, Method, Traits
from ppl_topics.inference.posteriors import CooccurrenceForm, GenerativeForm, PLSAEstimate
from ppl_topics.kernels.arrays import Scalar, normalise
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.sweep import Expected, sweep
from ppl_topics.models import PLSA


class EMState(NamedTuple):
    estimate: PLSAEstimate
    expected: Expected  # the E step at ``estimate``, which also gives its likelihood


class EM(Method[PLSA, EMState]):
    """Maximum likelihood for both forms of PLSA.

        E step:  P(z | d, w) ∝ P(z | d) P(w | z)
        M step:  P(z | d) ∝ a + Σ_w n[d,w] P(z | d, w),  P(w | z) ∝ b + Σ_d n[d,w] P(z | d, w)

    Both forms report Σ n[d,w] log P(w | d) + a Σ log P(z | d) + b Σ log P(w | z), which
    without smoothing is the conditional log-likelihood.

    Args:
        doc_smoothing: the pseudo-count a; MAP under Dirichlet(1 + a).
        word_smoothing: the pseudo-count b; MAP under Dirichlet(1 + b).

    Reference: Li Hang, Statistical Learning Methods, 2nd edition, chapter 18.
    """

    models = (PLSA,)

    doc_smoothing: float = 0.0
    word_smoothing: float = 0.0

    def __post_init__(self) -> None:
        self._set(
            doc_smoothing=checks.number("doc_smoothing", self.doc_smoothing),
            word_smoothing=checks.number("word_smoothing", self.word_smoothing),
        )

    def init(
        self, model: PLSA, data: DeviceCounts, start: InitialPoint, key: PRNGKeyArray
    ) -> EMState:
        estimate = GenerativeForm(normalise(data.doc_lengths), start.doc_topic, start.topic_word)
        generative = model.form == "generative"
        return EMState(estimate if generative else estimate.to_cooccurrence(), start.expected)

    def step(
        self, model: PLSA, data: DeviceCounts, state: EMState, key: PRNGKeyArray
    ) -> tuple[EMState, Scalar]:
        estimate = self.m_step(model, data, state.expected)
        expected = self.e_step(data, estimate)
        return EMState(estimate, expected), expected.log_likelihood + self.log_prior(estimate)

    def m_step(self, model: PLSA, data: DeviceCounts, expected: Expected) -> PLSAEstimate:
        docs = expected.docs + self.doc_smoothing
        topic_word = normalise(expected.words.T + self.word_smoothing)
        if model.form == "generative":
            return GenerativeForm(normalise(data.doc_lengths), normalise(docs), topic_word)
        return CooccurrenceForm(normalise(docs.sum(0)), normalise(docs.T), topic_word)

    def e_step(self, data: DeviceCounts, estimate: PLSAEstimate) -> Expected:
        # In the co-occurrence form, P(z | d) is P(z) P(d | z) normalised over z.
        return sweep(data, estimate.doc_topic, estimate.topic_word.T)

    def log_prior(self, estimate: PLSAEstimate) -> Scalar:
        return (
            xlogy(self.doc_smoothing, estimate.doc_topic).sum()
            + xlogy(self.word_smoothing, estimate.topic_word).sum()
        )

    def posterior(self, model: PLSA, data: DeviceCounts, state: EMState) -> PLSAEstimate:
        return state.estimate

    def describe(self, model: PLSA, corpus: Corpus) -> Traits:
        smoothed = self.doc_smoothing or self.word_smoothing
        return Traits(
            objective=("penalised " if smoothed else "") + "conditional log-likelihood",
            monotone=True,
            doc_smoothing=self.doc_smoothing,
        )
