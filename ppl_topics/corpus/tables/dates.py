"""A column of dates. It has one reading, or it is in doubt, or it is no dates at all.

Every order of day, month and year is tried on the whole column. pandas is not asked to guess,
since it takes 55 for 2055, and turns the sign of GMT+5:30 round.
"""

import datetime
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.refusals import refusing
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.date_cells import Written, is_date, written_date
from ppl_topics.corpus.tables.date_options import COUNTS, NO_DATES, UNDECLARED, DateOptions
from ppl_topics.corpus.tables.date_words import Months, calendars_with
from ppl_topics.corpus.tables.usual_names import name_key
from ppl_topics.errors import InputError

_SHEET_DAY = re.compile(r"[1-6]?\d{1,4}(?:[.,]\d+)?")  # These are the days up to 2091.
_UNIX = {"unix": re.compile(r"[5-9]\d{8}|[12]\d{9}"), "unix-ms": re.compile(r"[5-9]\d{11}|1\d{12}")}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?|\d{8}T\d{6}.*")
# Cells like these are in doubt if they cannot be read. The second is for a column named "date".
_OPENS_WITH_DATE = re.compile(r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4})[ ,].{0,30}")
_HOLDS_DIGITS = re.compile(r"\d{7,17}|(?=.*[^\d.,-])(?=.*\d\d).{4,40}")
_PLAIN_NUMBER = re.compile(r"\d+|[1-9]\d*\.\d+")
_LETTER_OF = {"Y": "y", "y": "y", "m": "m", "b": "m", "B": "m", "d": "d"}
_ORDERS = ("ymd", "dmy", "mdy")
_MONTH_ORDERS = ("ym", "my")
_PACKED_YEARS = range(1700, 2101)
_SAMPLE_CELLS = 50
_UNFIT = f"does not fit {flag('date_format')}"
# Two-digit years that lie further apart than this could as well be parted at another year.
_WIDEST_SPAN = 50


class Dates(NamedTuple):
    """A date for each text, or None if they are in doubt; and what the user must be told."""

    values: list[Any] | None
    remark: str = ""


class _Reading(NamedTuple):
    values: list[datetime.datetime]
    has_short_years: bool

    @property
    def is_scattered(self) -> bool:
        return self.has_short_years and max(self.values).year - min(self.values).year > _WIDEST_SPAN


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
    words = set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    is_named = not words.isdisjoint((*usual_names.DATE, *usual_names.MONTH, *usual_names.TIME))
    if not words.isdisjoint(usual_names.DATE) and _are_sheet_days(texts):
        doubt = f"{texts[0]} looks like a spreadsheet's number of a day"
        return Dates(None, f"{doubt}: {_advice(name, 'spreadsheet')}")
    is_no_person = words.isdisjoint(("by", "id"))  # The ids in created_by look like seconds.
    for format, pattern in _UNIX.items():
        if (
            is_named
            and is_no_person
            and all(pattern.fullmatch(text.partition(".")[0]) for text in texts)
        ):
            return _declared(texts, format, options)
    sample = texts[:: 1 + len(texts) // _SAMPLE_CELLS]
    if all(map(_ISO.fullmatch, texts)):  # This is the quick way for most columns.
        with suppress(ValueError):
            return _in_one_zone(texts, list(map(datetime.datetime.fromisoformat, texts)))
    if 2 * sum(map(is_date, sample)) <= len(sample):
        hint = _OPENS_WITH_DATE if words.isdisjoint(usual_names.DATE) else _HOLDS_DIGITS
        odd = [text for text in sample if hint.fullmatch(text)]
        if 2 * len(odd) <= len(sample):
            return None
        return Dates(None, f"{odd[0]!r} is in no usual form: give its {flag('date_format')}")
    cells = list(map(written_date, texts))
    if not all(map(_PLAIN_NUMBER.fullmatch, texts)):
        return _settled(name, texts, cells, _readings(cells, _ORDERS, options), options)

    # Numbers such as 201210 are dates only under a name that says so.
    if is_named and words.isdisjoint(usual_names.MONTH):
        orders: Sequence[str] = (*_ORDERS, *_MONTH_ORDERS)
    else:
        orders = _MONTH_ORDERS if len(texts[0]) < 8 else _ORDERS
    found = {
        order: reading
        for order, reading in _readings(cells, orders, options).items()
        if (is_named or not reading.has_short_years)
        and all(date.year in _PACKED_YEARS for date in reading.values)
    }
    if found and not is_named:
        advice = _advice(name, _format_of(texts[0], next(iter(found))[0]))
        return Dates(None, f"{texts[0]} may be a number or a date: {advice}")
    if found or not words.isdisjoint((*usual_names.DATE, *usual_names.MONTH)):
        return _settled(name, texts, cells, found, options)
    return None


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


def _are_sheet_days(texts: Sequence[str]) -> bool:
    """Smaller numbers than these are years, or days of the month."""
    are_days = all(map(_SHEET_DAY.fullmatch, texts))
    return are_days and max(float(text.replace(",", ".")) for text in texts) > _PACKED_YEARS.stop


def _declared(texts: Sequence[str], format: str, options: DateOptions) -> Dates:
    """The reading by a format. For the usual spellings it need only give the order of the parts."""
    import pandas as pd

    if format in COUNTS:
        numbers = pd.to_numeric([text.replace(",", ".") for text in texts], errors="coerce")
        found = pd.to_datetime(numbers, errors="coerce", **COUNTS[format]).round("ms")
    else:
        order = "".join(_LETTER_OF.get(code, "") for code in re.findall("%-?(.)", format))
        cells = list(map(written_date, texts))
        # A zone that the format spells out, such as CST, is only text.
        cells = [cell and _without_literal_zone(cell, format) for cell in cells]
        is_usual = order in (*_ORDERS, *_MONTH_ORDERS)
        is_usual &= texts[0].isdecimal() == bool(re.fullmatch("(%.)+", format))
        if is_usual and (read := _readings(cells, [order], options)):
            return _settled("", texts, cells, read, options)
        with refusing(f"{flag('date_format')} cannot be {format!r:.40}", ValueError, re.error):
            found = pd.to_datetime(texts, format=format, errors="coerce", utc="%z" in format)
    if found.hasnans:
        return Dates(None, f"{texts[found.isna().argmax()]!r:.40} {_UNFIT}")
    if "%y" not in format:
        return Dates(list(found))
    moved = [date.replace(year=options.year_of(date.year)) for date in found]
    return _with_century(texts, _Reading(moved, True), options)


def _without_literal_zone(cell: Written, format: str) -> Written:
    is_literal = not cell.has_known_zone and cell.zone in format.lower()
    return cell._replace(zone="") if is_literal else cell


def _readings(
    cells: Sequence[Written | None], orders: Iterable[str], options: DateOptions
) -> dict[tuple[str, int], _Reading]:
    """The different readings that make a date of every cell, by their order and their language."""
    readings: dict[tuple[str, int], _Reading] = {}
    known = [cell for cell in cells if cell]
    if len(known) < len(cells):
        return readings
    words = {word for cell in known for word in cell.words}
    # One column of dates that begin with their year needs no other order.
    is_iso = all(len(cell.fields[0]) == 4 and not cell.words for cell in known)
    for language, months in enumerate(calendars_with(words) if words else [{}]):
        for order in ["ymd"] if is_iso else orders:
            reading = _reading(known, order, months, options)
            if reading and reading not in readings.values():
                readings[order, language] = reading
    return readings


def _reading(
    cells: list[Written], order: str, months: Months, options: DateOptions
) -> _Reading | None:
    values, has_short_years = [], False
    for cell in cells:
        if not (parts := cell.day(order, months)):
            return None
        digits, month, day = parts
        has_short_years |= len(digits) == 2
        year = options.year_of(int(digits)) if len(digits) == 2 else int(digits)
        try:
            values.append(datetime.datetime(year, month, day) + cell.time)
        except (ValueError, OverflowError):
            return None
    return _Reading(values, has_short_years)


def _settled(
    name: str,
    texts: Sequence[str],
    cells: Sequence[Written | None],
    readings: dict[tuple[str, int], _Reading],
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
    has_dots, has_names = known[0].separator == ".", bool(known[0].words)
    unusual = "mdy" if has_dots else "ymd" if has_names and known[0].words[0].isascii() else ""
    likely = {key: one for key, one in readings.items() if key[0] != unusual} or readings
    likely = {key: one for key, one in likely.items() if not one.is_scattered} or likely
    first, *others = likely.values()
    if others:
        at = next(at for at, date in enumerate(first.values) if date != others[0].values[at])
        formats = dict.fromkeys(_format_of(texts[at], order) for order, _ in likely)
        return Dates(
            None,
            f"{texts[at]!r} may be {first.values[at].date()} or {others[0].values[at].date()}, "
            f"since the day or the month may stand in another place: {_advice(name, *formats)}",
        )
    if unknown := next((cell.zone.upper() for cell in known if not cell.has_known_zone), None):
        return Dates(
            None,
            f"{unknown} does not name one time zone: write it as an offset such as +08:00, or "
            f"keep the local times by ending a {flag('date_format')} with {unknown}",
        )
    pairs = zip(first.values, known, strict=True)
    zoned = _in_one_zone(
        texts, [date.replace(tzinfo=datetime.UTC) if cell.zone else date for date, cell in pairs]
    )
    found = _with_century(texts, first._replace(values=zoned.values or []), options)
    return found if found.remark else found._replace(remark=zoned.remark)


def _with_century(texts: Sequence[str], reading: _Reading, options: DateOptions) -> Dates:
    if options.first_year or not reading.has_short_years:
        return Dates(reading.values)
    advice = f"give the earliest year as {flag('first_year')}"
    fault = "years of two digits do not say their century"
    if reading.is_scattered:
        return Dates(None, f"{fault}, as in {texts[0]!r}: {advice}")
    span = f"{min(reading.values).year} to {max(reading.values).year}"
    taken = f"{texts[0]!r} is read as {reading.values[0].date()}, and the years as {span}"
    return Dates(reading.values, f"{fault}. {taken}; if that is wrong, {advice}")


def _format_of(text: str, order: str) -> str:
    """A format with this order, to suggest for a text."""
    is_short = not re.search(r"\d{4}", text) or (text.isdecimal() and len(text) == 2 * len(order))
    separator = "".join(re.findall(r"\W", text)[:1])
    return separator.join("%Y" if one == "y" and not is_short else f"%{one}" for one in order)


def _advice(name: str, *formats: str) -> str:
    choices = " or ".join(repr(f"{name}={format}") for format in formats)
    return f"give {flag('date_format')} {choices}, or '{name}={NO_DATES}' if they are no dates"
