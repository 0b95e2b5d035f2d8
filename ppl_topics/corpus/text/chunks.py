"""Cutting texts at their gaps with NumPy, so that most chunks never become Python objects."""

import numpy as np

from ppl_topics.corpus.counts import Indices

_KEY_BYTES = 16  # A longer chunk is always looked up by itself.
_SLOT_BITS = 20
_BATCH = 2**14  # The keys of so many chunks stay in the processor's cache.
# This is 2**64 over the golden ratio, whose products spread similar keys over the slots.
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
# The mask for each length has ones over the bytes of a key that belong to the chunk.
_MASKS = (np.tri(_KEY_BYTES + 1, _KEY_BYTES, -1, np.uint8) * np.uint8(255)).view(np.uint64)


class ChunkReader:
    """Numbers the chunks between ``gaps``, and remembers most of them in a hash table.

    ``gaps`` must hold the space. ``chunk_numbers`` must make up a number for a new chunk.
    """

    def __init__(self, gaps: bytes, chunk_numbers: dict[bytes, int]) -> None:
        # Only a gap becomes zero, so a key that is padded with zeros names one chunk.
        self._recoding = bytes(0 if code in gaps else code ^ ord(" ") for code in range(256))
        self._chunk_numbers = chunk_numbers
        self._slots = np.zeros((2**_SLOT_BITS, 3), np.uint64)  # A slot holds a key and a number.

    def read(self, texts: list[bytes]) -> tuple[Indices, Indices]:
        """The numbers of the chunks in reading order, and where each text's begin."""
        joined = b" ".join([b"", *texts, b" " * _KEY_BYTES])
        recoded = joined.translate(self._recoding)
        in_chunk = np.frombuffer(recoded, np.uint8) != 0
        edges = np.flatnonzero(in_chunk[1:] != in_chunk[:-1])
        edges += 1
        starts, ends = edges[::2], edges[1::2]
        windows = np.ndarray(len(recoded) - _KEY_BYTES, np.complex128, recoded, strides=(1,))
        numbers = np.empty(len(starts), np.int32)
        for first in range(0, len(starts), _BATCH):
            batch = slice(first, first + _BATCH)
            numbers[batch] = self._numbers(joined, windows, starts[batch], ends[batch])
        text_starts = np.cumsum([1, *(len(text) + 1 for text in texts)])
        return numbers, np.searchsorted(starts, text_starts)

    def _numbers(
        self, joined: bytes, windows: np.ndarray, starts: Indices, ends: Indices
    ) -> Indices:
        lengths = ends - starts
        keys = windows[starts].view(np.uint64).reshape(-1, 2)
        keys &= _MASKS.take(lengths, 0, mode="clip")
        heads, tails = keys.T
        slots = ((heads * _SPREAD + tails) * _SPREAD >> np.uint64(64 - _SLOT_BITS)).view(np.int64)
        held_heads, held_tails, numbers = self._slots.take(slots, 0).T
        is_long = lengths > _KEY_BYTES
        missed = np.flatnonzero((held_heads != heads) | (held_tails != tails) | is_long)

        spans = zip(starts[missed].tolist(), ends[missed].tolist(), strict=True)
        chunks = [joined[start:end] for start, end in spans]
        numbers[missed] = list(map(self._chunk_numbers.__getitem__, chunks))
        new = missed[~is_long[missed]]
        self._slots[slots[new]] = np.column_stack([keys[new], numbers[new]])
        return numbers
