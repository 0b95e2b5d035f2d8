"""Telling whether code is the same: a user's classes, and a guide or an optimiser with its state.

A fingerprint covers a function's instructions and all that they read, down to the installed
libraries, which count by name. Where it errs, it calls equal things different.
"""

import dataclasses
import dis
import hashlib
import importlib.util
import inspect
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
SCALARS = (str, bytes, int, float, complex, type(None))
CALLED_BY_PYTHON = ("__call__", "__post_init__")
ADDING_TO_A_LOG = ("append", "extend")
OUTER_READS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD")
RULES_OF_A_WRAPPER = ("jvp", "fwd", "bwd")


def fingerprint(value: Any) -> str | None:
    """A digest of the code that a value holds; None if it is only settings of our own classes."""
    if not (code := list(code_in(value))):
        return None
    reader = _Reader()
    for part in code:
        reader.read_class(part) if isinstance(part, type) else reader.read(part)
    return reader.digest.hexdigest()[:16]


def code_in(value: Any) -> Iterator[Any]:
    """The classes, functions and other objects in a value that are not ours."""
    if _is_record(value) and not callable(value):
        if not _is_ours(type(value)):
            yield type(value)
        for field in dataclasses.fields(value):
            yield from code_in(getattr(value, field.name))
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from code_in(item)
    elif not isinstance(value, SCALARS) and not hasattr(value, "dtype"):
        yield value


class _Reader:
    """Feeds all that it can reach from an object to one digest."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}  # holds the objects, so that no id is reused

    def read(self, value: Any) -> None:
        if isinstance(value, SCALARS):
            return self._note(repr(value))
        if isinstance(value, list | tuple):
            return self._read_all(type(value).__name__, value)
        if id(value) in self._seen:
            return self._note(f"again {self._seen[id(value)][0]}")
        self._seen[id(value)] = len(self._seen), value
        if isinstance(value, type):
            return self._note(_name(value)) if _is_library(value) else self.read_class(value)
        return self._read_all(type(value).__name__, self._parts(value))

    def read_class(self, kind: type) -> None:
        """Even an installed class counts in full, if it is the one that is being run."""
        for base in kind.__mro__:
            self._note(base.__qualname__)
            if base is kind or not _is_library(base):
                members = {} if _is_ours(base) else vars(base)
                codes = {n: f.__code__ for n, f in members.items() if isinstance(f, FunctionType)}
                written = {n for n, code in codes.items() if base.__name__ in code.co_qualname}
                for name in sorted(members.keys() - _logs_of(*codes.values()) - {"_abc_impl"}):
                    if not name.startswith("__") or name in (*written, *CALLED_BY_PYTHON):
                        self.read((name, members[name]))

    def _parts(self, value: Any) -> Iterable[Any]:
        if isinstance(value, FunctionType):
            return _parts_of_function(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, ModuleType):
            return (value.__name__,)
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, property | cached_property):
            return (value.fget if isinstance(value, property) else value.func,)
        if isinstance(value, Mapping):
            return value.items()
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if _is_record(value):
            return type(value), *(getattr(value, field.name) for field in dataclasses.fields(value))
        if hasattr(value, "dtype") and hasattr(value, "__array__") and not hasattr(value, "index"):
            return _parts_of_array(value)
        if callable(wrapped := getattr(value, "__wrapped__", None)):  # jit, cache, staticmethod
            return wrapped, *(getattr(value, name, None) for name in RULES_OF_A_WRAPPER)
        try:
            pickled = value.__reduce_ex__(4)
        except TypeError:  # a file or a lock, which decides nothing
            return (type(value),)
        return [list(part) if isinstance(part, Iterator) else part for part in pickled]

    def _read_all(self, label: str, parts: Iterable[Any]) -> None:
        self._note(f"{label}(")
        for part in parts:
            self.read(part)
        self._note(")")

    def _note(self, text: str) -> None:
        self.digest.update(f"{len(text)}:{text}".encode(errors="backslashreplace"))


def _parts_of_function(function: FunctionType) -> list[Any]:
    code = function.__code__
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    read = {name: cell.cell_contents for name, cell in cells if _is_filled(cell)}
    parts = [_name(function), function.__defaults__, function.__kwdefaults__]
    if not (_is_ours(function) or code.co_filename.startswith(INSTALLED)):
        names = sorted({name for inner in _nested(code) for name in inner.co_names})
        read |= {name: function.__globals__[name] for name in names if name in function.__globals__}
        modules = [*filter(inspect.ismodule, read.values()), *_imported_by(function)]
        for module in modules:  # grows, as a package leads to its modules
            own = {} if _is_library(module) else vars(module)
            read |= {f"{module.__name__}.{name}": own[name] for name in names if name in own}
            modules += [
                item for item in filter(inspect.ismodule, read.values()) if item not in modules
            ]
    logs = _logs_of(code)
    return [*parts, code, [(name, item) for name, item in read.items() if name not in logs]]


def _imported_by(function: FunctionType) -> Iterator[ModuleType]:
    """The user's own modules that its body imports."""
    for code in _nested(function.__code__):
        steps = list(dis.get_instructions(code))
        for level, step in zip(steps, steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(ImportError, TypeError, ValueError):
                    relative = "." * level.argval + step.argval
                    name = importlib.util.resolve_name(
                        relative, function.__globals__.get("__package__")
                    )
                    found = importlib.util.find_spec(name.partition(".")[0])
                    if found and not str(found.origin).startswith(INSTALLED):
                        yield importlib.import_module(name)


def _parts_of_array(value: Any) -> tuple[Any, ...]:
    if "key" in str(value.dtype):  # a JAX key does not convert, but it prints its bits
        return (repr(value),)
    array = np.asarray(value)
    content = array.tolist() if array.dtype == object else hashlib.sha256(array.tobytes()).digest()
    return str(array.dtype), array.shape, content


def _logs_of(*codes: CodeType) -> set[str]:
    """The names that code only appends to or counts in. They are its results, not its settings."""
    logged, used = set[str](), set[str]()
    for inner in (inner for code in codes for inner in _nested(code)):
        steps = list(dis.get_instructions(inner))
        for place, step in enumerate(steps):
            if step.opname in OUTER_READS:
                after = steps[place + 1 : place + 4]
                counts = [one.argrepr for one in after[1:]] == ["+=", step.argval]
                (logged if counts or after[0].argval in ADDING_TO_A_LOG else used).add(step.argval)
    return logged - used


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _is_filled(cell: CellType) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True


def _is_record(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _name(value: Any) -> str:
    """A script is ``__main__`` in one run and imported in the next, so only libraries say where."""
    return f"{value.__module__}.{value.__qualname__}" if _is_library(value) else value.__name__


def _is_ours(value: Any) -> bool:
    return _module_name(value).partition(".")[0] == "ppl_topics"


def _is_library(value: Any) -> bool:
    name = _module_name(value)
    file = getattr(sys.modules.get(name), "__file__", None)
    installed = file is not None and str(file).startswith(INSTALLED)
    return _is_ours(value) or installed or name in sys.builtin_module_names


def _module_name(value: Any) -> str:
    return str(value.__name__ if inspect.ismodule(value) else value.__module__)
