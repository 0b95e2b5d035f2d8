"""What the user declares of dates: their formats, and the century of two-digit years."""

import datetime
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from ppl_topics import checks
from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.tables.usual_names import name_key
from ppl_topics.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

NO_DATES = "none"
# These formats count days or seconds from an origin.
COUNTS: dict[str, Any] = {
    "spreadsheet": {"unit": "D", "origin": "1899-12-30"},
    "unix": {"unit": "s", "utc": True},
    "unix-ms": {"unit": "ms", "utc": True},
}


@dataclass(frozen=True)
class DateOptions:
    """What the user says of dates. The format under "" is for any column that it fits."""

    formats: Mapping[str, str]
    first_year: int | None = None

    @classmethod
    def of(cls, date_format: Any, first_year: int | None) -> Self:
        """``date_format`` is a format, "column=format", a list of those, or a mapping."""
        if isinstance(date_format, Mapping):
            date_format = [f"{name}={format}" for name, format in date_format.items()]
        entries = date_format if isinstance(date_format, list | tuple) else [date_format]
        formats = dict(str(one).rpartition("=")[::2] for one in entries if one is not None)
        for format in formats.values():
            if format not in (NO_DATES, *COUNTS) and not re.search("%[YyG]", format):
                raise InputError(
                    f"{flag('date_format')} must have a year, as '%d/%m/%Y' has, or be one of "
                    f"{', '.join(COUNTS)} and {NO_DATES}, not {format!r:.40}"
                )
        if first_year is not None:
            first_year = checks.whole_number("first_year", first_year, 100)
        return cls(formats, first_year)

    def as_given(self) -> dict[str, Any]:
        """The options of ``read_corpus`` that give these again."""
        entries = [f"{name}={one}" if name else one for name, one in self.formats.items()]
        return {"date_format": entries or None, "first_year": self.first_year}

    def only_for(self, frame: "pd.DataFrame") -> Self:
        """The options that read these columns again as they are here."""
        # Years may come as dates in new documents, but numbers such as 201210 may not.
        numbers = frame.select_dtypes("number", exclude="timedelta")
        formats = {name: NO_DATES for name in numbers if numbers[name].max() > datetime.MAXYEAR}
        has_dates = any(kind.kind == "M" for kind in frame.dtypes)
        names = {*map(name_key, frame), *[""] * (has_dates or self.formats.get("") == NO_DATES)}
        formats |= {name: one for name, one in self.formats.items() if name_key(name) in names}
        return type(self)(formats, self.first_year if has_dates else None)

    def check_use(self, frame: "pd.DataFrame | None") -> None:
        """Refuse an option that had no effect on this metadata."""
        kinds = {} if frame is None else {name_key(name): frame[name].dtype.kind for name in frame}
        dated = [name for name, format in self.formats.items() if name and format != NO_DATES]
        if unknown := [name for name in dated if name_key(name) not in kinds]:
            raise InputError(f"{flag('date_format')}: the metadata has no column {unknown[0]!r}")
        if (format := self.formats.get("", NO_DATES)) != NO_DATES and "M" not in kinds.values():
            raise InputError(
                f"{flag('date_format')} {format!r} fits no column of the metadata; "
                f"to name one, give 'COLUMN={format}'"
            )
        if self.first_year and "M" not in kinds.values():
            raise InputError(f"{flag('first_year')} applies to dates, and the metadata has none")

    def year_of(self, digits: int) -> int:
        """Documents are not from the future, so by default the hundred years end with this one."""
        first = self.first_year or datetime.date.today().year - 99
        return first + (digits - first) % 100


UNDECLARED = DateOptions({})
