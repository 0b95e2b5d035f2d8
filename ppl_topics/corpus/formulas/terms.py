"""Expanding a formula into its terms, in Wilkinson and Rogers's notation as R has it.

formula     = ["~"] sum
sum         = {"+" | "-"} crossing {("+" | "-") {"+" | "-"} crossing}
crossing    = interaction {("*" | "/" | "%in%") interaction}
interaction = power {":" power}
power       = operand [("**" | "^") whole number]
operand     = "1" | column | factor | "(" sum ")"
"""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ppl_topics.corpus.formulas.factors import Factor, read_factor
from ppl_topics.corpus.formulas.tokens import Tokens
from ppl_topics.errors import InputError

LONGEST_FORMULA, MOST_TERMS = 2000, 500

Term = tuple[str, ...]  # A term names the factors that it multiplies. The intercept has none.


class Formula(NamedTuple):
    """The terms, simplest first, and what each of their factors' names stands for."""

    terms: tuple[Term, ...]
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


def formula_of_some(text: str, columns: Collection[str]) -> str:
    """The formula of the terms that are made of these columns alone."""
    formula = read_formula(text)
    terms = [
        ":".join(_spelled(name, formula.factors[name]) for name in term)
        for term in formula.terms
        if term and all(set(formula.factors[name].columns) <= set(columns) for name in term)
    ]
    return " + ".join(terms)


def _spelled(name: str, factor: Factor) -> str:
    return f"`{name}`" if name == factor.expression else f"{{{name}}}"


def formula_of_one(text: str, column: str) -> str:
    """The formula of one of a formula's columns alone, in the shapes that it has there."""
    formula = read_formula(text)
    own = {name: one for name, one in formula.factors.items() if set(one.columns) == {column}}
    in_main_terms = [name for name in own if (name,) in formula.terms]
    names = in_main_terms or list(own)[:1] or [column]
    return " + ".join(f"`{name}`" if name == column else f"{{{name}}}" for name in names)


@lru_cache(64)
def _read(text: str) -> Formula:
    reader = _Reader(text)
    reader.tokens.take_sign("~")
    try:
        terms = sorted(reader.sum([()]), key=len)
    except RecursionError:
        raise InputError(f"the formula {text!r:.80} is nested too deeply") from None
    if reader.tokens.peek().kind != "end":
        raise reader.tokens.unexpected()
    if not terms:
        raise InputError(f"the formula {text!r:.80} has no terms")
    return Formula(tuple(terms), {name: reader.factors[name] for term in terms for name in term})


class _Reader:
    """Each method reads one rule of the grammar, and gives its terms."""

    def __init__(self, text: str) -> None:
        self.tokens = Tokens(text)
        self.factors: dict[str, Factor] = {}

    def sum(self, terms: list[Term]) -> list[Term]:
        while True:
            removes = False
            while sign := self.tokens.take_sign("+", "-"):
                removes ^= sign == "-"
            if self.tokens.peek()[:2] == ("number", "0"):  # Adding 0 removes the intercept.
                self.tokens.take()
                removes, others = not removes, [Term()]
            else:
                others = self.crossing()
            if removes:
                terms = [term for term in terms if set(term) not in map(set, others)]
            else:
                terms = self._distinct([*terms, *others])
            if not self.tokens.is_sign("+", "-"):
                return terms

    def crossing(self) -> list[Term]:
        terms = self.interaction()
        while sign := self.tokens.take_sign("*", "/", "%in%"):
            others = self.interaction()
            if sign == "*":
                terms = self._distinct([*terms, *others, *self._products(terms, others)])
            else:
                outer, inner = (terms, others) if sign == "/" else (others, terms)
                terms = self._distinct([*outer, *self._products([sum(outer, ())], inner)])
        return terms

    def interaction(self) -> list[Term]:
        terms = self.power()
        while self.tokens.take_sign(":"):
            terms = self._products(terms, self.power())
        return terms

    def power(self) -> list[Term]:
        terms = base = self.operand()
        if self.tokens.take_sign("**", "^"):
            kind, power, _ = self.tokens.peek()
            if kind != "number" or not power.isdecimal() or not int(power):
                raise self.tokens.unexpected()
            self.tokens.take()
            for _ in range(1, min(int(power), len(base))):  # A higher power adds no term.
                terms = self._products(terms, base)
        return terms

    def operand(self) -> list[Term]:
        tokens = self.tokens
        if tokens.take_sign("("):
            terms = self.sum([])
            if not tokens.take_sign(")"):
                raise tokens.unexpected()
            return terms
        kind, name, _ = tokens.peek()
        if tokens.is_sign("{") or (kind == "name" and tokens.is_sign("(", ahead=1)):
            name, factor = read_factor(tokens)
        elif kind in ("name", "quoted"):
            factor = Factor(tokens.take().text)
        elif (kind, name) == ("number", "1"):
            tokens.take()
            return [()]
        else:
            raise tokens.unexpected()
        if self.factors.setdefault(name, factor) != factor:
            raise InputError(f"in the formula, {name} is both a column's name and an expression")
        return [(name,)]

    def _products(self, first: list[Term], second: list[Term]) -> list[Term]:
        self._check_count(len(first) * len(second))
        return self._distinct(tuple(dict.fromkeys(a + b)) for a in first for b in second)

    def _distinct(self, terms: Iterable[Term]) -> list[Term]:
        """``a:b`` and ``b:a`` are one term, which keeps its first spelling."""
        distinct: dict[frozenset[str], Term] = {}
        for term in terms:
            distinct.setdefault(frozenset(term), term)
        self._check_count(len(distinct))
        return list(distinct.values())

    def _check_count(self, count: int) -> None:
        if count > MOST_TERMS + 1:  # The intercept does not count.
            formula = self.tokens.formula
            raise InputError(f"the formula {formula!r:.80} may have more than {MOST_TERMS} terms")
