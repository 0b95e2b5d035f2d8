"""The CPU layout of a corpus with many frequent words: those go through matrix products."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import AnyArray, Scalar, float_type
from ppl_topics.kernels.layouts.base import Layout, Revise, Revised, Sums, Triplets
from ppl_topics.kernels.layouts.listed import Listed

# A cell of a dense block, on all cores, costs about a twelfth of a listed entry.
FREQUENT = 0.1  # the share of the documents that a frequent word is in
WORTHWHILE = 0.3  # the share of the entries that they must hold, to repay compiling more
BLOCK_DOCS = 256


def frequent_words(counts: sp.csr_matrix) -> Int[np.ndarray, " F"]:
    """The words for a dense block; none, if it would gain little."""
    entries = np.bincount(counts.indices)
    words = np.flatnonzero(entries > FREQUENT * counts.shape[0])
    return words if entries[words].sum() > WORTHWHILE * counts.nnz else words[:0]


class Mixed(Layout):
    """The frequent words' counts as dense blocks of documents, and a list of the other entries.

    Attributes:
        whole: every entry, for the work that matrix products cannot do.
    """

    words: Int[Array, " F"]
    blocks: Float[Array, "blocks B F"]
    rest: Listed
    whole: Listed

    @classmethod
    def build(
        cls, counts: sp.csr_matrix, num_topics: int, words: Int[np.ndarray, " F"], whole: Listed
    ) -> Self:
        dense = counts[:, words].astype(float_type())
        dense.resize(-(-counts.shape[0] // BLOCK_DOCS) * BLOCK_DOCS, len(words))
        rest = counts.copy()
        rest.data[np.isin(rest.indices, words)] = 0
        rest.eliminate_zeros()
        return cls(
            jax.device_put(words.astype(np.int32)),
            jax.device_put(dense.toarray().reshape(-1, BLOCK_DOCS, len(words))),
            Listed.build(rest, num_topics, max(rest.nnz, 2), whole.docs_only),
            whole,
        )

    @property
    def counts_words(self) -> bool:
        return self.whole.counts_words

    def entries(self) -> Triplets:
        return self.whole.entries()

    def without_words(self) -> Self:
        return self.replace(rest=self.rest.without_words(), whole=self.whole.without_words())

    def sums(self, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]) -> Sums:
        theirs = jnp.asarray(b)[self.words]

        def add_block(
            words: Float[Array, "K F"], block: tuple[Array, Array]
        ) -> tuple[Array, tuple[Array, Scalar, Scalar]]:
            counts, mine = block
            totals = jnp.where(counts > 0, mine @ theirs.T, 1)
            shares = counts / totals
            log_likelihood = (counts * jnp.log(totals)).sum()
            return words + mine.T @ shares, (shares @ theirs, log_likelihood, totals.min())

        padded = jnp.pad(a, ((0, -len(a) % BLOCK_DOCS), (0, 0))).reshape(-1, BLOCK_DOCS, a.shape[1])
        blocks: Any = self.blocks, padded
        words, outputs = jax.lax.scan(add_block, jnp.zeros_like(theirs.T), blocks)
        docs, log_likelihoods, smallest = outputs
        rest = self.rest.sums(a, b)
        return Sums(
            rest.docs + docs.reshape(-1, a.shape[1])[: len(a)] * a,
            None if rest.words is None else rest.words.at[self.words].set(words.T * theirs),
            rest.log_likelihood + log_likelihoods.sum(),
            jnp.minimum(rest.smallest, smallest.min()),
        )

    def sums_in_log_space(self, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]) -> Sums:
        return self.whole.sums_in_log_space(a, b)

    def revise(
        self,
        rule: Revise,
        a: Float[Array, "D K"],
        b: Float[Array, "V K"],
        responsibilities: Float[Array, "E K"],
    ) -> Revised:
        return self.whole.revise(rule, a, b, responsibilities)
