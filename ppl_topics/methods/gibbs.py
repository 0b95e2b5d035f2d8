"""Collapsed Gibbs sampling for LDA."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ppl_topics import checks
from ppl_topics.data import Corpus
from ppl_topics.kernels.arrays import Scalar, choose, normalise
from ppl_topics.kernels.dirichlet import log_evidence
from ppl_topics.kernels.priors import minka_prior
from ppl_topics.kernels.tokens import Assignments, Tokens, assign_topics, resample_topics
from ppl_topics.methods.base import Method, Traits
from ppl_topics.models import LDA
from ppl_topics.posteriors.collapsed import GibbsSamples
from ppl_topics.pytree import static
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts import InitialPoint


class GibbsState(NamedTuple):
    assignments: Assignments
    samples: GibbsSamples
    steps: Int[Array, ""]


class Gibbs(Method[LDA, GibbsState]):
    """The exact collapsed sampler. A step draws each token's topic in turn from

        P(z = k | the rest) ∝ (n[d,k] + α[k]) (n[v,k] + β[v]) / (n[k] + Σβ)

    where the counts leave that token out. The estimates are the posterior means of θ and φ,
    averaged over the kept samples; until one is kept they come from the latest. Priors that
    are left out follow Minka's fixed point during burn-in, and then stay fixed. The history
    holds log p(words, topics). The sampler is sequential, so run it on a CPU.

    Args:
        burn_in: the steps before the first sample is kept.
        thin: the steps from one kept sample to the next.
        num_draws: how many of the last kept samples to store, for intervals and diagnostics.

    Reference: Griffiths and Steyvers, Finding scientific topics, 2004.
    """

    models = (LDA,)
    needs_whole_counts = True

    burn_in: int = 300
    thin: int = 10
    num_draws: int = static(default=20)

    def __post_init__(self) -> None:
        self.burn_in = checks.whole_number("burn_in", self.burn_in, minimum=0)
        self.thin = checks.whole_number("thin", self.thin)
        self.num_draws = checks.whole_number("num_draws", self.num_draws)

    def init(self, model: LDA, data: Tokens, start: InitialPoint, key: PRNGKeyArray) -> GibbsState:
        assignments = assign_topics(data, start.doc_topic, start.topic_word.T, key)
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
        assignments = resample_topics(data, state.assignments, alpha, beta, key)
        docs, words = assignments.docs.astype(alpha.dtype), assignments.words.T.astype(beta.dtype)

        steps = state.steps + 1
        burning_in = steps <= self.burn_in
        if learned := model.learning("alpha"):
            alpha = choose(burning_in, minka_prior(alpha, docs, symmetric=learned.symmetric), alpha)
        if learned := model.learning("beta"):
            beta = choose(burning_in, minka_prior(beta, words, symmetric=learned.symmetric), beta)

        keep = ~burning_in & ((steps - self.burn_in) % self.thin == 0)
        samples = _record(
            state.samples.replace(alpha=alpha, beta=beta),
            assignments,
            normalise(docs + alpha),
            normalise(words + beta),
            keep,
        )
        log_joint = log_evidence(docs, alpha) + log_evidence(words, beta)
        return GibbsState(assignments, samples, steps), log_joint

    def posterior(self, model: LDA, data: Tokens, state: GibbsState) -> GibbsSamples:
        return state.samples

    def prepare(self, model: LDA, corpus: Corpus, placement: Placement) -> Tokens:
        entries = corpus.counts.tocoo()
        doc, word = (np.repeat(ids.astype(np.int32), entries.data) for ids in entries.coords)
        return jax.device_put(Tokens(doc, word))  # type: ignore[arg-type]

    def describe(self, model: LDA, corpus: Corpus) -> Traits:
        stored = self.num_draws * model.num_topics * (corpus.num_docs + corpus.num_words)
        return Traits(
            objective="log joint probability",
            max_steps=self.burn_in + self.thin * self.num_draws,
            tol=0,
            settles_after=self.burn_in,
            state_floats=2 * int(corpus.num_tokens) + stored,
        )


def _record(
    samples: GibbsSamples,
    latest: Assignments,
    doc_topic: Float[Array, "D K"],
    topic_word: Float[Array, "K V"],
    keep: Array,
) -> GibbsSamples:
    """Add a kept sample to the running means and the ring of stored counts."""
    kept = samples.num_samples
    take = keep | (kept == 0)
    weight = take / (kept + 1)
    slot = kept % len(samples.doc_counts)

    def stored(ring: Array, counts: Array) -> Array:
        return ring.at[slot].set(jnp.where(take, counts, ring[slot]))

    return samples.replace(
        doc_topic=(1 - weight) * samples.doc_topic + weight * doc_topic,
        topic_word=(1 - weight) * samples.topic_word + weight * topic_word,
        doc_counts=stored(jnp.asarray(samples.doc_counts), latest.docs),
        word_counts=stored(jnp.asarray(samples.word_counts), latest.words),
        num_samples=kept + keep,
    )
