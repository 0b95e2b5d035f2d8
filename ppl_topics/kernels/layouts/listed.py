"""The CPU layout: a list of entries, visited one by one in an order that suits the cache."""

from collections.abc import Callable
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import AnyArray, Scalar, float_type
from ppl_topics.kernels.layouts.base import Layout, Revise, Revised, Sums
from ppl_topics.kernels.serial import add_to_row, dot, row, serial_loop, set_row
from ppl_topics.value import static

CACHED_FLOATS = 2**17  # the document weights that are in use at one time

# From one entry's two rows of weights and its count: what each side gains, and a number to keep.
Visit = Callable[[Array, Array, Scalar], tuple[Array, Array, Scalar]]


class Listed(Layout):
    """Entries by tile of documents, and by word within a tile. Padding is never visited."""

    doc: Int[Array, " E"]
    word: Int[Array, " E"]
    count: Float[Array, " E"]
    used: Int[Array, ""]
    docs_only: bool = static()

    @classmethod
    def build(cls, counts: sp.csr_matrix, num_topics: int, capacity: int, docs_only: bool) -> Self:
        doc, word = np.zeros((2, capacity), np.int32)
        count = np.zeros(capacity, float_type())
        tile = max(CACHED_FLOATS // num_topics, 1)
        for first in range(0, counts.shape[0], tile):
            entries = counts[first : first + tile].tocsc().tocoo()
            span = slice(counts.indptr[first], counts.indptr[first] + entries.nnz)
            doc[span], word[span], count[span] = entries.row + first, entries.col, entries.data
        return jax.device_put(cls(doc, word, count, np.int32(counts.nnz), docs_only))  # type: ignore[arg-type]

    def without_words(self) -> Self:
        return self.replace(docs_only=True)

    def sums(self, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]) -> Sums:
        def visit(mine: Array, theirs: Array, count: Scalar) -> tuple[Array, Array, Scalar]:
            total = dot(mine, theirs)
            share = count / total
            return share * theirs, share * mine, total

        docs, words, totals = self._visit_all(visit, a, b)
        words = None if words is None else words * b
        return Sums(docs * a, words, (self.count * jnp.log(totals)).sum(), totals.min())

    def sums_in_log_space(self, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]) -> Sums:
        def visit(mine: Array, theirs: Array, count: Scalar) -> tuple[Array, Array, Scalar]:
            shift = (mine + theirs).max()
            weights = jnp.exp(mine + theirs - shift)
            counts = weights * (count / weights.sum())
            return counts, counts, shift + jnp.log(weights.sum())

        docs, words, log_totals = self._visit_all(visit, a, b)
        return Sums(docs, words, (self.count * log_totals).sum(), jnp.ones((), docs.dtype))

    def revise(
        self,
        rule: Revise,
        a: Float[Array, "D K"],
        b: Float[Array, "V K"],
        responsibilities: Float[Array, "E K"] | None,
    ) -> Revised:
        def turn(entry: Array, so_far: Revised) -> Revised:
            doc, word = row(self.doc, entry), row(self.word, entry)
            new, score = rule(row(a, doc), row(b, word), row(so_far.responsibilities, entry))
            # Reading the row back keeps XLA from copying the table to preserve the old one.
            table = set_row(so_far.responsibilities, entry, new)
            counts = row(self.count, entry) * row(table, entry)
            return Revised(
                table,
                add_to_row(so_far.docs, doc, counts),
                add_to_row(so_far.words, word, counts),
                set_row(so_far.score, entry, score),
            )

        if responsibilities is None:
            responsibilities = jnp.zeros((len(self.count), a.shape[1]), a.dtype)
        empty = (jnp.zeros_like(a), jnp.zeros_like(b), jnp.ones_like(self.count))
        revised = serial_loop(self.used, turn, Revised(responsibilities, *empty))
        return revised._replace(score=(self.count * jnp.log(revised.score)).sum())

    def _visit_all(
        self, visit: Visit, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]
    ) -> tuple[Float[Array, "D K"], Float[Array, "V K"] | None, Float[Array, " E"]]:
        def turn(
            entry: Array, carry: tuple[Array, Array | None, Array]
        ) -> tuple[Array, Array | None, Array]:
            docs, words, kept = carry
            doc, word = row(self.doc, entry), row(self.word, entry)
            for_doc, for_word, keep = visit(row(a, doc), row(b, word), row(self.count, entry))
            words = None if words is None else add_to_row(words, word, for_word)
            return add_to_row(docs, doc, for_doc), words, set_row(kept, entry, keep)

        words = None if self.docs_only else jnp.zeros_like(b)
        return serial_loop(self.used, turn, (jnp.zeros_like(a), words, jnp.ones_like(self.count)))
