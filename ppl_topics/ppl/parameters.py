"""A program's parameters as named arrays, which can be saved. A network's are often nested."""

from collections.abc import Mapping
from typing import Any

import jax
from jaxtyping import Array


def parameters_of(trace: Mapping[str, Any]) -> dict[str, Any]:
    """The values of the sites that an optimiser sets, or that the program itself updates."""
    kinds = ("param", "mutable")
    return {name: site["value"] for name, site in trace.items() if site["type"] in kinds}


def flattened(parameters: Mapping[str, Any]) -> dict[str, Array]:
    """An array that is nested in a parameter is named by its path, as in ``encoder/dense/bias``."""
    leaves = jax.tree.leaves_with_path(dict(parameters))
    return {_name(path): leaf for path, leaf in leaves}


def filled(parameters: Mapping[str, Any], arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, with each array replaced by the one of its name, if there is one."""
    return jax.tree.map_with_path(lambda path, own: arrays.get(_name(path), own), dict(parameters))


def _name(path: tuple[Any, ...]) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")
