"""What the collapsed samplers share: learning the priors, keeping samples, and several chains."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.factors.priors import first_priors, limits_of, prior_on_proportions
from ppl_topics.kernels.arrays import Scalar, in_place_if
from ppl_topics.kernels.collapsed import LEARNING_EVERY, Sums, learn_priors, log_joint
from ppl_topics.kernels.draws import Assignments, assign_topics, compact, resample_topics
from ppl_topics.kernels.regression import LARGEST_MOVE
from ppl_topics.kernels.sparse_counts import Counts, SparseCounts, with_values
from ppl_topics.kernels.tokens import FLOATS_PER_TOKEN, MOST_TOKENS, Tokens, sample_floats
from ppl_topics.methods.base import Method, Traits
from ppl_topics.methods.claims import GibbsSweep, Schedule
from ppl_topics.models import DMR, LDA, Model
from ppl_topics.posteriors import GibbsSamples, Posterior
from ppl_topics.posteriors.collapsed import UnmatchedChains
from ppl_topics.pytree import static
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts import InitialPoint
from ppl_topics.starts.annealed import is_worth_annealing

BURN_IN, THIN = 300, 10


class Kept(NamedTuple):
    """The sums of all kept samples, and a ring that stores the counts of the last of them."""

    sums: Sums
    docs: Counts
    words: Counts


class GibbsState(NamedTuple):
    """With several chains, every array but the two counters has a first axis of chains."""

    assignments: Assignments
    alpha: Float[Array, "*D K"]
    beta: Float[Array, "*K V"]
    parameters: Mapping[str, Array] | None
    kept: Kept
    steps: Int[Array, ""]


_BY_CHAIN: Any = GibbsState(0, 0, 0, 0, Kept(Sums(0, 0, 0, None), 0, 0), None)  # type: ignore[arg-type]
_SAMPLES_BY_CHAIN: Any = GibbsSamples(0, 0, 0, 0, 0, 0, None, parameters=0)  # type: ignore[arg-type]


class CollapsedSampler(Method[Model, GibbsState]):
    """A subclass says whether documents are drawn at once, and where the randomness comes from."""

    models = (LDA, DMR)
    needs_whole_counts = True
    at_once: ClassVar[bool]

    burn_in: int = BURN_IN
    thin: int = THIN
    num_draws: int = static(default=20)
    chains: int = static(default=1, kw_only=True)

    def __post_init__(self) -> None:
        self.burn_in = checks.whole_number("burn_in", self.burn_in, minimum=0)
        self.thin = checks.whole_number("thin", self.thin)
        self.num_draws = checks.whole_number("num_draws", self.num_draws)
        self.chains = checks.whole_number("chains", self.chains)

    @abstractmethod
    def uniforms(self, data: Tokens, key: PRNGKeyArray) -> Float[Array, " N"]:
        """A random number for each token."""

    def init(
        self, model: Model, data: Tokens, start: InitialPoint, key: PRNGKeyArray
    ) -> GibbsState:
        def begin(point: tuple[Any, ...], key: PRNGKeyArray) -> GibbsState:
            doc_topic, topic_word, prior, beta = point
            drawn = assign_topics(data, doc_topic, topic_word.T, self.uniforms(data, key))
            rings = (_ring(counts, self.num_draws) for counts in compact(data, drawn)[1:3])
            kept = Kept(Sums.of_nothing(data, model.num_topics), *rings)
            return GibbsState(drawn, prior.alpha, beta, prior.parameters, kept, jnp.int32(0))

        points = [
            (p.doc_topic, p.topic_word, *first_priors(model.parts, data.documents, p.learned))
            for p in (start, *start.others)
        ]
        if self.chains == 1:
            return begin(points[0], key)
        each = [points[chain % len(points)] for chain in range(self.chains)]
        keys = jax.random.split(key, self.chains)
        stacked = jax.tree.map(lambda *parts: jnp.stack(parts), *each)
        return jax.vmap(begin, out_axes=_BY_CHAIN)(stacked, keys)

    def step(
        self, model: Model, data: Tokens, state: GibbsState, key: PRNGKeyArray
    ) -> tuple[GibbsState, Scalar]:
        def advance(state: GibbsState, key: PRNGKeyArray) -> tuple[GibbsState, Scalar]:
            alpha, beta = state.alpha, state.beta
            prior = prior_on_proportions(model.parts.proportions, data.documents, _priors_of(state))
            uniforms, steps = self.uniforms(data, key), state.steps + 1
            drawn = resample_topics(
                data, state.assignments, alpha, beta, uniforms, at_once=self.at_once
            )
            burning_in = steps <= self.burn_in
            prior, beta = jax.lax.cond(
                burning_in & (state.steps % LEARNING_EVERY == 0),
                lambda: learn_priors(data, drawn, prior, beta, limits_of(model.parts.topics)),
                lambda: (prior, beta),
            )
            keep = ~burning_in & ((steps - self.burn_in) % self.thin == 0)
            kept = in_place_if(keep, _with_sample, state.kept, data, drawn, beta)
            objective = log_joint(data, drawn, prior.alpha, beta) + prior.log_density
            return GibbsState(drawn, prior.alpha, beta, prior.parameters, kept, steps), objective

        if self.chains == 1:
            return advance(state, key)
        keys = jax.random.split(key, self.chains)
        state, objectives = jax.vmap(advance, (_BY_CHAIN, 0), (_BY_CHAIN, 0))(state, keys)
        return state, objectives.mean()

    def posterior(self, model: Model, data: Tokens, state: GibbsState) -> Posterior:
        def of_chain(state: GibbsState) -> GibbsSamples:
            count, alpha, beta = state.kept.sums.samples, state.alpha, state.beta
            kept = in_place_if(count == 0, _with_sample, state.kept, data, state.assignments, beta)
            arrays = *kept.sums.means(alpha, beta), alpha, beta, kept.docs, kept.words, count
            return GibbsSamples(*arrays, parameters=state.parameters)

        if self.chains == 1:
            return of_chain(state)
        return UnmatchedChains(jax.vmap(of_chain, (_BY_CHAIN,), _SAMPLES_BY_CHAIN)(state))

    def prepare(self, model: Model, corpus: Corpus, placement: Placement) -> Tokens:
        return placement.tokens

    def within(self, steps: int) -> Self:
        burn_in = int(0.6 * steps) if self.burn_in == BURN_IN else self.burn_in
        thin = max((steps - burn_in) // self.num_draws, 1) if self.thin == THIN else self.thin
        return self.replace(burn_in=burn_in, thin=thin)

    def sweep_claim(self, *, frozen_words: bool, rounds: int | None = None) -> GibbsSweep:
        return GibbsSweep(
            topics=lambda state: state.assignments.topic,
            values=_priors_of,
            chains=self.chains,
            frozen_words=frozen_words,
            rounds=rounds,
            schedule=Schedule(
                burn_in=self.burn_in,
                thin=self.thin,
                num_draws=self.num_draws,
                learning_every=LEARNING_EVERY,
                largest_move=LARGEST_MOVE,
            ),
        )

    def describe(self, model: Model, corpus: Corpus) -> Traits:
        stored = self.num_draws * sample_floats(corpus.counts, model.num_topics)
        anneals = is_worth_annealing(corpus.counts.shape, corpus.num_tokens, model.num_topics)
        return Traits(
            objective="log joint probability",
            max_steps=self.burn_in + self.thin * self.num_draws,
            tol=0,
            settles_after=self.burn_in,
            passes_per_step=self.chains,
            state_floats=self.chains * (int(corpus.num_tokens) + stored),
            working_floats=FLOATS_PER_TOKEN * int(corpus.num_tokens),
            num_starts=self.chains,
            start="annealed" if anneals else "random",
        )

    def check(self, model: Model, corpus: Corpus) -> None:
        super().check(model, corpus)
        if corpus.num_tokens > MOST_TOKENS:
            raise InputError(f"{type(self).__name__} takes at most {MOST_TOKENS:,} tokens")


def _priors_of(state: GibbsState) -> dict[str, Any]:
    return {"alpha": state.alpha, "beta": state.beta, **(state.parameters or {})}


def _ring(counts: Counts, samples: int) -> Counts:
    if isinstance(counts, SparseCounts):
        counts = counts.replace(topic=counts.topic.astype(np.min_scalar_type(counts.num_topics)))
    return with_values(counts, lambda values: jnp.zeros((samples, *values.shape), values.dtype))


def _with_sample(
    kept: Kept, tokens: Tokens, drawn: Assignments, beta: Float[Array, "*K V"]
) -> Kept:
    drawn = compact(tokens, drawn)

    def stored(ring: Array, values: Array) -> Array:
        slot = kept.sums.samples % len(ring)
        return jax.lax.dynamic_update_index_in_dim(ring, values.astype(ring.dtype), slot, 0)

    docs, words = (
        with_values(kept.docs, stored, drawn.docs),
        with_values(kept.words, stored, drawn.words),
    )
    return Kept(kept.sums.plus(drawn, beta), docs, words)
