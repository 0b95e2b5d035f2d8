"""What a result depends on, besides its arguments."""

from functools import cache
from importlib.metadata import version
from typing import Any

import jax

from ppl_topics.kernels.arrays import float_type


def environment() -> dict[str, Any]:
    return {"dtype": float_type().name, "device": jax.default_backend(), "versions": _versions()}


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("ppl-topics", "jax", "numpyro", "numpy")}
