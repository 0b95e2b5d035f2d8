"""One factor of a formula: a column, arithmetic on columns, or a coding such as a spline.

factor     = coding "(" comparison {"," [name "="] setting} ")" | call | "{" comparison "}"
comparison = sum [("<" | "<=" | ">" | ">=" | "==" | "!=") sum]
sum        = product {("+" | "-") product}
product    = signed {("*" | "/" | "//" | "%") signed}
signed     = "-" signed | atom ["**" signed]
atom       = column | number | date | call | "(" comparison ")"
call       = function "(" comparison ")"
"""

import datetime
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ppl_topics.corpus.formulas.tokens import Tokens
from ppl_topics.errors import InputError

MOST_DF, MOST_TOKENS = 100, 200
DAYS_A_YEAR = 365.2425

FUNCTIONS: dict[str, Any] = {
    "I": np.positive,
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")},
}
COMPARISON, SUM, PRODUCT, SIGNED, POWER, ATOM = range(6)  # A higher one binds tighter.
OPERATORS: dict[int, dict[str, Any]] = {
    COMPARISON: {
        "<": np.less,
        "<=": np.less_equal,
        ">": np.greater,
        ">=": np.greater_equal,
        "==": np.equal,
        "!=": np.not_equal,
    },
    SUM: {"+": np.add, "-": np.subtract},
    PRODUCT: {"*": np.multiply, "/": np.divide, "//": np.floor_divide, "%": np.mod},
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
OTHER_NAMES = {"factor": "C", "s": "bs", "ns": "cr"}  # R and its stm package spell them so.
TREATMENTS = ("Treatment", "contr.treatment")  # patsy and R name a reference category so.
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
TRUTH_VALUES = {"True": True, "False": False}
ALLOWED = (
    "columns, C(x), s(x), bs(x, df), cr(x, df), poly(x, degree), center(x), scale(x), "
    "log, exp, sqrt, abs, and arithmetic or a date such as 2016-11-10 inside I(...)"
)

# An expression is a column's name, a number, a date, or a function with its arguments.
Expression = str | float | datetime.datetime | tuple[Any, ...]


class Factor(NamedTuple):
    """One of the things that a term multiplies: ``coding(expression, **settings)``."""

    expression: Expression
    coding: str | None = None
    settings: Mapping[str, Any] = {}

    @property
    def columns(self) -> list[str]:
        return _columns_of(self.expression)


class Spelled(NamedTuple):
    """A value and its standard spelling, by which equal factors are known to be one."""

    value: Any
    text: str
    binding: int = ATOM

    def as_operand(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class _NotAllowed(Exception):
    """The next tokens are nothing that the grammar has."""


def read_factor(tokens: Tokens) -> tuple[str, Factor]:
    """The standard name and the meaning of the call, or of the braces, that come next."""
    first, taken = tokens.peek(), tokens.taken
    try:
        in_braces = tokens.take_sign("{")
        if tokens.is_sign("(", ahead=1) and _function(tokens.peek().text) in CODINGS:
            factor, name, _ = _coding(tokens)
        else:
            expression, name, _ = _operation(tokens) if in_braces else _atom(tokens)
            factor = Factor(expression)
        if in_braces:
            _expect(tokens, "}")
        if tokens.taken - taken > MOST_TOKENS or not factor.columns:
            raise _NotAllowed
    except (_NotAllowed, OverflowError):
        text = tokens.formula[first.place :]
        raise InputError(f"a formula cannot hold {text!r:.80}: it takes {ALLOWED}") from None
    for setting in factor.settings.keys() & {"df", "degree"}:
        if not isinstance(size := factor.settings[setting], int) or not 1 <= size <= MOST_DF:
            raise InputError(f"in {name}, {setting} must be a whole number from 1 to {MOST_DF}")
    return name, factor


def evaluate(expression: Expression, columns: Mapping[str, np.ndarray]) -> Any:
    if isinstance(expression, tuple):
        function, *arguments = expression
        with np.errstate(all="ignore"):
            return np.asarray(function(*(evaluate(part, columns) for part in arguments)), float)
    if isinstance(expression, datetime.datetime):
        return years_of((expression - _EPOCH) / datetime.timedelta(days=1))
    return columns[expression] if isinstance(expression, str) else expression


def years_of(days: Any) -> Any:
    """Days since 1970 as fractional years, in which a formula counts dates."""
    return 1970 + days / DAYS_A_YEAR


def compared_with_numbers(expression: Expression) -> list[str]:
    """The columns that are compared as they are with a number, as year is in year > 1945."""
    if not isinstance(expression, tuple):
        return []
    function, *parts = expression
    if function in OPERATORS[COMPARISON].values() and any(map(_is_number, parts)):
        return [part for part in parts if isinstance(part, str)]
    return [name for part in parts for name in compared_with_numbers(part)]


def _is_number(expression: Expression) -> bool:
    if isinstance(expression, tuple):
        return all(map(_is_number, expression[1:]))
    return isinstance(expression, float)


def _coding(tokens: Tokens) -> Spelled:
    written = tokens.take().text
    _expect(tokens, "(")
    coding, argument = _function(written), _operation(tokens)
    settings, texts = {}, [argument.text]
    while tokens.take_sign(",") and not tokens.is_sign(")"):
        unset = [name for name in CODINGS[coding] if name not in settings]
        keyword = _keyword(tokens)
        if not unset or keyword not in (None, *unset):
            raise _NotAllowed
        settings[keyword or unset[0]], text, _ = _setting(tokens)
        texts.append(f"{keyword}={text}" if keyword else text)
    _expect(tokens, ")")
    return Spelled(Factor(argument.value, coding, settings), f"{written}({', '.join(texts)})")


def _keyword(tokens: Tokens) -> str | None:
    if tokens.peek().kind != "name" or not tokens.is_sign("=", ahead=1):
        return None
    keyword = tokens.take().text
    _expect(tokens, "=")
    return keyword


def _setting(tokens: Tokens) -> Spelled:
    token = tokens.take()
    if token.kind == "text":
        text = re.sub(r"""\\([\\'"])""", r"\1", token.text[1:-1])
        return Spelled(text, repr(text))
    if token.kind == "name" and token.text in TREATMENTS and tokens.take_sign("("):
        keyword, inner = _keyword(tokens), _setting(tokens)
        _expect(tokens, ")")
        return Spelled(inner.value, f"{token.text}({f'{keyword}=' if keyword else ''}{inner.text})")
    return _number(token.text)


def _operation(tokens: Tokens, binding: int = COMPARISON) -> Spelled:
    """Read the operators that bind alike, from left to right. Comparisons do not chain."""
    if binding == SIGNED:
        return _signed(tokens)
    left = _operation(tokens, binding + 1)
    while sign := tokens.take_sign(*OPERATORS[binding]):
        right, is_comparison = _operation(tokens, binding + 1), binding == COMPARISON
        text = f"{left.as_operand(binding + is_comparison)} {sign} {right.as_operand(binding + 1)}"
        left = Spelled((OPERATORS[binding][sign], left.value, right.value), text, binding)
        if is_comparison:
            break
    return left


def _signed(tokens: Tokens) -> Spelled:
    if tokens.take_sign("-"):
        operand = _signed(tokens)
        return Spelled((np.negative, operand.value), f"-{operand.as_operand(SIGNED)}", SIGNED)
    base = _atom(tokens)
    if not tokens.take_sign("**"):
        return base
    power = _signed(tokens)
    text = f"{base.as_operand(ATOM)} ** {power.as_operand(POWER)}"
    return Spelled((np.power, base.value, power.value), text, POWER)


def _atom(tokens: Tokens) -> Spelled:
    if tokens.take_sign("("):
        inner = _operation(tokens)
        _expect(tokens, ")")
        return inner
    kind, text, _ = tokens.take()
    if kind == "name" and tokens.is_sign("("):
        if _function(text) not in FUNCTIONS:
            raise _NotAllowed
        argument = _atom(tokens)
        return Spelled((FUNCTIONS[_function(text)], argument.value), f"{text}({argument.text})")
    if kind == "quoted" or (kind == "name" and text not in TRUTH_VALUES):
        return Spelled(text, text if kind == "name" else f"`{text}`")
    if kind in ("date", "text"):
        return _date(text.strip("'\""))
    number = _number(text)
    return number._replace(value=float(number.value))


def _date(text: str) -> Spelled:
    try:
        date = datetime.datetime.fromisoformat(re.sub(r"(?<=-)(?=\d\b)", "0", text))
    except ValueError:
        raise _NotAllowed from None
    return Spelled(date.replace(tzinfo=date.tzinfo or datetime.UTC), repr(text))


def _number(text: str) -> Spelled:
    """A whole number may not begin with a zero, so that 2016-01 is not taken for a sum."""
    if text in TRUTH_VALUES:
        return Spelled(TRUTH_VALUES[text], text)
    try:
        value = int(text, 0) if text.replace("_", "").isdecimal() else float(text)
    except ValueError:
        raise _NotAllowed from None
    if not np.isfinite(float(value)):
        raise _NotAllowed
    return Spelled(value, repr(value))


def _expect(tokens: Tokens, sign: str) -> None:
    if not tokens.take_sign(sign):
        raise _NotAllowed


def _function(written: str) -> str:
    name = written.removeprefix("np.")
    return OTHER_NAMES.get(name, name)


def _columns_of(expression: Expression) -> list[str]:
    if isinstance(expression, tuple):
        return [name for part in expression[1:] for name in _columns_of(part)]
    return [expression] if isinstance(expression, str) else []
