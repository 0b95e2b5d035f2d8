"""A column of dates. It has one reading, or it is in doubt, or it is no dates at all.

Every order of day, month and year is tried on the whole column. pandas is not asked to guess,
since it takes 55 for 2055, and turns the sign of GMT+5:30 round.
"""

import datetime
import itertools
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.refusals import refusing
from ppl_topics.corpus.tables.date_cells import Day, Written, is_date, written_date
from ppl_topics.corpus.tables.date_options import COUNTS, NO_DATES, UNDECLARED, DateOptions
from ppl_topics.corpus.tables.date_words import Months, calendars_with
from ppl_topics.corpus.tables.usual_names import PERIOD, has_date_word, name_key
from ppl_topics.errors import InputError

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_SHEET_DAYS = 2101, 70_000  # Smaller numbers are years, and larger ones lie after 2091.
_EARLIEST_SECONDS = 1e8  # This is in 1973.
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?|\d{8}T\d{6}.*")
# Cells like these are in doubt if they cannot be read. The second is for a column named "date".
_OPENS_WITH_DATE = re.compile(
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4})[ ,].{0,30}|\w+年\d+月\d+日.{0,20}"
)
_HOLDS_DIGITS = re.compile(r"\d{7,17}|(?=.*[^\d.,-])(?=.*\d\d).{4,40}")
# Cells like these may be amounts or versions. The second adds seasons and codes, as 2019-20 is.
_AMOUNT = re.compile(r"\d+|[1-9]\d*\.\d+|[1-9]\d?\.[1-9]\d?\.\d\d")
_CODE = re.compile(r"\d+(?:[-/.]\d+)?|\d\d?[-.]\d\d?[-.]\d\d?")
_LETTER_OF = {"Y": "y", "y": "y", "m": "m", "b": "m", "B": "m", "d": "d"}
_ORDERS = ("dmy", "mdy", "ymd")
_MONTH_ORDERS = ("ym", "my")
_PACKED_YEARS = range(1700, 2101)
_SAMPLE_CELLS = 50
_UNFIT = f"does not fit {flag('date_format')}"


class Dates(NamedTuple):
    """A date for each text, or None if they are in doubt; and what the user must be told."""

    values: list[Any] | None
    remark: str = ""


class _Reading(NamedTuple):
    """The date of each distinct day, by one order of the parts and in one language."""

    order: str
    days: dict[Day, datetime.datetime]
    has_short_years: bool


def dates_of(name: str, texts: Sequence[str], options: DateOptions = UNDECLARED) -> Dates | None:
    """The reading of a column's distinct cells, or None if they are no dates."""
    own = [format for key, format in options.formats.items() if name_key(key) == name_key(name)]
    format = own[0] if own else options.formats.get("")
    if format == NO_DATES:
        return None
    if own:
        if (found := _declared(texts, own[0], options)).values is None:
            raise InputError(f"the column {name!r}: {found.remark}")
        return found
    guessed = _guessed(name, texts, options)
    # A format that names no column leaves alone the numbers that only happen to fit it.
    if format and (guessed or not (format in COUNTS or all(map(str.isdecimal, texts)))):
        found = _declared(texts, format, options)
        return guessed if found.values is None and found.remark.endswith(_UNFIT) else found
    return guessed


def _guessed(name: str, texts: Sequence[str], options: DateOptions) -> Dates | None:
    says_date = has_date_word(name)
    is_named = says_date or name_key(name) in PERIOD
    if is_named and all(map(_NUMBER.fullmatch, texts)):
        numbers = [float(text.replace(",", ".")) for text in texts]
        least, most = min(numbers), max(numbers)
        if says_date and _SHEET_DAYS[0] <= least <= most <= _SHEET_DAYS[1]:
            doubt = f"{texts[0]} looks like a spreadsheet's number of a day"
            return Dates(None, f"{doubt}: {_advice(name, 'spreadsheet')}")
        # The bounds keep out 2021030510 and 202103051015, which would lie in 2034 and 1976.
        for format, unit in ("unix", 1), ("unix-ms", 1000):
            if (
                least / unit > _EARLIEST_SECONDS
                and 5 * _EARLIEST_SECONDS < most / unit < time.time()
            ):
                return _declared(texts, format, options)
    if all(map(_ISO.fullmatch, texts)):  # This is the quick way for most columns.
        with suppress(ValueError):
            return _in_one_zone(texts, list(map(datetime.datetime.fromisoformat, texts)))
    sample = texts[:: 1 + len(texts) // _SAMPLE_CELLS]
    if 2 * sum(map(is_date, sample)) <= len(sample):
        odd = list(filter((_HOLDS_DIGITS if says_date else _OPENS_WITH_DATE).fullmatch, sample))
        if 2 * len(odd) <= len(sample):
            return None
        return Dates(None, f"{odd[0]!r} is in no usual form: give its {flag('date_format')}")

    cells, is_packed = list(map(written_date, texts)), texts[0].isdecimal()
    found = _readings(cells, _ORDERS + _MONTH_ORDERS * is_packed, options)
    if is_packed:  # Most numbers of six digits are a date in some order, if its year has two.
        found = [
            one
            for one in found
            if (says_date or not one.has_short_years)
            and all(date.year in _PACKED_YEARS for date in one.days.values())
        ]
    if not (found or says_date) and all(map(_CODE.fullmatch, texts)):
        return None
    if found and not is_named and cells[0] and all(map(_AMOUNT.fullmatch, texts)):
        advice = _advice(name, _format_of(texts[0], cells[0].day, found[0].order))
        return Dates(None, f"{texts[0]} may be a number or a date: {advice}")
    return _settled(name, texts, cells, found, options)


def _in_one_zone(texts: Sequence[str], dates: list[datetime.datetime]) -> Dates:
    """Times in UTC if any has a zone, since a column can have only one."""
    if not any(date.tzinfo for date in dates):
        return Dates(dates)
    local = [
        text for text, date in zip(texts, dates, strict=True) if not date.tzinfo and ":" in text
    ]
    remark = f"{local[0]!r} has no time zone as others have, and is read as UTC" if local else ""
    zoned = (date.replace(tzinfo=date.tzinfo or datetime.UTC) for date in dates)
    return Dates([date.astimezone(datetime.UTC) for date in zoned], remark)


def _declared(texts: Sequence[str], format: str, options: DateOptions) -> Dates:
    """The reading by a format. For the usual spellings it need only give the order of the parts."""
    import pandas as pd

    if format in COUNTS:
        numbers = pd.to_numeric([text.replace(",", ".") for text in texts], errors="coerce")
        found = pd.to_datetime(numbers, errors="coerce", **COUNTS[format]).round("ms")
    else:
        order = "".join(_LETTER_OF.get(code, "") for code in re.findall("%-?(.)", format))
        cells = list(map(written_date, texts))
        is_usual = order in (*_ORDERS, *_MONTH_ORDERS)
        is_usual &= texts[0].isdecimal() == bool(re.fullmatch("(%.)+", format))
        is_usual &= all(cell and cell.has_known_zone for cell in cells)
        if is_usual and (read := _readings(cells, [order], options)):
            return _settled("", texts, cells, read, options)
        with refusing(f"{flag('date_format')} cannot be {format!r:.40}", ValueError, re.error):
            found = pd.to_datetime(texts, format=format, errors="coerce", utc="%z" in format)
    if found.hasnans:
        return Dates(None, f"{texts[found.isna().argmax()]!r:.40} {_UNFIT}")
    if "%y" not in format:
        return Dates(list(found))
    with refusing(f"{flag('first_year')} gives a day that does not exist", ValueError):
        moved = [date.replace(year=options.year_of(date.year)) for date in found]
    return _with_century(texts, moved, options)


def _readings(
    cells: Sequence[Written | None], orders: Iterable[str], options: DateOptions
) -> list[_Reading]:
    """The different readings that make a date of every cell."""
    if not all(cells):
        return []
    days = {cell.day for cell in cells if cell}
    words = {word for day in days for word in day.words}
    readings: list[_Reading] = []
    for months, order in itertools.product(calendars_with(words) if words else [{}], orders):
        found = _reading(days, order, months, options)
        if found and all(found.days != other.days for other in readings):
            readings.append(found)
    return readings


def _reading(days: set[Day], order: str, months: Months, options: DateOptions) -> _Reading | None:
    dates, has_short_years = {}, False
    for written in days:
        if not (parts := written.parts(order, months)):
            return None
        digits, month, day = parts
        has_short_years |= len(digits) == 2
        year = options.year_of(int(digits)) if len(digits) == 2 else int(digits)
        try:
            dates[written] = datetime.datetime(year, month, day)
        except ValueError:
            return None
    return _Reading(order, dates, has_short_years)


def _settled(
    name: str,
    texts: Sequence[str],
    cells: Sequence[Written | None],
    readings: list[_Reading],
    options: DateOptions,
) -> Dates:
    """The one reading that is left once those which nobody would mean are set aside."""
    if not readings:
        orders = (*_ORDERS, "ym") if texts[0].isdecimal() else _ORDERS
        alone = (_readings([cell], orders, options) for cell in cells)
        odd = next((text for text, found in zip(texts, alone, strict=True) if not found), None)
        fault = f"{odd!r:.40} is no whole date" if odd else "no one order of day and month fits all"
        return Dates(None, f"{fault}: mend the cells, or give {flag('date_format')}")
    known = [cell for cell in cells if cell]
    # Whoever writes dots puts the day before the month, and 20-Jan-21 has its year last.
    _, words, separator = known[0].day
    unusual = "mdy" if separator == "." else "ymd" if words and words[0].isascii() else ""
    likely = [one for one in readings if one.order != unusual] or readings
    first, *others = [
        one for one in likely if not (one.has_short_years and _are_scattered(one.days.values()))
    ] or likely
    if others:
        text, day = next(
            (text, cell.day)
            for text, cell in zip(texts, known, strict=True)
            if first.days[cell.day] != others[0].days[cell.day]
        )
        formats = dict.fromkeys(_format_of(text, day, one.order) for one in (first, *others))
        cause = "the day or the month may stand in another place"
        advice = f"{cause}: {_advice(name, *formats)}"
        if first.order == others[0].order:
            advice = "languages differ on its month: write the months as numbers"
        either = f"{first.days[day].date()} or {others[0].days[day].date()}"
        return Dates(None, f"{text!r} may be {either}, since {advice}")
    if unknown := next((cell.zone.upper() for cell in known if not cell.has_known_zone), None):
        return Dates(
            None,
            f"{unknown} does not name one time zone: write it as an offset such as +08:00, or "
            f"keep the local times by ending a {flag('date_format')} with {unknown}",
        )
    with refusing(f"the column {name!r} holds a time after the year 9999", OverflowError):
        dates = [first.days[cell.day] + cell.time for cell in known]
    pairs = zip(dates, known, strict=True)
    zoned = _in_one_zone(
        texts, [date.replace(tzinfo=datetime.UTC) if cell.zone else date for date, cell in pairs]
    )
    found = _with_century(texts, zoned.values or [], options) if first.has_short_years else zoned
    return found if found.remark else zoned


def _are_scattered(dates: Iterable[datetime.datetime]) -> bool:
    """Whether two-digit years would lie closer together if the century began at another year."""
    years = sorted({date.year for date in dates})
    unused = 100 + years[0] - years[-1]
    return any(later - earlier >= unused for earlier, later in itertools.pairwise(years))


def _with_century(texts: Sequence[str], dates: list[Any], options: DateOptions) -> Dates:
    if options.first_year:
        return Dates(dates)
    advice = f"give the earliest year as {flag('first_year')}"
    fault = "years of two digits do not say their century"
    if _are_scattered(dates):
        return Dates(None, f"{fault}, as in {texts[0]!r}: {advice}")
    span = f"{min(dates).year} to {max(dates).year}"
    taken = f"{texts[0]!r} is read as {dates[0].date()}, and the years as {span}"
    return Dates(dates, f"{fault}. {taken}; if that is wrong, {advice}")


def _format_of(text: str, day: Day, order: str) -> str:
    """A format with this order, to suggest for a text."""
    order = day.own_order(order).replace("d", "d" * (len(day.numbers) != 2 or bool(day.words)))
    is_short = not re.search(r"\d{4}", text) or (text.isdecimal() and len(text) == 2 * len(order))
    separator = "".join(re.findall(r"\W", text)[:1])
    return separator.join("%Y" if one == "y" and not is_short else f"%{one}" for one in order)


def _advice(name: str, *formats: str) -> str:
    choices = " or ".join(repr(f"{name}={format}") for format in formats)
    return f"give {flag('date_format')} {choices}, or '{name}={NO_DATES}' if they are no dates"
