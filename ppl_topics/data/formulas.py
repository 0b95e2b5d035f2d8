"""Reading a formula such as ``party + s(year)``. No part of it is ever run as Python.

formulaic expands it into terms. Each factor of a term is then read as a syntax tree, in which
only the functions and operators named here are allowed.
"""

import ast
import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ppl_topics.errors import InputError

LONGEST_FORMULA, MOST_TERMS, MOST_DF = 2000, 500, 100

FUNCTIONS: dict[str, Any] = {
    "I": np.positive,
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")},
}
OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
# The functions that learn something from the training documents, and the settings of each.
CODINGS = {
    "C": ("reference",),
    "center": (),
    "scale": (),
    "poly": ("degree",),
    "bs": ("df", "degree"),
    "cr": ("df",),
}
OTHER_NAMES = {"factor": "C", "s": "bs", "ns": "cr"}  # as R and its stm package spell them
ALLOWED = (
    "columns, C(x), s(x), bs(x, df), cr(x, df), poly(x, degree), center(x), scale(x), "
    "log, exp, sqrt, abs, and arithmetic inside I(...)"
)

# A column's name, a number, or a function with its arguments.
Expression = str | float | tuple[Any, ...]


class Factor(NamedTuple):
    """One of the things that a term multiplies: ``coding(expression, **settings)``."""

    expression: Expression
    coding: str | None = None
    settings: Mapping[str, Any] = {}

    @property
    def columns(self) -> list[str]:
        return _columns_of(self.expression)


class Formula(NamedTuple):
    """``terms`` name their factors, and the intercept is the term that has none."""

    terms: tuple[tuple[str, ...], ...]
    factors: Mapping[str, Factor]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(c for factor in self.factors.values() for c in factor.columns))


def read_formula(text: Any) -> Formula:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"formula must be text such as 'party + year', not {text!r:.60}")
    if len(text) > LONGEST_FORMULA:
        raise InputError(f"a formula has at most {LONGEST_FORMULA:,} characters")
    return _read(text)


@lru_cache(64)
def _read(text: str) -> Formula:
    import formulaic
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    try:
        if _most_terms(DefaultFormulaParser().get_ast(text)) > MOST_TERMS:
            raise InputError(f"the formula {text!r:.80} may have more than {MOST_TERMS} terms")
        expanded: Any = formulaic.Formula(text)
    except InputError:
        raise
    except (FormulaicError, SyntaxError, RecursionError, OverflowError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"cannot read the formula {text!r:.80}: {cause} "
            "(a name with spaces or signs goes between backticks)"
        ) from None
    if not isinstance(expanded, formulaic.SimpleFormula):
        raise InputError(f"give only the right side of a formula, with no | in it, not {text!r}")
    terms, factors = [], {}
    for term in expanded:
        own = [factor for factor in term.factors if factor.expr != "1"]
        terms.append(tuple(factor.expr for factor in own))
        for factor in own:
            is_column = factor.eval_method.value == "lookup"
            factors[factor.expr] = Factor(factor.expr) if is_column else _factor(factor.expr)
    if not terms:
        raise InputError(f"the formula {text!r} has no terms")
    return Formula(tuple(terms), factors)


def evaluate(expression: Expression, columns: Mapping[str, np.ndarray]) -> Any:
    if isinstance(expression, tuple):
        function, *arguments = expression
        with np.errstate(all="ignore"):
            return np.asarray(function(*(evaluate(part, columns) for part in arguments)), float)
    return columns[expression] if isinstance(expression, str) else expression


def _most_terms(node: Any) -> float:
    """A bound that is found without expanding, which takes exponential time."""
    if not hasattr(node, "operator"):
        return 1.0
    sizes, symbol = [_most_terms(part) for part in node.args], node.operator.symbol
    if symbol in ("**", "^"):
        power = str(getattr(node.args[1], "token", ""))
        return max(sizes[0], 2) ** float(power) if power.isdigit() else math.inf
    return math.prod(sizes) + sum(sizes) * (symbol != ":") if symbol in ":*/in" else sum(sizes)


def _factor(text: str) -> Factor:
    quoted = {f"_quoted_{n}": name for n, name in enumerate(re.findall("`([^`]*)`", text))}
    names = iter(quoted)
    refusal = InputError(f"a formula cannot hold {text!r:.80}: it takes {ALLOWED}")

    def expression(node: ast.expr) -> Expression:
        match node:
            case ast.Name(name):
                return quoted.get(name, name)
            case ast.Attribute(ast.Name()):  # R's column names have dots
                return ast.unparse(node)
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.UnaryOp(operator, operand) if type(operator) in OPERATORS:
                return OPERATORS[type(operator)], expression(operand)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if (
                type(operator) in OPERATORS
            ):
                return OPERATORS[type(operator)], expression(left), expression(right)
            case ast.Call(function, [argument], []) if _name(function) in FUNCTIONS:
                return FUNCTIONS[_name(function)], expression(argument)
        raise refusal

    def setting(node: ast.expr) -> Any:
        match node:
            case ast.Constant(str() | int() | float() as value):
                return value
            case ast.Call(function, [value], []) | ast.Call(function, [], [ast.keyword(_, value)]):
                if _name(function) in ("Treatment", "contr.treatment"):
                    return setting(value)
        raise refusal

    try:
        match tree := ast.parse(re.sub("`[^`]*`", lambda _: next(names), text), mode="eval").body:
            case ast.Call(function, [argument, *more], keywords) if _name(function) in CODINGS:
                known = CODINGS[_name(function)]
                given: dict[Any, ast.expr] = dict(zip(known, more, strict=False))
                given |= {keyword.arg: keyword.value for keyword in keywords}
                if len(given) < len(more) + len(keywords) or given.keys() - set(known):
                    raise refusal
                settings = {name: setting(value) for name, value in given.items()}
                factor = Factor(expression(argument), _name(function), settings)
            case _:
                factor = Factor(expression(tree))
    except (SyntaxError, RecursionError, OverflowError):
        raise refusal from None
    if not factor.columns:
        raise refusal
    for name in factor.settings.keys() & {"df", "degree"}:
        if not isinstance(size := factor.settings[name], int) or not 1 <= size <= MOST_DF:
            raise InputError(f"in {text}, {name} must be a whole number from 1 to {MOST_DF}")
    return factor


def _name(function: ast.expr) -> str:
    name = ast.unparse(function).removeprefix("np.")
    return OTHER_NAMES.get(name, name)


def _columns_of(expression: Expression) -> list[str]:
    if isinstance(expression, tuple):
        return [name for part in expression[1:] for name in _columns_of(part)]
    return [expression] if isinstance(expression, str) else []
