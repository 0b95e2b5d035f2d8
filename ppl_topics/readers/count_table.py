"""A table of counts, with its words in the rows or in the columns."""

import re
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.counts import counts_from_entries
from ppl_topics.errors import InputError
from ppl_topics.readers.cells import typed_frame
from ppl_topics.readers.source import naming
from ppl_topics.readers.table import (
    DOCUMENT_NAMES,
    LABEL_NAMES,
    TOTAL_NAMES,
    WORD_NAMES,
    Table,
    TableOptions,
    flag,
    is_blank,
    is_missing_mark,
    is_number,
    is_numeric,
    key,
)
from ppl_topics.readers.table_kinds import find_name_column
from ppl_topics.readers.text_table import row_ids

_POINT_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


def corpus_of(table: Table, options: TableOptions) -> Corpus:
    name_column = find_name_column(table, options)
    label_column = table.find("label_column", options.label_column, LABEL_NAMES)
    if label_column is not None and options.label_column is None:
        # "class" or "label" over numbers is a word like any other.
        label_column = None if is_numeric(table.column(label_column)) else label_column
    aside = table.find_all("metadata_columns", options.metadata_columns or ())
    others = {name_column, label_column, table.index_column, *aside}
    columns = [index for index in range(table.has_index, table.width) if index not in others]
    values = values_of(table, columns)
    row_names = row_ids(table, name_column)
    column_names = [table.names[index] if table.names else str(index + 1) for index in columns]
    if _ends_in_total(column_names, values.T):
        values, column_names = values[:, :-1], column_names[:-1]
    if _ends_in_total(row_names, values):
        values, row_names = values[:-1], list(row_names)[:-1]

    rows, cells = np.nonzero(values)
    with naming(table.path):
        counts = counts_from_entries(
            rows,
            cells,
            values[rows, cells],
            values.shape,
            lambda entry: f"{table.place(rows[entry])}, column {table.name(columns[cells[entry]])}",
        )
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
        described = [
            index + 1 - table.has_index for index in (label_column, *aside) if index is not None
        ]
        frame = typed_frame(table.other_columns((), described))
        metadata = None if frame is None else frame[: len(values)]
        return Corpus.from_counts(counts, words, ids=row_names, labels=labels, metadata=metadata)


def values_of(table: Table, columns: list[int]) -> Float[np.ndarray, "rows columns"]:
    _check_rows_are_plain(table, columns)
    values = np.zeros((len(table.rows), len(columns)))
    for position, index in enumerate(columns):
        for row, cell in enumerate(table.column(index)):
            if cell == "0" or is_blank(cell):
                continue
            if is_missing_mark(cell):
                raise InputError(
                    f"{table.place(row)}, column {table.name(index)}: {cell} is a missing value, "
                    "not a count; write 0 or nothing where a word does not occur"
                )
            try:
                values[row, position] = float(cell)
            except (TypeError, ValueError, OverflowError) as error:
                raise InputError(
                    f"{table.place(row)}, column {table.name(index)}: {cell!r:.40} is not a count "
                    f"such as 1234 or 0.5; set a column aside with {flag('metadata_columns')} or a "
                    f"row with {flag('skip_rows')}, or for texts give {flag('text_column')}"
                ) from error
    return values


def _check_rows_are_plain(table: Table, columns: list[int]) -> None:
    """Refuse a footer, and 1.200 where every point in the table may separate thousands."""
    with_point = {}
    for row, cells in enumerate(table.rows):
        if columns and len(cells) <= columns[0]:
            raise InputError(
                f"{table.place(row)}: the row has a name and no counts; "
                f"leave it out with {flag('skip_rows')}"
            )
        for index in columns:
            if index < len(cells) and isinstance(cells[index], str) and "." in cells[index]:
                with_point[cells[index].strip()] = row
    if table.separator != "" and with_point and all(map(_POINT_THOUSANDS.fullmatch, with_point)):
        cell, row = with_point.popitem()
        raise InputError(
            f"{table.place(row)}: {cell!r} is ambiguous; write {cell.replace('.', '')} or {cell}0"
        )


def _ends_in_total(names: Sequence[object], values: Float[np.ndarray, "rows columns"]) -> bool:
    if len(names) < 3 or key(names[-1]) not in TOTAL_NAMES or not np.isfinite(values).all():
        return False
    return bool(np.allclose(values[-1], values[:-1].sum(axis=0)))


def _find_words(table: Table, name_column: int | None) -> str:
    if name_column is None:
        return "columns"
    corner = key(table.names[name_column]) if table.names else ""
    if corner in WORD_NAMES:
        return "rows"
    if (
        corner in DOCUMENT_NAMES
        or table.has_index
        or all(map(is_number, table.column(name_column)))
    ):
        return "columns"
    if table.names and all(map(is_number, table.names[1:])):
        return "rows"
    raise InputError(
        f"{table.path}: say where the words of this count table are with {flag('words_in')} "
        f"rows or columns; for a table of texts give {flag('text_column')}"
    )
