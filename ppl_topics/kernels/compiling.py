"""``jax.jit`` with the compiler options that suit these programs."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax


@cache
def tuned_jit(function: Callable[..., Any], *static_argnames: str) -> Any:
    """The options belong to this program alone. It cannot be called inside another ``jit``."""
    # JAX 0.10 still has its earlier CPU code generator, which compiles these much sooner.
    earlier = jax.default_backend() == "cpu" and jax.__version_info__ < (0, 11)
    options = {"xla_cpu_use_fusion_emitters": False} if earlier else None
    return jax.jit(function, static_argnames=static_argnames, compiler_options=options)
