"""From a column of the metadata to each document's group or period, alike for all documents."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from jaxtyping import Float, Int

from ppl_topics.corpus.design import category_name
from ppl_topics.corpus.formulas.factors import DAYS_A_YEAR, years_of
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.corpus.metadata import (
    as_numbers,
    complete_column,
    refuse_misread_text,
    with_stand_ins,
)
from ppl_topics.corpus.refusals import refusing
from ppl_topics.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

MOST_GROUPS = 500
LISTED = 8
SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Grouping:
    """The groups or periods that the training documents gave, as plain data.

    Attributes:
        edges: where each period begins, and where the last one ends. Groups have none.
        middles: a time that stands for each period. A date is its days since 1970.
        periods: how many periods were asked for.
    """

    column: str
    labels: list[str]
    edges: list[float] | None = None
    middles: list[float] | None = None
    holds_dates: bool = False
    periods: int | None = None

    @classmethod
    def of_categories(cls, column: str, frame: "pd.DataFrame | None") -> Self:
        """A group for each value that occurs."""
        import pandas as pd

        values = _values(frame, column)
        found = pd.Categorical(values.astype(str) if values.dtype == object else values)
        labels = [*dict.fromkeys(map(category_name, found.remove_unused_categories().categories))]
        _check_count(column, len(labels))
        return cls(column, labels)

    @classmethod
    def of_times(cls, column: str, frame: "pd.DataFrame | None", periods: int) -> Self:
        """Periods of equal length, or one for each value if there are no more values than that."""
        times, holds_dates = _times(_values(frame, column))
        distinct = np.unique(times)
        _check_count(column, min(len(distinct), periods))
        # A whole year or day stands for the span up to the next one.
        are_whole = not (distinct % 1).any()
        end = np.nextafter(distinct[-1] + 1, -np.inf) if are_whole else distinct[-1]
        if len(distinct) <= periods:
            firsts = lasts = distinct
            edges = np.r_[distinct[0], (distinct[1:] + distinct[:-1]) / 2, end]
        elif are_whole:
            firsts = np.ceil(np.linspace(distinct[0], distinct[-1] + 1, periods + 1).round(6))
            firsts, lasts = firsts[:-1], firsts[1:] - 1
            edges = np.r_[firsts, end]
        else:
            edges = np.linspace(distinct[0], distinct[-1], periods + 1)
            firsts, lasts = edges[:-1], edges[1:]
        labels, middles = _labels(firsts, lasts, holds_dates), (firsts + lasts) / 2
        return cls(column, labels, edges.tolist(), middles.tolist(), holds_dates, periods)

    @property
    def kind(self) -> str:
        return "group" if self.edges is None else "period"

    def codes(self, frame: "pd.DataFrame | None") -> Int[np.ndarray, " D"]:
        """The number of each document's group or period."""
        values = _values(frame, self.column)
        if self.edges is None:
            codes, distinct = values.factorize()
            return np.array([self._of_category(value) for value in distinct], np.int32)[codes]
        return self._of_times(values, "{:,} of the documents lie")

    def code_of(self, value: Any) -> int:
        """The number of one group or period, given by its label or by a value within it."""
        import pandas as pd

        if self.edges is None or (isinstance(value, str) and value in self.labels):
            return self._of_category(value)
        kind = "a date" if self.holds_dates else "a number"
        fault = f"{self.column} must be {kind}, not {value!r:.40}"
        if np.ndim(value) or pd.isna(value):
            raise InputError(fault)
        with refusing(fault, TypeError, ValueError):
            if isinstance(value, str):
                value = pd.Timestamp(value) if self.holds_dates else float(value)
        return int(self._of_times(pd.Series([value], name=self.column), f"{value} lies")[0])

    def places(self) -> Any:
        """What stands for each in a table or on an axis: a time, or else the group's label."""
        if self.middles is None:
            return np.array(self.labels, object)
        return _dates(np.array(self.middles)) if self.holds_dates else np.array(self.middles)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        with refusing("that is no coding of groups or periods", TypeError, ValueError):
            return cls(**json.loads(text))

    def _of_category(self, value: Any) -> int:
        name = category_name(value)
        if name not in self.labels and (name := name.removesuffix(".0")) not in self.labels:
            known = ", ".join(map(repr, self.labels[:LISTED])) + ", ..." * (
                len(self.labels) > LISTED
            )
            raise InputError(
                f"training did not see the group {name!r} of {self.column!r}, so it has no "
                f"topics; the groups are {known}"
            )
        return self.labels.index(name)

    def _of_times(self, column: "pd.Series", who: str) -> Int[np.ndarray, " D"]:
        """A random walk is expected to stay where it is, so the nearest period serves outside."""
        assert self.edges is not None
        times, holds_dates = _times(column)
        if holds_dates and not self.holds_dates:  # A number that stands beside dates is a year.
            times = years_of(times)
        elif self.holds_dates and not holds_dates:
            years = np.floor(times - 1970).astype("datetime64[Y]")
            times = years.astype("datetime64[D]").astype(float) + times % 1 * DAYS_A_YEAR
        if outside := ((times < self.edges[0]) | (times > self.edges[-1])).sum():
            warn(
                f"{who.format(outside)} outside the periods of {self.column!r}, of which the first "
                f"is {self.labels[0]} and the last {self.labels[-1]}: the nearer one stands in"
            )
        return np.searchsorted(self.edges[1:-1], times, "right").astype(np.int32)


def _values(frame: "pd.DataFrame | None", column: str) -> "pd.Series":
    return complete_column(with_stand_ins(frame, [column]), column, "model")


def _check_count(column: str, count: int) -> None:
    if count == 1:
        raise InputError(f"{column!r} is the same for every document, so no topic can vary with it")
    if count > MOST_GROUPS:
        raise InputError(
            f"{column!r} gives {count:,} groups or periods, and the limit is {MOST_GROUPS}: "
            "merge some of them"
        )


def _times(column: "pd.Series") -> tuple[Float[np.ndarray, " D"], bool]:
    """The column as numbers, and whether it holds dates."""
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(column.cat.categories.dtype)
        if as_numbers(column) is None:  # Labels are always text, even where they are years.
            with suppress(TypeError, ValueError):
                column = pd.to_numeric(column)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if (numbers := as_numbers(column)) is None:
        refuse_misread_text(column)
        raise InputError(
            f"a time must be a number or a date, and the column {column.name!r} holds text such "
            f"as {column.iloc[0]!r:.40}: convert it with pandas.to_datetime"
        )
    return numbers.astype(float), column.dtype.kind in "MO"


def _dates(days: Float[np.ndarray, " n"]) -> Any:
    return np.rint(days * SECONDS_A_DAY).astype("datetime64[s]")


def _labels(firsts: np.ndarray, lasts: np.ndarray, holds_dates: bool) -> list[str]:
    """Each period's span, with no more detail than tells all their ends apart."""
    ends = np.union1d(firsts, lasts)
    if holds_dates:
        units: Any = ("D", "m", "s")
        spellings = [np.datetime_as_string(_dates(ends), unit).tolist() for unit in units]
    else:
        spellings = [[f"{end:.{n}f}" for end in ends] for n in range(any(ends % 1), 17)]
    apart = next((texts for texts in spellings if len(set(texts)) == len(ends)), spellings[-1])
    spelled = dict(zip(ends, apart, strict=True))
    joint = " to " if holds_dates or ends[0] < 0 else "–"
    pairs = zip(firsts, lasts, strict=True)
    return [spelled[a] if a == b else spelled[a] + joint + spelled[b] for a, b in pairs]
