"""A table of counts, with its words in the rows or in the columns."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.counts import counts_from_entries
from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.cells import typed_frame
from ppl_topics.corpus.tables.kinds import find_name_column
from ppl_topics.corpus.tables.table import (
    ABSENT,
    Table,
    TableOptions,
    is_blank,
    is_missing_mark,
    is_number,
    name_key,
)
from ppl_topics.errors import InputError
from ppl_topics.readers.text_files import errors_naming

_POINT_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


def corpus_of(table: Table, options: TableOptions) -> Corpus:
    name_column, label_column = find_name_column(table, options), table.label_column(options)
    if label_column is not None and options.label_column is None and table.is_numeric(label_column):
        label_column = None  # Over numbers, "class" or "label" is a word like any other.
    aside = table.chosen_metadata(options)
    others = {name_column, label_column, table.index_column, *aside}
    columns = [index for index in range(table.width) if index not in others]
    values, row_names = values_of(table, columns), table.row_ids(name_column)
    column_names = [table.names[index] if table.names else str(index + 1) for index in columns]
    if _ends_in_total(column_names, values.T):
        values, column_names = values[:, :-1], column_names[:-1]
    if _ends_in_total(row_names, values):
        values, row_names = values[:-1], list(row_names)[:-1]

    rows, cells = np.nonzero(values)

    def locate(entry: int) -> str:
        return f"{table.place(rows[entry])}, column {table.name(columns[cells[entry]])}"

    with errors_naming(table.path):
        counts = counts_from_entries(rows, cells, values[rows, cells], values.shape, locate)
        if (options.words_in or _find_words(table, name_column)) == "rows":
            if aside:
                raise InputError(
                    f"{flag('metadata_columns')} describes rows, and here the rows are words; "
                    f"give the documents' table as {flag('metadata')}"
                )
            words = None if name_column is None else list(map(str, row_names))
            return Corpus.from_counts(counts.T, words, ids=column_names)
        labels = None if label_column is None else table.labels(label_column)[: len(values)]
        words = column_names if table.names else None
        described = [index for index in dict.fromkeys([label_column, *aside]) if index is not None]
        frame = typed_frame(table.metadata(described))
        metadata = None if frame is None else frame[: len(values)]
        return Corpus.from_counts(counts, words, ids=row_names, labels=labels, metadata=metadata)


def values_of(table: Table, columns: list[int]) -> Float[np.ndarray, "rows columns"]:
    """The counts in these columns. A blank cell is zero."""
    if columns and table.separator and ABSENT in table.columns[columns[0]]:
        raise InputError(
            f"{table.place(table.columns[columns[0]].index(ABSENT))}: the row has a name and no "
            f"counts; leave it out with {flag('skip_rows')}"
        )
    values, with_point = np.zeros((table.num_rows, len(columns))), {}
    for position, index in enumerate(columns):
        for row, cell in enumerate(table.columns[index]):
            if cell != "0" and not is_blank(cell):
                values[row, position] = _count(cell, table, row, index)
                if isinstance(cell, str) and "." in cell:
                    with_point[cell.strip()] = row
    # If every point in a text file may separate thousands, 1.200 has two readings.
    if table.separator != "" and with_point and all(map(_POINT_THOUSANDS.fullmatch, with_point)):
        cell, row = with_point.popitem()
        raise InputError(
            f"{table.place(row)}: {cell!r} is ambiguous; write {cell.replace('.', '')} or {cell}0"
        )
    return values


def _count(cell: Any, table: Table, row: int, index: int) -> float:
    if is_missing_mark(cell):
        fault = f"{cell} is a missing value, not a count; write 0 or nothing for an absent word"
    else:
        try:
            return float(cell)
        except (TypeError, ValueError, OverflowError):
            fault = (
                f"{cell!r:.40} is not a count such as 1234 or 0.5; set a column aside with "
                f"{flag('metadata_columns')} or a row with {flag('skip_rows')}, "
                f"or for texts give {flag('text_column')}"
            )
    raise InputError(f"{table.place(row)}, column {table.name(index)}: {fault}")


def _ends_in_total(names: Sequence[object], values: Float[np.ndarray, "rows columns"]) -> bool:
    is_named = len(names) > 2 and name_key(names[-1]) in usual_names.TOTAL
    return (
        is_named and bool(np.isfinite(values).all()) and np.allclose(values[-1], values[:-1].sum(0))
    )


def _find_words(table: Table, name_column: int | None) -> str:
    if name_column in table.named(usual_names.WORD):
        return "rows"
    if (
        name_column is None
        or name_column in table.named(usual_names.DOCUMENT)
        or table.has_index
        or all(map(is_number, table.columns[name_column]))
    ):
        return "columns"
    if table.names and all(map(is_number, table.names[1:])):
        return "rows"
    raise InputError(
        f"{table.path}: say where the words of this count table are with {flag('words_in')} "
        f"rows or columns; for a table of texts give {flag('text_column')}"
    )
