"""Cutting texts at their gaps with NumPy, so that most chunks never become Python objects."""

import numpy as np

from ppl_topics.data.counts import Indices

_KEY_BYTES = 8
_SLOT_BITS = 18
# 2**64 over the golden ratio: its products spread similar keys over the slots.
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


def number_chunks(
    texts: list[bytes], gaps: bytes, chunk_numbers: dict[bytes, int]
) -> tuple[Indices, Indices]:
    """The numbers of the chunks between ``gaps`` in reading order, and where each text's begin.

    ``gaps`` must hold the space. ``chunk_numbers`` must make up a number for a new chunk.
    """
    margin = b" " * _KEY_BYTES
    joined = b" ".join([margin, *texts, margin])
    in_chunk = np.frombuffer(joined.translate(bytes(code not in gaps for code in range(256))), bool)
    edges = np.flatnonzero(in_chunk[1:] != in_chunk[:-1]) + 1
    starts, ends = edges[::2], edges[1::2]

    twins = _twins(joined, starts, ends - starts)
    asked = np.flatnonzero(twins == np.arange(len(twins)))
    spans = zip(starts[asked].tolist(), ends[asked].tolist(), strict=True)
    chunks = [joined[start:end] for start, end in spans]
    numbers = np.empty(len(twins), dtype=np.int32)
    numbers[asked] = np.fromiter(map(chunk_numbers.__getitem__, chunks), np.int32, len(chunks))
    text_starts = np.cumsum([len(margin), *(len(text) + 1 for text in texts)])
    return numbers[twins], np.searchsorted(starts, text_starts)


def _twins(joined: bytes, starts: Indices, lengths: Indices) -> Indices:
    """For each chunk an equal one that stands for it, which at worst is itself."""
    windows = np.ndarray(len(joined) - _KEY_BYTES, "<u8", joined, strides=(1,))
    # The first and the last bytes of each chunk, which are all of it unless it is long.
    spare_bits = (8 * np.maximum(_KEY_BYTES - lengths, 0)).view(np.uint64)
    heads = windows[starts] << spare_bits
    tails = windows[starts + lengths - _KEY_BYTES] >> spare_bits
    slots = ((heads * _SPREAD + tails) * _SPREAD >> np.uint64(64 - _SLOT_BITS)).view(np.int64)
    own = np.arange(len(starts))
    holder_of_slot = np.empty(2**_SLOT_BITS, dtype=np.intp)
    holder_of_slot[slots] = own
    holders = holder_of_slot[slots]
    is_equal = lengths <= 2 * _KEY_BYTES
    for key in heads, tails, lengths:
        is_equal &= key[holders] == key
    return np.where(is_equal, holders, own)
