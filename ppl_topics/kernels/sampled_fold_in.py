"""The exact posterior mean of new documents' proportions, by Gibbs sampling with φ held fixed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int, UInt32

from ppl_topics.kernels.arrays import float_type, normalise, round_up_to_bucket, to_device
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.tokens import mixed

LANES = 32  # documents that are sampled side by side
SHORTEST_BLOCK = 128  # shorter documents are padded to this, to share one compiled program
BLOCK_FLOATS = 2**24


class Sampling(NamedTuple):
    """A chain for each document, whose random numbers follow from its key alone."""

    keys: UInt32[np.ndarray, " D"]
    burn_in: int
    draws: int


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
    counts = counts.sorted_indices()
    tokens = np.repeat(counts.indices, counts.data.astype(np.int64))
    lengths = np.ravel(counts.sum(1)).astype(np.int64)
    starts = lengths.cumsum() - lengths
    # Scaling a word's row changes no draw, and keeps rare words from underflow.
    word_topic = normalise(topic_word.T).astype(float_type())

    # Documents of similar length go together, since a block takes as long as its longest.
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    mean_counts = np.zeros(alpha.shape)
    while len(waiting):
        room = round_up_to_bucket(max(int(lengths[waiting[0]]), SHORTEST_BLOCK))
        lanes = int(np.clip(BLOCK_FLOATS // (room * len(topic_word)), 1, LANES))
        docs, waiting = np.resize(waiting[:lanes], lanes), waiting[lanes:]
        words = tokens.take(starts[docs] + np.arange(room)[:, None], mode="clip")
        block = word_topic[words].swapaxes(1, 2), lengths[docs].astype(np.int32), keys[docs]
        found = TunedJit(_mean_counts)(*block, to_device(alpha[docs].T), burn_in, draws)
        mean_counts[docs] = np.asarray(found).T
    return normalise(alpha + mean_counts)


def _mean_counts(
    phi: Float[Array, "places K lanes"],
    lengths: Int[Array, " lanes"],
    keys: UInt32[Array, " lanes"],
    alpha: Float[Array, "K lanes"],
    burn_in: int,
    draws: int,
) -> Float[Array, "K lanes"]:
    """P(z = k | the other z) ∝ (n[d,k] + α[d,k]) φ[k,v], summed over tokens and averaged.

    ``phi`` has each token's column of φ, looked up once for all sweeps. Lanes are the last axis,
    so that the running sum over topics is vectorised across them.
    """
    topics, longest = jnp.arange(len(alpha))[:, None], lengths.max()

    def sweep(number: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        assigned, counts, total = carry
        sweep_keys = mixed(keys + mixed(jnp.uint32(number)))

        def resample(place: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            assigned, counts, expected = carry
            is_token = place < lengths
            others = counts - (assigned[place] == topics)
            weights = (others + alpha) * phi[place]
            bits = mixed(sweep_keys ^ mixed(jnp.uint32(place)))
            drawn, mass = _draw(weights, (bits >> 8).astype(alpha.dtype) * 2.0**-24)
            drawn = jnp.where(is_token, drawn, -1)
            # Summing the chances, and not the draws, has the same mean and less noise.
            expected += weights * jnp.where(is_token, 1 / mass, 0)
            return assigned.at[place].set(drawn), others + (drawn == topics), expected

        begun = assigned, counts, jnp.zeros_like(total)
        assigned, counts, expected = jax.lax.fori_loop(0, longest, resample, begun)
        return assigned, counts, total + jnp.where(number >= burn_in, expected, 0)

    unassigned, none = jnp.full((len(phi), len(keys)), -1, jnp.int32), jnp.zeros_like(alpha)
    return jax.lax.fori_loop(0, burn_in + draws, sweep, (unassigned, none, none))[2] / draws


def _draw(
    weights: Float[Array, "K lanes"], uniforms: Float[Array, " lanes"]
) -> tuple[Int[Array, " lanes"], Float[Array, " lanes"]]:
    """Draw a topic in proportion to its weight, and also return the sum of the weights."""
    running = jnp.cumsum(weights, 0)
    mass = running[-1]
    return (running[:-1] <= uniforms * mass).sum(0, dtype=jnp.int32), mass
