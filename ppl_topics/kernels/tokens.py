"""Drawing a topic for one token after another."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.serial import add_to_row, row, serial_loop, set_row


class Tokens(NamedTuple):
    doc: Int[Array, " N"]
    word: Int[Array, " N"]


class Assignments(NamedTuple):
    """Each token's topic, and how often each document and word has each topic."""

    topic: Int[Array, " N"]
    docs: Int[Array, "D K"]
    words: Int[Array, "V K"]


def assign_topics(
    tokens: Tokens, a: Float[Array, "D K"], b: Float[Array, "V K"], key: PRNGKeyArray
) -> Assignments:
    """Draw each token's topic independently, in proportion to a[d,k] b[v,k]."""
    uniforms = jax.random.uniform(key, tokens.doc.shape)

    def assign(token: Array, topics: Array) -> Array:
        weights = row(a, row(tokens.doc, token)) * row(b, row(tokens.word, token))
        return set_row(topics, token, _draw(weights, row(uniforms, token)))

    topic = serial_loop(len(uniforms), assign, jnp.zeros_like(tokens.doc))
    return Assignments(
        topic,
        jnp.zeros(a.shape, jnp.int32).at[tokens.doc, topic].add(1),
        jnp.zeros(b.shape, jnp.int32).at[tokens.word, topic].add(1),
    )


def resample_topics(
    tokens: Tokens,
    assignments: Assignments,
    alpha: Float[Array, " K"],
    beta: Float[Array, "*K V"],
    key: PRNGKeyArray,
) -> Assignments:
    """One pass of collapsed Gibbs sampling: each draw sees all the draws before it."""
    uniforms = jax.random.uniform(key, tokens.doc.shape)
    topics = jnp.arange(len(alpha), dtype=jnp.int32)
    beta_of_word, beta_total = beta.T, beta.sum(-1)

    def resample(token: Array, carry: tuple[Assignments, Array]) -> tuple[Assignments, Array]:
        (topic, docs, words), totals = carry
        doc, word = row(tokens.doc, token), row(tokens.word, token)
        # Read from the array that the loop does not write, or XLA would copy it every turn.
        own = (topics == row(assignments.topic, token)).astype(jnp.int32)
        weights = (
            (row(docs, doc) - own + alpha)
            * (row(words, word) - own + row(beta_of_word, word))
            / (totals - own + beta_total)
        )
        drawn = _draw(weights, row(uniforms, token))
        moved = (topics == drawn) - own
        docs, words = add_to_row(docs, doc, moved), add_to_row(words, word, moved)
        return Assignments(set_row(topic, token, drawn), docs, words), totals + moved

    totals = assignments.docs.sum(0, dtype=jnp.int32)
    return serial_loop(len(uniforms), resample, (assignments, totals))[0]


def _draw(weights: Float[Array, " K"], uniform: Scalar) -> Int[Array, ""]:
    """The index at which the running sum of the weights passes ``uniform`` times their total."""
    last = len(weights) - 1

    def walk(state: tuple[Array, Scalar]) -> tuple[Array, Scalar]:
        index, left = state
        return index + 1, left - row(weights, index + 1)

    first = jnp.int32(0), uniform * weights.sum() - weights[0]
    return jax.lax.while_loop(lambda state: (state[1] >= 0) & (state[0] < last), walk, first)[0]
