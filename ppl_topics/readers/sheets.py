"""A sheet of an Excel workbook, read as the CSV file that it would be saved as.

openpyxl is called directly. pandas' ``read_excel`` reads a formula with no result as an empty
cell, and fills the space up to a distant cell before a limit can be checked.
"""

import datetime
import warnings
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.refusals import refusing
from ppl_topics.corpus.sizes import check_archive, check_unpacked
from ppl_topics.corpus.tables.table import Table, TableOptions
from ppl_topics.corpus.tables.usual_names import name_key
from ppl_topics.errors import InputError
from ppl_topics.readers.headers import Rows, table_of_rows

ROW_BYTES = 56  # Python takes this much for an empty row.
_NOTE_SHEETS = ("readme", "about", "info", "instructions", "legend", "codebook", "cover")


def read_sheet(path: Path, options: TableOptions) -> Table:
    with refusing(f"{path} is not an xlsx workbook, or it is damaged or locked with a password"):
        with zipfile.ZipFile(path) as archive:
            check_archive(path, archive)
        rows, formulas = _cells(path, options.sheet, results=False)
        if formulas:
            rows, _ = _cells(path, options.sheet, results=True)
    if formulas and not any(rows[row][column] for row, column in formulas):
        warn(
            f"{path} holds no results of its formulas, first in row {formulas[0][0] + 1}, so they "
            "are read as empty: open it in a spreadsheet and save it"
        )
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) if any(row) else [] for row in rows]
    return replace(table_of_rows(path, rows, options), separator="")


def _cells(
    path: Path, wanted: str | int | None, results: bool
) -> tuple[Rows, list[tuple[int, int]]]:
    """The text of every cell, and the places of the formulas."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    rows: Rows = []
    formulas = []
    packed, characters, width = path.stat().st_size, 0, 0
    # openpyxl warns of styles and drawings that it would lose, were the workbook saved again.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=results)
        with closing(book):
            for row in _chosen(path, book.worksheets, wanted).iter_rows():
                formulas += [
                    (len(rows), at) for at, cell in enumerate(row) if cell.data_type == "f"
                ]
                rows.append([unescape(_as_text(cell.value)) for cell in row])
                # A few bytes can repeat a long text, or put a cell far from all others.
                characters, width = characters + sum(map(len, rows[-1])), max(width, len(row))
                check_unpacked(path, characters + len(rows) * (width + ROW_BYTES), packed)
    return rows, formulas


def _chosen(path: Path, sheets: list[Any], wanted: str | int | None) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state them wrongly, and rows would be lost.
    if wanted is None:
        shown = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        found = [sheet for sheet in shown if any(map(any, sheet.values))] or sheets[:1]
        found = [sheet for sheet in found if name_key(sheet.title) not in _NOTE_SHEETS] or found
    else:
        found = [sheet for sheet in sheets if name_key(sheet.title) == name_key(wanted)]
        found = found or [sheet for at, sheet in enumerate(sheets, 1) if str(at) == str(wanted)]
    if len(found) != 1:
        fault = "has several sheets" if found else f"has no sheet {wanted!r}"
        names = ", ".join(repr(sheet.title) for sheet in found or sheets)
        raise InputError(f"{path} {fault}: choose one of {names} with {flag('sheet')}")
    return found[0]


def _as_text(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
