"""A table with a document in each row."""

from typing import Any

from ppl_topics.data.readers.source import Documents
from ppl_topics.data.readers.table import (
    ID_NAMES,
    LABEL_NAMES,
    MISSING,
    TEXT_NAMES,
    Table,
    TableOptions,
    flag,
    is_blank,
    is_numeric,
)
from ppl_topics.errors import InputError

# A column with no known name is the text only if it is clearly the longest, and longer than
# dates and tags are.
_CLEARLY_LONGER = 3
_SHORTEST_MEAN_TEXT = 12


def documents_of(table: Table, options: TableOptions) -> Documents:
    id_column = table.find("id_column", options.id_column, ID_NAMES)
    label_column = table.find("label_column", options.label_column, LABEL_NAMES)
    text_column = table.find("text_column", options.text_column)
    if text_column is None:
        text_column = _find_text(table, taken=(id_column, label_column))
    cells = table.column(text_column)
    blank: Any = [] if any(isinstance(cell, list) for cell in cells) else ""
    texts = []
    for row, cell in enumerate(cells):
        if cell is MISSING:
            raise InputError(f"{table.place(row)}: column {table.name(text_column)} is missing")
        if is_blank(cell) or (isinstance(cell, int | float) and blank == ""):
            cell = blank
        if type(cell) is not type(blank):
            raise InputError(
                f"{table.place(row)}: column {table.name(text_column)} must hold strings or "
                f"lists of tokens, and not both, but here it has {cell!r:.40}"
            )
        texts.append(cell)
    labels = None if label_column is None else table.strings(label_column)
    return Documents(texts, row_ids(table, id_column), labels)


def row_ids(table: Table, id_column: int | None) -> list[str]:
    if id_column is None:
        return [str(number) for number in table.row_numbers]
    named = zip(table.strings(id_column), table.row_numbers, strict=True)
    return [name or f"{table.row_unit} {number}" for name, number in named]


def _find_text(table: Table, taken: tuple[int | None, ...]) -> int:
    named = table.named(["text"]) or table.named(TEXT_NAMES)
    if len(named) == 1:
        return named[0]
    lengths = {
        index: sum(map(len, table.strings(index)))
        for index in range(table.width)
        if index not in taken and not is_numeric(table.column(index))
    }
    ranked = sorted(lengths, key=lengths.__getitem__, reverse=True)
    shortest = max(
        [_SHORTEST_MEAN_TEXT * len(table.rows) * (table.width > 1)]
        + [_CLEARLY_LONGER * lengths[other] for other in ranked[1:]]
    )
    is_clear = ranked and lengths[ranked[0]] >= shortest
    if named or not is_clear:
        raise InputError(
            f"{table.path}: choose the text with {flag('text_column')}; {table.choices()}"
        )
    return ranked[0]
