"""Which kind of device the work is about to run on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import jax

from ppl_topics.forks import check_not_forked
from ppl_topics.kernels import native


def platform() -> str:
    """The platform of JAX's default device, which need not be the machine's fastest."""
    check_not_forked()
    pinned: Any = jax.default_device.value
    return jax.default_backend() if pinned is None else getattr(pinned, "platform", pinned)


def kernels_in_use() -> str:
    kernels = native.chosen() if platform() == "cpu" else native.JAX
    return kernels if kernels == native.JAX else f"native ({kernels})"


@contextmanager
def on_cpu() -> Iterator[None]:
    """Make the CPU the default device, unless JAX was told to leave the CPU out."""
    with ExitStack() as stack:
        with suppress(RuntimeError):
            stack.enter_context(jax.default_device(jax.devices("cpu")[0]))
        yield


@contextmanager
def in_float64() -> Iterator[None]:
    """Compute in float64, and on the CPU, since some accelerators have no float64."""
    with jax.enable_x64(True), on_cpu():
        yield
