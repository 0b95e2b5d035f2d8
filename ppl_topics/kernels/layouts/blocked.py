"""The GPU and TPU layout: equal rows of entries, in large blocks."""

import math
from collections.abc import Callable
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import PRECISION, AnyArray, Scalar, float_type
from ppl_topics.kernels.layouts.base import Footprint, Layout, Revised, Rule, Sums, Triplets
from ppl_topics.pytree import Value

ROW_LENGTH = 32
BLOCK_FLOATS = 2**27  # a block gathers this many weights, for few launches in bounded memory

Shape = tuple[int, int, int]  # blocks, rows in a block, and entries in a row

# A visit takes a block's owner weights (R x K), partner weights (R x L x K) and counts (R x L).
# It returns what each row's owner gains, and each entry's log normaliser and normaliser.
Visit = Callable[[Array, Array, Array], tuple[Array, Array, Array]]


class Rows(Value):
    """The non-zeros of a matrix. Each row holds entries of one owner, padded with zero counts."""

    owner: Int[Array, "blocks R"]
    partner: Int[Array, "blocks R L"]
    count: Float[Array, "blocks R L"]

    @classmethod
    def build(cls, matrix: sp.csr_matrix, shape: Shape) -> Self:
        sizes, length = np.diff(matrix.indptr), shape[2]
        rows_of_owner = -(-sizes // length)
        used = int(rows_of_owner.sum())

        owner = np.full(shape[:2], len(sizes) - 1, np.int32)
        owner.reshape(-1)[:used] = np.repeat(np.arange(len(sizes), dtype=np.int32), rows_of_owner)
        first_slot = (np.cumsum(rows_of_owner, dtype=np.int64) - rows_of_owner) * length
        slot = np.repeat(first_slot - matrix.indptr[:-1], sizes) + np.arange(matrix.nnz)
        partner, count = np.zeros(shape, np.int32), np.zeros(shape, float_type())
        partner.reshape(-1)[slot], count.reshape(-1)[slot] = matrix.indices, matrix.data
        return jax.device_put(cls(owner, partner, count))  # type: ignore[arg-type]

    def add_to_owners(
        self, sums: Float[Array, "owners K"], gains: Float[Array, "R K"]
    ) -> Float[Array, "owners K"]:
        """Rows of padding are dropped. Added to any one owner, they would make additions queue."""
        owner = jnp.where(self.count[:, 0] > 0, self.owner, len(sums))
        return sums.at[owner].add(gains, mode="drop", indices_are_sorted=True)

    def visit_all(
        self, visit: Visit, own: Float[AnyArray, "owners K"], other: Float[AnyArray, "partners K"]
    ) -> tuple[Float[Array, "owners K"], Scalar, Scalar]:
        def add_block(sums: Array, block: Rows) -> tuple[Array, tuple[Scalar, Scalar]]:
            mine, theirs = jnp.asarray(own)[block.owner], jnp.asarray(other)[block.partner]
            gains, log_totals, totals = visit(mine, theirs, block.count)
            sums = block.add_to_owners(sums, gains)
            return sums, ((block.count * log_totals).sum(), totals.min())

        log_likelihoods: Array
        smallest: Array
        sums, (log_likelihoods, smallest) = jax.lax.scan(add_block, jnp.zeros_like(own), self)
        return sums, log_likelihoods.sum(), smallest.min()


class Blocked(Layout):
    """The entries twice, by document and by word.

    The two sums mirror each other, so one routine runs on each copy. Adding into words from
    the first copy alone would collide on frequent words, which is slow on an accelerator.
    """

    by_doc: Rows
    by_word: Rows | None

    @classmethod
    def build(cls, counts: sp.csr_matrix, num_topics: int, capacity: int, docs_only: bool) -> Self:
        of_docs, of_words = _shapes(capacity, counts.shape, num_topics)
        by_word = None if docs_only else Rows.build(counts.T.tocsr(), of_words)
        return cls(Rows.build(counts, of_docs), by_word)

    @staticmethod
    def footprint(capacity: int, sizes: tuple[int, int], num_topics: int) -> Footprint:
        shapes = _shapes(capacity, sizes, num_topics)
        return Footprint(
            slots=math.prod(shapes[0]),
            stored=sum(blocks * rows * (2 * length + 1) for blocks, rows, length in shapes),
            working=num_topics * max(rows * (2 * length + 2) for _, rows, length in shapes),
        )

    @property
    def counts_words(self) -> bool:
        return self.by_word is not None

    def entries(self) -> Triplets:
        rows = self.by_doc
        return jnp.broadcast_to(rows.owner[..., None], rows.count.shape), rows.partner, rows.count

    def without_words(self) -> Self:
        return self.replace(by_word=None)

    def sums(self, a: Float[Array, "D K"], b: Float[Array, "V K"], from_logs: bool) -> Sums:
        if not from_logs:
            return self._both_sides(_from_weights, a, b)[0]
        # exp(ψ(0.01)) is 2e-44, so each row is shifted by its maximum, and ℓ gets the shifts back.
        doc_shift, word_shift = a.max(1), b.max(1)
        weights = jnp.exp(a - doc_shift[:, None]), jnp.exp(b - word_shift[:, None])
        shifted, smallest = self._both_sides(_from_weights, *weights)

        def shifts_of(block: Rows) -> Scalar:
            return (block.count * (doc_shift[block.owner, None] + word_shift[block.partner])).sum()

        shifts = jax.lax.map(shifts_of, self.by_doc).sum()
        # Shifting is not enough when a document and one of its words peak at different topics.
        return jax.lax.cond(
            smallest < float(jnp.finfo(a.dtype).tiny) ** (2 / 3),
            lambda: self._both_sides(_from_logs, a, b)[0],
            lambda: shifted._replace(log_likelihood=shifted.log_likelihood + shifts),
        )

    def revise(
        self,
        rule: Rule,
        twin: str | None,
        a: Float[Array, "D K"],
        b: Float[Array, "V K"],
        responsibilities: Float[Array, "blocks R L K"],
        shared: tuple[Array, ...],
    ) -> Revised:
        rule_for_block = jax.vmap(jax.vmap(lambda *rows: rule(*rows, *shared), (None, 0, 0)))

        def revise_block(index: Int[Array, ""], so_far: Revised) -> Revised:
            block = jax.tree.map(lambda blocks: jnp.asarray(blocks)[index], self.by_doc)
            new, score = rule_for_block(
                a[block.owner], b[block.partner], so_far.responsibilities[index]
            )
            is_entry = block.count > 0
            new = jnp.where(is_entry[..., None], new, 0)
            counts = block.count[..., None] * new
            word = jnp.where(is_entry, block.partner, len(b))  # Padding is dropped here too.
            return Revised(
                so_far.responsibilities.at[index].set(new),  # in place, since they are large
                block.add_to_owners(so_far.docs, counts.sum(1)),
                so_far.words.at[word].add(counts, mode="drop"),
                so_far.score + (block.count * jnp.log(jnp.where(is_entry, score, 1))).sum(),
            )

        first = Revised(
            responsibilities, jnp.zeros_like(a), jnp.zeros_like(b), jnp.zeros((), a.dtype)
        )
        return jax.lax.fori_loop(0, len(responsibilities), revise_block, first)

    def _both_sides(
        self, visit: Visit, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]
    ) -> tuple[Sums, Scalar]:
        """Sweep by document and by word. The smallest normaliser tells whether any underflowed."""
        docs, log_likelihood, smallest = self.by_doc.visit_all(visit, a, b)
        words = None if self.by_word is None else self.by_word.visit_all(visit, b, a)[0]
        return Sums(docs, words, log_likelihood), smallest


def _shapes(capacity: int, sizes: tuple[int, int], num_topics: int) -> tuple[Shape, Shape]:
    """The shapes by document and by word, which hold any matrix of these sizes.

    A word's row is no longer than the mean word's entries, so padding at most doubles them. In
    a minibatch that is often one entry. A document's row is always long, since checkpoints hold
    responsibilities in that shape.
    """
    word_length = min(1 << (max(capacity // sizes[1], 1).bit_length() - 1), ROW_LENGTH)

    def in_blocks(owners: int, length: int) -> Shape:
        rows = capacity // length + min(owners, capacity) * (
            length > 1
        )  # Last rows may not be full.
        num_blocks = -(-rows // max(BLOCK_FLOATS // (num_topics * length), 1))
        return num_blocks, -(-rows // num_blocks), length

    return in_blocks(sizes[0], ROW_LENGTH), in_blocks(sizes[1], word_length)


def _from_weights(mine: Array, theirs: Array, count: Array) -> tuple[Array, Array, Array]:
    totals = jnp.einsum("rk,rlk->rl", mine, theirs, precision=PRECISION)
    totals = jnp.where(count > 0, totals, 1)
    gains = jnp.einsum("rl,rlk->rk", count / totals, theirs, precision=PRECISION)
    return gains * mine, jnp.log(totals), totals


def _from_logs(mine: Array, theirs: Array, count: Array) -> tuple[Array, Array, Array]:
    logits = mine[:, None] + theirs
    gains = jnp.einsum("rl,rlk->rk", count, jax.nn.softmax(logits), precision=PRECISION)
    return gains, jax.nn.logsumexp(logits, axis=-1), jnp.ones_like(count)
