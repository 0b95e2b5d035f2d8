"""The package's public names and commands, as JSON that two releases can be compared by."""

import dataclasses
import inspect
from importlib import import_module

import typer

MODULES = (
    "ppl_topics",
    "ppl_topics.metrics",
    "ppl_topics.report",
    "ppl_topics.estimators",
    "ppl_topics.models",
)
TESTING = ("check_method", "count_compilations", "ConformanceError")


def public_objects():
    """Each exported function and class, and each public member of those classes, by its path."""
    names = [(module, name) for module in MODULES for name in import_module(module).__all__]
    for module, name in [*names, *(("ppl_topics.testing", name) for name in TESTING)]:
        found = getattr(import_module(module), name)
        yield f"{module}.{name}", found
        if inspect.isclass(found):
            for member, value in members(found).items():
                yield f"{module}.{name}.{member}", value


def members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("ppl_topics")]
    found = {name: getattr(kind, name, None) for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(kind):
        found |= dict.fromkeys(field.name for field in dataclasses.fields(kind))
    return {name: value for name, value in found.items() if not name.startswith("_")}


def parameters(value):
    """The name, kind and default of each argument; None for what is not called."""
    if not (inspect.isclass(value) or inspect.isfunction(value) or inspect.ismethod(value)):
        return None
    try:
        signature = inspect.signature(value)
    except ValueError:  # an exception, which takes whatever Python's own do
        return None
    return [
        [one.name, one.kind.name, None if one.default is one.empty else repr(one.default)]
        for one in signature.parameters.values()
    ]


def python_interface():
    return {path: parameters(value) for path, value in public_objects()}


def command_interface():
    from ppl_topics.cli import app

    return {
        name: {
            one.name: {
                "spellings": [*one.opts, *one.secondary_opts],
                "default": str(one.default),
                "required": one.required,
                "repeats": one.multiple,
                "takes_value": not getattr(one, "is_flag", False),
            }
            for one in command.params
        }
        for name, command in typer.main.get_command(app).commands.items()
    }
