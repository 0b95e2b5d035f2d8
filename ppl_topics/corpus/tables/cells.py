"""Finding whether the cells of a column are numbers, dates, truth values or text."""

import datetime
import decimal
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ppl_topics.corpus.input_warnings import warn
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
_TIME = r"(?:[T, ]+\d\d?:\d\d.{0,20})?"
_YEAR_FIRST = re.compile(r"\d{4}(?:-\d\d|([-/.])\d\d?\1\d\d?" + _TIME + ")")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)(?:\2\d{4}|/\d\d)" + _TIME)
_SHEET_DAY = re.compile(r"[2-5]\d{4}(?:\.\d+)?")  # These are the days from 1954 to 2064.
_ZONE = re.compile(r":\d\d.*(?:Z|UTC|GMT|[-+]\d\d)")
_MONTH_NAME = re.compile(
    r"(?=.*\d{4}|\d\d?-\w+-\d\d$)(?:\w+,? )?(?:\d\d?[ -])?"
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[ -]\d.{0,30}",
    re.IGNORECASE,
)


class Cells(NamedTuple):
    """A column whose type is still to be found. A missing value is None."""

    values: list[Any]
    # Where semicolons part the cells, 1.234 may well be a whole number.
    may_have_decimal_commas: bool = False


Columns = dict[str, "Cells | pd.Series"]


def typed_frame(columns: Columns, rows: Sequence[int] | None = None) -> "pd.DataFrame | None":
    """These rows of the columns, or all. Every row has a say in a column's type."""
    if not columns:
        return None
    import pandas as pd

    frame = pd.DataFrame({name: _typed(name, column) for name, column in columns.items()})
    return frame if rows is None else frame.iloc[list(rows)].reset_index(drop=True)


def _typed(name: str, column: "Cells | pd.Series") -> "pd.Series":
    import pandas as pd

    if not isinstance(column, Cells):
        column = column.reset_index(drop=True)
        return column.map(_savable, na_action="ignore") if column.dtype == object else column
    values = [_savable(value) for value in column.values]
    if not any(isinstance(value, str) for value in values):
        return pd.Series(values)
    texts = pd.Series([None if value is None else str(value) for value in values])
    distinct = [text for text in texts.dropna().unique() if text.lower() not in NO_VALUE]
    if not distinct:
        return texts
    if all(map(str.isdecimal, distinct)) and any(map(_CODE.fullmatch, distinct)):
        return texts.where(texts.isin(distinct)).astype("category")
    if name.lower() == "date" and all(map(_SHEET_DAY.fullmatch, distinct)):
        warn(
            f"the column {name!r} is read as numbers, but {distinct[0]} looks like a spreadsheet's "
            "number of a day: format the column as dates, and save the file again"
        )
    meanings = (
        _truth_values(distinct)
        or _numbers(name, distinct, column.may_have_decimal_commas)
        or _dates(name, distinct)
    )
    if not meanings:
        return texts
    meaning_of = dict(zip(distinct, meanings, strict=True))
    cells = [meaning_of.get(text) for text in texts.tolist()]
    if all(isinstance(meaning, int) for meaning in meanings) and None in cells:
        if isinstance(meanings[0], bool):
            return pd.Series(cells, dtype="boolean")
        if max(map(abs, meanings)) > _LARGEST_EXACT_FLOAT:
            return pd.Series(cells, dtype="Int64")
    return pd.Series(cells)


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


def is_date(cell: object) -> bool:
    return any(form.fullmatch(str(cell)) for form in (_YEAR_FIRST, _YEAR_LAST))


def _dates(name: str, texts: list[str]) -> list[Any] | None:
    import pandas as pd

    day_first = False
    if all(map(_YEAR_LAST.fullmatch, texts)):
        parts = [_YEAR_LAST.findall(text)[0] for text in texts]
        day_first = any(int(first) > 12 or dot == "." for first, dot, _ in parts)
        month_first = any(int(second) > 12 for *_, second in parts)
        if day_first == month_first and any(int(part[0]) != int(part[2]) for part in parts):
            warn(
                f"the column {name!r} stays text, since dates such as {texts[0]!r} may have the "
                "day or the month first: write them as 2024-12-31"
            )
            return None
    elif not all(_YEAR_FIRST.fullmatch(text) or _MONTH_NAME.fullmatch(text) for text in texts):
        return None
    has_zones = any(map(_ZONE.search, texts))
    with warnings.catch_warnings(action="ignore"):
        usual = pd.tseries.api.guess_datetime_format(texts[0], dayfirst=day_first)
    for format in filter(None, (usual, "mixed")):  # One format for all is far quicker.
        with suppress(ValueError, OverflowError):
            return list(pd.to_datetime(texts, format=format, dayfirst=day_first, utc=has_zones))
    return None
