"""Whether a table holds texts or counts, and which column has the texts."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.cells import Columns
from ppl_topics.corpus.tables.date_cells import is_date
from ppl_topics.corpus.tables.table import ABSENT, Table, TableOptions
from ppl_topics.corpus.tables.usual_names import name_key
from ppl_topics.errors import InputError

# A column with no usual name is the text only if it is clearly the longest, and longer than
# dates and tags are.
_CLEARLY_LONGER = 3
_SHORTEST_MEAN_TEXT = 12
_LONGEST_MEAN_REMARK = 40
_MANY_NUMBER_COLUMNS = 5
_DISTINCT_SHARE = 0.75
_LONGEST_ROW_NAME = 50


@dataclass(frozen=True)
class Documents:
    """Strings or lists of tokens that are not yet counted, and what is known about them."""

    texts: list[Any]
    ids: Sequence[object]
    labels: list[str] | None = None
    columns: Columns = field(default_factory=dict)
    has_header_rows: bool = False  # Some of the first documents may belong to the header.


def holds_counts(table: Table, options: TableOptions) -> bool:
    """Whether all columns but the row names and the labels hold numbers."""
    if options.words_in or options.text_column is not None:
        return options.text_column is None
    columns = set(range(table.has_index, table.width)) - set(table.chosen_metadata(options))
    numeric, empty = set(filter(table.is_numeric, columns)), set(filter(table.is_empty, columns))
    textual, name_column = columns - numeric - empty, find_name_column(table, options)
    if (
        not numeric
        or not textual <= {name_column or 0, table.label_column(options)}
        or not textual.isdisjoint(table.named(usual_names.TEXT))
        or statistics.median(map(len, table.strings(name_column or 0))) > _LONGEST_ROW_NAME
    ):
        return False
    # Blank cells count as zero, so texts that were lost in an export would pass for a word.
    has_no_counts = numeric <= {name_column, table.index_column}
    if lost := empty if has_no_counts else empty.intersection(table.named(usual_names.PROSE)):
        raise InputError(
            f"{table.path}: column {table.name(min(lost))} is empty in every row, so there are no "
            f"texts; if this is a table of counts, say where its words are with {flag('words_in')}"
        )
    return True


def find_name_column(table: Table, options: TableOptions) -> int | None:
    """The column that names the rows. Past the first column, "id" over numbers is a word."""
    if options.id_column is not None:
        return table.find("id_column", options.id_column)
    named = table.named(("", *usual_names.DOCUMENT, *usual_names.WORD))
    # An index that only numbers the rows gives way to a column of names.
    beside = [index for index in named if index and not table.is_numeric(index)]
    if 1 in table.named(usual_names.ID) and len(set(table.strings(1))) == table.num_rows:
        beside = [1]
    if table.index_column == 0 and beside and table.counts_rows(0):
        return beside[0]
    if 0 in named:
        return 0
    return next(
        (at for at in (*named, 0) if not (table.is_numeric(at) or table.is_empty(at))), None
    )


def documents_of(table: Table, options: TableOptions) -> Documents:
    id_column = table.find("id_column", options.id_column, usual_names.ID)
    label_column = table.label_column(options)
    text_column = table.find("text_column", options.text_column)
    if text_column is None:
        text_column = _find_text(table, taken=(id_column, label_column))
    if options.id_column is None and table.names and "." in table.names[text_column]:
        beside = name_key(table.names[text_column].rpartition(".")[0])
        id_column = table.first_named(
            [*(f"{beside}.{name}" for name in usual_names.ID), *usual_names.ID]
        )
    taken = {text_column, None if table.has_index and id_column == 0 else id_column}
    if id_column is None and table.index_column == 0:
        id_column = 0 if table.has_index or not table.counts_rows(0) else None
    return Documents(
        _texts(table, text_column),
        table.row_ids(id_column),
        table.labels(label_column, range(table.num_rows)),
        table.other_columns(taken, options),
    )


def _texts(table: Table, text_column: int) -> list[Any]:
    cells = table.columns[text_column]
    blank: Any = [] if any(isinstance(cell, list) for cell in cells) else ""
    texts = []
    for row, cell in enumerate(table.values(text_column)):
        if cells[row] is ABSENT:
            raise InputError(
                f"{table.place(row)}: column {table.name(text_column)} is missing; "
                f"leave out a row that is no document with {flag('skip_rows')}"
            )
        if isinstance(cell[0] if isinstance(cell, list) and cell else cell, dict):
            raise InputError(
                f"{table.place(row)}: column {table.name(text_column)} holds objects, so choose "
                f"the text with {flag('text_column')}; {table.choices()}"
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


def _find_text(table: Table, taken: tuple[int | None, ...]) -> int:
    named = table.named(["text"]) or table.named(usual_names.TEXT)
    if len(named) == 1:
        return named[0]
    free = [index for index in range(table.has_index, table.width) if index not in taken]
    numeric = list(filter(table.is_numeric, free))
    lengths = {
        index: sum(map(len, cells)) / max(table.num_rows, 1)
        for index in free
        if index not in numeric
        and not is_date(next(filter(None, cells := table.strings(index)), None))
    }
    ranked = sorted(lengths, key=lengths.__getitem__, reverse=True)
    choose = f"{table.path}: choose the text with {flag('text_column')}; {table.choices()}"
    if named or not ranked:
        raise InputError(choose)
    longest, *others = ranked
    is_clear = table.width - table.has_index == 1 or lengths[longest] >= max(
        [_SHORTEST_MEAN_TEXT, *(_CLEARLY_LONGER * lengths[other] for other in others)]
    )
    # Beside several columns of numbers, the text may be only a remark on counts.
    advice = ""
    if len(numeric) > 1:
        aside = ", ".join(table.name(index) for index in ranked[:3] if index or not others)
        advice = f"; if it is a table of counts, set {aside} aside with {flag('metadata_columns')}"
        if longest in table.named(usual_names.REMARK) and lengths[longest] < _LONGEST_MEAN_REMARK:
            is_clear = False
    # Counts in long form repeat each document's name, which may be a long title.
    if numeric and table.width - (table.index_column == 0) == 3:
        advice += "; if these are counts in long form, head them document, term and count"
        names = list(filter(None, table.strings(longest)))
        is_clear &= len(set(names)) > _DISTINCT_SHARE * len(names)
    if not is_clear:
        raise InputError(choose + advice)
    if len(numeric) >= _MANY_NUMBER_COLUMNS:
        warn(
            f"{table.path}: column {table.name(longest)} is read as the text, and {len(numeric)} "
            f"columns of numbers as metadata; confirm that with {flag('text_column')}{advice}"
        )
    return longest
