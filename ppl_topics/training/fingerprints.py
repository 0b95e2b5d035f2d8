"""Telling whether a user's own code is still the same, by the program that it traces to.

A traced program holds every value that the code read, whether from a global, a closure or a
file. The package's own code needs no fingerprint, since its settings and version say all.

JAX knows a function by its identity, and would go on using the old value of a global. So taking
a fingerprint also clears JAX's caches, if the code traces to another program than it last did.
"""

import ast
import inspect
import itertools
import json
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from textwrap import dedent
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal

from ppl_topics.expressions import is_ours
from ppl_topics.identity import digest, settings_of
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.methods.nuts import NUTS
from ppl_topics.methods.svi import SVI
from ppl_topics.models import Entries, Model
from ppl_topics.models.base import has_own_guide
from ppl_topics.ppl import sites
from ppl_topics.pytree import own_code
from ppl_topics.runtime.clock import Clock
from ppl_topics.runtime.memory import check_memory
from ppl_topics.runtime.placement import Placement
from ppl_topics.runtime.progress import show_nothing
from ppl_topics.starts import shared
from ppl_topics.training.loop import Problem, example_state
from ppl_topics.training.plan import Plan

# An error names the code that differs by one of these.
MODEL = "model (its code differs)"
METHOD = "method (its code, guide or optimiser differs)"
START = "start (its code or parameters differ)"

# Under a new value of this context, JAX reuses no earlier trace of an inner function.
_tracing, _trace_numbers = jax.make_user_context(), itertools.count()
_last_traced: dict[Any, str] = {}  # The digest of each program, by what JAX knows it by.


def fingerprints_of(plan: Plan) -> dict[str, str]:
    """A digest for each of the model, the method and the start that holds a user's own code."""
    if not own_code((plan.model, plan.method, plan.start)):
        return {}
    check_memory(plan.memory(), plan.num_devices)
    found, placement = of_model(plan), plan.place()
    return found | of_method(plan.problem(placement), placement) | of_start(plan, placement)


def of_model(plan: Plan) -> dict[str, str]:
    model, corpus = plan.model, plan.corpus
    if not own_code(model):
        return {}
    entries = Entries.from_counts(corpus.counts, metadata=model.read_metadata(corpus.metadata))
    traced = [_traced(part, model, entries)[0] for part in (_program, _guide, _likelihood)]
    return {MODEL: _digest_of([traced, _sources(model)])}


def of_method(problem: Problem, placement: Placement) -> dict[str, str]:
    method, model, data = problem
    # NumPyro's methods see a model only through its program and guide, and are slow to trace.
    if not own_code(method if isinstance(method, SVI | NUTS) else (model, method)):
        return {}
    traced, outputs = _traced(placement.program(_steps).function, problem, placement.laid_out)
    prepared = None if is_ours(type(method).prepare) else data
    return {METHOD: _digest_of([traced, _sources((method, outputs))], prepared)}


def of_start(plan: Plan, placement: Placement) -> dict[str, str]:
    """A start runs on the host and cannot be traced, so it is known by its first point."""
    if not own_code(plan.start):
        return {}
    context, _ = plan.start_context(placement, 0, Clock(), show_nothing)
    point, _ = shared.build(plan.start, context)
    return {
        START: _digest_of(_sources(plan.start), (point.doc_topic, point.topic_word, point.priors))
    }


def _program(model: Model, entries: Entries) -> Any:
    return _densities(sites.trace_with(model.program, entries))


def _guide(model: Model, entries: Entries) -> Any:
    return _densities(sites.trace_with(model.guide, entries)) if has_own_guide(model) else None


def _likelihood(model: Model, entries: Entries) -> Any:
    if is_ours(type(model).word_probabilities):
        return None
    trace = sites.trace_with(model.program, entries)
    return model.word_probabilities(entries, {name: site["value"] for name, site in trace.items()})


def _densities(trace: dict[str, sites.Site]) -> Any:
    drawn = [site for site in trace.values() if site["type"] == "sample"]
    values = {name: site["value"] for name, site in trace.items()}
    return values, [(site["fn"].log_prob(site["value"]), site["scale"]) for site in drawn]


def _steps(problem: Problem, data: DeviceCounts) -> Any:
    method, model, own = problem
    state, objective = method.step(model, own, example_state(problem, data), jax.random.key(0))
    return objective, method.posterior(model, own, state)


def _traced(function: Callable[..., Any], *arguments: Any) -> tuple[str, Any]:
    """The digest of a function's program at these arguments, and the shapes of its results."""
    leaves, structure = jax.tree.flatten(arguments)
    try:
        with _tracing(next(_trace_numbers)), warnings.catch_warnings(action="ignore"):
            trace = jax.make_jaxpr(sites.unvalidated()(function), return_shape=True)
            program, outputs = trace(*arguments)
        found = digest(*_parts_of(program))
    except Exception as error:  # If the fit needs this code, it will raise with the full story.
        found, outputs = type(error).__name__, None
    known_by = function, structure, tuple(map(jax.typeof, leaves))
    if _last_traced.get(known_by, found) != found:
        jax.clear_caches()
        _last_traced.clear()
    _last_traced[known_by] = found
    return found, outputs


def _parts_of(value: Any) -> Iterator[bytes]:
    """The operations and constants of a program, in a form that is the same in every process."""
    if isinstance(value, ClosedJaxpr):
        yield from _parts_of([value.jaxpr, value.consts])
    elif isinstance(value, Jaxpr):
        defined = [*value.constvars, *value.invars, *(v for e in value.eqns for v in e.outvars)]
        numbers = {variable: number for number, variable in enumerate(defined)}

        def used(atoms: Any) -> list[Any]:
            return [np.asarray(x.val) if isinstance(x, Literal) else numbers[x] for x in atoms]

        for step in value.eqns:
            yield from _parts_of([step.primitive.name, used(step.invars), *step.params.items()])
        yield from _parts_of(used(value.outvars))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _parts_of(item)
    elif hasattr(value, "__array__") and not isinstance(value, type):
        yield from _parts_of_array(value)
    elif not callable(value):  # A function here is a rule of differentiation, or a callback.
        yield re.sub(r"0x[0-9a-f]+", "", str(value)).encode()


def _parts_of_array(value: Any) -> Iterator[bytes]:
    if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        value = jax.random.key_data(value)
    # An array that spans several processes can be read only by its local parts.
    for part in [shard.data for shard in getattr(value, "addressable_shards", ())] or [value]:
        yield f"{value.dtype}{value.shape}".encode()
        yield np.asarray(part).tobytes()


def _sources(value: Any) -> list[str]:
    """The syntax of a user's classes, for what they do on the host, such as ``on_host``."""
    kinds = [kind for code in own_code(value) if isinstance(code, type) for kind in code.__mro__]
    members = [item for kind in kinds if not is_ours(kind) for item in vars(kind).values()]
    found = []
    for member in members:
        with suppress(OSError, SyntaxError, TypeError):  # It is no function, or has no file.
            source = inspect.getsource(getattr(member, "fget", member))
            found.append(ast.dump(ast.parse(dedent(source))))
    return sorted(found)


def _digest_of(described: Any, arrays: Any = None) -> str:
    text = json.dumps(settings_of(described)).encode()
    return digest(text, *_parts_of(jax.tree.leaves(arrays)))
