"""The posterior mean of new documents' proportions, by Gibbs sampling with φ held fixed.

A sweep is a fixed number of rounds, and a round draws every ``ROUNDS``-th token of each document
at once. So an accelerator never waits for the host, and a document no longer than that is sampled
exactly. In a longer one, a draw misses only the other draws of its own round.
"""

from functools import partial
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int, UInt32

from ppl_topics.kernels import native
from ppl_topics.kernels.arrays import blocks_of, normalise, round_up_to_bucket, to_device
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.sparse_counts import order_of_draws
from ppl_topics.kernels.tokens import mixed

ROUNDS = 32
# Smaller blocks are padded to these sizes, to share one compiled program.
FEWEST_DOCS, NARROWEST_ROUND = 64, 128


class Sampling(NamedTuple):
    """A chain for each document, whose random numbers follow from its key alone."""

    keys: UInt32[np.ndarray, " D"]
    burn_in: int
    draws: int


class Block(NamedTuple):
    """Some documents, token by token. Padding has a document past the last.

    A token's round is its place in its document plus that document's key, modulo the rounds.
    The keys spread short documents evenly over the rounds.
    """

    doc: Int[Array, " N"]
    word: Int[Array, " N"]
    first_of_doc: Int[Array, " D+1"]
    keys: UInt32[Array, " D"]
    by_round: Int[Array, "rounds width"]  # the tokens that each round draws

    @classmethod
    def of(cls, counts: sp.csr_matrix, keys: UInt32[np.ndarray, " D"]) -> Self:
        counts = counts.sorted_indices()
        word = np.repeat(counts.indices, counts.data.astype(np.int64))
        lengths = np.ravel(counts.sum(1)).astype(np.int64)
        first = np.append(0, lengths.cumsum())
        doc = np.repeat(np.arange(len(keys)), lengths)
        rounds = ((np.arange(len(doc)) - first[doc] + keys[doc]) % ROUNDS).astype(np.uint8)
        sizes = np.bincount(rounds, minlength=ROUNDS)
        width = round_up_to_bucket(max(int(sizes.max()), NARROWEST_ROUND))
        by_round = np.full((ROUNDS, width), len(doc))
        by_round[np.arange(width) < sizes[:, None]] = rounds.argsort(stable=True)
        rows = round_up_to_bucket(max(len(keys), FEWEST_DOCS))
        spare_docs, spare_tokens = (0, rows - len(keys)), (0, by_round.size - len(doc))
        arrays = (
            np.pad(doc, spare_tokens, constant_values=rows).astype(np.int32),
            np.pad(word, spare_tokens).astype(np.int32),
            np.pad(first, spare_docs, "edge").astype(np.int32),
            np.pad(keys, spare_docs),
            by_round.astype(np.int32),
        )
        return cls(*jax.device_put(arrays))


def sampled_proportions(
    counts: sp.csr_matrix,
    topic_word: Float[np.ndarray, "K V"],
    alpha: Float[np.ndarray, "D K"],
    sampling: Sampling,
) -> Float[np.ndarray, "D K"]:
    """E[θ[d] | words of d] = (α[d] + E[n[d]]) / (Σα[d] + N[d]).

    Args:
        counts: whole counts. Every word in them must be possible under some topic.
        topic_word: φ.
        alpha: each document's Dirichlet prior.
        sampling: the keys, and how many sweeps to discard and to average.
    """
    keys, burn_in, draws = sampling
    # Scaling a word's row changes no draw, and keeps rare words from underflow.
    word_topic = to_device(normalise(topic_word.T))
    program = TunedJit(mean_counts, "burn_in", "draws", "kernels")
    settings = {"burn_in": burn_in, "draws": draws, "kernels": native.chosen()}
    proportions = np.empty(alpha.shape)
    # A document holds one row of K numbers for itself, and one for each of its tokens in a round.
    for docs in blocks_of(len(topic_word) * (1 + np.ravel(counts.sum(1)) / ROUNDS)):
        block, own = Block.of(counts[docs], keys[docs]), alpha[docs]
        padded = to_device(np.pad(own, ((0, len(block.keys) - len(own)), (0, 0)), "edge"))
        found = np.asarray(program(block, word_topic, padded, **settings))
        proportions[docs] = normalise(own + found[: len(own)])
    return proportions


def mean_counts(
    block: Block,
    word_topic: Float[Array, "V K"],
    alpha: Float[Array, "D K"],
    *,
    burn_in: int,
    draws: int,
    kernels: str,
) -> Float[Array, "D K"]:
    """P(z = k | the other z) ∝ (n[d,k] + α[d,k]) φ[k,v], summed over tokens and averaged.

    Summing the chances, and not the draws, has the same mean and less noise.
    """

    def natively(block: Block, word_topic: Array, alpha: Array) -> Array:
        schedule = np.array([len(block.by_round), burn_in, draws], np.int32)
        keys = block.keys.view(jnp.int32)
        inputs = [word_topic, alpha, block.word, block.first_of_doc, keys, schedule]
        return native.call("sampled_fold_in", kernels, inputs, [(alpha.shape, alpha.dtype)])[0]

    definition = partial(_in_rounds, burn_in=burn_in, draws=draws)
    return native.twin(kernels, natively, definition, block, word_topic, alpha)


def _in_rounds(
    block: Block,
    word_topic: Float[Array, "V K"],
    alpha: Float[Array, "D K"],
    burn_in: int,
    draws: int,
) -> Float[Array, "D K"]:
    order = order_of_draws(alpha.shape[1])
    word_topic, alpha, topics = word_topic[:, order], alpha[:, order], jnp.arange(len(order))
    doc = block.doc[block.by_round]
    place = (block.by_round - block.first_of_doc[doc]).astype(jnp.uint32)
    tokens = doc, block.word[block.by_round], block.keys[doc], mixed(place)

    def sweep(carry: tuple[Array, Array, Array], number: Array) -> tuple[tuple, None]:
        def draw_round(sums: tuple[Array, Array], of_round: tuple) -> tuple[tuple, Array]:
            (counts, expected), (old, doc, word, key, salt) = sums, of_round
            weights = (counts[doc] - (old[:, None] == topics) + alpha[doc]) * word_topic[word]
            bits = mixed(mixed(key + mixed(number)) ^ salt)
            running = jnp.cumsum(weights, 1)
            mass, uniform = running[:, -1:], (bits >> 8).astype(alpha.dtype)[:, None] * 2.0**-24
            new = (running[:, :-1] <= uniform * mass).sum(1, dtype=jnp.int32)
            counts = counts.at[doc, old].add(-1, mode="drop").at[doc, new].add(1, mode="drop")
            return (counts, expected.at[doc].add(weights / mass, mode="drop")), new

        assigned, counts, total = carry
        begun = counts, jnp.zeros_like(total)
        (counts, expected), assigned = jax.lax.scan(draw_round, begun, (assigned, *tokens))
        return (assigned, counts, total + jnp.where(number >= burn_in, expected, 0)), None

    unassigned = jnp.full(doc.shape, len(topics), jnp.int32)
    begun = unassigned, jnp.zeros(alpha.shape, jnp.int32), jnp.zeros_like(alpha)
    (_, _, total), _ = jax.lax.scan(sweep, begun, jnp.arange(burn_in + draws, dtype=jnp.uint32))
    return total[:, np.argsort(order)] / draws
