"""The base of models, methods, starts and posteriors: an equinox module with value semantics."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self, dataclass_transform

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from ppl_topics import checks
from ppl_topics.expressions import is_ours


def static(*, default: Any = dataclasses.MISSING, kw_only: bool = False) -> Any:
    """Mark a field as known at compile time, as a size or a name must be. Others are traced."""
    return eqx.field(static=True, default=default, kw_only=kw_only)


@dataclass_transform(field_specifiers=(static, dataclasses.field))
class Value(eqx.Module):
    """An immutable pytree, which equals another of its class that has equal fields.

    equinox would tell 0.5 from an array that holds it, and print every default.
    """

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    def __eq__(self, other: object) -> bool:
        if type(self) is not type(other):
            return False
        mine, my_structure = jax.tree.flatten(fields_of(self))
        theirs, their_structure = jax.tree.flatten(fields_of(other))
        return my_structure == their_structure and all(map(np.array_equal, mine, theirs))  # type: ignore[operator]

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        shown = []
        for field in filter(lambda field: field.repr, dataclasses.fields(self)):
            value = getattr(self, field.name)
            if getattr(value, "shape", ()):
                shown.append(f"{field.name}=<array {'x'.join(map(str, value.shape))}>")
            elif field.default is dataclasses.MISSING or is_traced(value) or value != field.default:
                shown.append(f"{field.name}={getattr(value, '__name__', None) or repr(value)}")
        return f"{type(self).__name__}({', '.join(shown)})"

    def __reduce__(self) -> tuple[Any, ...]:
        # By way of equinox's __new__, a copy would count as still being built, and stay mutable.
        return _blank, (type(self),), fields_of(self)


def fields_of(value: Any) -> dict[str, Any]:
    """The fields of a dataclass by name, without copying them."""
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def own_code(value: Any) -> list[Any]:
    """The classes, functions and other objects in a value that are not this package's."""
    if dataclasses.is_dataclass(value) and not callable(value):
        return [type(value)] * (not is_ours(type(value))) + own_code(fields_of(value))
    if isinstance(value, Mapping | list | tuple):
        items = value.values() if isinstance(value, Mapping) else value
        return [code for item in items for code in own_code(item)]
    is_data = isinstance(value, str | bytes | int | float | complex | None)
    return [] if is_data or hasattr(value, "dtype") else [value]


def is_traced(value: object) -> bool:
    """Whether ``jit``, ``vmap`` or ``grad`` is tracing any leaf, which then cannot be read."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def traceable_number(name: str, value: Any, *, high: float = np.inf, above: bool = False) -> Any:
    """Check a number's range. A traced one cannot be refused, so out of range it becomes NaN."""
    if not is_traced(value):
        scalar = value.item() if getattr(value, "shape", None) == () else value
        return checks.number(name, scalar, high=high, above=above)
    return value + jnp.where((value > 0 if above else value >= 0) & (value <= high), 0, jnp.nan)


def _blank(kind: type) -> Any:
    return object.__new__(kind)
