"""Drawing a topic for each token. Every kernel here takes one uniform number a token."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ppl_topics.kernels import native
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.limits import ROUNDS
from ppl_topics.kernels.sparse_counts import Counts, SparseCounts, dense
from ppl_topics.kernels.tokens import Tokens

Topics = Int[Array, " N"]
# The weights of some topics, which a slice or an array of their numbers chooses.
Weigh = Callable[[Any], Float[Array, " some"]]


class Assignments(NamedTuple):
    """Each token's topic, and how often each document, each word and the corpus has each topic."""

    topic: Topics
    docs: Counts
    words: Counts
    totals: Int[Array, " K"]


class Priors(NamedTuple):
    alpha: Float[Array, "*D K"]
    beta: Float[Array, "V #K"]
    beta_totals: Float[Array, " K"]


def assign_topics(
    tokens: Tokens, a: Float[Array, "D K"], b: Float[Array, "V K"], uniforms: Float[Array, " N"]
) -> Assignments:
    """Draw each token's topic independently, in proportion to a[d,k] b[v,k]."""

    def definition(tokens: Tokens, a: Array, b: Array, uniforms: Array) -> Topics:
        def assign(token: Array) -> Array:
            doc, word = tokens.doc[token], tokens.word[token]
            return _draw(lambda k: a[doc, k] * b[word, k], a.shape[1], uniforms[token])

        def one_round(topic: Topics, number: Array) -> tuple[Topics, None]:
            token, drawn = _round(tokens, number, assign)
            return topic.at[token].set(drawn, mode="drop"), None

        return jax.lax.scan(
            one_round, jnp.zeros_like(tokens.word), jnp.arange(ROUNDS, dtype=jnp.int32)
        )[0]

    def natively(tokens: Tokens, a: Array, b: Array, uniforms: Array) -> Topics:
        inputs = [a, b, tokens.word, tokens.first_of_doc, uniforms]
        return native.call("assign_topics", tokens.kernels, inputs, [(uniforms.shape, np.int32)])[0]

    topic = native.twin(tokens.kernels, natively, definition, tokens, a, b, uniforms)
    return counted(tokens, topic, a.shape[1])


def resample_topics(
    tokens: Tokens,
    before: Assignments,
    alpha: Float[Array, "*D K"],
    beta: Float[Array, "*K V"],
    uniforms: Float[Array, " N"],
    *,
    at_once: bool,
) -> Assignments:
    """One pass of collapsed Gibbs sampling, in which each draw sees all the draws before it.

    With ``at_once`` the pass is ``ROUNDS`` rounds instead. Round r draws every token whose place
    in its document is r modulo ``ROUNDS``. A draw sees its document's earlier rounds, and the
    counts of words as they were before the pass.
    """

    def natively(tokens: Tokens, before: Assignments, priors: Priors, uniforms: Array) -> Topics:
        inputs: list[Any] = [
            before.totals,
            *priors,
            tokens.word,
            tokens.first_of_doc,
            uniforms,
            before.topic,
        ]
        outputs: list[Any] = [(uniforms.shape, np.int32)]  # Any further outputs are scratch.
        docs, words = before.docs, before.words
        if at_once and alpha.ndim == 1 and isinstance(docs, SparseCounts):
            assert isinstance(words, SparseCounts)
            inputs += [tokens.doc, tokens.by_word, tokens.first_of_word]
            inputs += [x for side in (docs, words) for x in (side.topic, side.count, side.first)]
            outputs += 2 * [((len(docs.row) + 1,), np.int32)]
            return native.call("resample_sparse_rounds", tokens.kernels, inputs, outputs)[0]
        inputs.append(table := dense(words))
        outputs.append(((len(table), native.padded(table.shape[1])), uniforms.dtype))
        if at_once:
            return native.call("resample_in_rounds", tokens.kernels, inputs, outputs)[0]
        outputs.append((table.shape, np.int32))
        return native.call("resample_in_turn", tokens.kernels, inputs, outputs, {8: 2})[0]

    priors = Priors(alpha, jnp.atleast_2d(beta).T, jnp.broadcast_to(beta.sum(-1), alpha.shape[-1:]))
    definition = _in_rounds if at_once else _in_turn
    topic = native.twin(tokens.kernels, natively, definition, tokens, before, priors, uniforms)
    return counted(tokens, topic, len(before.totals))


def compact(tokens: Tokens, drawn: Assignments) -> Assignments:
    """The same assignments, with their counts in the form that takes the least room."""
    if tokens.empty is None or tokens.is_sparse:
        return drawn
    return counted(tokens.replace(is_sparse=True), drawn.topic, len(drawn.totals))


def counted(tokens: Tokens, topic: Topics, num_topics: int) -> Assignments:
    """The topics with their counts. Those of words and the totals are over all devices."""
    shapes = (tokens.num_docs, num_topics), (tokens.documents.num_words, num_topics)

    def definition(tokens: Tokens, topic: Topics) -> tuple[Any, ...]:
        rows = tokens.doc, jnp.where(tokens.doc < tokens.num_docs, tokens.word, shapes[1][0])
        docs, words = (
            jnp.zeros(shape, jnp.int32).at[row, topic].add(1, mode="drop")
            for shape, row in zip(shapes, rows, strict=True)
        )
        totals = words.sum(0, dtype=jnp.int32)
        if tokens.empty and tokens.is_sparse:
            return tokens.empty[0].holding(docs), tokens.empty[1].holding(words), totals
        return docs, words, totals

    def natively(tokens: Tokens, topic: Topics) -> tuple[Any, ...]:
        inputs: list[Any] = [topic, tokens.first_of_doc, tokens.by_word, tokens.first_of_word]
        outputs: list[Any]
        if not (tokens.empty and tokens.is_sparse):
            outputs = [(shape, np.int32) for shape in ((num_topics,), *shapes)]
            totals, docs, words = native.call("count_topics", tokens.kernels, inputs, outputs)
            return docs, words, totals
        inputs += [side.first for side in tokens.empty]
        slots = [side.row.shape for side in tokens.empty for _ in range(2)]
        outputs = [(shape, np.int32) for shape in ((num_topics,), *slots)]
        totals, *found = native.call("count_topics_sparsely", tokens.kernels, inputs, outputs)
        return (
            tokens.empty[0].replace(topic=found[0], count=found[1]),
            tokens.empty[1].replace(topic=found[2], count=found[3]),
            totals,
        )

    docs, *of_all_docs = native.twin(tokens.kernels, natively, definition, tokens, topic)
    return Assignments(topic, docs, *tokens.documents.across_devices(of_all_docs))


def _conditional(
    own: Int[Array, " K"], doc: Array, word: Array, totals: Array, priors: tuple[Array, ...]
) -> Float[Array, " K"]:
    """(n[d,k] + α[k]) (n[v,k] + β[v]) / (n[k] + Σβ), with the token's ``own`` taken out."""
    alpha, beta, beta_totals = priors
    return (doc - own + alpha) * (word - own + beta) / (totals - own + beta_totals)


def _resampled(
    token: Array, tokens: Tokens, now: Assignments, priors: Priors, uniforms: Float[Array, " N"]
) -> Int[Array, ""]:
    """A new topic for one token, from its conditional at the present counts."""
    doc, word, num_topics = tokens.doc[token], tokens.word[token], len(now.totals)
    docs, words = dense(now.docs), dense(now.words)

    def weigh(k: Any) -> Float[Array, " some"]:
        own = (jnp.arange(num_topics)[k] == now.topic[token]).astype(jnp.int32)
        alpha = priors.alpha[k] if priors.alpha.ndim == 1 else priors.alpha[doc, k]
        beta = priors.beta[word, k if priors.beta.shape[1] > 1 else 0]
        given = alpha, beta, priors.beta_totals[k]
        return _conditional(own, docs[doc, k], words[word, k], now.totals[k], given)

    return _draw(weigh, num_topics, uniforms[token])


def _in_turn(tokens: Tokens, before: Assignments, priors: Priors, uniforms: Array) -> Topics:
    def resample(now: Assignments, token: Array) -> tuple[Assignments, Array]:
        drawn, topics = (
            _resampled(token, tokens, now, priors, uniforms),
            jnp.arange(len(now.totals)),
        )
        moved = (topics == drawn).astype(jnp.int32) - (topics == before.topic[token])
        docs, words = dense(now.docs).at[tokens.doc[token]], dense(now.words).at[tokens.word[token]]
        return Assignments(now.topic, docs.add(moved), words.add(moved), now.totals + moved), drawn

    return jax.lax.scan(resample, _in_tables(before), jnp.arange(len(uniforms)))[1]


def _in_rounds(tokens: Tokens, before: Assignments, priors: Priors, uniforms: Array) -> Topics:
    frozen = _in_tables(before)

    def one_round(carry: tuple[Topics, Array], number: Array) -> tuple[tuple[Topics, Array], None]:
        topic, docs = carry
        now = frozen._replace(docs=docs)
        token, drawn = _round(
            tokens, number, lambda x: _resampled(x, tokens, now, priors, uniforms)
        )
        old = before.topic[token]
        doc = jnp.where((token < len(topic)) & (drawn != old), tokens.doc[token], len(docs))
        docs = docs.at[doc, old].add(-1, mode="drop").at[doc, drawn].add(1, mode="drop")
        return (topic.at[token].set(drawn, mode="drop"), docs), None

    first = jnp.zeros_like(before.topic), dense(frozen.docs)
    return jax.lax.scan(one_round, first, jnp.arange(ROUNDS, dtype=jnp.int32))[0][0]


def _round(
    tokens: Tokens, number: Array, draw: Callable[[Array], Array]
) -> tuple[Int[Array, "blocks B"], Int[Array, "blocks B"]]:
    """The tokens of one round, padded with a place past the last, and a draw for each."""
    token = tokens.leaders + number
    is_token = token < tokens.first_of_doc[tokens.doc[tokens.leaders] + 1]
    token = jnp.where(is_token, token, len(tokens.doc))
    return token, jax.lax.map(jax.vmap(draw), token)


def _in_tables(drawn: Assignments) -> Assignments:
    return drawn._replace(docs=dense(drawn.docs), words=dense(drawn.words))


def _draw(weigh: Weigh, num_topics: int, uniform: Scalar) -> Int[Array, ""]:
    """The topic at which the running sum of the weights passes ``uniform`` times their total.

    The topics lie in a grid of sixteen columns. A draw finds its column from the columns' totals,
    and then weighs that column again, so that no array holds K weights for each token.
    """
    columns = min(native.GROUP, num_topics)
    grid = jnp.pad(weigh(slice(None)), (0, -num_topics % columns)).reshape(-1, columns)
    across = jnp.cumsum(grid.sum(0))
    target = uniform * across[-1]
    is_passed = across[:-1] <= target
    column, left = is_passed.sum(dtype=jnp.int32), target - (across[:-1] * is_passed).max(initial=0)
    topics = jnp.arange(0, num_topics, columns, dtype=jnp.int32) + column
    is_passed = (jnp.cumsum(weigh(topics[:-1])) <= left) & (topics[1:] < num_topics)
    return column + columns * is_passed.sum(dtype=jnp.int32)
