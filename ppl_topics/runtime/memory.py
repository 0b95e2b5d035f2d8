"""Refusing, before it starts, a fit that cannot fit in memory."""

from typing import NamedTuple

from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.layouts import layout_floats
from ppl_topics.runtime.limits import available_bytes

# From the peaks that benchmarks/memory.py measures.
COMPILER_BYTES = 100 * 2**20
TABLES = 9  # of K x (D + V), in a start or a step
STATE_COPIES = 2  # a chunk's input stays whole while its output is written


class Needed(NamedTuple):
    """Bytes, by what would make them fewer."""

    by_document: float
    by_word: float
    by_method: float
    compiler: float = COMPILER_BYTES


def needed_bytes(
    corpus: Corpus, num_topics: int, state_floats: int, working_floats: int, num_devices: int = 1
) -> Needed:
    """The rise of the peak. The two numbers of floats are as in ``Traits``."""
    floats = (
        layout_floats(corpus.counts, num_topics) + TABLES * num_topics * corpus.num_docs,
        TABLES * num_topics * corpus.num_words * num_devices,
        STATE_COPIES * state_floats + working_floats,
    )
    return Needed(*(part * float_type().itemsize for part in floats))


def check_memory(needed: Needed, num_devices: int) -> None:
    available, where = available_bytes(num_devices)
    if sum(needed) <= available:
        return
    remedies = {
        needed.by_word: "use fewer topics, or fewer words (max_words, min_docs)",
        needed.by_document: "stream the corpus with fit_stream (--stream), or use a mesh",
        needed.by_method: "use fewer topics, fewer draws if it keeps any, or VariationalEM or "
        "TemperedEM from the annealed start, which keep nothing for a token",
    }
    raise InputError(
        f"this fit needs about {sum(needed) / 2**30:,.2f} GiB of memory, and "
        f"{available / 2**30:,.2f} GiB is available {where}: {remedies[max(remedies)]}"
    )
