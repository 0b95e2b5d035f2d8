"""Objects within a table's cells, as JSON and Parquet have them, opened where an option asks.

Others stay whole, since an object of word counts would give a column for every word.
"""

from dataclasses import replace
from typing import Any

from ppl_topics.corpus.tables.table import Table, TableOptions
from ppl_topics.corpus.tables.usual_names import name_key


def unnested(table: Table, options: TableOptions) -> Table:
    """The table with a column for each dotted name, such as "data.text", that the options give."""
    others = options.id_column, options.label_column, *(options.metadata_columns or ())
    for place, wanted in enumerate((options.text_column, *others)):
        steps = wanted.split(".") if isinstance(wanted, str) else []
        for end in range(1, len(steps)):
            if not table.has(wanted) and (found := table.named([name_key(".".join(steps[:end]))])):
                # Only the texts decide what a document is.
                table = _opened(_one_row_each(table, found[0]) if place == 0 else table, found[0])
    return table


def _one_row_each(table: Table, index: int) -> Table:
    """A row for each entry of a column's lists, with the other cells repeated."""
    cells = table.columns[index]
    if not any(isinstance(cell, list) for cell in cells):
        return table
    lists = [cell if isinstance(cell, list) else [cell] * (cell is not None) for cell in cells]
    rows = [row for row, entries in enumerate(lists) for _ in entries]
    columns = [[column[row] for row in rows] for column in table.columns]
    columns[index] = [entry for entries in lists for entry in entries]
    numbers = list(range(1, len(rows) + 1))
    if table.has_index:
        columns[0] = numbers
    return replace(table, columns=columns, row_numbers=numbers, row_unit="record", typed=None)


def _opened(table: Table, index: int) -> Table:
    """A column for each field of a column's objects, in its place."""
    objects = [cell if isinstance(cell, dict) else {} for cell in table.columns[index]]
    if not (keys := list(dict.fromkeys(key for one in objects for key in one))):
        return table
    names, columns, typed = list(table.names or ()), list(table.columns), table.typed
    sources: list[Any] = list(range(table.width))
    here = slice(index, index + 1)
    names[here], sources[here] = [f"{names[index]}.{key}" for key in keys], [None] * len(keys)
    columns[here] = [[one.get(key) for one in objects] for key in keys]

    def declared(at: int) -> Any:
        return typed(sources[at]) if typed and sources[at] is not None else None

    return replace(table, names=names, columns=columns, typed=declared)
