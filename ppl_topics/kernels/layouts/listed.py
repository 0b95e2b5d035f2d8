"""The CPU layout: a list of entries, visited one by one in an order that suits the cache."""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import AnyArray, float_type
from ppl_topics.kernels.layouts.base import Layout, Revise, Revised, Sums, Triplets
from ppl_topics.kernels.serial import add_to_row, dot, in_lanes, row, serial_loop, set_row
from ppl_topics.pytree import static

CACHED_FLOATS = 2**17  # the document weights that are in use at one time

Tables = tuple[Float[Array, "D K"], Float[Array, "V K"] | None]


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

    @property
    def counts_words(self) -> bool:
        return not self.docs_only

    def entries(self) -> Triplets:
        return self.doc, self.word, self.count

    def without_words(self) -> Self:
        return self.replace(docs_only=True)

    def sums(self, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]) -> Sums:
        # Two passes, so that no turn waits for its own inner product and division.
        wide_a, wide_b = in_lanes(a), in_lanes(b)

        def find_total(entry: Array, totals: Array) -> Array:
            doc, word = self._indices(entry)
            return set_row(totals, entry, dot(row(wide_a, doc), row(wide_b, word)))

        def add_share(entry: Array, sums: Tables) -> Tables:
            (doc, word), share = self._indices(entry), row(shares, entry)
            docs, words = sums
            if words is not None:
                words = add_to_row(words, word, share * row(wide_a, doc))
            return add_to_row(docs, doc, share * row(wide_b, word)), words

        totals = serial_loop(self.used, find_total, jnp.ones_like(self.count))
        shares = self.count / totals
        docs, words = serial_loop(self.used, add_share, self._zeros(wide_a, wide_b))
        return Sums(
            docs[:, : a.shape[1]] * a,
            None if words is None else words[:, : a.shape[1]] * b,
            (self.count * jnp.log(totals)).sum(),
            totals.min(),
        )

    def sums_in_log_space(self, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]) -> Sums:
        def turn(entry: Array, carry: tuple[Tables, Array]) -> tuple[Tables, Array]:
            (docs, words), log_totals = carry
            doc, word = self._indices(entry)
            logits = row(a, doc) + row(b, word)
            weights = jnp.exp(logits - logits.max())
            counts = weights * (row(self.count, entry) / weights.sum())
            log_total = logits.max() + jnp.log(weights.sum())
            words = None if words is None else add_to_row(words, word, counts)
            return (add_to_row(docs, doc, counts), words), set_row(log_totals, entry, log_total)

        empty = self._zeros(a, b), jnp.ones_like(self.count)
        (docs, words), log_totals = serial_loop(self.used, turn, empty)
        return Sums(docs, words, (self.count * log_totals).sum(), jnp.ones((), docs.dtype))

    def revise(
        self,
        rule: Revise,
        a: Float[Array, "D K"],
        b: Float[Array, "V K"],
        responsibilities: Float[Array, "E K"],
    ) -> Revised:
        def turn(entry: Array, so_far: Revised) -> Revised:
            doc, word = self._indices(entry)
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

        empty = (jnp.zeros_like(a), jnp.zeros_like(b), jnp.ones_like(self.count))
        revised = serial_loop(self.used, turn, Revised(responsibilities, *empty))
        return revised._replace(score=(self.count * jnp.log(revised.score)).sum())

    def _indices(self, entry: Int[Array, ""]) -> tuple[Int[Array, ""], Int[Array, ""]]:
        return row(self.doc, entry), row(self.word, entry)

    def _zeros(self, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]) -> Tables:
        return jnp.zeros_like(a), None if self.docs_only else jnp.zeros_like(b)
