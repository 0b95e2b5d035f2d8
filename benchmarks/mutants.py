"""A method with one fault in it: a setting, a prior, or an operand of its arithmetic.

Which fault it has is a traced field, so all of a method's mutants share their compiled programs.
"""

import linecache
import zlib
from functools import cache, partial
from itertools import islice
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal

import ppl_topics as pt
from ppl_topics.runtime.placement import Placement

PACKAGE, JAX = (str(Path(module.__file__).parent) for module in (pt, jax))
SLIGHTLY = 1.05
SUMS = {"add", "sub"}
ARITHMETIC = SUMS | {"mul", "div", "pow", "max", "min", "exp", "log", "dot_general", "ffi_call"}
CALLS = {
    "jit": "jaxpr",
    "remat2": "jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vmap_call": "call",
}


class Fault(NamedTuple):
    place: str
    factor: float  # zero drops a term; a whole-number setting gains one instead


class Mutant(pt.Method):
    """It has the claim of the method that it alters."""

    method: pt.Method
    place: int = 0
    factor: float = 1.0

    def having(self, fault: Fault) -> "Mutant":
        return self.replace(place=_number(fault.place), factor=fault.factor)

    def faults(self, model: pt.Model, corpus: pt.Corpus) -> tuple[list[Fault], list[Fault]]:
        """Those of its settings and priors, and those of the terms of its step and posterior."""
        known = Placement(corpus.counts, model.num_topics, model.read_metadata(corpus.metadata))
        data, key, terms = self.prepare(model, corpus, known), jax.random.key(0), set[Fault]()
        sizes = (corpus.num_docs, model.num_topics), (model.num_topics, corpus.num_words)

        def trace() -> None:
            theta, phi = map(jnp.ones, sizes)
            start = pt.InitialPoint(theta, phi, pt.sweep(known.laid_out, theta, phi.T))
            state = jax.tree.map(jnp.asarray, self.init(model, data, start, key))
            self._altered("step", terms, model, data, state, key)
            self._altered("posterior", terms, model, data, state)

        jax.eval_shape(trace)
        paths = [path for path, _ in jax.tree.leaves_with_path(self._settings(model))]
        return [Fault(jax.tree_util.keystr(path), SLIGHTLY) for path in paths], sorted(terms)

    def prepare(self, model, corpus, placement):
        method, model = jax.device_get(self._with_settings(model))
        return method.prepare(model, corpus, placement)

    def init(self, model, data, start, key):
        method, model = self._with_settings(model)
        return method.init(model, data, start, key)

    def step(self, model, data, state, key):
        return self._altered("step", set(), model, data, state, key)

    def posterior(self, model, data, state):
        return self._altered("posterior", set(), model, data, state)

    @property
    def claim(self):
        return self.method.claim

    def describe(self, model, corpus):
        return self.method.describe(model, corpus)

    def tuned(self, state):
        return self.method.tuned(state)

    def _settings(self, model: pt.Model) -> dict[str, Any]:
        return {"method": self.method, "model": model}

    def _with_settings(self, model: pt.Model) -> tuple[Any, ...]:
        def altered(path: Any, value: Any) -> Any:
            is_hit = self.place == _number(jax.tree_util.keystr(path))
            is_whole = jnp.issubdtype(jnp.result_type(value), jnp.integer)
            return value + is_hit if is_whole else value * (1 + is_hit * (self.factor - 1))

        return tuple(jax.tree.map_with_path(altered, self._settings(model)).values())

    def _altered(self, function: str, seen: set[Fault], model: pt.Model, *arguments: Any) -> Any:
        method, model = self._with_settings(model)
        call = partial(getattr(method, function), model, *arguments)
        program, shapes = jax.make_jaxpr(call, return_shape=True)()
        return jax.tree.unflatten(jax.tree.structure(shapes), Interpreter(self, seen).run(program))


class Interpreter(NamedTuple):
    """Runs a traced program, in which the chosen operand is multiplied by the factor."""

    mutant: Mutant
    seen: set[Fault]

    def run(self, program: Any, *arguments: Any) -> list[Any]:
        closed = program if isinstance(program, ClosedJaxpr) else ClosedJaxpr(program, ())
        jaxpr = closed.jaxpr
        values = dict(
            zip((*jaxpr.constvars, *jaxpr.invars), (*closed.consts, *arguments), strict=True)
        )

        def read(atoms: Any) -> list[Any]:
            return [atom.val if isinstance(atom, Literal) else values[atom] for atom in atoms]

        for equation in jaxpr.eqns:
            results = self._apply(equation, read(equation.invars))
            values.update(zip(equation.outvars, results, strict=True))
        return read(jaxpr.outvars)

    def _apply(self, equation: JaxprEqn, operands: list[Any]) -> list[Any]:
        primitive, given = equation.primitive, equation.params
        inner = given.get(CALLS.get(primitive.name, ""))
        # JAX's own functions are traced once for all callers, so a place inside them is no place.
        if inner and (primitive.name != "jit" or PACKAGE in inner.jaxpr.debug_info.func_src_info):
            return self.run(inner, *operands)
        if primitive.name == "cond":
            branches = [partial(self.run, branch) for branch in given["branches"]]
            return jax.lax.switch(operands[0], branches, *operands[1:])
        if primitive.name == "while":
            return self._while(given, operands)
        if primitive.name == "scan":
            return self._scan(given, operands)
        if primitive.name in ARITHMETIC:
            operands = [self._operand(equation, index, x) for index, x in enumerate(operands)]
        results = primitive.bind(*operands, **given)
        return results if primitive.multiple_results else [results]

    def _while(self, given: dict[str, Any], operands: list[Any]) -> list[Any]:
        rest = iter(operands)
        of_test, of_body = (list(islice(rest, given[f"{x}_nconsts"])) for x in ("cond", "body"))
        return jax.lax.while_loop(
            lambda carry: self.run(given["cond_jaxpr"], *of_test, *carry)[0],
            lambda carry: self.run(given["body_jaxpr"], *of_body, *carry),
            list(rest),
        )

    def _scan(self, given: dict[str, Any], operands: list[Any]) -> list[Any]:
        rest = iter(operands)
        shared, first = (list(islice(rest, given[name])) for name in ("num_consts", "num_carry"))

        def body(carry: list[Any], row: list[Any]) -> tuple[list[Any], list[Any]]:
            results = self.run(given["jaxpr"], *shared, *carry, *row)
            return results[: len(first)], results[len(first) :]

        last, rows = jax.lax.scan(body, first, list(rest), given["length"], given["reverse"])
        return last + rows

    def _operand(self, equation: JaxprEqn, index: int, value: Any) -> Any:
        kind, name = equation.invars[index].aval, equation.primitive.name
        # Whole numbers that are no tables count the turns of loops, which must still end.
        factors = [SLIGHTLY] * jnp.issubdtype(kind.dtype, jnp.floating)
        factors += [0.0] * (name in SUMS and (bool(factors) or kind.ndim > 0))
        frames = zip(*equation.source_info.traceback.raw_frames(), strict=True)
        callers = [frame for frame in frames if not frame[0].co_filename.startswith(JAX)]
        if not (factors and callers and callers[0][0].co_filename.startswith(PACKAGE)):
            return value
        place = f"{_source(*callers[0])}, operand {index} of {_operation(equation)}"
        self.seen.update(Fault(place, factor) for factor in factors)
        factor = jnp.where(self.mutant.place == _number(place), self.mutant.factor, 1)
        return value * jnp.asarray(factor, kind.dtype)


def _operation(equation: JaxprEqn) -> str:
    """A native kernel's own name, or else the primitive's."""
    return dict(equation.params.get("attributes", ())).get("kernel", equation.primitive.name)


@cache
def _source(code: CodeType, at: int) -> str:
    line, last_line, start, end = next(islice(code.co_positions(), at // 2, None))
    text = linecache.getline(code.co_filename, line).encode()
    expression = text[start : end if line == last_line else None].decode().strip()
    return f"{Path(code.co_filename).name}:{line}: {expression}"


def _number(place: str) -> int:
    return int(np.uint32(zlib.crc32(place.encode())) >> 1)
