"""A table of any format, and finding its columns by name or number."""

import itertools
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppl_topics.data.tokens import comparable
from ppl_topics.errors import InputError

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

_SAMPLE_CELLS = 200

# A cell that its row lacks, as opposed to one that is there and empty or null.
MISSING = object()

Column = str | int | None


@dataclass(frozen=True)
class TableOptions:
    text_column: Column = None
    id_column: Column = None
    label_column: Column = None
    header: bool | None = None
    delimiter: str | None = None
    words_in: str | None = None


@dataclass(frozen=True)
class Table:
    """Rows of cells. A row may be shorter than the table is wide; none is longer."""

    path: Path
    names: list[str] | None
    rows: list[list[Any]]
    row_numbers: list[int]
    width: int
    row_unit: str = "row"

    def column(self, index: int) -> list[Any]:
        return [row[index] if index < len(row) else MISSING for row in self.rows]

    def strings(self, index: int) -> list[str]:
        return ["" if is_blank(cell) else tidy(cell) for cell in self.column(index)]

    def place(self, row: int) -> str:
        return f"{self.path}, {self.row_unit} {self.row_numbers[row]}"

    def name(self, index: int) -> str:
        return repr(self.names[index]) if self.names else str(index + 1)

    def choices(self) -> str:
        if not self.names:
            return f"the columns are numbered 1 to {self.width}"
        shown = ", ".join(f"{name!r:.30}" for name in self.names[:12])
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
        if str(wanted).isdecimal() and 1 <= int(wanted) <= self.width:
            return int(wanted) - 1
        raise InputError(f"{self.path}: {flag(option)} {wanted!r} is no column; {self.choices()}")


def tidy(cell: object) -> str:
    return unicodedata.normalize("NFC", str(cell).strip())


def key(name: object) -> str:
    """A column's name without the case, spaces and dashes that people vary."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", comparable(str(name)))


def flag(option: str) -> str:
    return f"{option}= (--{option.replace('_', '-')})"


def is_blank(cell: object) -> bool:
    return cell is None or cell is MISSING or (isinstance(cell, str) and not cell.strip())


def is_number(cell: Any) -> bool:
    """Whether a cell is a number in some spelling, which a word such as "nan" is not."""
    if isinstance(cell, str):
        return bool(re.fullmatch(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?", cell.strip()))
    return isinstance(cell, int | float)


def is_numeric(cells: list[Any]) -> bool:
    filled = list(itertools.islice(itertools.filterfalse(is_blank, cells), _SAMPLE_CELLS))
    return 2 * sum(map(is_number, filled)) > len(filled)
