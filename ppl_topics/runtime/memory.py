"""Refusing, before it starts, a fit that cannot fit in memory."""

from typing import Any

import jax
import psutil

from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import float_type

# Measured peaks, in floats: the layout with its temporaries, then the tables of a step.
FLOATS_PER_ENTRY = 7
TABLES = 12
STATE_COPIES = 2  # a chunk's input stays whole while its output is written


def check_memory(corpus: Corpus, model: Any, traits: Any, start: Any, num_devices: int) -> None:
    num_topics, state_floats = model.num_topics, traits.state_floats
    """``state_floats`` is what the method holds beyond tables of K x (D + V)."""
    by_document = FLOATS_PER_ENTRY * corpus.counts.nnz + TABLES * num_topics * corpus.num_docs
    on_each_device = TABLES * num_topics * corpus.num_words
    state = STATE_COPIES * state_floats
    floats = by_document + state + on_each_device * num_devices
    needed, available = floats * float_type().itemsize, available_bytes(num_devices)
    if needed <= available:
        return
    if state > floats / 2:
        remedy = "use fewer topics, or VariationalEM or TemperedEM, which keep no state for a token"
    elif by_document > floats / 2:
        remedy = "stream the corpus with fit_stream (--stream), or spread it over a mesh"
    else:
        remedy = "use fewer topics, or fewer words (max_words, min_docs)"
    raise InputError(
        f"this fit needs about {needed / 2**30:,.1f} GiB of memory, and "
        f"{available / 2**30:,.1f} GiB is available: {remedy}"
    )


def available_bytes(num_devices: int) -> int:
    stats = jax.local_devices()[0].memory_stats()
    if stats and "bytes_limit" in stats:
        return num_devices * (stats["bytes_limit"] - stats["bytes_in_use"])
    return psutil.virtual_memory().available
