"""From metadata to a formula's design matrix, coded the same way for training and new documents."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from jaxtyping import Float

from ppl_topics.corpus.formulas import Factor, Formula, evaluate, read_formula
from ppl_topics.corpus.formulas.columns import Coded, multiplied_out
from ppl_topics.corpus.formulas.factors import compared_with_numbers, years_of
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.corpus.metadata import as_numbers, complete_column, document_at, refuse_misread_text
from ppl_topics.corpus.refusals import refusing
from ppl_topics.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

MOST_COLUMNS = 500
# A column is collinear if the earlier ones leave less than this share of its length unexplained.
COLLINEAR = 1e-7
SPLINES, SPLINE_DF = ("bs", "cr"), 10


@dataclass(frozen=True)
class Design:
    """A formula, and all that it learned from the training documents, as plain data.

    Attributes:
        states: For each factor, its categories, its knots, or its centre and scale.
        names: The names of the matrix's columns.
        sources: The metadata columns that each column of the matrix is made from.
        centres, scales: What is subtracted from each column, and what it is then divided by.
    """

    formula: str
    states: Mapping[str, Mapping[str, Any]]
    names: list[str]
    sources: list[list[str]]
    centres: list[float]
    scales: list[float]

    @classmethod
    def learn(
        cls, formula: str, frame: "pd.DataFrame | None", num_docs: int, *, standardise: bool
    ) -> Self:
        """Learn the coding. ``standardise`` puts all columns on a scale that suits one prior.

        A number that interacts is always centred, so that its partner's effect is at its mean.
        """
        parsed = read_formula(formula)
        interacting = {name for term in parsed.terms if len(term) > 1 for name in term}
        centred_ones = {
            name
            for name, factor in parsed.factors.items()
            if _may_centre(name, parsed)
            and (factor.coding not in SPLINES if standardise else name in interacting)
        }
        states = {
            name: _learn(name, factor, frame, centre=name in centred_ones)
            for name, factor in parsed.factors.items()
        }
        matrix, names, sources = _materialise(parsed, states, frame, num_docs)
        centres, scales = np.zeros(len(names)), np.ones(len(names))
        varies = np.ptp(matrix, axis=0) > 0
        centred = matrix - matrix.mean(0) * (varies & (() in parsed.terms))
        _check_rank(centred, names, sources)
        if standardise:
            centres = (matrix - centred)[0]
            # Twice the standard deviation is about the step between two categories.
            scales = np.where(varies & ~np.isin(matrix, (0, 1)).all(0), 2 * matrix.std(0), 1)
        return cls(formula, states, names, sources, centres.tolist(), scales.tolist())

    def matrix(self, frame: "pd.DataFrame | None", num_docs: int) -> Float[np.ndarray, "D P"]:
        parsed = read_formula(self.formula)
        # A saved design may spell a factor's name in another way, but it has the same order.
        states = dict(zip(parsed.factors, self.states.values(), strict=True))
        return (_materialise(parsed, states, frame, num_docs)[0] - self.centres) / self.scales

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        with refusing("that is no coding of a formula", TypeError, ValueError):
            return cls(**json.loads(text))


def numbers_of(column: "pd.Series") -> Float[np.ndarray, " D"] | None:
    """The column as numbers, or None if it holds categories. A date is a fractional year."""
    if (numbers := as_numbers(column)) is None:
        return None
    return years_of(numbers) if column.dtype.kind in "MO" else numbers.astype(float)


def check_finite(formula: str, frame: "pd.DataFrame | None") -> None:
    """Refuse metadata for which the formula's arithmetic, such as log(x), has no result."""
    for name, factor in read_formula(formula).factors.items():
        if not isinstance(factor.expression, str):
            _values(name, factor, frame)


def category_name(value: Any) -> str:
    """The name of a category, which is the same for 1990 and 1990.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _values(name: str, factor: Factor, frame: "pd.DataFrame | None") -> Float[np.ndarray, " D"]:
    columns = {}
    for source in factor.columns:
        column = complete_column(frame, source, "formula")
        if (numbers := numbers_of(column)) is None:
            refuse_misread_text(column)
            raise InputError(f"{name} needs numbers, and the column {source!r} holds categories")
        columns[source] = numbers
    values = evaluate(factor.expression, columns)
    if frame is not None and (unusable := ~np.isfinite(values)).any():
        raise InputError(
            f"{name} is not a finite number for {unusable.sum():,} documents, "
            f"first for {document_at(frame, int(unusable.argmax()))}"
        )
    return values


def _categories(name: str, factor: Factor, frame: "pd.DataFrame | None") -> "pd.Categorical":
    import pandas as pd

    is_column = isinstance(source := factor.expression, str)
    values = complete_column(frame, str(source), "formula") if is_column else None
    values = pd.Series(_values(name, factor, frame)) if values is None else values
    return pd.Categorical(values.astype(str) if values.dtype == object else values)


def _learn(
    name: str, factor: Factor, frame: "pd.DataFrame | None", *, centre: bool
) -> dict[str, Any]:
    coding, settings = factor.coding, factor.settings
    for source in compared_with_numbers(factor.expression):
        column = complete_column(frame, source, "formula")
        if column.dtype.kind in "MO" and numbers_of(column) is not None:
            raise InputError(
                f"{name} compares the dates in {source!r} with a number: "
                f"write a whole date, as in I({source} >= 2016-11-10)"
            )
    if coding is None and isinstance(factor.expression, str):
        column = complete_column(frame, factor.expression, "formula")
        if numbers_of(column) is None:
            refuse_misread_text(column)
            coding = "C"
    if coding == "C":
        found = _categories(name, factor, frame).remove_unused_categories().categories
        levels = list(dict.fromkeys(map(category_name, found)))
        if len(levels) == 1:
            raise InputError(f"{name} has the one category {levels[0]!r}, so it explains nothing")
        if (reference := category_name(settings.get("reference", levels[0]))) not in levels:
            raise InputError(f"{name}: no document has the category {reference!r}")
        return {"levels": sorted(levels, key=lambda level: level != reference)}
    values = _values(name, factor, frame)
    distinct = np.unique(values)
    if len(distinct) == 1:
        raise InputError(f"{name} is the same for every document, so it explains nothing")
    if coding in SPLINES:
        zero_at = {"centre": float(values.mean())} if centre else {}
        return _spline(name, factor, values, distinct) | zero_at
    is_indicator = coding is None and distinct.tolist() == [0, 1]
    shift = values.mean() if coding or (centre and not is_indicator) else 0.0
    scale = values.std(ddof=1) if coding in ("scale", "poly") else 1.0
    return {"centre": float(shift), "scale": float(scale), "width": settings.get("degree", 1)}


def _spline(name: str, factor: Factor, values: np.ndarray, distinct: np.ndarray) -> dict[str, Any]:
    """Put knots at quantiles. If ties put two in one place, use those of the distinct values."""
    df = factor.settings.get("df", min(SPLINE_DF, max(len(distinct) // 3, 3), len(distinct) - 1))
    degree = factor.settings.get("degree", 3 if "df" in factor.settings else min(3, df))
    if df >= len(distinct):
        raise InputError(f"{name} needs more than {df} distinct values, and has {len(distinct)}")
    if factor.coding == "bs" and df < degree:
        raise InputError(f"in {name}, df must be at least the degree, which is {degree}")
    shares = np.linspace(0, 1, df + 1 if factor.coding == "cr" else df - degree + 2)
    knots = np.quantile(values, shares)
    knots = knots if np.diff(knots).all() else np.quantile(distinct, shares)
    return {"knots": knots.tolist(), "degree": degree, "width": df}


def _coded(name: str, factor: Factor, state: Mapping[str, Any], frame: Any) -> Coded:
    import pandas as pd
    from scipy.interpolate import BSpline, CubicSpline

    if "levels" in state:
        given = _categories(name, factor, frame).remove_unused_categories()
        codes = pd.Index(state["levels"]).get_indexer(list(map(category_name, given.categories)))
        if (codes < 0).any():
            raise InputError(
                f"the metadata column {factor.columns[0]!r} holds the category "
                f"{category_name(given.categories[codes.argmin()])!r}, which training did not see"
            )
        own, levels = codes[given.codes], enumerate(state["levels"])
        return Coded({f"{name}[{level}]": own == code for code, level in levels}, True)
    values = _values(name, factor, frame)
    if "knots" not in state:
        values = (values - state["centre"]) / state["scale"]
        if factor.coding != "poly":
            return Coded({name: values}, False)
        return Coded({f"{name}[{n}]": values**n for n in range(1, state["width"] + 1)}, False)
    knots, degree = np.array(state["knots"]), state["degree"]
    inside = values.clip(knots[0], knots[-1])
    if beyond := (~np.isclose(inside, values, rtol=1e-12, atol=0)).sum():
        warn(
            f"{name} was learned from {knots[0]:g} to {knots[-1]:g}, and {beyond:,} documents "
            "lie outside that range: they are treated as if they lay at its nearer end"
        )
    if factor.coding == "cr":
        curves = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    else:
        curves = BSpline(np.pad(knots, degree, "edge"), np.eye(len(knots) + degree - 1), degree)
    basis = curves(inside) - (curves(state["centre"]) if "centre" in state else 0)
    # The first curve is left out, since all together would sum to the intercept.
    return Coded({f"{name}[{n}]": curve for n, curve in enumerate(basis.T[1:], 1)}, False)


def _materialise(
    formula: Formula, states: Mapping[str, Any], frame: "pd.DataFrame | None", num_docs: int
) -> tuple[Float[np.ndarray, "D P"], list[str], list[list[str]]]:
    """The matrix, and for each of its columns the name and the metadata that it is made from."""
    _check_width(formula, states)
    coded = {name: _coded(name, one, states[name], frame) for name, one in formula.factors.items()}
    names, terms, values = zip(*multiplied_out(formula.terms, coded, num_docs), strict=True)
    sources = [[c for name in term for c in formula.factors[name].columns] for term in terms]
    return np.column_stack(values), list(names), [list(dict.fromkeys(own)) for own in sources]


def _may_centre(name: str, formula: Formula) -> bool:
    """Whether other terms take up a shift of this factor, so that the model stays the same."""
    terms = set(map(frozenset, formula.terms))
    return all(term - {name} in terms for term in terms if name in term)


def _check_width(formula: Formula, states: Mapping[str, Mapping[str, Any]]) -> None:
    widths = {
        name: max(len(state["levels"]), 2) if "levels" in state else state["width"]
        for name, state in states.items()
    }
    sizes = [np.prod([float(widths[name]) for name in term]) for term in formula.terms]
    if sum(sizes) > MOST_COLUMNS:
        raise InputError(
            f"{':'.join(formula.terms[np.argmax(sizes)])} gives {max(sizes):,.0f} columns, and a "
            f"formula may have {MOST_COLUMNS} in all: merge its rare categories, or leave it out"
        )


def _check_rank(
    matrix: Float[np.ndarray, "D P"], names: list[str], sources: list[list[str]]
) -> None:
    if len(matrix) < len(names):
        widest = max(sources, key=sources.count)
        raise InputError(
            f"the formula has {len(names):,} columns for {len(matrix):,} documents, most of them "
            f"from {' and '.join(map(repr, widest))}"
        )
    lengths = np.linalg.norm(matrix, axis=0)
    triangle: Any = np.linalg.qr(matrix / np.where(lengths > 0, lengths, 1), mode="r")
    if not (dependent := np.abs(np.diag(triangle)) < COLLINEAR).any():
        return
    at = int(dependent.argmax())
    if not lengths[at]:
        raise InputError(f"no document has {names[at]}: leave that term out, or merge categories")
    weights = np.linalg.solve(triangle[:at, :at], triangle[:at, at])
    involved = [*np.flatnonzero(np.abs(weights) > 1e-4), at]
    columns = dict.fromkeys(column for place in involved for column in sources[place])
    raise InputError(
        f"the formula's terms in {' and '.join(map(repr, columns))} are collinear: {names[at]} "
        "follows from the others, so their effects cannot be told apart; leave one out"
    )
