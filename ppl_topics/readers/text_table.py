"""A table with a document in each row."""

from collections.abc import Sequence
from typing import Any

from ppl_topics.corpus.input_warnings import warn
from ppl_topics.errors import InputError
from ppl_topics.readers.cells import is_date
from ppl_topics.readers.layout import SAMPLE_ROWS
from ppl_topics.readers.source import Documents
from ppl_topics.readers.table import (
    ID_NAMES,
    LABEL_NAMES,
    MISSING,
    TEXT_NAMES,
    TOTAL_NAMES,
    Places,
    Table,
    TableOptions,
    flag,
    is_number,
    is_numeric,
    key,
)

# A column with no known name is the text only if it is clearly the longest, and longer than
# dates and tags are.
_CLEARLY_LONGER = 3
_SHORTEST_MEAN_TEXT = 12
_REMARK_NAMES = ("remark", "remarks", "note", "notes", "memo", "备注")
_LONGEST_MEAN_REMARK = 40
_MANY_NUMBER_COLUMNS = 5
_MOST_HEADER_ROWS = 3


def documents_of(table: Table, options: TableOptions) -> Documents:
    id_column = table.find("id_column", options.id_column, ID_NAMES)
    label_column = table.find("label_column", options.label_column, LABEL_NAMES)
    text_column = table.find("text_column", options.text_column)
    if text_column is None:
        text_column = _find_text(
            table, taken=(id_column, label_column, 0 if table.has_index else None)
        )
    if id_column is None and (table.has_index or table.index_column is not None):
        id_column = None if table.counts_rows(0) and not table.has_index else 0
    _warn_of_more_header_rows(table)
    _warn_of_totals(table, text_column)
    texts = _texts(table, text_column)
    labels = None if label_column is None else table.labels(label_column)
    # A named index is worth keeping as a column too: it is often the date.
    taken = {text_column, None if table.has_index and id_column == 0 else id_column}
    columns = table.other_columns(taken, options.metadata_columns)
    return Documents(texts, row_ids(table, id_column), labels, columns)


def _texts(table: Table, text_column: int) -> list[Any]:
    cells = table.column(text_column)
    blank: Any = [] if any(isinstance(cell, list) for cell in cells) else ""
    texts = []
    for row, cell in enumerate(table.values(text_column)):
        if cells[row] is MISSING:
            raise InputError(
                f"{table.place(row)}: column {table.name(text_column)} is missing; "
                f"leave out a row that is no document with {flag('skip_rows')}"
            )
        if cell is None or (isinstance(cell, int | float) and blank == ""):
            cell = blank
        if type(cell) is not type(blank):
            raise InputError(
                f"{table.place(row)}: column {table.name(text_column)} must hold strings or "
                f"lists of tokens, and not both, but here it has {cell!r:.40}"
            )
        texts.append(cell)
    return texts


def row_ids(table: Table, id_column: int | None) -> Sequence[object]:
    if id_column is None or (
        table.has_index and id_column == 0 and table.column(0) == table.row_numbers
    ):
        return Places(table.row_numbers)
    named = zip(table.strings(id_column), table.row_numbers, strict=True)
    return [name or f"{table.row_unit} {number}" for name, number in named]


def _find_text(table: Table, taken: tuple[int | None, ...]) -> int:
    named = table.named(["text"]) or table.named(TEXT_NAMES)
    if len(named) == 1:
        return named[0]
    lengths = {
        index: sum(map(len, table.strings(index)))
        for index in range(table.width)
        if index not in taken
        and not is_numeric(table.column(index))
        and not is_date(next(filter(None, table.strings(index)), None))
    }
    ranked = sorted(lengths, key=lengths.__getitem__, reverse=True)
    shortest = max(
        [_SHORTEST_MEAN_TEXT * len(table.rows) * (table.width - table.has_index > 1)]
        + [_CLEARLY_LONGER * lengths[other] for other in ranked[1:]]
    )
    is_clear = ranked and lengths[ranked[0]] >= shortest
    numeric = sum(
        index not in taken and is_numeric(table.column(index)) for index in range(table.width)
    )
    # Beside columns of numbers, text may be only a remark on counts.
    may_be_counts = bool(ranked) and not named and numeric > 1
    aside = ", ".join(table.name(index) for index in ranked[:3] if index or len(ranked) == 1)
    advice = f"; if it is a table of counts, set {aside} aside with {flag('metadata_columns')}"
    is_remark = (
        may_be_counts
        and ranked[0] in table.named(_REMARK_NAMES)
        and lengths[ranked[0]] < _LONGEST_MEAN_REMARK * len(table.rows)
    )
    if named or not is_clear or is_remark:
        raise InputError(
            f"{table.path}: choose the text with {flag('text_column')}; {table.choices()}"
            + advice * may_be_counts
        )
    if may_be_counts and numeric >= _MANY_NUMBER_COLUMNS:
        warn(
            f"{table.path}: column {table.name(ranked[0])} is read as the text, and {numeric} "
            f"columns of numbers as metadata; confirm that with {flag('text_column')}{advice}"
        )
    return ranked[0]


def _warn_of_more_header_rows(table: Table) -> None:
    """Survey tools put the questions, and then their own codes, below the columns' names."""
    if table.separator is None or not table.names:
        return
    top, rest = table.rows[:_MOST_HEADER_ROWS], table.rows[_MOST_HEADER_ROWS:SAMPLE_ROWS]
    last, why = -1, ""
    for row, cells in enumerate(top):
        below = [*top[row + 1 :], *rest]
        if all(cell.startswith('{"') for cell in cells if cell) and not all(
            other[0].startswith('{"') for other in below if other
        ):
            last, why = row, "holds JSON in every cell"
        elif row == 0 and _restates_header(table.names, cells, below):
            last, why = row, "adds to the names of the columns"
        elif (
            len(below) > 1
            and sum(_is_name_above_values(cells, below, index) for index in range(len(cells))) > 1
        ):
            last, why = row, "holds text above columns of numbers or dates"
    if last >= 0:
        numbers = table.row_numbers[: last + 1]
        warn(
            f"{table.place(last)} {why}, so it may be part of the header; if it is no document, "
            f"give skip_rows={numbers} (--skip-rows {','.join(map(str, numbers))})"
        )


def _restates_header(names: list[str], cells: list[str], below: list[list[str]]) -> bool:
    """It spells out a name, or it alone lacks the id and the date that every answer has."""
    if len(names) > 1 and any(
        len(name) > 1 and name != cell and key(name) == key(cell) and " " in cell
        for name, cell in zip(names, cells, strict=False)
    ):
        return True
    always_filled = [all(row[at : at + 1] != [""] for row in below) for at in range(2)]
    return len(below) > 1 and cells[:2] == ["", ""] and all(always_filled)


def _warn_of_totals(table: Table, text_column: int) -> None:
    if table.separator is None:
        return
    last, number = table.rows[-1], table.row_numbers[-1]
    filled = [index for index, cell in enumerate(last) if cell.strip()]
    is_total = len(filled) > 1 and key(last[filled[0]]) in TOTAL_NAMES
    if is_total and text_column not in filled[1:] and all(is_number(last[at]) for at in filled[1:]):
        warn(
            f"{table.place(-1)} looks like a row of totals; if it is no document, "
            f"give skip_rows=[{number}] (--skip-rows {number})"
        )


def _is_name_above_values(cells: list[str], below: list[list[str]], index: int) -> bool:
    def is_value(cell: str) -> bool:
        return is_number(cell) or is_date(cell)

    column = [row[index] for row in below if index < len(row) and row[index].strip()]
    is_name = len(cells[index]) > len("null") and not is_value(cells[index])
    return is_name and bool(column) and all(map(is_value, column))
