"""What a result depends on, besides its arguments."""

from functools import cache
from importlib.metadata import version
from typing import Any

from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.platforms import kernels_in_use, platform
from ppl_topics.version import VERSION


def environment() -> dict[str, Any]:
    return {
        "dtype": float_type().name,
        "device": platform(),
        "kernels": kernels_in_use(),
        "versions": _versions(),
    }


@cache
def _versions() -> dict[str, str]:
    return {"ppl-topics": VERSION} | {name: version(name) for name in ("jax", "numpyro", "numpy")}
