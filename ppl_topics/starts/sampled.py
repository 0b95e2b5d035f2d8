"""A short run of the parallel sampler."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.corpus.counts import Totals
from ppl_topics.factors.priors import first_priors, limits_of
from ppl_topics.kernels.arrays import in_place_if
from ppl_topics.kernels.collapsed import LEARNING_EVERY, Sums, learn_priors
from ppl_topics.kernels.doc_priors import DocPrior
from ppl_topics.kernels.draws import Assignments, assign_topics, resample_topics
from ppl_topics.kernels.tokens import FLOATS_PER_TOKEN, MOST_TOKENS, Tokens
from ppl_topics.models import LDA, Model
from ppl_topics.pytree import static
from ppl_topics.starts.annealed import AnnealedStart
from ppl_topics.starts.base import InitialPoint, Start, StartContext, point_at

AVERAGING_EVERY = 5
FEWEST_PASSES = 10  # With fewer passes, the sampler only adds noise.


class Chain(NamedTuple):
    drawn: Assignments
    prior: DocPrior
    beta: Float[Array, "*K V"]
    sums: Sums


class SampledStart(Start):
    """The annealed start, then passes of ``ParallelGibbs``, whose last third is averaged.

    The sampler uses the model's α and β, and hands on what it learns of them. For a model that
    has none, it takes default LDA's. Counts that are not whole get the annealed start alone.

    Args:
        passes: how many passes the sampler makes.
        sweeps: how many sweeps of annealing come first.
    """

    passes: int = static(default=400)
    sweeps: int = static(default=50)

    holds_values = False
    share_of_budget = 0.8

    def __post_init__(self) -> None:
        self.passes = checks.whole_number("passes", self.passes)
        self.sweeps = checks.whole_number("sweeps", self.sweeps)

    def build(self, context: StartContext) -> tuple[InitialPoint, int]:
        annealed, earlier_passes = AnnealedStart(self.sweeps).build(context)
        parts = context.model.parts
        has_priors = parts.are_conjugate and "beta" in parts.priors
        model = context.model if has_priors else LDA(context.num_topics)
        with context.clock.running():
            tokens = context.placement.tokens
        key = context.rng.integers(2**32, size=2, dtype=np.uint32)
        samples = self.passes // (3 * AVERAGING_EVERY) + 1
        program = context.placement.program
        chain = context.clock.call(program(_first), tokens, model, annealed, key)
        shared = tokens, model, key, self.passes, samples
        chain = context.repeat("sampling", self.passes, _pass, chain, *shared)
        point = context.clock.call(program(_averaged), tokens, chain)
        passes = earlier_passes + self.passes + 2
        learned = {
            "priors": (chain.prior.alpha, chain.beta),
            "prior_parameters": chain.prior.parameters,
        }
        return point._replace(**learned) if has_priors else point, passes

    def within(self, passes: int) -> Start:
        sweeps = min(self.sweeps, passes // 3)
        if passes - sweeps - 3 < FEWEST_PASSES:
            return AnnealedStart().within(passes)
        return self.replace(passes=passes - sweeps - 3, sweeps=sweeps)

    def working_floats(self, corpus: Corpus) -> int:
        return (FLOATS_PER_TOKEN + 1) * int(corpus.num_tokens)

    def usable_on(self, corpus: Totals) -> Start:
        has_tokens = corpus.has_whole_counts and corpus.num_tokens <= MOST_TOKENS
        return self if has_tokens else AnnealedStart(self.sweeps)


def _uniforms(tokens: Tokens, key: UInt32[Array, " 2"], index: int | Array) -> Float[Array, " N"]:
    return tokens.uniforms(jax.random.wrap_key_data(key + jnp.uint32(index), impl="threefry2x32"))


def _first(tokens: Tokens, model: Model, start: InitialPoint, key: UInt32[Array, " 2"]) -> Chain:
    drawn = assign_topics(tokens, start.doc_topic, start.topic_word.T, _uniforms(tokens, key, 0))
    prior, beta = first_priors(model.parts, tokens.documents, start.learned)
    sums = Sums.of_nothing(tokens, model.num_topics)
    return Chain(drawn, prior, beta, sums)


def _pass(
    index: Int[Array, ""],
    chain: Chain,
    tokens: Tokens,
    model: Model,
    key: UInt32[Array, " 2"],
    passes: int,
    samples: int,
) -> Chain:
    uniforms = _uniforms(tokens, key, index + 1)
    drawn = resample_topics(
        tokens, chain.drawn, chain.prior.alpha, chain.beta, uniforms, at_once=True
    )
    left = passes - 1 - index
    prior, beta = jax.lax.cond(
        index % LEARNING_EVERY == 0,
        lambda: learn_priors(tokens, drawn, chain.prior, chain.beta, limits_of(model.parts.topics)),
        lambda: (chain.prior, chain.beta),
    )
    kept = (left % AVERAGING_EVERY == 0) & (left < samples * AVERAGING_EVERY)
    sums = in_place_if(kept, Sums.plus, chain.sums, drawn, beta)
    return Chain(drawn, prior, beta, sums)


def _averaged(tokens: Tokens, chain: Chain) -> InitialPoint:
    return point_at(tokens.documents, chain.sums.means(chain.prior.alpha, chain.beta))
