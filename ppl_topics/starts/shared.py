"""Building a start once, for several fits of one corpus."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from ppl_topics.fingerprints import fingerprint
from ppl_topics.identity import settings_of
from ppl_topics.starts.base import InitialPoint, Start, StartContext

MOST_KEPT = 4  # each holds a few tables of K x (D + V)


class Built(NamedTuple):
    counts: Any
    point: InitialPoint
    passes: int
    seconds: float
    rng_after: Any


_kept: ContextVar[dict[str, Built] | None] = ContextVar("kept", default=None)


@contextmanager
def sharing_starts() -> Iterator[None]:
    """Meanwhile, fits that would build the same point share it, and each pays its seconds."""
    kept = _kept.get()
    token = _kept.set({} if kept is None else kept)
    try:
        yield
    finally:
        _kept.reset(token)


def build(start: Start, bench: StartContext) -> tuple[InitialPoint, int]:
    if (kept := _kept.get()) is None:
        return start.build(bench)
    counts, generator, began = bench.placement.counts, bench.rng.bit_generator, bench.clock.seconds
    model = bench.model if start.reads_model else None
    read = settings_of([start, bench.num_topics, bench.topic_leanings, model])
    key = json.dumps([id(counts), read, fingerprint(model), generator.state])
    if key not in kept:
        point, passes = start.build(bench)
        kept[key] = Built(counts, point, passes, bench.clock.seconds - began, generator.state)
        if len(kept) > MOST_KEPT:
            del kept[next(iter(kept))]
    _, point, passes, seconds, generator.state = kept[key]
    bench.clock.seconds = began + seconds
    return point, passes
