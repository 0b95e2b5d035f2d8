"""The CPU layout: the entries in order of document, and again in order of word."""

from functools import partial
from typing import NamedTuple, Self

import jax
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int

from ppl_topics.kernels import native
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.layouts import definitions
from ppl_topics.kernels.layouts.base import Footprint, Layout, Revised, Rule, Sums, Triplets
from ppl_topics.pytree import static


class Side(NamedTuple):
    """The rows of a sparse matrix. Row r has the entries from ``first[r]`` to ``first[r + 1]``."""

    partner: Int[Array, " E"]
    counts: Float[Array, " E"]
    first: Int[Array, " rows+1"]


class Compressed(Layout):
    """The entries are held twice, so that each row of a result has one writer and needs no lock.

    Attributes:
        doc: the document of each entry of ``by_doc``.
        place: for each entry of ``by_word``, its place in ``by_doc``.
        kernels: the name of the native kernels to run, or "jax" for none.
    """

    by_doc: Side
    doc: Int[Array, " E"]
    by_word: Side | None
    place: Int[Array, " E"] | None
    kernels: str = static()

    @classmethod
    def build(cls, counts: sp.csr_matrix, num_topics: int, capacity: int, docs_only: bool) -> Self:
        def filled(values: np.ndarray, dtype: type | np.dtype = np.int32) -> np.ndarray:
            return np.pad(values.astype(dtype, copy=False), (0, capacity - len(values)))

        def side(matrix: sp.csr_matrix, values: np.ndarray) -> Side:
            first = matrix.indptr.astype(np.int32)
            return jax.device_put(Side(filled(matrix.indices), filled(values, float_type()), first))  # type: ignore[arg-type]

        doc = np.repeat(np.arange(counts.shape[0], dtype=np.int32), np.diff(counts.indptr))
        by_word = place = None
        if not docs_only:
            places = np.arange(counts.nnz, dtype=np.int32)
            turned = sp.csr_matrix((places, counts.indices, counts.indptr), counts.shape).tocsc()
            by_word, place = (
                side(turned, counts.data[turned.data]),
                jax.device_put(filled(turned.data)),
            )
        return cls(
            side(counts, counts.data), jax.device_put(filled(doc)), by_word, place, native.chosen()
        )

    @staticmethod
    def footprint(capacity: int, sizes: tuple[int, int], num_topics: int) -> Footprint:
        # SciPy's transposition needs four arrays. The twin's padded weights and the results on
        # the host are two more tables in the same memory.
        working = 4 * capacity + 2 * num_topics * sum(sizes)
        return Footprint(slots=capacity, stored=6 * capacity + sum(sizes), working=working)

    @property
    def counts_words(self) -> bool:
        return self.by_word is not None

    def entries(self) -> Triplets:
        return self.doc, self.by_doc.partner, self.by_doc.counts

    def without_words(self) -> Self:
        return self.replace(by_word=None, place=None)

    def sums(self, a: Float[Array, "D K"], b: Float[Array, "V K"], from_logs: bool) -> Sums:
        def natively(layout: Self, a: Array, b: Array) -> Sums:
            (num_docs, size), num_words = a.shape, len(b)
            counted = num_words if layout.counts_words else 0
            # After each side's sums come its padded weights and their shifts, as scratch.
            shapes = [(), (num_docs, size), (num_docs, native.padded(size)), (num_docs,)]
            shapes += [(counted, size), (num_words, native.padded(size)), (num_words,)]
            log_likelihood, docs, _, _, words, _, _ = native.call(
                "sweep" + "_from_logs" * from_logs + "_docs" * (not counted),
                self.kernels,
                [a, b, *layout.by_doc, *(layout.by_word or ())],
                [(shape, a.dtype) for shape in shapes],
            )
            return Sums(docs, words if counted else None, log_likelihood)

        definition = partial(definitions.sums, from_logs=from_logs)
        return native.twin(self.kernels, natively, definition, self, a, b)

    def revise(
        self,
        rule: Rule,
        twin: str | None,
        a: Float[Array, "D K"],
        b: Float[Array, "V K"],
        responsibilities: Float[Array, "E K"],
        shared: tuple[Array, ...],
    ) -> Revised:
        def natively(layout: Self, a: Array, b: Array, old: Array, shared: tuple[Array]) -> Revised:
            assert twin and layout.by_word
            inputs = [a, b, old, *layout.by_doc, layout.place, layout.by_word.first, *shared]
            outputs = [(shape, a.dtype) for shape in (old.shape, a.shape, b.shape, ())]
            return Revised(*native.call(twin, self.kernels, inputs, outputs, reused={2: 0}))

        kernels = self.kernels if twin and self.counts_words else native.JAX
        arguments = self, a, b, responsibilities, shared
        return native.twin(
            kernels, natively, lambda *given: definitions.revise(rule, *given), *arguments
        )
