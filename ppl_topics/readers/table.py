"""A table of any format, and finding its columns by name or number."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppl_topics.corpus.input_warnings import warn, warn_of_case_variants
from ppl_topics.corpus.text.spelling import comparable, normalise
from ppl_topics.errors import InputError
from ppl_topics.readers.cells import Cells

if TYPE_CHECKING:
    import pandas as pd

TEXT_NAMES = (
    "text",
    "body",
    "content",
    "abstract",
    "message",
    "review",
    "文本",
    "正文",
    "内容",
    "摘要",
)
ID_NAMES = ("id", "docid", "documentid", "编号")
LABEL_NAMES = ("label", "category", "class", "标签", "类别")
WORD_NAMES = ("word", "words", "term", "terms", "token", "词", "单词", "词语")
DOCUMENT_NAMES = (*ID_NAMES, "doc", "docs", "document", "documents", "file", "filename", "文档")
TOTAL_NAMES = ("total", "totals", "grandtotal", "sum", "all", "合计", "总计")
COUNT_NAMES = ("count", "counts", "n", "freq", "frequency", "value", "weight", "词频", "次数")

_SAMPLE_CELLS = 200
# What R, pandas, a database and a spreadsheet write for no value. "None" and "null" are also words.
_MISSING_MARKS = frozenset(
    ["NA", "<NA>", "NaN", "nan", "\\N", "#N/A", "#NAME?", "#VALUE!", "#DIV/0!", "#REF!"]
)
_INDEX_NAME = re.compile(r"|Unnamed: 0|\.\.\.1")

# A cell that its row lacks, as opposed to one that is there and empty or null.
MISSING = object()

Column = str | int | None
Columns = dict[str, "Cells | pd.Series"]


class Places(tuple[int, ...]):
    """Ids that are only the numbers of rows or lines, and so no names to match a table by."""


@dataclass(frozen=True)
class TableOptions:
    text_column: Column = None
    id_column: Column = None
    label_column: Column = None
    header: bool | None = None
    delimiter: str | None = None
    words_in: str | None = None
    metadata_columns: Sequence[Column] | None = None
    skip_rows: frozenset[int] | None = None
    sheet: str | int | None = None


@dataclass(frozen=True)
class Table:
    """Rows of cells. A row may be shorter than the table is wide; none is longer.

    Attributes:
        separator: That of a text file, "" for a sheet, and None where cells come with types.
        typed: Gives a column as its source typed it, if the source has types for columns.
        has_index: The first column is a DataFrame's index, which column numbers do not count.
        quotes_text: The file puts its text in quotation marks, so that a bare NA is not text.
    """

    path: Path | str
    names: list[str] | None
    rows: list[list[Any]]
    row_numbers: list[int]
    width: int
    row_unit: str = "row"
    separator: str | None = None
    typed: "Callable[[int], pd.Series] | None" = None
    has_index: bool = False
    quotes_text: bool = False

    def column(self, index: int) -> list[Any]:
        return [row[index] if index < len(row) else MISSING for row in self.rows]

    def strings(self, index: int) -> list[str]:
        return ["" if is_blank(cell) else tidy(cell) for cell in self.column(index)]

    def values(self, index: int) -> list[Any]:
        """A column with None for its blanks, and for a file's marks of a missing value."""
        cells = [None if is_blank(cell) else cell for cell in self.column(index)]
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

    def labels(self, index: int) -> list[str]:
        return ["" if cell is None else tidy(cell) for cell in self.values(index)]

    def other_columns(
        self, taken: Collection[int | None], wanted: Sequence[Column] | None
    ) -> Columns:
        """The ``wanted`` columns, or else all that are not taken, under names that differ."""
        if wanted is None:
            indices = [index for index in range(self.width) if index not in taken]
            indices = indices[1:] if self.index_column in indices else indices
        else:
            indices = self.find_all("metadata_columns", wanted)
        columns: Columns = {}
        for index in indices:
            name = (self.names and self.names[index]) or f"column{index + 1}"
            name = f"{name}_{index + 1}" if name in columns else name
            if self.typed:
                columns[name] = self.typed(index)
                continue
            values = [tidy(cell) if isinstance(cell, str) else cell for cell in self.values(index)]
            warn_of_case_variants(f"the column {name!r} of {self.path}", values)
            columns[name] = Cells(values, may_have_decimal_commas=self.separator == ";")
        return columns

    @property
    def index_column(self) -> int | None:
        """The unnamed first column, in which R and pandas write the names of the rows."""
        is_index = self.names and self.width > 1 and _INDEX_NAME.fullmatch(self.names[0])
        return 0 if is_index else None

    def counts_rows(self, index: int) -> bool:
        """Whether a column only numbers the rows, from 0 or 1."""
        names = self.strings(index)
        return any(names == [*map(str, range(first, first + len(names)))] for first in (0, 1))

    def place(self, row: int) -> str:
        return f"{self.path}, {self.row_unit} {self.row_numbers[row]}"

    def name(self, index: int) -> str:
        return repr(self.names[index]) if self.names else str(index + 1)

    def choices(self) -> str:
        if not self.names:
            return f"the columns are numbered 1 to {self.width}"
        shown = ", ".join(f"{name!r:.30}" for name in self.names[self.has_index : 12])
        return f"the columns are {shown}{', ...' * (self.width > 12)}"

    def named(self, names: Collection[str]) -> list[int]:
        return [index for index, name in enumerate(self.names or ()) if key(name) in names]

    def find(self, option: str, wanted: Column, usual_names: Collection[str] = ()) -> int | None:
        """The column that an option names or numbers from 1, or else one with a usual name."""
        if wanted is None:
            return next((found[0] for name in usual_names if (found := self.named([name]))), None)
        if isinstance(wanted, str):
            exact = [index for index, name in enumerate(self.names or ()) if name == wanted]
            matches = exact or self.named([key(wanted)])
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

    def has(self, wanted: Column | Sequence[Column]) -> bool:
        """Whether every one of these is the name of a column."""
        names = wanted if isinstance(wanted, list | tuple) else [wanted]
        return all(isinstance(name, str) and self.named([key(name)]) for name in names)

    def find_all(self, option: str, wanted: Sequence[Column]) -> list[int]:
        found = (self.find(option, name) for name in wanted)
        return list(dict.fromkeys(index for index in found if index is not None))


def tidy(cell: object) -> str:
    return unicodedata.normalize("NFC", str(cell).strip())


def key(name: object) -> str:
    """A column's name without the case, spaces and dashes that people vary."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", comparable(str(name)))


def id_key(name: str) -> str:
    """pandas writes 7 as 7.0 once a column has had a missing value."""
    return re.sub(r"(?<=\d)\.0$", "", normalise(name))


def flag(option: str) -> str:
    return f"{option}= (--{option.replace('_', '-')})"


def is_blank(cell: object) -> bool:
    return cell is None or cell is MISSING or (isinstance(cell, str) and not cell.strip())


def is_missing_mark(cell: object) -> bool:
    return isinstance(cell, str) and cell in _MISSING_MARKS


def is_number(cell: Any) -> bool:
    """Whether a cell is a number in some spelling, which a word such as "nan" is not."""
    if isinstance(cell, str):
        return bool(re.fullmatch(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?", cell.strip()))
    return isinstance(cell, int | float)


def is_numeric(cells: list[Any]) -> bool:
    known = (cell for cell in cells if not is_blank(cell) and not is_missing_mark(cell))
    filled = list(itertools.islice(known, _SAMPLE_CELLS))
    return 2 * sum(map(is_number, filled)) > len(filled)


def has_label_column(names: Iterable[str]) -> bool:
    """Whether a table with these columns gives labels when no option asks for any."""
    return any(key(name) in LABEL_NAMES for name in names)
