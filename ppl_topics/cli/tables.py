"""Writing a table in the format that its suffix names."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ppl_topics.errors import InputError
from ppl_topics.files import atomic_write

SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384


def save_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    from ppl_topics.data.tables import write_table

    writers = {".xlsx": _write_workbook, ".json": _write_records}
    writers.get(path.suffix.lower(), write_table)(path, header, rows)


def check_table_size(path: Path, num_rows: int, num_columns: int) -> None:
    if path.suffix.lower() == ".xlsx" and (num_rows >= SHEET_ROWS or num_columns > SHEET_COLUMNS):
        raise InputError(
            f"cannot write {path}: a sheet holds {SHEET_ROWS - 1:,} rows of {SHEET_COLUMNS:,} "
            f"columns, not {num_rows:,} of {num_columns:,}; use .csv"
        )


def _write_records(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    records = [dict(zip(header, row, strict=True)) for row in rows]
    with atomic_write(path) as file:
        text = json.dumps(records, ensure_ascii=False, indent=2, allow_nan=False)
        file.write(f"{text}\n".encode(errors="backslashreplace"))


def _write_workbook(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = ILLEGAL_CHARACTERS_RE.sub(lambda found: ascii(found[0])[1:-1], value)
        literal = WriteOnlyCell(sheet, text.encode(errors="backslashreplace").decode())
        literal.data_type = "s"  # or text that starts with "=" would be a formula
        return literal

    for row in chain([header], rows):
        sheet.append([cell(value) for value in row])
    with atomic_write(path) as file:
        workbook.save(file)
