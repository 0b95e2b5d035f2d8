"""A table of counts: a matrix, or the long form with a row for each word of each document."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.counts import Indices, counts_from_entries
from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.cells import typed_frame
from ppl_topics.corpus.tables.table import (
    ABSENT,
    Table,
    TableOptions,
    is_blank,
    is_missing_mark,
    is_number,
)
from ppl_topics.corpus.tables.texts import find_name_column
from ppl_topics.corpus.tables.usual_names import name_key
from ppl_topics.errors import InputError

_POINT_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_WORD_NAMES = (*usual_names.WORD, "feature", "lemma", "wordid", "termid")
_DOCUMENT_NAMES = (*usual_names.DOCUMENT, "line", "book", "chapter", "paragraph", "sentence")
# R's slam and Matrix packages give these names to the entries of a sparse matrix.
_TRIPLET_NAMES = (["i", "j", "v"], ["i", "j", "x"])
_FRACTION = re.compile(r"-?\d*\.\d*[1-9]\d*(?:e-?\d+)?")

LongForm = tuple[int, int, int | None]  # These are the columns of documents, words and counts.


def read_wide(table: Table, options: TableOptions) -> Corpus:
    name_column, label_column = find_name_column(table, options), table.label_column(options)
    if label_column is not None and options.label_column is None and table.is_numeric(label_column):
        label_column = None  # Over numbers, "class" or "label" is a word like any other.
    aside = table.chosen_metadata(options)
    others = {name_column, label_column, table.index_column, *aside}
    if table.has_index and table.names and usual_names.INDEX.fullmatch(table.names[1]):
        others.add(1)  # pandas has read a file's unnamed first column as data.
    columns = [index for index in range(table.width) if index not in others]
    values, row_names = _values(table, columns), table.row_ids(name_column)
    column_names = [table.names[index] if table.names else str(index + 1) for index in columns]
    if _ends_in_total(column_names, values.T):
        values, column_names = values[:, :-1], column_names[:-1]
    if _ends_in_total(row_names, values):
        values, row_names = values[:-1], list(row_names)[:-1]

    rows, cells = np.nonzero(values)

    def locate(entry: int) -> str:
        return f"{table.place(rows[entry])}, column {table.name(columns[cells[entry]])}"

    counts = counts_from_entries(rows, cells, values[rows, cells], values.shape, locate)
    if (options.words_in or _find_words(table, name_column)) == "rows":
        if aside:
            raise InputError(
                f"{flag('metadata_columns')} describes rows, and here the rows are words; "
                f"give the documents' table as {flag('metadata')}"
            )
        words = None if name_column is None else list(map(str, row_names))
        return Corpus.from_counts(counts.T, words, ids=column_names)
    described = [index for index in dict.fromkeys([label_column, *aside]) if index is not None]
    kept, words = range(len(values)), column_names if table.names else None
    corpus = Corpus.from_counts(
        counts, words, ids=row_names, labels=table.labels(label_column, kept)
    )
    return replace(corpus, metadata=typed_frame(table.metadata(described), kept, options.dates))


def long_columns(table: Table, options: TableOptions) -> LongForm | None:
    if options.text_column is not None or options.words_in or table.named(usual_names.TEXT):
        return None
    first = int(table.index_column == 0)
    if list(map(name_key, (table.names or [])[first:])) in _TRIPLET_NAMES:
        if not all(map(is_number, table.strings(first) + table.strings(first + 1))):
            raise InputError("the columns i and j must hold a number in every row")
        is_turned = table.find("id_column", options.id_column) == first + 1
        return first + is_turned, first + (not is_turned), first + 2
    word, count = table.first_named(_WORD_NAMES), table.first_named(usual_names.COUNT)
    if word is None:
        return None
    others = set(range(table.width)) - {word, count, table.index_column}
    document = table.find("id_column", options.id_column, usual_names.DOCUMENT)
    # Fractions, such as tf-idf, name no document.
    naming = [index for index in others if not any(map(_FRACTION.fullmatch, table.strings(index)))]
    if document is None and len(naming) == 1:
        document = naming[0]
    if document is None or document == word:
        return None
    # In a matrix the rows have names of their own, and "word" and "count" may be two words.
    docs_repeat, words_repeat = (
        len(set(table.strings(at))) < table.num_rows for at in (document, word)
    )
    if table.is_numeric(word):
        is_long = docs_repeat and count is not None and len(others) <= 1
    elif count is None:
        is_named = document in table.named(_DOCUMENT_NAMES) or options.id_column is not None
        is_long = docs_repeat and is_named
    else:
        is_named = document in table.named(usual_names.DOCUMENT)
        is_long = words_repeat or is_named or not table.is_numeric(document)
    return (document, word, count) if is_long else None


def read_long(table: Table, options: TableOptions, form: LongForm) -> Corpus:
    """Documents and words keep the order of their first rows. With no counts, a row is a token."""
    doc, word, times = form
    ids, docs = _numbered(table, doc, table.id_keys(doc))
    vocabulary, words = _numbered(table, word, table.strings(word))
    values = np.ones(len(docs)) if times is None else _values(table, [times])[:, 0]
    first_rows = np.unique(docs, return_index=True)[1].tolist()

    # A column that varies within a document, such as tf-idf, is no metadata.
    varying = {
        index
        for index in range(table.width)
        if len(set(zip(docs.tolist(), table.strings(index), strict=True))) > len(ids)
    }
    label_column = table.label_column(options)
    if unusable := varying & {label_column, *table.chosen_metadata(options)}:
        raise InputError(f"column {table.name(min(unusable))} varies within a document")
    labels = table.labels(label_column, first_rows)
    about = typed_frame(table.other_columns({*form, *varying}, options), first_rows, options.dates)
    counts = counts_from_entries(docs, words, values, (len(ids), len(vocabulary)), table.place)
    return replace(Corpus.from_counts(counts, vocabulary, ids=ids, labels=labels), metadata=about)


def _numbered(table: Table, index: int, names: list[str]) -> tuple[list[str], Indices]:
    """The distinct names, and for each row the number of its own."""
    if "" in names:
        raise InputError(
            f"{table.place(names.index(''))}: column {table.name(index)} is empty; "
            f"leave out a row that holds no count with {flag('skip_rows')}"
        )
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return list(numbers), np.array([numbers[name] for name in names])


def _values(table: Table, columns: list[int]) -> Float[np.ndarray, "rows columns"]:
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
