"""A short run of the parallel sampler."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.corpus.counts import Totals
from ppl_topics.factors.priors import first_priors, limits_of
from ppl_topics.kernels.arrays import Scalar, in_place_if
from ppl_topics.kernels.collapsed import LEARNING_EVERY, Sums, learn_priors, log_joint
from ppl_topics.kernels.doc_priors import DocPrior
from ppl_topics.kernels.draws import Assignments, assign_topics, resample_topics
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.tokens import FLOATS_PER_TOKEN, MOST_TOKENS, Tokens
from ppl_topics.models import Model
from ppl_topics.models.parts import (
    DirichletProportions,
    DirichletTopics,
    FormulaProportions,
    Part,
    Parts,
    RegressedProportions,
)
from ppl_topics.pytree import static
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts.annealed import AnnealedStart, is_worth_annealing
from ppl_topics.starts.base import InitialPoint, Start, StartContext, point_at
from ppl_topics.starts.random import RandomStart

FEWEST_PASSES = 10  # With fewer passes, the sampler only adds noise.
# The chain is judged after each span of passes, by its mean log joint probability there.
SPAN, FEWEST_SPANS, MOST_SPANS = 32, 3, 20
# It has settled when a span gains under so many nats a token. A cheaper corpus waits for less.
SETTLED_GAIN, DEAR_TOKENS = 0.02, 1_000_000
SWEEPS, MOST_SWEEPS = 50, 200
AVERAGING_EVERY = 4


class Chain(NamedTuple):
    """``log_joint`` sums the objective over the passes that have learned the priors."""

    drawn: Assignments
    prior: DocPrior
    beta: Float[Array, "*K V"]
    sums: Sums
    passes: Int[Array, ""]
    log_joint: Scalar


class SampledStart(Start):
    """The annealed start, then passes of ``ParallelGibbs``, whose last third is averaged.

    The sampler uses the model's α and β, and hands on what it learns of them. For a half that
    has no Dirichlet prior it takes default LDA's, or DMR's if that half has a formula. Counts that
    are not whole get the annealed start alone, and very many topics get no annealing.

    Args:
        passes: how many passes the sampler makes. By default it runs until its log joint
            probability has settled, and half as long again: from 144 to 960 passes in all.
        sweeps: how many sweeps of annealing come first. By default 50, and up to 200 on a small
            corpus, where they are cheap.
    """

    passes: int | None = static(default=None)
    sweeps: int | None = static(default=None)

    holds_values = False
    share_of_budget = 0.8

    def __post_init__(self) -> None:
        self.passes = None if self.passes is None else checks.whole_number("passes", self.passes)
        self.sweeps = None if self.sweeps is None else checks.whole_number("sweeps", self.sweeps)

    def build(self, context: StartContext) -> tuple[InitialPoint, int]:
        placement, parts = context.placement, _sampled_parts(context.model.parts, context.placement)
        shape = placement.total_docs, len(placement.word_totals)
        anneals = is_worth_annealing(shape, placement.word_totals.sum(), context.num_topics)
        sweeps = self.sweeps or SWEEPS * min(int(_patience(placement)), MOST_SWEEPS // SWEEPS)
        first, earlier_passes = (AnnealedStart(sweeps) if anneals else RandomStart()).build(context)
        with context.clock.running():
            tokens = placement.tokens
        key = context.rng.integers(2**32, size=2, dtype=np.uint32)
        chain = context.clock.call(placement.program(_first), tokens, parts, first, key)
        del first  # Its tables are as large as the chain's.

        def run(chain: Chain, done: int, until: int, last: int = 0) -> Chain:
            most = last or self.passes or 3 * SPAN * MOST_SPANS // 2

            def show(label: str, more: int, _: int) -> None:
                context.show_progress(label, done + more, most)

            repeat = context._replace(show_progress=show).repeat
            return repeat("sampling", until - done, _pass, chain, tokens, parts, key, last)

        if self.passes is None:
            chain, done = _settled(chain, run, placement)
        else:
            chain = run(chain, 0, done := 2 * self.passes // 3)
        passes = self.passes or 3 * done // 2
        chain = run(chain, done, passes, last=passes)
        point = context.clock.call(placement.program(_averaged), tokens, parts, chain)
        # What it learned of a prior that only stood in for the model's is not handed on.
        is_own = [_is_sampled(part) for part in context.model.parts]
        priors = tuple(x if own else None for x, own in zip(point.priors, is_own, strict=True))
        point = point._replace(
            priors=priors if any(is_own) else None,
            prior_parameters=point.prior_parameters if is_own[0] else None,
        )
        return point, earlier_passes + passes + 2

    def within(self, passes: int) -> Start:
        sweeps = min(self.sweeps or SWEEPS, passes // 3)
        if passes - sweeps - 3 < FEWEST_PASSES:
            return AnnealedStart().within(passes)
        return self.replace(passes=passes - sweeps - 3, sweeps=sweeps)

    def working_floats(self, corpus: Corpus) -> int:
        return (FLOATS_PER_TOKEN + 1) * int(corpus.num_tokens)

    def usable_on(self, corpus: Totals) -> Start:
        has_tokens = corpus.has_whole_counts and corpus.num_tokens <= MOST_TOKENS
        return self if has_tokens else AnnealedStart(self.sweeps or SWEEPS)


def sampled_priors(model: Model) -> tuple[str, ...]:
    """The names of the model's own priors that the sampler uses, and so has values for."""
    return tuple(name for part in model.parts if _is_sampled(part) for name in part.priors)


def _is_sampled(part: Part) -> bool:
    return part.is_conjugate and bool(part.priors or isinstance(part, FormulaProportions))


def _sampled_parts(parts: Parts, placement: Placement) -> Parts:
    """Each half, or else the Dirichlet prior that is nearest to it."""
    (proportions, topics), size, words = parts, placement.num_topics, placement.word_totals
    totals = Totals(float(words.sum()), 0, placement.total_docs, len(words), True)
    if not _is_sampled(topics):
        topics = DirichletTopics(size).bounded_for(totals)
    if _is_sampled(proportions):
        return Parts(proportions, topics)
    if isinstance(proportions, FormulaProportions) and proportions.columns:
        regressed = RegressedProportions(size, proportions.formula, coding=proportions.coding)
        return Parts(regressed, topics)
    return Parts(DirichletProportions(size).bounded_for(totals), topics)


def _patience(placement: Placement) -> float:
    """How many times smaller a gain is worth waiting for than in a corpus whose passes are dear."""
    return max(DEAR_TOKENS / float(placement.word_totals.sum()), 1) ** 2


def _settled(
    chain: Chain, run: Callable[[Chain, int, int], Chain], placement: Placement
) -> tuple[Chain, int]:
    """The chain once it has stopped gaining, and how many passes that took."""
    num_tokens, totals = float(placement.word_totals.sum()), [0.0]
    small = SETTLED_GAIN / _patience(placement)
    for spans in range(1, MOST_SPANS + 1):
        chain = run(chain, (spans - 1) * SPAN, spans * SPAN)
        totals.append(float(placement.read(chain.log_joint)))
        # The gain is taken over the last third of the spans, so that noise does not end the chain.
        means, back = np.diff(totals) * LEARNING_EVERY / SPAN / num_tokens, spans // FEWEST_SPANS
        if back and means[-1] - means[-1 - back] < small * back:
            break
    return chain, spans * SPAN


def _uniforms(tokens: Tokens, key: UInt32[Array, " 2"], index: int | Array) -> Float[Array, " N"]:
    return tokens.uniforms(jax.random.wrap_key_data(key + jnp.uint32(index), impl="threefry2x32"))


def _first(tokens: Tokens, parts: Parts, start: InitialPoint, key: UInt32[Array, " 2"]) -> Chain:
    drawn = assign_topics(tokens, start.doc_topic, start.topic_word.T, _uniforms(tokens, key, 0))
    prior, beta = first_priors(parts, tokens.documents, start.learned)
    sums = Sums.of_nothing(tokens, parts.topics.num_topics)
    return Chain(drawn, prior, beta, sums, jnp.int32(0), jnp.zeros(()))


def _pass(
    _: Int[Array, ""],
    chain: Chain,
    tokens: Tokens,
    parts: Parts,
    key: UInt32[Array, " 2"],
    last: int,
) -> Chain:
    """``last`` is the pass with which the averaging ends, or zero before the averaging."""
    passes, uniforms = chain.passes + 1, _uniforms(tokens, key, chain.passes + 1)
    drawn = resample_topics(
        tokens, chain.drawn, chain.prior.alpha, chain.beta, uniforms, at_once=True
    )

    def learned() -> tuple[DocPrior, Array, Scalar]:
        limits = limits_of(parts.topics)
        prior, beta = learn_priors(tokens, drawn, chain.prior, chain.beta, limits)
        return prior, beta, chain.log_joint + log_joint(tokens, drawn, prior.alpha, beta)

    unchanged = chain.prior, chain.beta, chain.log_joint
    prior, beta, total = jax.lax.cond(
        chain.passes % LEARNING_EVERY == 0, learned, lambda: unchanged
    )
    kept = (last > 0) & ((last - passes) % AVERAGING_EVERY == 0)
    sums = in_place_if(kept, Sums.plus, chain.sums, drawn, beta)
    return Chain(drawn, prior, beta, sums, passes, total)


def _averaged(tokens: Tokens, parts: Parts, chain: Chain) -> InitialPoint:
    alpha, beta, sums = chain.prior.alpha, chain.beta, chain.sums
    point = point_at(tokens.documents, sums.means(alpha, beta))
    if "alpha" in parts.chosen:
        alpha = alpha + _lost_to_mean_field(tokens.documents, sums.docs / sums.samples)
        alpha = jnp.minimum(alpha, parts.learned["alpha"].bounds[1])
    return point._replace(priors=(alpha, beta), prior_parameters=chain.prior.parameters)


def _lost_to_mean_field(data: DeviceCounts, counts: Float[Array, "D K"]) -> Float[Array, " K"]:
    """The tokens of each topic that a document loses, on average, when mean field takes over.

    Mean field weighs a topic by exp ψ(n + α), which is about n + α − ½. So it drops each topic of
    which the sampler gives a document less than half a token, and the prior must stand in for them.
    """
    return data.mean_over_docs(jnp.where(counts < 0.5, counts, 0))
