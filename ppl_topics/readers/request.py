"""The options of one reading, checked, and shared out between a file and its second table."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.tables.table import Table, TableOptions, has_label_column
from ppl_topics.errors import InputError

# These choose columns of the second table, unless the documents' own table has them.
_OF_EITHER_TABLE = ("id_column", "label_column", "metadata_columns")


@dataclass(frozen=True)
class Request(TableOptions):
    """The options of one reading. It notes which a table has used, and which tables have labels."""

    vocabulary: Path | None = None
    first_word_id: int | None = None
    encoding: str = "utf-8"
    second_table: Table | None = None
    had_labels: list[bool] = field(default_factory=list)
    _used: set[str] = field(default_factory=set)

    @property
    def asks_for_table(self) -> bool:
        return bool(set(self._given()) - {"skip_rows", "vocabulary", "first_word_id"})

    def allow_only(self, what: str, *allowed: str) -> None:
        """Refuse an option that would have no effect."""
        for option in self._given():
            if option not in allowed:
                raise InputError(f"{flag(option)} does not apply to {what}")

    def _given(self) -> list[str]:
        names = "vocabulary", "first_word_id", *vars(TableOptions())
        exempt = "dates", *(_OF_EITHER_TABLE if self.second_table else ())
        return [name for name in names if getattr(self, name) is not None and name not in exempt]

    def for_own_table(self, table: Table) -> TableOptions:
        """The options less those that name a column which only the second table has."""
        self.had_labels.append(has_label_column(table.names or ()))
        theirs = self._found_in(self.second_table) - self._found_in(table)
        self._used.update(set(_OF_EITHER_TABLE) - theirs)
        return self._without(theirs)

    def for_second_table(self, table: Table) -> TableOptions:
        """The options that the documents' own table left, and an id column that both name."""
        self.had_labels.append(has_label_column(table.names or ()))
        return self._without(self._used - ({"id_column"} & self._found_in(table)))

    def _without(self, names: Iterable[str]) -> TableOptions:
        unset: dict[str, Any] = dict.fromkeys(names)
        return replace(self, **unset)

    def _found_in(self, table: Table | None) -> set[str]:
        return {name for name in _OF_EITHER_TABLE if table and table.has(getattr(self, name))}


def checked_rows(rows: Any) -> frozenset[int] | None:
    """The rows to skip, numbered from 1 and given as numbers or as text such as "2,3"."""
    if rows is None:
        return None
    # A lone 2 is refused, since it could mean the second row or the first two.
    if isinstance(rows, Iterable):
        text = rows if isinstance(rows, str) else ",".join(map(str, rows))
        numbers = text.replace(",", " ").split()
        if all(re.fullmatch(r"[1-9]\d{0,9}", number) for number in numbers):
            return frozenset(map(int, numbers)) or None
    raise InputError(
        f"{flag('skip_rows')} takes a list of row numbers from 1, such as [2, 3] "
        f"(--skip-rows 2,3), not {rows!r:.40}"
    )
