"""A stream's documents in a mixed order, by way of a temporary file, in bounded memory."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
from scipy import sparse

from ppl_topics.errors import InputError

ENTRY = np.dtype([("word", "<i4"), ("count", "<f8")])
OFFSET = np.dtype("<i8")
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class Spool(ExitStack):
    """Rows of counts on disk. Its files have no names, so they vanish even after a kill."""

    def __init__(self) -> None:
        super().__init__()
        self.num_docs, self.num_words, self._num_entries, self._is_whole = 0, 0, 0, True
        self._entries = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._offsets = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._offsets.write(np.zeros(1, OFFSET).tobytes())

    def add(self, counts: sparse.csr_matrix) -> None:
        entries = np.empty(counts.nnz, ENTRY)
        entries["word"], entries["count"] = counts.indices, counts.data
        ends = counts.indptr[1:].astype(OFFSET) + self._num_entries
        try:
            for file, rows in (self._entries, entries), (self._offsets, ends):
                file.write(rows.tobytes())
                file.flush()
        except OSError as error:
            raise InputError(
                f"cannot keep the stream in {tempfile.gettempdir()} to shuffle it "
                f"({error.strerror}); name a folder with more room in TMPDIR"
            ) from error
        self.num_docs, self.num_words = self.num_docs + counts.shape[0], counts.shape[1]
        self._num_entries += counts.nnz
        self._is_whole &= counts.dtype.kind == "i"

    def mixed(self, part_size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """The documents' numbers, in parts of equal size that each span the whole stream.

        A stride of the golden ratio spreads every run of steps evenly, and needs no table.
        """
        size, first = self.num_docs, int(rng.integers(self.num_docs))
        strides = range(round(GOLDEN_RATIO * size), 2 * size)
        stride = next(stride for stride in strides if math.gcd(stride, size) == 1)
        num_parts = -(-size // part_size)
        for part in range(num_parts):
            steps = range(part * size // num_parts, (part + 1) * size // num_parts)
            yield rng.permutation([(first + step * stride) % size for step in steps])

    def rows(self, documents: np.ndarray) -> sparse.csr_matrix:
        rows = []
        for document in documents.tolist():
            self._offsets.seek(document * OFFSET.itemsize)
            first, end = np.frombuffer(self._offsets.read(2 * OFFSET.itemsize), OFFSET).tolist()
            self._entries.seek(first * ENTRY.itemsize)
            rows.append(self._entries.read((end - first) * ENTRY.itemsize))
        entries = np.frombuffer(b"".join(rows), ENTRY)
        offsets = np.cumsum([0, *map(len, rows)]) // ENTRY.itemsize
        counts = entries["count"].astype(np.int64 if self._is_whole else np.float64)
        shape = len(rows), self.num_words
        return sparse.csr_matrix((counts, entries["word"].copy(), offsets), shape)
