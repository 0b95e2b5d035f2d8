"""How topics' prevalence changes with what is known about the documents."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from ppl_topics.analysis.regression import Estimates, Regression
from ppl_topics.analysis.trends import Trend
from ppl_topics.corpus.design import Design, category_name, numbers_of
from ppl_topics.corpus.formulas import INTERCEPT, read_formula
from ppl_topics.errors import InputError
from ppl_topics.results import Fit

GRID_POINTS = 60
AVERAGED_ROWS = 2000
OBSERVED_GROUPS = 40
PRINTED_ROWS = 200


class Observed(NamedTuple):
    mean: Float[np.ndarray, "values K"]
    documents: Int[np.ndarray, "values K"]


@dataclass(frozen=True, eq=False, repr=False)
class Effects:
    """What :func:`effects` returns. Prevalence is a topic's mean proportion in documents.

    Attributes:
        fit: the fit whose topics are described.
        level: the share of the time that an interval should hold the truth.
        cluster: the column whose groups were taken to be independent, if there is one.
        metadata: the formula's columns, for the documents that were used.
        source: where the draws of the proportions came from.
        notes: what a reader should know before trusting the figures.
        proportions: the mean of those draws, for each document that was used.
        alone: for each column and some pairs, a design of those alone, and the regression on it.
        arguments: the call's ``draws`` and ``seed``, and its ``corpus`` unless none could be had.
    """

    fit: Fit
    level: float
    cluster: str | None
    metadata: pd.DataFrame
    source: str
    notes: list[str]
    design: Design
    regression: Regression
    proportions: Float[np.ndarray, "D K"]
    alone: Mapping[frozenset[str], tuple[Design, Regression]]
    arguments: Mapping[str, Any]
    # Each trend is fitted on its first use.
    _trends: dict[frozenset[str], Trend] = field(default_factory=dict, init=False)

    @property
    def formula(self) -> str:
        return self.design.formula

    @property
    def terms(self) -> list[str]:
        """The formula's coefficients, without the intercept."""
        return [name for name in self.design.names if name != INTERCEPT]

    def to_frame(self) -> pd.DataFrame:
        """Each topic's change in prevalence for each term, with the other terms held fixed.

        A category's is from the first category, a number's is for one unit, and a date's is for
        a year. In ``party * year``, the party's is at the mean year.
        The columns are topic, term, estimate, std_error, low and high.
        """
        chosen = np.eye(len(self.design.names))[[name != INTERCEPT for name in self.design.names]]
        return self._table("term", self.terms, self.regression.estimates(chosen, self.level))

    def prevalence(
        self, column: str, values: Iterable[Any] | None = None, *, by: str | None = None
    ) -> pd.DataFrame:
        """Each topic's prevalence among the documents that have a value, smoothed by the formula.

        The other columns are as they are in such documents, and so it follows the data.

        Args:
            column: a column that the formula names.
            values: where to estimate; by default at its categories, or at points across its range.
            by: a column of categories, each of which gets a curve of its own. The table gains
                that column. By default a curve covers only the range of its category's documents.
        """
        if isinstance(values, str) or not isinstance(values, Iterable | None):
            values = [values]
        labels = self.values_of(column) if values is None else list(values)
        if by is None:
            return self._trend(column, labels, {})
        tables = []
        for category in self._categories_for(column, by):
            if values is None and not self.is_categorical(column):
                labels = _points_across(self.metadata[column][self.metadata[by] == category])
            tables.append(self._trend(column, labels, {by: category}))
        return pd.concat(tables, ignore_index=True)

    def _categories_for(self, column: str, by: str) -> list[Any]:
        if not self.is_categorical(by) or by == column:
            raise InputError(f"by= takes another column of categories, not {by!r}")
        if by in ("topic", "value", *Estimates._fields, *Observed._fields):
            raise InputError(
                f"the table has a column {by!r} of its own: rename that of the metadata"
            )
        if frozenset([column, by]) not in self.alone:
            raise InputError(f"for a curve for each {by}, put {by} * {column} in the formula")
        return self.values_of(by)

    def _trend(self, column: str, values: list[Any], fixed: dict[str, Any]) -> pd.DataFrame:
        given = pd.DataFrame({column: self._as_values_of(column, values)} | fixed)
        design, regression = self.alone[columns := frozenset(given.columns)]
        if columns not in self._trends:
            self._trends[columns] = Trend.of(regression, self.proportions)
        found = self._trends[columns].estimates(design.matrix(given, len(given)), self.level)
        return self._table("value", values, found).assign(**fixed)

    def observed(self, column: str, *, by: str | None = None) -> pd.DataFrame:
        """Each topic's mean proportion for each value, or for up to 40 equal ranges of values.

        The columns are topic, value, mean and documents. A range's value is its documents' mean.
        With ``by``, each category of that column has its own means.
        """
        known, own = self.values_of(column), self.metadata[column]
        if self.is_categorical(column) or own.nunique() <= OBSERVED_GROUPS:
            groups, values = pd.Index(known).get_indexer(own), known
        else:
            numbers = np.asarray(numbers_of(own))
            ranges = (OBSERVED_GROUPS * (numbers - numbers.min()) / np.ptp(numbers)).astype(int)
            groups = np.unique(ranges.clip(max=OBSERVED_GROUPS - 1), return_inverse=True)[1]
            own = pd.to_datetime(own) if own.dtype == object else own
            values = own.groupby(groups).mean().tolist()
        if by is None:
            return self._means(groups, values, np.ones(len(own), bool))
        return pd.concat(
            (
                self._means(groups, values, self.metadata[by] == one).assign(**{by: one})
                for one in self._categories_for(column, by)
            ),
            ignore_index=True,
        )

    def _means(self, groups: Int[np.ndarray, " D"], values: list[Any], chosen: Any) -> pd.DataFrame:
        grouped = pd.DataFrame(self.proportions[chosen]).groupby(groups[chosen])
        means = grouped.mean()
        sizes = np.broadcast_to(grouped.size().to_numpy()[:, None], means.shape)
        return self._table(
            "value", [values[at] for at in means.index], Observed(means.to_numpy(), sizes)
        )

    def contrast(self, column: str, value: Any, reference: Any) -> pd.DataFrame:
        """Each topic's prevalence at one value of a column less that at another, all else equal.

        Two categories are compared where documents of both could have been found.
        """
        rows = self._mean_rows(column, self._as_values_of(column, [value, reference]))
        found = self.regression.estimates(rows[:1] - rows[1:], self.level)
        found = Estimates(*(part.clip(-1, 1) for part in found))._replace(std_error=found.std_error)
        return self._table("term", [f"{column}: {value} − {reference}"], found)

    def is_categorical(self, column: str) -> bool:
        """Whether the formula takes the column as categories, or it has only two values."""
        return self._categories(column) is not None or self.metadata[column].nunique() == 2

    def values_of(self, column: str) -> list[Any]:
        """A column's categories, with the reference first; or points across its range."""
        levels, distinct = self._categories(column), self.metadata[column].drop_duplicates()
        if levels is not None:
            return sorted(distinct, key=lambda value: levels.index(category_name(value)))
        return _points_across(distinct)

    def _categories(self, column: str) -> list[str] | None:
        if column not in self.metadata:
            raise InputError(f"the formula {self.formula!r} has no column {column!r}")
        factors = read_formula(self.formula).factors
        states = [self.design.states[n] for n, one in factors.items() if one.expression == column]
        return next((state["levels"] for state in states if "levels" in state), None)

    def _mean_rows(self, column: str, given: Iterable[Any]) -> Float[np.ndarray, "values P"]:
        """For each value, the design's mean row once the documents are given that value."""
        others = self.metadata.assign(**{column: 0})
        if self.is_categorical(column):
            others = others[_overlap(self.metadata, column, given)]
        sizes = others.groupby(list(others), observed=True).size()
        if len(sizes) > AVERAGED_ROWS:  # documents at equal steps through their sorted order
            steps = (np.arange(AVERAGED_ROWS) + 0.5) * len(others) / AVERAGED_ROWS
            sizes = sizes.iloc[np.searchsorted(sizes.cumsum(), steps)].clip(upper=1)
        kinds = sizes.index.to_frame(index=False)
        rows = (self.design.matrix(kinds.assign(**{column: one}), len(kinds)) for one in given)
        return np.array([np.average(row, 0, sizes) for row in rows])

    def _as_values_of(self, column: str, values: list[Any]) -> Iterable[Any]:
        """Convert values to the column's type, since users may give any of them as text."""
        if not values:
            raise InputError("give at least one value, or leave values out")
        if self.is_categorical(column):
            known = {category_name(value): value for value in self.values_of(column)}
            if all(category_name(value) in known for value in values):
                return [known[category_name(value)] for value in values]
            if self._categories(column) is not None:
                raise InputError(
                    f"the column {column!r} holds {', '.join(known):.200}, not {values!r:.60}"
                )
        kind, given = self.metadata[column].dtype.kind, pd.Series(values)
        try:
            if kind in "MO":
                return pd.to_datetime(given.astype(str), format="mixed", utc=True)
            return pd.to_timedelta(given) if kind == "m" else pd.to_numeric(given)
        except (TypeError, ValueError):
            takes = {"M": "dates", "O": "dates", "m": "durations"}.get(kind, "numbers")
            raise InputError(f"the column {column!r} takes {takes}, not {values!r:.60}") from None

    def _table(self, name: str, labels: list[Any], found: Estimates | Observed) -> pd.DataFrame:
        topics = [k if given == str(k) else given for k, given in enumerate(self.fit.topic_names)]
        keys = {"topic": topics * len(labels), name: [one for one in labels for _ in topics]}
        return pd.DataFrame(keys | {part: x.ravel() for part, x in found._asdict().items()})

    def __repr__(self) -> str:
        lines = [f"Changes in prevalence by {self.formula}, with {100 * self.level:g}% intervals"]
        curves = [name for name, state in self.design.states.items() if "knots" in state]
        table = self.to_frame()
        table = table[[not any(f"{name}[" in term for name in curves) for term in table["term"]]]
        if len(table):
            style = {"float_format": "{:.3g}".format, "max_rows": PRINTED_ROWS}
            lines.append(table.to_string(index=False, **style))
        lines += [f"{name} is a curve, whose coefficients say little: plot it." for name in curves]
        return "\n".join([*lines, *(f"Note: {note}." for note in self.notes)])


def _points_across(column: pd.Series) -> list[Any]:
    if len(distinct := column.drop_duplicates()) <= GRID_POINTS:
        return sorted(distinct)
    if distinct.dtype.kind in "mMO":
        times = pd.timedelta_range if distinct.dtype.kind == "m" else pd.date_range
        return list(times(distinct.min(), distinct.max(), GRID_POINTS))
    points = np.linspace(distinct.min(), distinct.max(), GRID_POINTS)
    return (points.round().astype(int) if distinct.dtype.kind in "iu" else points).tolist()


def _overlap(metadata: pd.DataFrame, column: str, values: Iterable[Any]) -> np.ndarray:
    """The documents whose other columns are within what each of these categories has.

    If there are none, the documents of those categories stand in.
    """
    groups = [metadata[metadata[column] == value] for value in values]
    is_within = np.ones(len(metadata), bool)
    for name, others in metadata.drop(columns=column).items():
        for own in (group[name] for group in groups if len(group)):
            is_number = numbers_of(others) is not None
            is_within &= others.between(own.min(), own.max()) if is_number else others.isin(own)
    return np.asarray(is_within if is_within.any() else metadata[column].isin(values))
