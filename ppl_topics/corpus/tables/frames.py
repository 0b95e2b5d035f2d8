"""A pandas DataFrame as a table. Nothing here imports pandas, which is slow to load."""

from typing import TYPE_CHECKING, Any

from ppl_topics.corpus.tables.nested import unnested
from ppl_topics.corpus.tables.table import Column, RowNumbers, Table, TableOptions
from ppl_topics.corpus.tables.texts import Documents, documents_of, holds_counts
from ppl_topics.corpus.tables.usual_names import INDEX

if TYPE_CHECKING:
    import pandas as pd


def is_frame(value: object) -> bool:
    return hasattr(value, "iloc") and getattr(value, "ndim", 0) == 2


def is_series(value: object) -> bool:
    return hasattr(value, "iloc") and getattr(value, "ndim", 0) == 1


def with_row_names(table: Any) -> Any:
    """A DataFrame whose first column, if a file left that unnamed, has become its index."""
    has_names = is_frame(table) and any(
        INDEX.fullmatch(str(name)) for name in table.columns[:1] if name
    )
    return table.set_index(table.columns[0]).rename_axis(None) if has_names else table


def holds_texts(value: Any) -> bool:
    """Whether this is a Series of strings, or a DataFrame that is not one of counts."""
    if is_series(value):
        return any(isinstance(cell, str) for cell in value)
    if not is_frame(value) or all(kind.kind in "biufc" for kind in value.dtypes):
        return False
    return len(value) > 0 and not holds_counts(table_of_frame(value), TableOptions())


def documents_of_pandas(texts: Any, text_column: Column) -> Documents:
    if is_frame(texts):
        options = TableOptions(text_column)
        return documents_of(unnested(table_of_frame(texts), options), options)
    cells, index = cells_of(texts), texts.index.tolist()
    blank: Any = "" if holds_texts(texts) or not any(cells) else []
    ids = RowNumbers(index) if index == list(range(len(index))) else index
    return Documents([blank if cell is None else cell for cell in cells], ids)


def table_of_frame(frame: "pd.DataFrame", title: str = "the DataFrame") -> Table:
    """The frame with its index as the first column, where a CSV file would have it."""
    index = frame.index.to_flat_index()
    series = [index.to_series(), *(column for _, column in frame.items())]
    names = ["" if index.name is None else str(index.name), *map(str, frame.columns)]
    columns, numbers = list(map(cells_of, series)), list(range(len(frame)))
    return Table(title, names, columns, numbers, typed=series.__getitem__, has_index=True)


def cells_of(column: "pd.Series") -> list[Any]:
    """A column as Python's own values, with None for every kind of missing one."""
    return [
        None if missing else value.tolist() if hasattr(value, "tolist") else value
        for value, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]
