"""Which kind of device the work is about to run on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import jax

from ppl_topics.kernels import native


def platform() -> str:
    """That of the default device, which need not be the machine's best."""
    pinned: Any = jax.default_device.value
    return jax.default_backend() if pinned is None else getattr(pinned, "platform", pinned)


def kernels_in_use() -> str:
    kernels = native.chosen() if platform() == "cpu" else native.JAX
    return kernels if kernels == native.JAX else f"native ({kernels})"


@contextmanager
def in_float64() -> Iterator[None]:
    """On the CPU if JAX may use it, since some accelerators have no float64."""
    with ExitStack() as stack:
        stack.enter_context(jax.enable_x64(True))
        with suppress(RuntimeError):
            stack.enter_context(jax.default_device(jax.devices("cpu")[0]))
        yield
