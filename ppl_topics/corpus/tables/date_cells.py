"""One cell that is written like a date: its parts, and the day that each order of them gives."""

import datetime
import functools
import re
from typing import NamedTuple

from ppl_topics.corpus.tables.date_words import WORD, Months, calendars_with
from ppl_topics.corpus.text.spelling import comparable

_LONGEST_DATE = 80
_BEFORE_NOON, _AFTER_NOON = "上午|午前|오전", "下午|午後|오후"
_CLOCK = re.compile(
    rf"(?:(?P<half_first>{_BEFORE_NOON}|{_AFTER_NOON}) ?)?"
    # A time may have dots in the place of colons if it follows a date.
    r"(?<!\d)(?P<hour>[01]?\d|2[0-4])(?:(?= ?[ap]\.?m\b)"
    r"|(?:[:h时時]|(?<=\d \d\d)\.|(?<=\d \d)\.)(?P<minute>[0-5]\d)(?!\d)分?)"
    r"(?:[:.]?(?P<second>\d\d(?:[.,]\d+)?)秒?)?"
    r"(?:\s*(?P<half>[ap])\.? ?m\b\.?)?"
    # A word before the number of a day is a month, and no zone.
    r"(?:\s*\(?(?!uhr)(?P<zone>z|[a-z]{3,4})\b(?!\.? \d\d?\b))?"
    r"(?:\s*(?P<sign>[-+\u2212])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b(?: \(.*\)| [a-z]{3,4}$)?)?"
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


class Day(NamedTuple):
    """A date's numbers and words in their order, and the sign between them if it has three."""

    numbers: tuple[str, ...]
    words: tuple[str, ...]
    separator: str

    def own_order(self, order: str) -> str:
        """An order such as "dmy" or "my", with a year of four digits moved to where it stands."""
        if len(self.numbers[0]) == 4:
            return "ymd"
        return order.replace("y", "") + "y" if 4 in map(len, self.numbers) else order

    def parts(self, order: str, months: Months) -> tuple[str, int, int] | None:
        """The digits of the year, the month and the day. A named month may stand anywhere."""
        named = [months[word] for word in self.words if months[word]]
        numbers, order = self.numbers, self.own_order(order)
        if len(numbers) == 1 and len(numbers[0]) > 4 and not named:
            numbers = _unpacked(numbers[0], order)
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


class Written(NamedTuple):
    """A date as it is written.

    Attributes:
        time: The time since midnight, less the zone's lead over UTC.
        zone: The name of the zone, "utc" for an offset, or "" if the cell has neither.
    """

    day: Day
    time: datetime.timedelta
    zone: str

    @property
    def has_known_zone(self) -> bool:
        return self.zone in _HOURS_AHEAD


def _unpacked(digits: str, order: str) -> tuple[str, ...]:
    year = rf"(\d{{{len(digits) - 2 * (len(order) - 1)}}})"
    found = re.fullmatch("".join(year if letter == "y" else r"(\d\d)" for letter in order), digits)
    return found.groups() if found else ()


def written_date(cell: object) -> Written | None:
    """The parts of a cell that looks like a date, whether or not there is such a day."""
    if len(text := str(cell)) > _LONGEST_DATE:
        return None
    text, time, zone = comparable(text), datetime.timedelta(), ""
    if clock := _CLOCK.search(text):
        text = f"{text[: clock.start()].removesuffix('t').rstrip(':')} {text[clock.end() :]}"
        time, zone = _time(clock), "utc" if clock["sign"] else clock["zone"] or ""
    day = _day(text.strip(" ,-)"))
    return day and Written(day, time, zone)


@functools.lru_cache(2**14)  # Many times of a column share their day.
def _day(text: str) -> Day | None:
    fields = _FIELD.findall(text)
    numbers = tuple(filter(str.isdecimal, fields))
    words = tuple(field for field in fields if not field.isdecimal())
    if plain := _NUMBERS.fullmatch(text):
        return Day(numbers, words, (plain[1] or "").strip())
    sizes = list(map(len, numbers))
    may_have_year = 0 < len(sizes) <= 3 and max(sizes) in (2, 4)
    if not (may_have_year and WORD.search(text) and _DAY.fullmatch(text)):
        return None
    # Without a named month these are 2021年3月5日 or 2021年3月, and not "3 of 2021".
    is_numbered = len(sizes) == 3 or (sizes[0] == 4 and len(sizes) == 2)
    is_day = any(is_numbered or any(map(one.get, words)) for one in calendars_with(words))
    return Day(numbers, words, "") if is_day else None


def is_date(cell: object) -> bool:
    return written_date(cell) is not None


def _time(clock: re.Match[str]) -> datetime.timedelta:
    hour, minute = int(clock["hour"]), int(clock["minute"] or 0)
    if half := clock["half"] or clock["half_first"]:
        hour = hour % 12 + 12 * (half == "p" or half in _AFTER_NOON)
    lead = 60 * int(clock["hours"] or 0) + int(clock["minutes"] or 0)
    if clock["sign"] != "+":
        lead = -lead if clock["sign"] else 60 * _HOURS_AHEAD.get(clock["zone"], 0)
    seconds = float((clock["second"] or "0").replace(",", "."))
    return datetime.timedelta(hours=hour, minutes=minute - lead, seconds=seconds)
