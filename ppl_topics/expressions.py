"""Values as the Python that makes them again, with a list of whatever cannot be written."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

LONGEST_LISTED = 2000  # A page that listed more numbers than this could not be read.


class Code(NamedTuple):
    """A Python expression. Each entry of ``missing`` is a thing that its reader must supply."""

    text: str
    missing: tuple[str, ...] = ()

    @classmethod
    def gap(cls, what: str) -> "Code":
        """Dots that stand for something which has no code."""
        return cls("...", (what,))

    @classmethod
    def from_json(cls, stored: Any) -> "Code":
        text, missing = stored
        return cls(str(text), tuple(map(str, missing)))


def code_of(value: Any) -> Code:
    """The expression for a model, a method, a start, or any of their settings."""
    if isinstance(value, Code):
        return value
    if isinstance(value, np.generic):
        return code_of(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        return Code(f"float('{value}')")
    if value is None or isinstance(value, str | int | float):
        return Code(repr(value))
    if isinstance(value, Mapping):
        return _joined("{%s}", (_joined("%s", pair, ": ") for pair in value.items()))
    if type(value) in (list, tuple):
        brackets = "[%s]" if isinstance(value, list) else "(%s,)" if len(value) == 1 else "(%s)"
        return _joined(brackets, value)
    if hasattr(value, "dtype") and str(value.dtype).startswith(("float", "int", "uint", "bool")):
        return _code_of_array(np.asarray(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        made = call(type(value).__name__, **_changed_fields(value))
        return Code(made.text, _definition_needed(type(value)) + made.missing)
    if str(name := getattr(value, "__name__", "")).isidentifier():
        return Code(name, _definition_needed(value))
    return Code.gap(f"your {name or type(value).__name__}")


def call(function: str, *arguments: Any, **keywords: Any) -> Code:
    """The expression that calls a function, given by its name."""
    named = (_joined(f"{name}=%s", [value]) for name, value in keywords.items())
    return _joined(f"{function}(%s)", [*arguments, *named])


def precision(dtype: str | None) -> dict[str, Code]:
    """The statement that a script needs to compute in this precision. It assigns to no name."""
    return {"": call("jax.config.update", "jax_enable_x64", True)} if dtype == "float64" else {}


def is_ours(definition: Any) -> bool:
    """Whether a class or a function belongs to this package."""
    return str(getattr(definition, "__module__", "")).partition(".")[0] == "ppl_topics"


def _joined(template: str, values: Iterable[Any], separator: str = ", ") -> Code:
    parts = [code_of(value) for value in values]
    missing = dict.fromkeys(what for part in parts for what in part.missing)
    return Code(template % separator.join(part.text for part in parts), tuple(missing))


def _definition_needed(definition: Any) -> tuple[str, ...]:
    return () if is_ours(definition) else (f"the definition or import of {definition.__name__}",)


def _changed_fields(value: Any) -> dict[str, Code]:
    changed = {}
    for field in filter(lambda field: field.init, dataclasses.fields(value)):
        held = getattr(value, field.name)
        code = code_of(held)
        if field.default is dataclasses.MISSING or code != code_of(field.default):
            # Pages and files are published, and a user's own class may hold facts of documents.
            is_public = is_ours(type(value)) or (field.repr and not getattr(held, "shape", ()))
            name = f"{type(value).__name__}.{field.name}"
            changed[field.name] = code if is_public else Code.gap(f"the value of {name}")
    return changed


def _code_of_array(array: np.ndarray) -> Code:
    dtype = {} if array.dtype in (np.float64, np.int64) else {"dtype": array.dtype.name}
    if array.size <= LONGEST_LISTED:
        return call("np.array", array.tolist(), **dtype)
    # The prior of a seeded model is one positive number, except at its seed words.
    places = np.nonzero(array > array.min())
    if array.ndim == 2 and array.min() >= 0 and len(places[0]) <= LONGEST_LISTED and not dtype:
        entries = array[places].tolist(), tuple(axis.tolist() for axis in places)
        table = call("sparse.coo_array", entries, shape=array.shape)
        return call(f"{table.text}.toarray().clip", min=array.min())
    return Code.gap(f"an array of {' x '.join(map(str, array.shape))} numbers")
