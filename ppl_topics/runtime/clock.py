"""Time spent fitting, with compilation counted apart."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax

CHUNK_SECONDS = 1.0  # how often the host gets to show progress, or to see Ctrl-C
LOCKSTEP_CHUNK = 8  # processes must agree on a chunk's length, so it cannot follow their clocks
LONGEST_CHUNK_SECONDS = 10.0
BYTES_A_SECOND = 30e6  # a thirtieth of what a CPU copies into fresh memory


def chunk_seconds(state: Any) -> float:
    """Choose how long a chunk of steps runs. Each first copies the state, which may be large."""
    size = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(state))
    return min(max(size / BYTES_A_SECOND, CHUNK_SECONDS), LONGEST_CHUNK_SECONDS)


class Clock:
    """The clock counts only the work that runs through it, and so no scoring or saving."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.compile_seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Count this block once, even if it uses the clock itself, and leave its compiling out."""
        began, seconds, compiling = time.perf_counter(), self.seconds, self.compile_seconds
        yield
        self.seconds = seconds + time.perf_counter() - began - (self.compile_seconds - compiling)

    def compile(self, jitted: Any, *example_args: Any, timed: bool = True) -> Callable[..., Any]:
        """Compile a jitted function, or find it in JAX's cache."""
        began = time.perf_counter()
        compiled = jitted.lower(*example_args).compile()
        self.compile_seconds += time.perf_counter() - began

        def call_timed(*args: Any) -> Any:
            with self.running():
                return jax.block_until_ready(compiled(*args))

        return call_timed if timed else compiled

    def call(self, jitted: Any, *args: Any) -> Any:
        return self.compile(jitted, *args)(*args)
