"""Drawing a topic for each token. Every kernel here takes one uniform number a token."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from ppl_topics.kernels import native
from ppl_topics.kernels.arrays import Scalar, float_type
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.pytree import Value, static

BLOCK_FLOATS = 2**22  # the JAX kernels hold at most this many weights at once
MOST_TOKENS = 2**31 - 1
FLOATS_PER_TOKEN = 6  # three in `Tokens`, two while those are built, and one uniform number


class Tokens(Value):
    """A corpus token by token, in order of document. Padding has a document past the last.

    Attributes:
        by_word: the tokens' places, in order of word.
        earlier: how many tokens the devices before this one hold.
        documents: the same corpus as a sweep takes it.
        lanes: how many runs of whole documents an accelerator samples side by side.
        kernels: the name of the native kernels to run on a CPU, or "jax" for none.
    """

    doc: Int[Array, " N"]
    word: Int[Array, " N"]
    first_of_doc: Int[Array, " D+1"]
    by_word: Int[Array, " N"]
    first_of_word: Int[Array, " V+1"]
    earlier: UInt32[Array, ""]
    documents: DeviceCounts
    lanes: int = static()
    kernels: str = static()

    @classmethod
    def of(cls, counts: sp.csr_matrix, documents: DeviceCounts, num_topics: int) -> Self:
        """List the tokens of a whole corpus, and put them on one device."""
        lengths = np.ravel(counts.sum(1))
        lanes = lanes_for(lengths.sum(), lengths.max(), num_topics)
        tokens = cls.build(counts, len(lengths), lengths.sum(), lanes, earlier=0)
        return jax.device_put(tokens).replace(documents=documents)

    @classmethod
    def build(
        cls, counts: sp.csr_matrix, rows: int, capacity: int, lanes: int, earlier: int
    ) -> Self:
        """List the tokens on the host, padded to ``capacity``. The caller adds ``documents``."""
        lengths = np.pad(np.ravel(counts.sum(1)), (0, rows - counts.shape[0]))
        word = np.repeat(counts.indices.astype(np.int32), counts.data)
        places = np.arange(len(word), dtype=np.int32)
        turned = sp.csr_matrix((places, word, _offsets(lengths)), (rows, counts.shape[1])).tocsc()
        spare = 0, capacity - len(word)
        arrays: Any = (
            np.pad(
                np.repeat(np.arange(rows, dtype=np.int32), lengths), spare, constant_values=rows
            ),
            np.pad(word, spare),
            _offsets(lengths),
            np.pad(turned.data, spare),
            turned.indptr.astype(np.int32),
            np.uint32(earlier % 2**32),
            None,
        )
        return cls(*arrays, lanes=lanes, kernels=native.chosen())  # type: ignore[misc]

    def uniforms(self, key: PRNGKeyArray) -> Float[Array, " N"]:
        """Hash the key with each token's place in the corpus, so that any mesh draws alike."""
        first, second = jax.random.bits(key, (2,), jnp.uint32)
        places = self.earlier + jnp.arange(len(self.word), dtype=jnp.uint32)
        return (mixed(mixed(places + first) ^ second) >> 8).astype(float_type()) * 2.0**-24


class Assignments(NamedTuple):
    """Each token's topic, and how often each document and word has each topic."""

    topic: Int[Array, " N"]
    docs: Int[Array, "D K"]
    words: Int[Array, "V K"]


def lanes_for(tokens: int, longest: int, num_topics: int) -> int:
    """Choose how many lanes to run. More would only wait for the longest document to end."""
    return int(np.clip(tokens // max(longest, 1), 1, max(BLOCK_FLOATS // num_topics, 1)))


def assign_topics(
    tokens: Tokens, a: Float[Array, "D K"], b: Float[Array, "V K"], uniforms: Float[Array, " N"]
) -> Assignments:
    """Draw each token's topic independently, in proportion to a[d,k] b[v,k]."""

    def definition(tokens: Tokens, a: Array, b: Array, uniforms: Array) -> Array:
        def assign(token: tuple[Array, Array, Array]) -> Array:
            doc, word, uniform = token
            return jnp.where(doc < len(a), _draw(a[doc] * b[word], uniform), 0)

        block = max(BLOCK_FLOATS // a.shape[1], 1)
        return jax.lax.map(assign, (tokens.doc, tokens.word, uniforms), batch_size=block)

    def natively(tokens: Tokens, a: Array, b: Array, uniforms: Array) -> Array:
        inputs = [a, b, tokens.word, tokens.first_of_doc, uniforms]
        return native.call("assign_topics", tokens.kernels, inputs, [(uniforms.shape, np.int32)])[0]

    topic = native.twin(tokens.kernels, natively, definition, tokens, a, b, uniforms)
    docs, words = _counted(tokens, topic, a.shape[1])
    return Assignments(topic, docs, tokens.documents.across_devices(words))


def resample_topics(
    tokens: Tokens,
    assignments: Assignments,
    alpha: Float[Array, "*D K"],
    beta: Float[Array, "*K V"],
    uniforms: Float[Array, " N"],
    *,
    at_once: bool,
) -> Assignments:
    """One pass of collapsed Gibbs sampling.

    Each draw sees all the draws before it. With ``at_once`` it sees only those of its own
    document, and the counts of words as they were before the pass.
    """

    def natively(tokens: Tokens, before: Assignments, *rest: Array) -> Assignments:
        *given, uniforms = rest
        inputs = [before.words, *given, tokens.word, tokens.first_of_doc, uniforms, before.topic]
        inputs += [tokens.by_word, tokens.first_of_word] if at_once else []
        outputs = [(table.shape, np.int32) for table in (before.docs, before.topic, before.words)]
        scratch = (len(before.words), native.padded(alpha.shape[-1])), uniforms.dtype
        kernel = "resample_at_once" if at_once else "resample_in_turn"
        reused = {0: 2, len(given) + 4: 1}  # the counts of words, and the topics
        docs, topic, words, _ = native.call(
            kernel, tokens.kernels, inputs, [*outputs, scratch], reused
        )
        return Assignments(topic, docs, words)

    priors = alpha, jnp.atleast_2d(beta).T, jnp.broadcast_to(beta.sum(-1), alpha.shape[-1:])
    totals, definition = topic_totals(tokens, assignments), _at_once if at_once else _in_turn
    after = native.twin(
        tokens.kernels, natively, definition, tokens, assignments, totals, *priors, uniforms
    )
    return after._replace(words=tokens.documents.across_devices(after.words))


def topic_totals(tokens: Tokens, assignments: Assignments) -> Int[Array, " K"]:
    """Count each topic's tokens, n[k], from whichever table of counts is smaller."""
    if len(assignments.docs) < len(assignments.words):
        return tokens.documents.across_devices(assignments.docs.sum(0, dtype=jnp.int32))
    return assignments.words.sum(0, dtype=jnp.int32)


def _conditional(
    own: Int[Array, " K"], doc: Array, word: Array, totals: Array, priors: tuple[Array, ...]
) -> Float[Array, " K"]:
    """(n[d,k] + α[k]) (n[v,k] + β[v]) / (n[k] + Σβ), with the token's ``own`` taken out."""
    alpha, beta, beta_totals = priors
    return (doc - own + alpha) * (word - own + beta) / (totals - own + beta_totals)


def _in_turn(
    tokens: Tokens,
    before: Assignments,
    totals: Int[Array, " K"],
    alpha: Float[Array, "*D K"],
    beta: Float[Array, "V #K"],
    beta_totals: Float[Array, " K"],
    uniforms: Float[Array, " N"],
) -> Assignments:
    def resample(counts: tuple[Array, ...], token: tuple[Array, ...]) -> tuple[Any, Array]:
        (docs, words, totals), (doc, word, old, uniform) = counts, token
        own, priors = _one_hot(old, totals), (_of_doc(alpha, doc), beta[word], beta_totals)
        drawn = _draw(_conditional(own, docs[doc], words[word], totals, priors), uniform)
        moved = _one_hot(drawn, totals) - own
        return (docs.at[doc].add(moved), words.at[word].add(moved), totals + moved), drawn

    each = tokens.doc, tokens.word, before.topic, uniforms
    (docs, words, _), topic = jax.lax.scan(resample, (before.docs, before.words, totals), each)
    return Assignments(topic, docs, words)


def _at_once(
    tokens: Tokens,
    before: Assignments,
    totals: Int[Array, " K"],
    alpha: Float[Array, "*D K"],
    beta: Float[Array, "V #K"],
    beta_totals: Float[Array, " K"],
    uniforms: Float[Array, " N"],
) -> Assignments:
    """Each lane walks through its own documents, and all lanes take a token at a time together."""
    used = tokens.first_of_doc[-1]
    shares = jnp.minimum(
        jnp.arange(tokens.lanes + 1, dtype=jnp.int32) * (used // tokens.lanes + 1), used
    )
    bounds = tokens.first_of_doc[jnp.searchsorted(tokens.first_of_doc, shares)]

    def resample(token: Array, last_doc: Array, counts: Array) -> tuple[Array, Array, Array]:
        doc, word = tokens.doc[token], tokens.word[token]
        counts = jnp.where(doc == last_doc, counts, before.docs[doc])
        own, priors = (
            _one_hot(before.topic[token], totals),
            (_of_doc(alpha, doc), beta[word], beta_totals),
        )
        drawn = _draw(
            _conditional(own, counts, before.words[word], totals, priors), uniforms[token]
        )
        return drawn, doc, counts + _one_hot(drawn, totals) - own

    def advance(turn: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        token = bounds[:-1] + turn
        drawn, *of_lanes = jax.vmap(resample)(token, *carry[1:])
        place = jnp.where(token < bounds[1:], token, len(uniforms))
        return carry[0].at[place].set(drawn, mode="drop"), of_lanes[0], of_lanes[1]

    idle = jnp.full(tokens.lanes, -1, jnp.int32), jnp.zeros((tokens.lanes, len(totals)), jnp.int32)
    longest = jnp.diff(bounds).max()
    topic = jax.lax.fori_loop(0, longest, advance, (jnp.zeros_like(before.topic), *idle))[0]
    return Assignments(topic, *_counted(tokens, topic, len(totals)))


def _counted(tokens: Tokens, topic: Int[Array, " N"], num_topics: int) -> tuple[Array, Array]:
    num_docs, num_words = len(tokens.first_of_doc) - 1, len(tokens.first_of_word) - 1
    word = jnp.where(tokens.doc < num_docs, tokens.word, num_words)
    return (
        jnp.zeros((num_docs, num_topics), jnp.int32).at[tokens.doc, topic].add(1, mode="drop"),
        jnp.zeros((num_words, num_topics), jnp.int32).at[word, topic].add(1, mode="drop"),
    )


def _draw(weights: Float[Array, " K"], uniform: Scalar) -> Int[Array, ""]:
    """The topic at which the running sum of the weights passes ``uniform`` times their total.

    The sum takes every sixteenth topic first, as the native twin does for speed.
    """
    order = np.argsort(np.arange(len(weights)) % native.GROUP, stable=True).astype(np.int32)
    running = jnp.cumsum(weights[order])
    return jnp.asarray(order)[(running[:-1] <= uniform * running[-1]).sum()]


def _of_doc(alpha: Float[Array, "*D K"], doc: Int[Array, ""]) -> Float[Array, " K"]:
    return alpha if alpha.ndim == 1 else alpha[doc]


def _one_hot(topic: Int[Array, ""], like: Int[Array, " K"]) -> Int[Array, " K"]:
    return (jnp.arange(len(like)) == topic).astype(jnp.int32)


def mixed(bits: UInt32[Array, " N"]) -> UInt32[Array, " N"]:
    """MurmurHash3's finaliser: a bijection in which each bit flips half of the others."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def _offsets(sizes: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(sizes)).astype(np.int32)
