"""One cell that is written like a date: its parts, and the day that each order of them gives."""

import datetime
import re
from typing import NamedTuple

from ppl_topics.corpus.tables.date_words import WORD, Months, calendars_with
from ppl_topics.corpus.text.spelling import comparable

_LONGEST_DATE = 80
_BEFORE_NOON, _AFTER_NOON = "上午|午前|오전", "下午|午後|오후"
_CLOCK = re.compile(
    rf"(?:(?P<half_first>{_BEFORE_NOON}|{_AFTER_NOON}) ?)?"
    # A time may have dots in the place of colons if it follows a date.
    r"(?<!\d)(?P<hour>[01]?\d|2[0-4])(?::|(?<=\d \d\d)\.|(?<=\d \d)\.)(?P<minute>[0-5]\d)(?!\d)"
    r"(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?"
    r"(?:\s*(?P<half>[ap])\.? ?m\b\.?)?"
    r"(?:\s*\(?(?!uhr)(?P<zone>z|[a-z]{3,4})\b)?"
    r"(?:\s*(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b(?: \(.*\)| [a-z]{3,4}$)?)?"
)
# Other names stand for several zones. CST is in Chicago and in China, for example.
_HOURS_AHEAD = {
    **{"": 0, "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2},
    **{"eest": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "est": -5, "edt": -4, "cdt": -5},
    **{"mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
}
_FIELD = re.compile(r"\d+|(?<=\d)[年月日]|[^\W\d_][^\s\d.,/'()-]*")
_DAY = re.compile(r"[^:;=<>\[\]{}|*+%$€£#@&_]+")
# These are the numbers of a day with no named month. Anything else may be a version or a code.
_NUMBERS = re.compile(
    r"\d{6}|\d{8}|(?:1[5-9]|2[01])\d\d[-/.](?:0\d|1[0-2])|\d\d?[-/.](?:1[5-9]|2[01])\d\d"
    r"|(?:\d{4}(?=\D+\d\d?\D+\d\d?\b)|\d\d?(?=\D+\d\d?\D+\d\d))([-/.] ?)\d\d?\1(?:\d\d?|\d{4})\.?"
)


class Written(NamedTuple):
    """A date as it is written.

    Attributes:
        fields: Its numbers and words in their order, without the time of day.
        separator: The sign between its numbers, if it has three.
        time: The time since midnight, less the zone's lead over UTC.
        zone: The name of the zone, "utc" for an offset, or "" if the cell has neither.
    """

    fields: list[str]
    separator: str
    time: datetime.timedelta
    zone: str

    @property
    def words(self) -> list[str]:
        return [field for field in self.fields if not field.isdecimal()]

    @property
    def has_known_zone(self) -> bool:
        return self.zone in _HOURS_AHEAD

    def day(self, order: str, months: Months) -> tuple[str, int, int] | None:
        """The digits of the year, the month and the day, for an order such as "dmy" or "my".

        A named month and a year of four digits are known wherever they stand.
        """
        named = [months[word] for word in self.words if months[word]]
        numbers = [field for field in self.fields if field.isdecimal()]
        if len(numbers) == 1 and len(numbers[0]) > 4 and not named:
            numbers = _unpacked(numbers[0], order)
        elif numbers and len(numbers[0]) == 4:
            order = "ymd"
        elif any(len(number) == 4 for number in numbers):
            order = order.replace("y", "") + "y"
        if len(numbers) + bool(named) == 2 and 4 in map(len, numbers):
            order = order.replace("d", "")
        letters = order.replace("m", "") if named else order
        if len(letters) != len(numbers):
            return None
        part = dict(zip(letters, numbers, strict=True))
        if len(part["y"]) not in (2, 4):
            return None
        # "mar" is Tuesday as well as March in Spanish, and a weekday comes first.
        return part["y"], named[-1] if named else int(part["m"]), int(part.get("d", 1))


def _unpacked(digits: str, order: str) -> list[str]:
    year = rf"(\d{{{len(digits) - 2 * (len(order) - 1)}}})"
    found = re.fullmatch("".join(year if letter == "y" else r"(\d\d)" for letter in order), digits)
    return list(found.groups()) if found else []


def written_date(cell: object) -> Written | None:
    """The parts of a cell that looks like a date, whether or not there is such a day."""
    if len(text := str(cell)) > _LONGEST_DATE:
        return None
    text, time, zone = comparable(text), datetime.timedelta(), ""
    if clock := _CLOCK.search(text):
        text = f"{text[: clock.start()].removesuffix('t').rstrip(':')} {text[clock.end() :]}"
        time, zone = _time(clock), clock["zone"] or "utc" * bool(clock["sign"])
    if numbers := _NUMBERS.fullmatch(text := text.strip(" ,-)")):
        return Written(_FIELD.findall(text), (numbers[1] or "").strip(), time, zone)
    written = Written(_FIELD.findall(text), "", time, zone)
    sizes = [len(field) for field in written.fields if field.isdecimal()]
    may_have_year = 0 < len(sizes) <= 3 and max(sizes) in (2, 4)
    if not (may_have_year and WORD.search(text) and _DAY.fullmatch(text)):
        return None
    for months in calendars_with(written.words):
        has_month = any(map(months.get, written.words))
        if has_month or len(sizes) == 3 or (4 in sizes and len(sizes) == 2):
            return written
    return None


def is_date(cell: object) -> bool:
    return written_date(cell) is not None


def _time(clock: re.Match[str]) -> datetime.timedelta:
    hour, minute = int(clock["hour"]), int(clock["minute"])
    if half := clock["half"] or clock["half_first"]:
        hour = hour % 12 + 12 * (half == "p" or half in _AFTER_NOON)
    lead = 60 * int(clock["hours"] or 0) + int(clock["minutes"] or 0)
    lead = 60 * _HOURS_AHEAD.get(clock["zone"], 0) + (-lead if clock["sign"] == "-" else lead)
    seconds = float((clock["second"] or "0").replace(",", "."))
    return datetime.timedelta(hours=hour, minutes=minute - lead, seconds=seconds)
