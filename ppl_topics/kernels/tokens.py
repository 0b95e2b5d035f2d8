"""A corpus token by token, as the samplers take it."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from ppl_topics.kernels import native
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.layouts.compressed import Compressed
from ppl_topics.kernels.limits import ROUNDS
from ppl_topics.kernels.sparse_counts import SparseCounts
from ppl_topics.pytree import Value, static

MOST_TOKENS = 2**31 - 1
FLOATS_PER_TOKEN = 6  # three in `Tokens`, two while those are built, and one uniform number
# The JAX kernels weigh this many topics at once. An accelerator needs few and large launches.
CPU_BLOCK_FLOATS, BLOCK_FLOATS = 2**20, 2**27
# With more cells than these to a token, a sparse table is smaller to store, and faster to sample.
STORED_SPARSELY, SAMPLED_SPARSELY = 4, 12


class Room(NamedTuple):
    """The sizes to which a part of a corpus is padded, so that all parts have one shape."""

    docs: int
    tokens: int
    leaders: int

    @classmethod
    def needed_by(cls, counts: sp.csr_matrix) -> Self:
        lengths = _lengths(counts)
        return cls(len(lengths), int(lengths.sum()), int((-(-lengths // ROUNDS)).sum()))


class Tokens(Value):
    """A corpus token by token, in order of document. Padding has a document past the last.

    Attributes:
        leaders: the tokens of the first round, in blocks. Those of round r come r places later.
        by_word: the tokens' places, in order of word and then of round. Only the twins read it.
        first_of_word: where each round of each word begins in ``by_word``.
        earlier: how many tokens the devices before this one hold.
        empty: the sparse tables of documents and of words, with no counts yet; None if dense
            tables are smaller.
        is_sparse: whether a pass works on those tables too, and not only a stored sample.
        documents: the same corpus as a sweep takes it.
        kernels: the name of the native kernels to run on a CPU, or "jax" for none.
    """

    doc: Int[Array, " N"]
    word: Int[Array, " N"]
    first_of_doc: Int[Array, " D+1"]
    leaders: Int[Array, "blocks B"]
    by_word: Int[Array, " N"] | None
    first_of_word: Int[Array, " V*ROUNDS+1"] | None
    earlier: UInt32[Array, ""]
    empty: tuple[SparseCounts, SparseCounts] | None
    documents: DeviceCounts
    kernels: str = static()
    is_sparse: bool = static(default=False)

    @classmethod
    def of(cls, counts: sp.csr_matrix, documents: DeviceCounts, num_topics: int) -> Self:
        """List the tokens of a whole corpus, and put them on one device."""
        room = Room.needed_by(counts)
        tokens = cls.build(counts, documents, num_topics, room, earlier=0)
        if (cells := cells_a_token(counts, num_topics)) > STORED_SPARSELY:
            sides = (SparseCounts.empty(_lengths(side), num_topics) for side in (counts, counts.T))
            tokens = tokens.replace(empty=tuple(sides), is_sparse=cells > SAMPLED_SPARSELY)
        return jax.device_put(tokens).replace(documents=documents)

    @classmethod
    def build(
        cls, counts: sp.csr_matrix, like: DeviceCounts, num_topics: int, room: Room, earlier: int
    ) -> Self:
        """List the tokens on the host, for the device of ``like``. ``documents`` is left out."""
        lengths = np.pad(_lengths(counts), (0, room.docs - counts.shape[0]))
        first_of_doc, spare = _offsets(lengths), (0, room.tokens - lengths.sum())
        doc = np.repeat(np.arange(room.docs, dtype=np.int32), lengths)
        word = np.repeat(counts.indices.astype(np.int32, copy=False), counts.data)
        if isinstance(like.layout, Compressed):
            kernels, block_floats = like.layout.kernels, CPU_BLOCK_FLOATS
        else:
            kernels, block_floats = native.JAX, BLOCK_FLOATS
        by_word = first_of_word = None
        if kernels != native.JAX:
            places = np.arange(len(word), dtype=np.int32)
            column = ROUNDS * word + (places - first_of_doc[doc]) % ROUNDS
            shape = room.docs, ROUNDS * counts.shape[1]
            turned = sp.csr_matrix((places, column, first_of_doc), shape).tocsc()
            by_word, first_of_word = np.pad(turned.data, spare), turned.indptr.astype(np.int32)
        arrays: Any = (
            np.pad(doc, spare, constant_values=room.docs),
            np.pad(word, spare),
            first_of_doc,
            _leaders(lengths, room, max(block_floats // num_topics, 1)),
            by_word,
            first_of_word,
            np.uint32(earlier % 2**32),
            None,
            None,
        )
        return cls(*arrays, kernels=kernels)  # type: ignore[misc]

    @property
    def num_docs(self) -> int:
        return len(self.first_of_doc) - 1

    def uniforms(self, key: PRNGKeyArray) -> Float[Array, " N"]:
        """Hash the key with each token's place in the corpus, so that any mesh draws alike."""
        first, second = jax.random.bits(key, (2,), jnp.uint32)
        places = self.earlier + jnp.arange(len(self.word), dtype=jnp.uint32)
        return (mixed(mixed(places + first) ^ second) >> 8).astype(float_type()) * 2.0**-24


def cells_a_token(counts: sp.csr_matrix, num_topics: int) -> float:
    """The size of the tables of topic counts. It is large for short texts or many topics."""
    return float(sum(counts.shape) * num_topics / max(counts.data.sum(), 1))


def sample_floats(counts: sp.csr_matrix, num_topics: int) -> int:
    """The size of one stored sample, in numbers of four bytes."""
    if cells_a_token(counts, num_topics) <= STORED_SPARSELY:
        return sum(counts.shape) * num_topics
    slots = sum(np.minimum(_lengths(side), num_topics).sum() for side in (counts, counts.T))
    return int(slots * (1 + np.min_scalar_type(num_topics).itemsize / 4))


def mixed(bits: UInt32[Array, " N"]) -> UInt32[Array, " N"]:
    """MurmurHash3's finaliser: a bijection in which each bit flips half of the others."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def _leaders(lengths: Int[np.ndarray, " D"], room: Room, block: int) -> np.ndarray:
    """Every token whose place in its document divides by ``ROUNDS``. Padding is past the last."""
    each = -(-lengths // ROUNDS)
    shifts = _offsets(lengths)[:-1] - ROUNDS * _offsets(each)[:-1].astype(np.int64)
    leaders = np.repeat(shifts, each) + ROUNDS * np.arange(each.sum())
    blocks = max(-(-room.leaders // block), 1)
    spare = 0, max(-(-room.leaders // blocks), 1) * blocks - len(leaders)
    return np.pad(leaders, spare, constant_values=room.tokens).astype(np.int32).reshape(blocks, -1)


def _lengths(counts: sp.spmatrix) -> Int[np.ndarray, " rows"]:
    return np.ravel(counts.sum(1)).astype(np.int64)


def _offsets(sizes: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(sizes)).astype(np.int32)
