"""``jax.jit`` with options that suit these programs, and a bound on how many are kept."""

import os
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any

import jax

from ppl_topics.kernels.native import compiling_for
from ppl_topics.kernels.platforms import platform

MOST_PROGRAMS = 128  # a fit has about five, and each holds megabytes and many memory mappings
MOST_PARTS = 32  # which is XLA's own number on any machine


class TunedJit:
    """The options belong to this program alone. It cannot be called inside another ``jit``.

    The arguments at the places ``consumes`` give their memory to the results, and are then gone.
    """

    def __init__(
        self, function: Callable[..., Any], *static_argnames: str, consumes: tuple[int, ...] = ()
    ) -> None:
        self.function, self._static, self._consumes = function, static_argnames, consumes

    def __call__(self, *arguments: Any, **static: Any) -> Any:
        return self._for(arguments)(*arguments, **static)

    def lower(self, *arguments: Any) -> Any:
        return self._for(arguments).lower(*arguments)

    def _for(self, arguments: tuple[Any, ...]) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        shapes = tuple(
            (getattr(leaf, "shape", ()), getattr(leaf, "dtype", None)) for leaf in leaves
        )
        return _jitted(self.function, self._static, self._consumes, platform(), (structure, shapes))


@lru_cache(MOST_PROGRAMS)
def _jitted(
    function: Any,
    static: tuple[str, ...],
    consumes: tuple[int, ...],
    platform: str,
    shapes: Hashable,
) -> Any:
    # JAX keeps a function's programs for as long as the function lives, so each shape gets its own.
    @wraps(function)
    def own(*arguments: Any, **keywords: Any) -> Any:
        with compiling_for(platform):
            return function(*arguments, **keywords)

    return jax.jit(
        own, static_argnames=static, donate_argnums=consumes, compiler_options=_options(platform)
    )


def _options(platform: str) -> dict[str, Any]:
    if platform != "cpu":
        return {}
    # Higher levels unroll a loop over a few topics before they can vectorise it.
    options: dict[str, Any] = {"xla_backend_optimization_level": 1}
    if jax.__version_info__ < (0, 11):  # its earlier code generator compiles these much sooner
        options["xla_cpu_use_fusion_emitters"] = False
    if jax.__version_info__ < (0, 13):  # a later version may drop these, and would refuse them
        # A program is compiled in parts, and each has a cost of its own.
        options["xla_cpu_parallel_codegen_split_count"] = min(os.cpu_count() or 1, MOST_PARTS)
        # That library splits a long sum between threads, so a fit would depend on their number.
        options["xla_cpu_experimental_ynn_fusion_type"] = ""
    users_flags = os.environ.get("XLA_FLAGS", "")
    return {name: value for name, value in options.items() if name not in users_flags}
