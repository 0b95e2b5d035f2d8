"""Telling a table of counts from a table of texts."""

import statistics

from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.table import Table, TableOptions
from ppl_topics.errors import InputError

_LONGEST_ROW_NAME = 50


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
