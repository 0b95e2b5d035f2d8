"""C++ twins that stand in for the JAX kernels on a CPU. The package works without them."""

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Array

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import Tree

SETTING = "PPL_TOPICS_KERNELS"
JAX = "jax"
REGISTER_BYTES = {"baseline": 16, "avx2": 32, "avx512": 64}
GROUP = 16  # the kernels pad a row to a multiple of this
TARGET = "ppl_topics_kernel"
LIBRARY = Path(__file__).with_name("_library.abi3.so")

# The platform of the program that is being traced, where it is known. JAX's caches tell them apart.
compiling_for = jax.make_user_context(None)


@cache
def available() -> tuple[str, ...]:
    """List the native kernels that were built and that this machine can run, slowest first."""
    try:
        library = ctypes.CDLL(str(LIBRARY))
    except OSError:
        return ()
    jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(library.ppl_topics_kernel), "cpu")
    return tuple(
        name for name, size in REGISTER_BYTES.items() if size <= library.ppl_topics_widest()
    )


def chosen() -> str:
    """Name the kernels that a CPU will run: "jax", or a width of register such as "avx2"."""
    wanted = os.environ.get(SETTING, "").strip().lower()
    if wanted == JAX:
        return JAX
    usable = available()
    if wanted in usable:
        return wanted
    if not wanted or (wanted == "native" and usable):
        return usable[-1] if usable else JAX
    choices = ", ".join([JAX, *(["native"] if usable else []), *usable])
    why = "" if usable else ", since no native kernels were built when it was installed"
    raise InputError(f"{SETTING} is {wanted!r}, and this installation has only {choices}{why}")


def twin(
    kernels: str, native: Callable[..., Tree], definition: Callable[..., Tree], *arguments: Any
) -> Tree:
    """Call ``native`` if the program is compiled for a CPU, and ``definition`` anywhere else."""
    if kernels == JAX:
        return definition(*arguments)
    if compiling_for.value == "cpu":  # tracing the definition too would slow every first fit
        return native(*arguments)
    return jax.lax.platform_dependent(*arguments, cpu=native, default=definition)


def call(
    kernel: str,
    kernels: str,
    inputs: Sequence[Any],
    outputs: Sequence[tuple[tuple[int, ...], Any]],
    reused: dict[int, int] | None = None,
) -> Sequence[Array]:
    """Run a kernel. ``outputs`` are shapes and types; ``reused`` lets outputs overwrite inputs."""
    results = [jax.ShapeDtypeStruct(*output) for output in outputs]
    twice = any(array.dtype == np.float64 for array in inputs)
    function = jax.ffi.ffi_call(
        TARGET, results, vmap_method="sequential", input_output_aliases=reused
    )
    return function(*inputs, kernel=kernel, bytes=np.int64(REGISTER_BYTES[kernels]), twice=twice)


def padded(length: int) -> int:
    return -(-length // GROUP) * GROUP
