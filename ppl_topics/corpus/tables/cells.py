"""Finding whether the cells of a column are numbers, dates, truth values or text."""

import datetime
import decimal
import itertools
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ppl_topics.corpus.input_warnings import warn
from ppl_topics.corpus.tables.date_options import UNDECLARED, DateOptions
from ppl_topics.corpus.tables.dates import Dates, dates_of
from ppl_topics.corpus.text.spelling import normalise

if TYPE_CHECKING:
    import pandas as pd

# Among numbers or dates these can only mean that the value is missing.
NO_VALUE = {"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", ".", "-", "?"}
_SPACES = " '"
_NUMBER = r"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+)(?:[{point}]\d*)?|[{point}]\d+)"
_NUMBER_BY_POINT = {
    point: re.compile(_NUMBER.format(point=point, group=group + _SPACES) + r"(?:[eE][-+]?\d+)?")
    for point, group in (".,", ",.")
}
_PLAIN_BY_POINT = {
    point: str.maketrans(point, ".", group + _SPACES) for point, group in (".,", ",.")
}
_CODE = re.compile(r"0\d+|\d{19,}")
_LARGEST_EXACT_FLOAT = 2**53
_SAMPLE_CELLS = 50
_UNITS = "$€£¥% "


class Cells(NamedTuple):
    """A column whose type is still to be found. A missing value is None."""

    values: list[Any]
    place: Callable[[int], str]  # This gives a cell's file and row.
    # Where semicolons part the cells, 1.234 may well be a whole number.
    may_have_decimal_commas: bool = False


Columns = dict[str, "Cells | pd.Series"]


def typed_frame(
    columns: Columns, rows: Sequence[int] | None = None, dates: DateOptions = UNDECLARED
) -> "pd.DataFrame | None":
    """These rows of the columns, or all. Every row has a say in a column's type."""
    if not columns:
        return None
    import pandas as pd

    frame = pd.DataFrame({name: _typed(name, column, dates) for name, column in columns.items()})
    return frame if rows is None else frame.iloc[list(rows)].reset_index(drop=True)


def _typed(name: str, column: "Cells | pd.Series", dates: DateOptions) -> "pd.Series":
    """Text in a file may be anything. A column that has a type can only turn out to be dates."""
    import pandas as pd

    if isinstance(column, Cells):
        given = _exact(values := list(map(_savable, column.values)))
    else:
        given = column.reset_index(drop=True)
        if given.dtype == object:
            given = _exact(_values_of(given))
        opening = _distinct(map(str, _values_of(given.dropna()[:_SAMPLE_CELLS])))
        is_plain = given.dtype.kind in "iufO" and not hasattr(given, "cat")
        if not (is_plain and opening and _dates(name, opening, dates)):
            return given
        values = _values_of(given)
    texts = pd.Series([None if value is None else str(value) for value in values])
    distinct = _distinct(texts.dropna().unique().tolist())
    if not distinct or given.dtype.kind == "M":
        return given
    found = _dates(name, distinct, dates)
    if found and found.remark:
        state = "holds" if found.values else "looks like"
        warn(f"the column {name!r} {state} dates, but {found.remark}")
    meanings = found.values if found else None
    if not meanings and isinstance(column, Cells) and str in map(type, values):
        if all(map(str.isdecimal, distinct)) and any(map(_CODE.fullmatch, distinct)):
            return texts.where(texts.isin(distinct)).astype("category")
        given, has_commas = texts, column.may_have_decimal_commas
        meanings = _truth_values(distinct) or _numbers(name, distinct, has_commas)
        if not (meanings or found) and (odd := text_among_numbers(distinct)):
            warn(
                f"{column.place(int(texts.eq(odd).argmax()))}: {odd!r:.40} is not a plain number, "
                f"so the column {name!r} stays text; mend the cell if the column holds numbers"
            )
    if not meanings:
        return given
    meaning_of = dict(zip(distinct, meanings, strict=True))
    return _exact([meaning_of.get(text) for text in texts.tolist()])


def _distinct(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text.strip() and text.lower() not in NO_VALUE]


def _values_of(column: "pd.Series") -> list[Any]:
    return list(map(_savable, column.astype(object).where(column.notna(), None)))


def _dates(name: str, texts: list[str], options: DateOptions) -> Dates | None:
    # pandas writes 201210 as 201210.0 once a column has had a gap.
    whole = [text[:-2] if text[-2:] == ".0" and text[:-2].isdecimal() else text for text in texts]
    return dates_of(name, whole, options)


def _exact(values: list[Any]) -> "pd.Series":
    """Beside a missing value pandas makes floats of whole numbers, which would round long ids."""
    import pandas as pd

    known = [value for value in values if value is not None]
    if 0 < len(known) < len(values) and all(isinstance(value, int) for value in known):
        if isinstance(known[0], bool):
            return pd.Series(values, dtype="boolean")
        if (largest := max(map(abs, known))) > _LARGEST_EXACT_FLOAT:
            return pd.Series(values, dtype="Int64" if largest < 2**63 else object)
    return pd.Series(values)


def text_among_numbers(texts: Sequence[str]) -> str | None:
    """If most of these are numbers or amounts, the first that is no plain number."""
    if 2 * sum(_is_plain(text.strip(_UNITS)) for text in texts) <= len(texts):
        return None
    return next(itertools.filterfalse(_is_plain, texts), None)


def _is_plain(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER_BY_POINT.values())


def _savable(value: Any) -> Any:
    """The value in a form that can be saved. A nested one becomes its JSON."""
    if value is None or isinstance(value, str | int | float | datetime.date):
        return value
    if isinstance(value, decimal.Decimal):
        return float(value)
    if hasattr(value, "tolist"):
        return _savable(value.tolist())
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return str(value)


def _truth_values(texts: list[str]) -> list[Any] | None:
    if all(text.lower() in ("true", "false") for text in texts):
        return [text.lower() == "true" for text in texts]
    return None


def _numbers(name: str, texts: list[str], may_have_decimal_commas: bool) -> list[Any] | None:
    texts = [normalise(text).replace("\u2212", "-") for text in texts]
    readings = [
        [_number(text, point) for text in texts]
        for point, pattern in _NUMBER_BY_POINT.items()
        if all(map(pattern.fullmatch, texts))
    ]
    if len(readings) == 2:
        for text, first, second in zip(texts, *readings, strict=True):
            if first != second and (may_have_decimal_commas or "," in text):
                warn(
                    f"the column {name!r} stays text, since {text!r} may be {first} or {second}: "
                    "write its numbers with no separator of thousands, and not three decimals"
                )
                return None
    return readings[0] if readings else None


def _number(text: str, point: str) -> int | float:
    plain = text.translate(_PLAIN_BY_POINT[point])
    return int(plain) if plain.lstrip("+-").isdecimal() and len(plain) < 19 else float(plain)
