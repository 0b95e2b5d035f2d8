"""Hofmann's tempered EM, for PLSA and LDA."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray, Scalar, float_type, normalise
from ppl_topics.kernels.layouts import DeviceCounts, footprint
from ppl_topics.kernels.smoothing import log_pseudo_prior
from ppl_topics.kernels.sweep import Expected
from ppl_topics.kernels.tempering import tempered_sweep
from ppl_topics.methods.base import Method, Traits
from ppl_topics.methods.claims import EMStep
from ppl_topics.methods.parts.tau_search import Validation, hold_out_tokens, search_tau
from ppl_topics.models import LDA, PLSA, Model
from ppl_topics.posteriors import GenerativeForm, PointEstimate, Posterior
from ppl_topics.pytree import is_traced, static, traceable_number
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts import InitialPoint


class TemperedData(NamedTuple):
    counts: DeviceCounts
    tau: Any  # This is a schedule, or the Validation on which to find one.


class TemperedState(NamedTuple):
    doc_topic: Float[Array, "D K"]
    topic_word: Float[Array, "K V"]
    expected: Expected
    schedule: Float[Array, " steps"]  # Each step has a τ, and the last one stays.
    steps: Int[Array, ""]
    search_passes: Scalar


class TemperedEM(Method[PLSA | LDA, TemperedState]):
    """EM whose E step is flattened by an exponent τ, which keeps it from overfitting.

        E step:  P(z | d, w) ∝ (θ[d,z] φ[z,w])^τ
        M step:  θ ∝ a + expected counts,  φ ∝ b + expected counts

    At a fixed τ, the objective ℓ/τ + Σ a log θ + Σ b log φ never falls. For LDA, a and b are
    α and β, so τ = 1 is MAP under α + 1 and β + 1. Priors are not learned: one that is left
    out keeps its first value, and the fit warns of that.

    Args:
        tau: a number in (0, 1], or one for each step, of which the last is kept. By default
            it is halfway between 1 and the τ at which the corpus's topics would merge.
        validation_share: choose τ as Hofmann does instead, on this share of the tokens.
        doc_smoothing: a, for PLSA.
        word_smoothing: b, for PLSA.

    Reference: Hofmann, Probabilistic Latent Semantic Analysis, 1999, section 3.6.
    """

    models = (PLSA, LDA)
    learns_priors = False
    shardable = True

    tau: float | Sequence[float] | AnyArray | None = None
    validation_share: float | None = static(default=None)
    doc_smoothing: float = 0.0
    word_smoothing: float = 0.0

    def __post_init__(self) -> None:
        if is_traced(self.tau):
            self.tau = traceable_number("tau", jnp.asarray(self.tau), high=1, above=True)
        elif self.tau is not None:
            given = np.atleast_1d(self.tau).tolist() or [self.tau]
            taus = tuple(checks.number("tau", tau, high=1, above=True) for tau in given)
            self.tau = np.array(taus) if np.ndim(self.tau) else taus[0]
        if self.validation_share is not None:
            if self.tau is not None:
                raise InputError("give tau or validation_share, not both")
            checks.number("validation_share", self.validation_share, high=0.5, above=True)
        self.doc_smoothing = traceable_number("doc_smoothing", self.doc_smoothing)
        self.word_smoothing = traceable_number("word_smoothing", self.word_smoothing)

    def init(
        self, model: PLSA | LDA, data: TemperedData, start: InitialPoint, key: PRNGKeyArray
    ) -> TemperedState:
        schedule, passes = data.tau, jnp.zeros(())
        if isinstance(schedule, Validation):
            pseudo_counts = self.pseudo_counts(model, data.counts)
            tau, passes = search_tau(schedule, model.num_topics, *pseudo_counts, key)
            schedule = tau[None]
        doc_topic, topic_word = start.doc_topic, start.topic_word
        expected = tempered_sweep(data.counts, doc_topic, topic_word, schedule[0], schedule[0])
        return TemperedState(doc_topic, topic_word, expected, schedule, jnp.int32(0), passes)

    def step(
        self, model: PLSA | LDA, data: TemperedData, state: TemperedState, key: PRNGKeyArray
    ) -> tuple[TemperedState, Scalar]:
        a, b = self.pseudo_counts(model, data.counts)
        doc_topic = normalise(state.expected.docs + a)
        topic_word = normalise(state.expected.words.T + b)

        steps = state.steps + 1
        tau = _tau_after(state.schedule, steps)
        expected = tempered_sweep(data.counts, doc_topic, topic_word, tau, tau)
        log_prior = log_pseudo_prior(data.counts, doc_topic, topic_word, a, b)
        state = state._replace(
            doc_topic=doc_topic, topic_word=topic_word, expected=expected, steps=steps
        )
        return state, expected.log_likelihood / tau + log_prior

    def _traceable_prepare(self) -> Callable[[DeviceCounts, Scalar], TemperedData] | None:
        def prepare(counts: DeviceCounts, critical_tau: Scalar) -> TemperedData:
            tau = (1 + critical_tau) / 2 if self.tau is None else self.tau
            return TemperedData(counts, jnp.atleast_1d(jnp.asarray(tau, float_type())))

        is_plain = self.validation_share is None and type(self).prepare is TemperedEM.prepare
        return prepare if is_plain else None

    def pseudo_counts(self, model: PLSA | LDA, counts: DeviceCounts) -> tuple[Any, Any]:
        if isinstance(model, LDA):
            return model.priors(counts.num_words)
        return self.doc_smoothing, self.word_smoothing

    def posterior(self, model: PLSA | LDA, data: TemperedData, state: TemperedState) -> Posterior:
        if isinstance(model, LDA):
            priors = model.priors(data.counts.num_words)
            return PointEstimate(state.doc_topic, state.topic_word, *priors)
        lengths = data.counts.doc_lengths
        doc_prob = lengths / data.counts.sum_over_docs(lengths)
        return GenerativeForm(doc_prob, state.doc_topic, state.topic_word)

    def prepare(self, model: PLSA | LDA, corpus: Corpus, placement: Placement) -> TemperedData:
        if self.validation_share is not None:
            if placement.laid_out.mesh_axes:
                raise InputError("validation_share cannot be used on a mesh: give tau")
            held_out = hold_out_tokens(corpus, model.num_topics, self.validation_share)
            return TemperedData(placement.laid_out, held_out)
        tau = self.tau
        if tau is None:
            tau = (1 + placement.critical_tau) / 2
        return TemperedData(placement.laid_out, np.atleast_1d(tau).astype(float_type()))

    def tuned(self, state: TemperedState) -> dict[str, Any]:
        schedule = np.asarray(state.schedule)
        tau = schedule[min(int(state.steps), len(schedule) - 1)]
        return {"tau": tau, "extra_passes": 1 + float(state.search_passes)}

    @property
    def claim(self) -> EMStep:
        tau: Any = self.tau
        share = self.validation_share
        return EMStep(
            priors="pseudo-counts",
            doc_smoothing=self.doc_smoothing,
            word_smoothing=self.word_smoothing,
            tau=(lambda at: (1 + at.critical_tau) / 2) if tau is None and not share else tau,
            held_out=(share, _lengths_of_both_parts) if share else None,
        )

    def describe(self, model: PLSA | LDA, corpus: Corpus) -> Traits:
        schedule_steps = int(np.size(self.tau)) - 1  # type: ignore[arg-type]
        # The search lays out the training tokens on both sides, and the held-out ones on one.
        layouts = 1.5 if self.validation_share else 0
        return Traits(
            objective="tempered log posterior",
            max_steps=schedule_steps + 500,
            tol=3e-6,
            settles_after=schedule_steps,
            monotone=True,
            working_floats=int(layouts * footprint(corpus.counts, model.num_topics).stored),
            doc_smoothing=self.doc_smoothing,
        )

    def _check_settings(self, model: Model) -> None:
        smoothing = self.doc_smoothing, self.word_smoothing
        if isinstance(model, LDA) and (
            any(not is_traced(amount) and amount for amount in smoothing)
        ):
            raise InputError("LDA's pseudo-counts are its alpha and beta: set those instead")


def _lengths_of_both_parts(data: TemperedData) -> tuple[Array, Array]:
    return data.tau.training.doc_lengths, data.tau.held_out.doc_lengths


def _tau_after(schedule: Float[Array, " steps"], steps: Int[Array, ""]) -> Scalar:
    return schedule[jnp.minimum(steps, len(schedule) - 1)]
