"""A table of any format, whose columns are found by name or by number."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppl_topics.corpus.input_warnings import flag, warn, warn_of_case_variants
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.cells import Cells, Columns
from ppl_topics.corpus.tables.date_options import UNDECLARED, DateOptions
from ppl_topics.corpus.tables.usual_names import name_key
from ppl_topics.corpus.text.spelling import normalise
from ppl_topics.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# R, pandas, databases and spreadsheets write these for no value. "None" and "null" are also words.
_MISSING_MARKS = frozenset(
    ["NA", "<NA>", "NaN", "nan", "\\N", "#N/A", "#NAME?", "#VALUE!", "#DIV/0!", "#REF!"]
)
# This stands for a cell that its row lacks, which is not the same as an empty one.
ABSENT = object()
_SAMPLE_CELLS = 200
_DEEPEST_LISTED = 6

Column = str | int | None


class RowNumbers(tuple[object, ...]):
    """Ids that only number the rows or lines, so that no table can be matched to them by name."""


@dataclass(frozen=True)
class TableOptions:
    """The options of `read_corpus` that describe a table."""

    text_column: Column = None
    id_column: Column = None
    label_column: Column = None
    header: bool | None = None
    delimiter: str | None = None
    words_in: str | None = None
    metadata_columns: Sequence[Column] | None = None
    skip_rows: frozenset[int] | None = None
    sheet: str | int | None = None
    dates: DateOptions = UNDECLARED


@dataclass(frozen=True)
class Table:
    """Columns of cells, all of one length.

    Attributes:
        row_numbers: The number of each row in its source, for ids and messages.
        separator: The separator of a text file, "" for a sheet, or None if cells have types.
        typed: A function that gives a column with the type that its source declares, if any.
        has_index: The first column is a DataFrame's index, which column numbers do not count.
        quotes_text: The file puts its text in quotation marks, so a bare NA is not text.
    """

    path: Path | str
    names: list[str] | None
    columns: Sequence[Sequence[Any]]
    row_numbers: list[int]
    row_unit: str = "row"
    separator: str | None = None
    typed: "Callable[[int], pd.Series | None] | None" = None
    has_index: bool = False
    quotes_text: bool = False

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def num_rows(self) -> int:
        return len(self.row_numbers)

    @property
    def index_column(self) -> int | None:
        """The first column, if it is a DataFrame's index or is unnamed as R and pandas leave it."""
        is_unnamed = self.names and self.width > 1 and usual_names.INDEX.fullmatch(self.names[0])
        return 0 if self.has_index or is_unnamed else None

    def strings(self, index: int) -> list[str]:
        return ["" if is_blank(cell) else stripped(cell) for cell in self.columns[index]]

    def values(self, index: int) -> list[Any]:
        """A column's cells, with None for blanks and for a file's marks of a missing value."""
        cells = [None if is_blank(cell) else cell for cell in self.columns[index]]
        if self.separator is None or _MISSING_MARKS.isdisjoint(cells):
            return cells
        marks, others = _MISSING_MARKS, {cell for cell in cells if cell} - _MISSING_MARKS
        are_codes = all(map(str.isupper, others)) and 2 in map(len, others)
        if "NA" in cells and are_codes and not self.quotes_text:
            warn(
                f"{self.path}, column {self.name(index)}: NA is read as a code like "
                f"{min(others)!r:.20}; leave the cells empty if it means a missing value"
            )
            marks -= {"NA"}
        return [None if cell in marks else cell for cell in cells]

    def id_keys(self, index: int) -> list[str]:
        """A column of ids, spelled so that they can be compared."""
        return list(map(id_key, self.strings(index)))

    def row_ids(self, index: int | None) -> Sequence[object]:
        """The ids in a column. A row that has none is known by its number."""
        if index is None or (self.has_index and index == 0 and self.columns[0] == self.row_numbers):
            return RowNumbers(self.row_numbers)
        named = zip(self.strings(index), self.row_numbers, strict=True)
        return [name or f"{self.row_unit} {number}" for name, number in named]

    def labels(self, index: int | None, rows: Iterable[int]) -> list[str] | None:
        if index is None:
            return None
        cells = self.values(index)
        return ["" if cells[row] is None else stripped(cells[row]) for row in rows]

    def metadata(self, indices: Iterable[int]) -> Columns:
        """These columns, under names that differ."""
        columns: Columns = {}
        for index in indices:
            name = (self.names and self.names[index]) or f"column{index + 1}"
            name = f"{name}_{index + 1}" if name in columns else name
            if self.typed and (column := self.typed(index)) is not None:
                columns[name] = column
                continue
            values = [stripped(one) if isinstance(one, str) else one for one in self.values(index)]
            warn_of_case_variants(f"the column {name!r} of {self.path}", values)
            columns[name] = Cells(values, self.place, self.separator == ";")
        return columns

    def other_columns(self, taken: Collection[int | None], options: TableOptions) -> Columns:
        """The metadata that the options choose, or else all columns that are not taken."""
        if options.metadata_columns is not None:
            return self.metadata(self.chosen_metadata(options))
        # An index that has a name is worth keeping, since it is often the date.
        first = self.index_column == 0 and bool(
            usual_names.INDEX.fullmatch((self.names or [""])[0])
        )
        return self.metadata(index for index in range(first, self.width) if index not in taken)

    def chosen_metadata(self, options: TableOptions) -> list[int]:
        found = (self.find("metadata_columns", name) for name in options.metadata_columns or ())
        return list(dict.fromkeys(index for index in found if index is not None))

    def is_numeric(self, index: int) -> bool:
        return are_numbers(self.columns[index])

    def is_empty(self, index: int) -> bool:
        return all(map(is_blank, self.columns[index]))

    def counts_rows(self, index: int) -> bool:
        return counts_up(self.strings(index))

    def place(self, row: int) -> str:
        return f"{self.path}, {self.row_unit} {self.row_numbers[row]}"

    def name(self, index: int) -> str:
        return repr(self.names[index]) if self.names else str(index + 1)

    def choices(self) -> str:
        if not self.names:
            return f"the columns are numbered 1 to {self.width}"
        shown = ", ".join(f"{name!r:.30}" for name in self.names[self.has_index : 12])
        inner = [path for index in range(self.width) for path in self.nested_fields(index)]
        nested = f"; the nested fields are {', '.join(map(repr, inner[:30])):.600}" * bool(inner)
        return f"the columns are {shown}{', ...' * (self.width > 12)}{nested}"

    def nested_fields(self, index: int) -> list[str]:
        """The dotted names of what a column's objects hold."""
        name, cells = (self.names or [""] * self.width)[index], self.columns[index][:_SAMPLE_CELLS]
        return list(
            dict.fromkeys(path for cell in cells for path in _paths(cell, name) if path != name)
        )

    def named(self, names: Collection[str]) -> list[int]:
        return [index for index, name in enumerate(self.names or ()) if name_key(name) in names]

    def first_named(self, names: Iterable[str]) -> int | None:
        """The column that has the earliest of these names."""
        return next((found[0] for name in names if (found := self.named([name]))), None)

    def find(self, option: str, wanted: Column, usual: Iterable[str] = ()) -> int | None:
        """The column that an option names or numbers from 1, or else one with a usual name."""
        if wanted is None:
            return self.first_named(usual)
        if isinstance(wanted, str):
            exact = [index for index, name in enumerate(self.names or ()) if name == wanted]
            matches = exact or self.named([name_key(wanted)])
            if len(matches) > 1:
                raise InputError(
                    f"{self.path}: several columns are named {wanted!r}; "
                    f"give {flag(option)} as a number from 1"
                )
            if matches:
                return matches[0]
        if str(wanted).isdecimal() and 1 <= int(wanted) <= self.width - self.has_index:
            return int(wanted) - 1 + self.has_index
        raise InputError(f"{self.path}: {flag(option)} {wanted!r} is no column; {self.choices()}")

    def label_column(self, options: TableOptions) -> int | None:
        return self.find("label_column", options.label_column, usual_names.LABEL)

    def has(self, wanted: Column | Sequence[Column]) -> bool:
        """Whether every one of these is the name of a column."""
        names = wanted if isinstance(wanted, list | tuple) else [wanted]
        return all(isinstance(name, str) and self.named([name_key(name)]) for name in names)


def _paths(cell: object, name: str, depth: int = 0) -> Iterator[str]:
    if isinstance(cell, list) and cell and isinstance(cell[0], dict):
        cell = cell[0]
    if isinstance(cell, dict) and depth < _DEEPEST_LISTED:
        for key, inner in cell.items():
            yield from _paths(inner, f"{name}.{key}", depth + 1)
    else:
        yield name


def stripped(cell: object) -> str:
    return unicodedata.normalize("NFC", str(cell).strip())


def id_key(name: str) -> str:
    """An id in the form for comparing. pandas writes 7 as 7.0 once a column has had a gap."""
    return re.sub(r"(?<=\d)\.0$", "", normalise(name))


def is_blank(cell: object) -> bool:
    return cell is None or cell is ABSENT or (isinstance(cell, str) and not cell.strip())


def is_missing_mark(cell: object) -> bool:
    return isinstance(cell, str) and cell in _MISSING_MARKS


def is_number(cell: Any) -> bool:
    """Whether a cell is a number in some spelling. A word such as "nan" is not."""
    if isinstance(cell, str):
        return bool(re.fullmatch(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?", cell.strip()))
    return isinstance(cell, int | float)


def are_numbers(cells: Iterable[Any]) -> bool:
    """Whether most cells that have a value are numbers, so that one slip does not hide it."""
    known = (cell for cell in cells if not is_blank(cell) and not is_missing_mark(cell))
    filled = list(itertools.islice(known, _SAMPLE_CELLS))
    return 2 * sum(map(is_number, filled)) > len(filled)


def counts_up(cells: list[str], starts: Iterable[int] = (0, 1)) -> bool:
    """Whether the cells only number their own places."""
    return any(cells == [*map(str, range(first, first + len(cells)))] for first in starts)


def has_label_column(names: Iterable[str]) -> bool:
    """Whether a table with these columns gives labels when no option asks for any."""
    return any(name_key(name) in usual_names.LABEL for name in names)
