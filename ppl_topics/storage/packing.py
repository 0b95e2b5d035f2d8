"""Nested values as JSON and named arrays. Only the classes of this package are ever rebuilt."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np

from ppl_topics.expressions import is_ours
from ppl_topics.models.saved import Unsaved
from ppl_topics.pytree import Value, fields_of
from ppl_topics.results import History

Arrays = dict[str, np.ndarray]


def pack(value: Any, member: str, arrays: Arrays) -> Any:
    """The JSON of a value. Its arrays go in ``arrays``, with names that extend ``member``."""

    def each(items: Any) -> dict[str, Any]:
        return {str(name): pack(item, f"{member}.{name}", arrays) for name, item in items}

    if isinstance(value, np.ndarray | np.generic | jax.Array) and value.dtype != object:
        arrays[member] = np.asarray(value)
        return {"array": member}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        return {"dict": each(value.items())}
    if type(value) in (list, tuple):
        return {type(value).__name__: list(each(enumerate(value)).values())}
    if type(value) not in kinds().values():
        value = Unsaved(getattr(value, "__name__", type(value).__name__))
    return {"kind": value.saved_as, "fields": each(fields_of(value).items())}


def unpack(packed: Any, arrays: Arrays) -> Any:
    match packed:
        case {"array": member}:
            return arrays[member]
        case {"dict": items}:
            return {name: unpack(item, arrays) for name, item in items.items()}
        case {"list": items}:
            return [unpack(item, arrays) for item in items]
        case {"tuple": items}:
            return tuple(unpack(item, arrays) for item in items)
        case {"kind": kind, "fields": fields}:
            return kinds()[kind](**unpack({"dict": fields}, arrays))
    return packed


def kinds() -> dict[str, Any]:
    """The classes by their ``saved_as``. Those names are in files, so they outlive any renaming."""
    ours = [kind for kind in _descendants(Value) if is_ours(kind)]
    named = [kind for kind in (*ours, History) if dataclasses.is_dataclass(kind)]
    return {vars(kind)["saved_as"]: kind for kind in named if "saved_as" in vars(kind)}


def _descendants(kind: Any) -> Iterator[type]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)
