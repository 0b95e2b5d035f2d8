"""What the collapsed samplers share: learning the priors, and keeping samples."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ppl_topics import checks
from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import Scalar, choose, normalise
from ppl_topics.kernels.dirichlet import count_gains
from ppl_topics.kernels.priors import minka_step
from ppl_topics.kernels.special import digamma, log_gamma
from ppl_topics.kernels.tokens import (
    Assignments,
    Tokens,
    assign_topics,
    resample_topics,
    topic_totals,
)
from ppl_topics.methods.base import Method, Traits
from ppl_topics.models import LDA, Model
from ppl_topics.posteriors import GibbsSamples
from ppl_topics.pytree import static
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts import InitialPoint

MOST_TOKENS = 2**31 - 1


class GibbsState(NamedTuple):
    assignments: Assignments
    samples: GibbsSamples
    steps: Int[Array, ""]


class CollapsedSampler(Method[LDA, GibbsState]):
    """A subclass says whether documents are drawn at once, and where the randomness comes from."""

    models = (LDA,)
    needs_whole_counts = True
    at_once: ClassVar[bool]

    burn_in: int = 300
    thin: int = 10
    num_draws: int = static(default=20)

    def __post_init__(self) -> None:
        self.burn_in = checks.whole_number("burn_in", self.burn_in, minimum=0)
        self.thin = checks.whole_number("thin", self.thin)
        self.num_draws = checks.whole_number("num_draws", self.num_draws)

    @abstractmethod
    def uniforms(self, data: Tokens, key: PRNGKeyArray) -> Float[Array, " N"]:
        """A random number for each token."""

    def init(self, model: LDA, data: Tokens, start: InitialPoint, key: PRNGKeyArray) -> GibbsState:
        uniforms = self.uniforms(data, key)
        assignments = assign_topics(data, start.doc_topic, start.topic_word.T, uniforms)
        samples = GibbsSamples(
            start.doc_topic,
            start.topic_word,
            *model.priors(len(assignments.words)),
            doc_counts=jnp.zeros((self.num_draws, *assignments.docs.shape), jnp.int32),
            word_counts=jnp.zeros((self.num_draws, *assignments.words.shape), jnp.int32),
            num_samples=jnp.int32(0),
        )
        return GibbsState(assignments, samples, jnp.int32(0))

    def step(
        self, model: LDA, data: Tokens, state: GibbsState, key: PRNGKeyArray
    ) -> tuple[GibbsState, Scalar]:
        alpha, beta = jnp.asarray(state.samples.alpha), jnp.asarray(state.samples.beta)
        drawn = resample_topics(
            data, state.assignments, alpha, beta, self.uniforms(data, key), at_once=self.at_once
        )
        totals = topic_totals(data, drawn)
        steps = state.steps + 1
        burning_in = steps <= self.burn_in
        if model.learned_priors:
            alpha, beta = jax.lax.cond(
                burning_in,
                lambda: _learn_priors(model, data, drawn, totals, alpha, beta),
                lambda: (alpha, beta),
            )
        keep = ~burning_in & ((steps - self.burn_in) % self.thin == 0)
        # A loop of no turn or one works in place, where a conditional would copy the stored counts.
        samples = jax.lax.fori_loop(
            0,
            keep.astype(int),
            lambda _, samples: _with_sample(samples, drawn),
            state.samples.replace(alpha=alpha, beta=beta),
        )
        return GibbsState(drawn, samples, steps), _log_joint(data, drawn, totals, alpha, beta)

    def posterior(self, model: LDA, data: Tokens, state: GibbsState) -> GibbsSamples:
        kept = state.samples
        latest = _with_sample(kept, state.assignments).replace(num_samples=kept.num_samples)
        return choose(jnp.asarray(kept.num_samples == 0), latest, kept)

    def prepare(self, model: LDA, corpus: Corpus, placement: Placement) -> Tokens:
        return placement.tokens()

    def describe(self, model: LDA, corpus: Corpus) -> Traits:
        stored = self.num_draws * model.num_topics * (corpus.num_docs + corpus.num_words)
        return Traits(
            objective="log joint probability",
            max_steps=self.burn_in + self.thin * self.num_draws,
            tol=0,
            settles_after=self.burn_in,
            state_floats=3 * int(corpus.num_tokens) + stored,
        )

    def check(self, model: Model, corpus: Corpus) -> None:
        super().check(model, corpus)
        if corpus.num_tokens > MOST_TOKENS:
            raise InputError(f"{type(self).__name__} takes at most {MOST_TOKENS:,} tokens")


def _learn_priors(
    model: LDA,
    data: Tokens,
    drawn: Assignments,
    totals: Int[Array, " K"],
    alpha: Float[Array, " K"],
    beta: Float[Array, "*K V"],
) -> tuple[Array, Array]:
    """A step of Minka's fixed point for each prior that is learned."""
    if learned := model.learning("alpha"):
        above = data.documents.across_devices(count_gains(digamma, drawn.docs, alpha[None]).columns)
        below = digamma(data.documents.doc_lengths + alpha.sum()) - digamma(alpha.sum())
        alpha = minka_step(alpha, above, data.documents.sum_over_docs(below), learned.symmetric)
    if learned := model.learning("beta"):
        above = count_gains(digamma, drawn.words, beta[:, None]).rows
        below = digamma(totals + beta.sum()) - digamma(beta.sum())
        beta = minka_step(beta, above, below.sum(), learned.symmetric)
    return alpha, beta


def _log_joint(
    data: Tokens,
    drawn: Assignments,
    totals: Int[Array, " K"],
    alpha: Float[Array, " K"],
    beta: Float[Array, "*K V"],
) -> Scalar:
    """log p(words, topics), with θ and φ integrated out."""
    of_docs = count_gains(log_gamma, drawn.docs, alpha[None]).rows
    of_docs += log_gamma(alpha.sum()) - log_gamma(data.documents.doc_lengths + alpha.sum())
    of_topics = count_gains(log_gamma, drawn.words, jnp.atleast_2d(beta).T).columns
    of_topics += log_gamma(beta.sum(-1)) - log_gamma(totals + beta.sum(-1))
    return data.documents.sum_over_docs(of_docs) + of_topics.sum()


def _with_sample(samples: GibbsSamples, drawn: Assignments) -> GibbsSamples:
    """Add a sample to the running means and the ring of stored counts."""
    kept = samples.num_samples
    weight, slot = 1 / (kept + jnp.ones(())), kept % len(samples.doc_counts)
    doc_topic, topic_word = (
        normalise(drawn.docs + samples.alpha),
        normalise(drawn.words.T + samples.beta),
    )
    return samples.replace(
        doc_topic=(1 - weight) * samples.doc_topic + weight * doc_topic,
        topic_word=(1 - weight) * samples.topic_word + weight * topic_word,
        doc_counts=jax.lax.dynamic_update_index_in_dim(samples.doc_counts, drawn.docs, slot, 0),
        word_counts=jax.lax.dynamic_update_index_in_dim(samples.word_counts, drawn.words, slot, 0),
        num_samples=kept + 1,
    )
