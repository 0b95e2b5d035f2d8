"""Warnings about rows of a sheet that are read as documents, but may be none."""

from ppl_topics.corpus.input_warnings import warn
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.cells import NO_VALUE
from ppl_topics.corpus.tables.date_cells import is_date
from ppl_topics.corpus.tables.table import ABSENT, Table, is_blank, is_number
from ppl_topics.corpus.tables.usual_names import name_key
from ppl_topics.readers.headers import SAMPLE_ROWS

_MOST_HEADER_ROWS = 3


def warn_of_totals(table: Table) -> None:
    name, *others = [column[-1] for column in table.columns if not is_blank(column[-1])]
    if name_key(name) in usual_names.TOTAL and others and all(map(is_number, others)):
        _warn(table, range(table.num_rows)[-1:], "looks like a row of totals")


def warn_of_more_header_rows(table: Table) -> bool:
    """Whether there are any. Survey tools put questions and codes below the columns' names."""
    if not (names := table.names):
        return False
    columns = [["" if c is ABSENT else c for c in column[:SAMPLE_ROWS]] for column in table.columns]
    # A row that names groups of columns leaves some unnamed, and then one sign is enough.
    fewest = 1 if "" in names[1:] else 2
    for row in reversed(range(min(table.num_rows, _MOST_HEADER_ROWS))):
        cells, below = [one[row] for one in columns], [one[row + 1 :] for one in columns]
        if _are_json(cells) and not _are_json(below[0]):
            why = "holds JSON in every cell"
        elif row == 0 and _restates_header(names, cells, below):
            why = "adds to the names of the columns"
        elif sum(map(_is_name_above_values, cells, below)) >= fewest:
            why = "holds text above columns of numbers or dates"
        else:
            continue
        _warn(table, range(row + 1), f"{why}, so it may be part of the header")
        return True
    return False


def _warn(table: Table, rows: range, why: str) -> None:
    numbers = [table.row_numbers[row] for row in rows]
    warn(
        f"{table.place(rows[-1])} {why}; if it is no document, "
        f"give skip_rows={numbers} (--skip-rows {','.join(map(str, numbers))})"
    )


def _are_json(cells: list[str]) -> bool:
    return all(cell.startswith('{"') for cell in cells if cell)


def _restates_header(names: list[str], cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row spells out a name, or alone lacks the id and date that every answer has."""
    spells_out = len(names) > 1 and any(
        len(name) > 1 and name != cell and name_key(name) == name_key(cell) and " " in cell
        for name, cell in zip(names, cells, strict=True)
    )
    return spells_out or (cells[:2] == ["", ""] and len(below[0]) > 1 and all(below[0] + below[1]))


def _is_name_above_values(cell: str, below: list[str]) -> bool:
    is_value = [is_number(one) or is_date(one) for one in (cell, *filter(str.strip, below))]
    is_name = bool(cell.strip()) and cell.strip().lower() not in NO_VALUE and not is_value[0]
    return is_name and len(below) > 1 and len(is_value) > 1 and all(is_value[1:])
