"""A corpus as the NumPyro programs see it: a list of (document, word, count)."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import scipy.sparse as sp
from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import to_device
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.pytree import Value, static

MADE_UP_TOKENS = 4


class Entries(Value):
    """The non-zero counts, in order of document. ``word`` is None while simulating.

    Attributes:
        batch_size: how many documents one run of the program sees; None for all.
        batch_entries: the most entries that so many documents can hold.
        explicit_topics: give each entry's topic a site of its own, instead of summing it out.
        metadata: the model's ``metadata_columns``. ``entries.metadata[name][docs]`` is a batch's.
        non_centred: draw a correlated Gaussian as a function of independent ones, so that a guide
            with independent factors does not mistake its own noise for the variance of the prior.
        are_new: they are not being trained on, so dropout and batch statistics must be off.
    """

    doc: Int[Array, " E"]
    word: Int[Array, " E"] | None
    count: Float[Array, " E"]
    first_of_doc: Int[Array, " D+1"]
    doc_lengths: Float[Array, " D"]
    num_words: int = static()
    batch_size: int | None = static(default=None)
    batch_entries: int = static(default=0)
    explicit_topics: bool = static(default=False)
    metadata: Metadata = dataclasses.field(default_factory=Metadata)
    are_new: bool = static(default=False)
    non_centred: bool = static(default=False)

    @classmethod
    def from_counts(
        cls,
        counts: sp.csr_matrix,
        *,
        batch_size: int | None = None,
        explicit_topics: bool = False,
        metadata: Metadata | None = None,
    ) -> Self:
        sizes = np.diff(counts.indptr)
        if batch_size is not None and batch_size >= len(sizes):
            batch_size = None
        return cls(
            doc=jax.device_put(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)),
            word=jax.device_put(counts.indices.astype(np.int32)),
            count=to_device(counts.data),
            first_of_doc=jax.device_put(counts.indptr.astype(np.int32)),
            doc_lengths=to_device(np.ravel(counts.sum(1))),
            num_words=counts.shape[1],
            batch_size=batch_size,
            batch_entries=int(np.sort(sizes)[-batch_size:].sum()) if batch_size else 0,
            explicit_topics=explicit_topics,
            metadata=jax.device_put(metadata or Metadata()),
        )

    @classmethod
    def unobserved(
        cls, doc_lengths: Int[np.ndarray, " D"], num_words: int, metadata: Metadata | None = None
    ) -> Self:
        """One entry for each token, with its word left for the program to draw."""
        return cls(
            doc=jax.device_put(np.repeat(np.arange(len(doc_lengths), dtype=np.int32), doc_lengths)),
            word=None,
            count=to_device(np.ones(doc_lengths.sum())),
            first_of_doc=jax.device_put(np.append(0, doc_lengths.cumsum()).astype(np.int32)),
            doc_lengths=to_device(doc_lengths),
            num_words=num_words,
            metadata=jax.device_put(metadata or Metadata()),
        )

    @classmethod
    def made_up(cls, num_docs: int, num_words: int, metadata: Metadata) -> Self:
        """Documents of a few tokens each, on which to read what a program declares."""
        words = np.random.default_rng(0).integers(num_words, size=(num_docs, MADE_UP_TOKENS))
        docs = np.repeat(np.arange(num_docs), MADE_UP_TOKENS)
        counts = sp.csr_matrix((np.ones(len(docs)), (docs, words.ravel())), (num_docs, num_words))
        return cls.from_counts(counts, metadata=metadata)

    @classmethod
    def one_by_one(cls, counts: sp.csr_matrix, metadata: Metadata, width: int) -> Self:
        """Each document as a corpus of its own, of ``width`` entries, stacked for ``vmap``."""
        num_docs, sizes = counts.shape[0], np.diff(counts.indptr)
        filled = np.arange(width) < sizes[:, None]
        word, count = np.zeros(filled.shape, np.int32), np.zeros(filled.shape)
        word[filled], count[filled] = counts.indices, counts.data
        return cls(
            doc=jax.device_put(np.zeros_like(word)),
            word=jax.device_put(word),
            count=to_device(count),
            first_of_doc=jax.device_put(np.tile(np.array([0, width], np.int32), (num_docs, 1))),
            doc_lengths=to_device(count.sum(1, keepdims=True)),
            num_words=counts.shape[1],
            metadata=jax.device_put(metadata.take(np.arange(num_docs)[:, None])),
            are_new=True,
        )

    @property
    def num_docs(self) -> int:
        return len(self.first_of_doc) - 1

    def documents(self) -> numpyro.plate:
        """The plate over documents. Entering it gives the indices of the current batch."""
        return numpyro.plate("documents", self.num_docs, subsample_size=self.batch_size)

    def whole(self) -> Self:
        """The same entries with no minibatches, and with topics summed out."""
        return self.replace(batch_size=None, batch_entries=0, explicit_topics=False)

    def of(self, docs: Int[Array, " B"]) -> Self:
        """The entries of a batch, numbered within it, with counts scaled up to the corpus."""
        if self.batch_size is None or self.word is None:
            return self
        sizes = self.first_of_doc[docs + 1] - self.first_of_doc[docs]
        ends = jnp.cumsum(sizes)
        # Slots past the batch's end repeat its last entry, with a count of zero.
        slots = jnp.arange(self.batch_entries)
        filled = jnp.minimum(slots, ends[-1] - 1)
        doc = jnp.searchsorted(ends, filled, side="right")
        source = self.first_of_doc[docs[doc]] + filled - (ends - sizes)[doc]
        count = jnp.where(slots < ends[-1], self.count[source], 0)
        scale = self.num_docs / self.batch_size
        return self.replace(
            doc=doc,
            word=self.word[source],
            count=count * scale,
            first_of_doc=jnp.append(0, ends),
            doc_lengths=self.doc_lengths[docs] * scale,
            batch_size=None,
            metadata=self.metadata.take(docs),
        )

    def dense(self, docs: Int[Array, " B"]) -> Float[Array, "B V"]:
        """The batch's own counts as a table, as an encoder takes them."""
        batch = self.of(docs)
        table = jnp.zeros((batch.num_docs, self.num_words)).at[batch.doc, batch.word]
        return table.add(batch.count * (batch.num_docs / self.num_docs))
