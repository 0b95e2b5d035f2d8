"""Refusing, before it starts, a fit that cannot fit in memory."""

from typing import NamedTuple

import jax

from ppl_topics.corpus import Corpus
from ppl_topics.host_memory import check_room
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.layouts import footprint
from ppl_topics.kernels.platforms import platform

# These constants were fitted to the peaks that benchmarks/memory.py measures on a CPU, and to the
# arrays of an accelerator's layout, which tests/runtime/test_memory.py counts.
COMPILER_BYTES = 100 * 2**20
TABLES = 7  # a start or a step holds this many tables of K x (D + V) floats
GROUP_TABLES = 20  # and this many of K x V for each period or group that has its own topics
STATE_COPIES = 2  # a chunk's input stays whole while its output is written


class Needed(NamedTuple):
    """The bytes that a fit needs, split by cause so that a refusal can name the remedy."""

    by_document: float
    by_word: float
    by_method: float
    compiler: float = COMPILER_BYTES


def needed_bytes(
    corpus: Corpus,
    num_topics: int,
    state_floats: int,
    working_floats: int,
    num_devices: int = 1,
    num_groups: int = 1,
) -> Needed:
    """Estimate what a fit adds to the peak. The method's ``Traits`` give its counts of floats."""
    layout = footprint(corpus.counts, num_topics)
    word_tables = TABLES + GROUP_TABLES * num_groups * (num_groups > 1)
    floats = (
        layout.stored + layout.working + TABLES * num_topics * corpus.num_docs,
        word_tables * num_topics * corpus.num_words * num_devices,
        STATE_COPIES * state_floats + working_floats,
    )
    return Needed(*(part * float_type().itemsize for part in floats))


def check_memory(needed: Needed, num_devices: int) -> None:
    remedies = {
        needed.by_word: "use fewer topics, periods or groups, or fewer words (max_words, min_docs)",
        needed.by_document: "stream the corpus with fit_stream (--stream), or use a mesh",
        needed.by_method: "use fewer topics, fewer draws if it keeps any, or VariationalEM or "
        "TemperedEM from the annealed start, which keep nothing for a token",
    }
    check_room("this fit", sum(needed), remedies[max(remedies)], _room_on_devices(num_devices))


def _room_on_devices(num_devices: int) -> tuple[int, str] | None:
    """The bytes that are free on the devices, or None for a CPU, which uses the host's memory."""
    stats = jax.local_devices(backend=platform())[0].memory_stats()
    if stats and "bytes_limit" in stats:
        return num_devices * (stats["bytes_limit"] - stats["bytes_in_use"]), "on the device"
    return None
