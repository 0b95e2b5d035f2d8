"""Building a start once, for several fits of one corpus."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from ppl_topics.identity import settings_of
from ppl_topics.starts.base import InitialPoint, Start, StartContext

MOST_KEPT = 4  # Each point holds a few tables of K x (D + V).


class Built(NamedTuple):
    """A point with its costs. It holds ``counts``, so that their id in ``inputs`` stays theirs."""

    inputs: Any
    counts: Any
    point: InitialPoint
    passes: int
    seconds: float
    rng_after: Any


_kept: ContextVar[list[Built] | None] = ContextVar("kept", default=None)
_sized: ContextVar[dict[Any, Start] | None] = ContextVar("sized", default=None)


@contextmanager
def sharing_starts() -> Iterator[None]:
    """Meanwhile, fits that would build the same point share it, and each pays its seconds."""
    kept, sized = _kept.get(), _sized.get()
    tokens = _kept.set([] if kept is None else kept), _sized.set({} if sized is None else sized)
    try:
        yield
    finally:
        _kept.reset(tokens[0])
        _sized.reset(tokens[1])


def sized_once(inputs: Any, size: Callable[[], Start]) -> Start:
    """Fits that share their starts also share the timing by which a start suits their seconds."""
    if (sized := _sized.get()) is None:
        return size()
    if inputs not in sized:
        sized[inputs] = size()
    return sized[inputs]


def build(start: Start, context: StartContext) -> tuple[InitialPoint, int]:
    if (kept := _kept.get()) is None:
        return start.build(context)
    counts, clock, generator = context.placement.counts, context.clock, context.rng.bit_generator
    model, began = context.model if start.reads_model else None, clock.seconds
    shape = context.num_topics, settings_of(context.topic_leanings)
    inputs = id(counts), generator.state, shape, start, model
    built = next((one for one in kept if one.inputs == inputs), None)
    if built is None:
        point, passes = start.build(context)
        built = Built(inputs, counts, point, passes, clock.seconds - began, generator.state)
        kept[:] = [*kept, built][-MOST_KEPT:]
    clock.seconds, generator.state = began + built.seconds, built.rng_after
    return built.point, built.passes
