"""Hofmann's choice of τ: lower it for as long as held-out tokens become more likely."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import Scalar, normalise
from ppl_topics.kernels.layouts import DeviceCounts, lay_out
from ppl_topics.kernels.smoothing import light_smoothing
from ppl_topics.kernels.sweep import Expected, sweep
from ppl_topics.kernels.tempering import tempered_sweep

COOLING = 0.95
SWEEPS_PER_ROUND = 20
MOST_ROUNDS = 30
PATIENCE = 2  # The search ends after this many values of τ in a row do no better.
REAL_GAIN = 1e-3  # A τ does better if it gains this many nats for each held-out token.


class Validation(NamedTuple):
    training: DeviceCounts
    held_out: DeviceCounts
    scoring_smoothing: tuple[float, float]  # This keeps the score of unsmoothed PLSA finite.


class Search(NamedTuple):
    expected: Expected
    tau: Scalar
    best_tau: Scalar
    best_score: Scalar
    last_score: Scalar
    misses: Int[Array, ""]
    rounds: int


def hold_out_tokens(corpus: Corpus, num_topics: int, share: float) -> Validation:
    """Split the tokens at random; whole entries, if the counts are fractional."""
    rng = np.random.default_rng(0)
    held_out, counts = corpus.counts.copy(), corpus.counts.data
    if corpus.has_whole_counts:
        held_out.data = rng.binomial(counts, share)
    else:
        held_out.data = counts * (rng.random(len(counts)) < share)
    held_out.eliminate_zeros()
    training = corpus.counts - held_out
    if not (held_out.nnz and training.nnz):
        raise InputError(f"{corpus.num_tokens:g} tokens are too few to choose tau: give one")
    return Validation(
        lay_out(training, num_topics),
        lay_out(held_out, num_topics, docs_only=True),
        light_smoothing(corpus.num_tokens, corpus.num_docs, corpus.num_words, num_topics),
    )


def search_tau(
    data: Validation,
    num_topics: int,
    a: float | Float[Array, " K"],
    b: float | Float[Array, "#K V"],
    key: PRNGKeyArray,
) -> tuple[Scalar, Scalar]:
    """The best τ, and the passes that it took to find.

    From τ = 1, run rounds of sweeps while they help, then lower τ. Each τ is judged by its last
    round, since the fit will not stop early. The search starts at random, since the fit's own
    start has seen the held-out tokens.
    """

    def one_round(search: Search) -> Search:
        def one_sweep(_: int, expected: Expected) -> Expected:
            doc_topic, topic_word = normalise(expected.docs + a), normalise(expected.words.T + b)
            return tempered_sweep(data.training, doc_topic, topic_word, search.tau, search.tau)

        expected = jax.lax.fori_loop(0, SWEEPS_PER_ROUND, one_sweep, search.expected)
        doc_topic = normalise(expected.docs + jnp.maximum(a, data.scoring_smoothing[0]))
        topic_word = normalise(expected.words.T + jnp.maximum(b, data.scoring_smoothing[1]))
        score = sweep(data.held_out, doc_topic, topic_word.T).log_likelihood
        real_gain = REAL_GAIN * data.held_out.doc_lengths.sum()
        settled = score <= search.last_score + real_gain
        leads = settled & (score > search.best_score + real_gain)
        return Search(
            expected,
            tau=jnp.where(settled, COOLING * search.tau, search.tau),
            best_tau=jnp.where(leads, search.tau, search.best_tau),
            best_score=jnp.where(leads, score, search.best_score),
            last_score=score,
            misses=jnp.where(leads, 0, search.misses + settled),
            rounds=search.rounds + 1,
        )

    num_docs = data.training.num_docs
    noise = jax.random.exponential(key, (num_docs + data.training.num_words, num_topics))
    one, worst = jnp.ones(()), jnp.full((), -jnp.inf)
    expected = Expected(noise[:num_docs], noise[num_docs:], one)
    last = jax.lax.while_loop(
        lambda search: (search.misses < PATIENCE) & (search.rounds < MOST_ROUNDS),
        one_round,
        Search(expected, one, one, worst, worst, jnp.int32(0), 0),
    )
    return last.best_tau, one * last.rounds * SWEEPS_PER_ROUND
