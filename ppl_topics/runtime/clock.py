"""Time spent fitting, with compilation counted apart."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax

CHUNK_SECONDS = 1.0  # how often the host gets to show progress, or to see Ctrl-C
LOCKSTEP_CHUNK = 8  # processes must agree on a chunk's length, so it cannot follow their clocks


class Clock:
    """Adds up only what runs through it, so scoring or saving in between costs nothing."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.compile_seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began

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
