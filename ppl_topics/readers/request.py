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
_MOST_ROWS_IN_A_RANGE = 10**6


@dataclass(frozen=True)
class Request:
    """The options of one reading. It notes which of them the documents' own table has used."""

    encoding: str
    vocabulary: Path | None
    first_word_id: int | None
    table: TableOptions
    second_table: Table | None = None
    _used: set[str] = field(default_factory=set)
    _label_columns: list[bool] = field(default_factory=list)

    @property
    def found_labels_by_name(self) -> bool:
        """Whether any table so far had a column of labels that the options did not choose."""
        return self.table.label_column is None and any(self._label_columns)

    @property
    def asks_for_table(self) -> bool:
        return bool(self._given().keys() - {"skip_rows", "vocabulary", "first_word_id"})

    def allow_only(self, what: object, *allowed: str) -> None:
        """Refuse an option that would have no effect."""
        for option in self._given():
            if option not in allowed:
                raise InputError(f"{flag(option)} does not apply to {what}")

    def _given(self) -> dict[str, Any]:
        options = {"vocabulary": self.vocabulary, "first_word_id": self.first_word_id}
        return {
            name: value
            for name, value in (options | vars(self.table)).items()
            if value is not None and not (self.second_table and name in _OF_EITHER_TABLE)
        }

    def for_own_table(self, table: Table) -> TableOptions:
        """The options less those that name a column which only the second table has."""
        self._label_columns.append(has_label_column(table.names or ()))
        if not self.second_table:
            return self.table
        theirs = {
            name: None
            for name in _OF_EITHER_TABLE
            if self.second_table.has(wanted := getattr(self.table, name)) and not table.has(wanted)
        }
        self._used.update(set(_OF_EITHER_TABLE) - theirs.keys())
        return replace(self.table, **theirs)

    def for_second_table(self, table: Table) -> TableOptions:
        """The options that the documents' own table left, and an id column that both name."""
        self._label_columns.append(has_label_column(table.names or ()))
        is_shared = table.has(self.table.id_column)
        used = self._used - {"id_column"} if is_shared else self._used
        return replace(self.table, **dict.fromkeys(used))


def checked_rows(rows: Any) -> frozenset[int] | None:
    """The rows to skip, numbered from 1 and given as numbers or as text such as "2,3" or "2-4"."""
    if rows is None:
        return None
    fault = InputError(
        f"{flag('skip_rows')} takes a list of row numbers from 1, such as [2, 3] "
        f"(--skip-rows 2,3), not {rows!r:.40}"
    )
    # A lone 2 is refused, since it could mean the second row or the first two.
    if not isinstance(rows, Iterable):
        raise fault
    numbers: set[int] = set()
    text = rows if isinstance(rows, str) else ",".join(map(str, rows))
    for part in text.replace(",", " ").split():
        if not (span := re.fullmatch(r"([1-9]\d{0,9})(?:-(\d{1,10}))?", part)):
            raise fault
        first, last = int(span[1]), int(span[2] or span[1])
        if not 0 <= last - first < _MOST_ROWS_IN_A_RANGE:
            raise fault
        numbers.update(range(first, last + 1))
    return frozenset(numbers) or None
