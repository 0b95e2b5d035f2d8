"""Immutable values that are JAX pytrees: the base of models, methods and posteriors."""

import dataclasses
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar, Self, dataclass_transform

import jax
import numpy as np


def static(*, default: Any = dataclasses.MISSING, kw_only: bool = False) -> Any:
    """Mark a field as known at compile time. Every other field is traced."""
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"static": True})


@dataclass_transform(frozen_default=True, field_specifiers=(static, dataclasses.field))
class Value:
    """Subclasses are frozen dataclasses that pass through ``jax.jit`` as arguments."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
        fields = dataclasses.fields(cls)
        traced = [field.name for field in fields if not field.metadata.get("static")]
        fixed = [field.name for field in fields if field.metadata.get("static")]

        def flatten(value: Value) -> tuple[list[Any], Hashable]:
            leaves = [getattr(value, name) for name in traced]
            return leaves, tuple(getattr(value, name) for name in fixed)

        def unflatten(constants: Any, leaves: Iterable[Any]) -> Value:
            # Bypasses __post_init__, whose checks cannot read a traced value.
            value = object.__new__(cls)
            vars(value).update(zip(traced + fixed, (*leaves, *constants), strict=True))
            return value

        jax.tree_util.register_pytree_node(cls, flatten, unflatten)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    def _set(self, **checked: Any) -> None:
        """Store the checked form of fields, from ``__post_init__``."""
        vars(self).update(checked)

    def __eq__(self, other: object) -> bool:
        mine, my_structure = jax.tree.flatten(self)
        theirs, their_structure = jax.tree.flatten(other)
        return my_structure == their_structure and all(map(np.array_equal, mine, theirs))  # type: ignore[operator]

    def __hash__(self) -> int:
        return hash(jax.tree.structure(self))

    def __repr__(self) -> str:
        shown = []
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if getattr(value, "shape", ()):
                shown.append(f"{field.name}=<array {'x'.join(map(str, value.shape))}>")
            elif field.default is dataclasses.MISSING or value != field.default:
                shown.append(f"{field.name}={getattr(value, '__name__', None) or repr(value)}")
        return f"{type(self).__name__}({', '.join(shown)})"
