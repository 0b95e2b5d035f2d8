"""``jax.jit`` with the compiler options that suit these programs."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import jax


@cache
def tuned_jit(function: Callable[..., Any], *static_argnames: str) -> Any:
    """The options belong to this program alone. It cannot be called inside another ``jit``."""
    return jax.jit(function, static_argnames=static_argnames, compiler_options=_options())


def _options() -> dict[str, Any]:
    if jax.default_backend() != "cpu":
        return {}
    # Higher levels unroll a loop over a few topics before they can vectorise it.
    options: dict[str, Any] = {"xla_backend_optimization_level": 1}
    if jax.__version_info__ < (0, 11):  # its earlier code generator compiles these much sooner
        options["xla_cpu_use_fusion_emitters"] = False
    users_flags = os.environ.get("XLA_FLAGS", "")
    return {name: value for name, value in options.items() if name not in users_flags}
