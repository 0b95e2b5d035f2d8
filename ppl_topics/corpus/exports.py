"""Writing a DataFrame in the format that a file's suffix names. Text stays text in each."""

import codecs
import csv
import datetime
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from ppl_topics.corpus import typeset
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike, atomic_write, check_writable

if TYPE_CHECKING:
    import pandas as pd

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
SHEET_DIGITS, SHEET_FIRST_YEAR = 15, 1900
_FORMULA_STARTS = ("=", "+", "-", "@")
# A workbook writes what XML cannot hold as _xFFFF_, and so also the "_" of a text that looks so.
_NOT_FOR_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def export_table(frame: "pd.DataFrame", path: PathLike) -> None:
    """Write a table as CSV, TSV, xlsx, Parquet, JSON, LaTeX or Markdown, by the suffix of ``path``.

    Unlike pandas' own writers, it never lets a spreadsheet run text as a formula, and a failure
    leaves an earlier file whole. An index is written if it has a name. LaTeX and Markdown are for
    reading, so they round numbers, and join columns such as ``x`` and ``x_sd`` with a ±. Of an
    experiment's summary they show only the main columns, unless you have chosen others.

    Example:
        >>> export_table(fit.documents_frame(), "documents.xlsx")
    """
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"export_table takes a DataFrame and a path, not {frame!r:.60}")
    is_named = any(name is not None for name in frame.index.names)
    frame = frame.reset_index(drop=not is_named, allow_duplicates=True).rename(columns=str)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"cannot write {path}: two columns are named {twice!r}")
    check_exportable(path, *frame.shape)
    _WRITERS[Path(path).suffix.lower()](frame, path)


def check_exportable(path: PathLike, num_rows: int = 0, num_columns: int = 0) -> None:
    """Raise now, so that no work is wasted on a table that cannot be written."""
    check_writable(path)
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(
            f"cannot write {path}: a table is not written as {suffix}; "
            "end its name in .csv, .tsv, .xlsx, .parquet, .json, .tex or .md"
        )
    if suffix == ".parquet" and not find_spec("pyarrow"):
        raise InputError(f"{path} needs the parquet extra (pip install 'ppl-topics[parquet]')")
    if suffix == ".xlsx" and (num_rows >= SHEET_ROWS or num_columns > SHEET_COLUMNS):
        raise InputError(
            f"cannot write {path}: a sheet holds {SHEET_ROWS - 1:,} rows of {SHEET_COLUMNS:,} "
            f"columns, not {num_rows:,} of {num_columns:,}; use .csv"
        )


def write_table(
    target: PathLike | TextIO, header: Sequence[object], rows: Iterable[Iterable[object]]
) -> None:
    """Write CSV, or TSV to a path that ends in .tsv. A file is written atomically, in UTF-8.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    with ExitStack() as stack:
        stream: Any = target
        delimiter = ","
        if isinstance(target, str | os.PathLike):
            file = stack.enter_context(atomic_write(target))
            stream = codecs.getwriter("utf-8")(file, "backslashreplace")
            delimiter = "\t" if Path(target).suffix.lower() in (".tsv", ".tab") else ","
        writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
        writer.writerows(map(_not_a_formula, row) for row in chain([header], rows))


def _not_a_formula(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # The csv module leaves a lone carriage return unquoted, where it would start a new row.
    text = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def write_delimited(frame: "pd.DataFrame", target: PathLike | TextIO) -> None:
    write_table(target, list(frame), _rows(frame))


def records_of(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    """The rows as records that suit JSON, which has neither dates nor infinity."""

    def plain(value: Any) -> Any:
        if isinstance(value, float) and math.isinf(value):
            return None
        return value.isoformat() if isinstance(value, datetime.date) else value

    return [dict(zip(frame, map(plain, row), strict=True)) for row in _rows(frame)]


def _rows(frame: "pd.DataFrame") -> Iterator[tuple[Any, ...]]:
    """The rows, with each cell as a number, a text, a date or None."""
    return zip(*(_cells(column) for _, column in frame.items()), strict=True)


def _cells(column: "pd.Series", kept: type = str) -> Iterator[Any]:
    if column.dtype.kind == "M" and not column.dt.tz:
        known = column.dropna()
        column = column.dt.date if (known == known.dt.normalize()).all() else column
    for value, is_missing in zip(column, column.isna(), strict=True):
        value = value.item() if hasattr(value, "item") and not value.shape else value
        is_plain = isinstance(value, str | int | float | datetime.date | kept)
        yield None if is_missing else value if is_plain else str(value)


def _write_records(frame: "pd.DataFrame", path: PathLike) -> None:
    text = json.dumps(records_of(frame), ensure_ascii=False, indent=2, allow_nan=False)
    with atomic_write(path) as file:
        file.write(f"{text}\n".encode(errors="backslashreplace"))


def _write_typeset(style: Callable[..., str], frame: "pd.DataFrame", path: PathLike) -> None:
    columns = {name: list(_cells(column, typeset.Estimate)) for name, column in frame.items()}
    shown = typeset.for_reading(columns, frame.attrs)
    with atomic_write(path) as file:
        file.write(style(shown, str(frame.attrs.get("note", ""))).encode(errors="replace"))


def _write_parquet(frame: "pd.DataFrame", path: PathLike) -> None:
    from pandas.api.types import infer_dtype

    # Parquet has no column of both text and numbers, nor categories that are intervals.
    kinds = {
        name: infer_dtype(getattr(column.dtype, "categories", column))
        for name, column in frame.items()
    }
    as_text = [name for name in frame if kinds[name] in ("mixed", "mixed-integer", "interval")]
    frame = frame.astype(dict.fromkeys(as_text, "string"))
    with atomic_write(path) as file:
        frame.rename_axis(columns=None).to_parquet(file, index=False)


def _write_workbook(frame: "pd.DataFrame", path: PathLike) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import WriteOnlyCell

    for name, column in frame.select_dtypes(exclude="number").items():
        if any(isinstance(cell, str) and len(cell) > CELL_CHARACTERS for cell in column):
            raise InputError(
                f"cannot write {path}: a cell holds {CELL_CHARACTERS:,} characters, and the "
                f"column {name!r} has a longer text; use .csv"
            )
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def cell(value: Any) -> Any:
        if _is_kept_by_a_sheet(value):
            return value
        text = _NOT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
        literal = WriteOnlyCell(sheet, text.encode(errors="backslashreplace").decode())
        literal.data_type = "s"  # Otherwise text that starts with "=" would be a formula.
        return literal

    for row in chain([frame.columns], _rows(frame)):
        sheet.append([cell(value) for value in row])
    with atomic_write(path) as file:
        workbook.save(file)


def _is_kept_by_a_sheet(value: Any) -> bool:
    """A spreadsheet rounds long ids, and has no infinity, time zones or early dates."""
    if isinstance(value, datetime.date):
        return value.year >= SHEET_FIRST_YEAR and getattr(value, "tzinfo", None) is None
    if isinstance(value, int):
        return abs(value) < 10**SHEET_DIGITS
    return value is None or (isinstance(value, float) and math.isfinite(value))


_WRITERS: dict[str, Callable[["pd.DataFrame", PathLike], None]] = {
    **dict.fromkeys(["", ".csv", ".tsv", ".tab", ".txt"], write_delimited),
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
    ".json": _write_records,
    ".tex": partial(_write_typeset, typeset.latex),
    ".md": partial(_write_typeset, typeset.markdown),
}
