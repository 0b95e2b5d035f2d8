"""Telling what a table holds: texts, a matrix of counts, or counts in long form."""

import re
import statistics
from typing import NamedTuple

from ppl_topics.corpus.input_warnings import warn
from ppl_topics.readers.table import (
    COUNT_NAMES,
    DOCUMENT_NAMES,
    ID_NAMES,
    LABEL_NAMES,
    TEXT_NAMES,
    WORD_NAMES,
    Table,
    TableOptions,
    flag,
    is_blank,
    is_numeric,
    key,
)

_LONGEST_ROW_NAME = 50
_LONG_FORM_WORD_NAMES = (*WORD_NAMES, "feature", "lemma", "wordid", "termid")
_LONG_FORM_DOCUMENT_NAMES = (*DOCUMENT_NAMES, "line", "book", "chapter", "paragraph", "sentence")
# As R's slam and Matrix packages name the entries of a sparse matrix.
_TRIPLET_NAMES = (["i", "j", "v"], ["i", "j", "x"])
_FRACTION = re.compile(r"-?\d*\.\d*[1-9]\d*(?:e-?\d+)?")
# In a script with no spaces, a longer run is a sentence.
_WORD = re.compile(r"[^\s\u0e00-\u0eff\u2e80-\uffff]{1,40}|\w{1,4}")


class LongForm(NamedTuple):
    """The columns of a table with a row for each word of each document."""

    document: int
    word: int
    times: int | None  # with none, each row is one token


def long_form(table: Table, options: TableOptions) -> LongForm | None:
    if options.text_column is not None or options.words_in or table.named(TEXT_NAMES):
        return None
    return _long_form_by_names(table, options) or _long_form_by_shape(table, options)


def _long_form_by_shape(table: Table, options: TableOptions) -> LongForm | None:
    """Three columns of any names: documents that repeat, single words, and numbers."""
    first = int(table.has_index or table.index_column == 0)
    is_plain = options.label_column is options.metadata_columns is None
    if table.width != first + 3 or not is_plain or not is_numeric(table.column(first + 2)):
        return None
    document = table.find("id_column", options.id_column)
    word = first if document == first + 1 else first + 1
    form = LongForm(2 * first + 1 - word, word, first + 2)
    docs, words = table.strings(form.document), table.strings(word)
    are_new = len(set(zip(docs, words, strict=True))) == len(docs) > len(set(docs))
    if document == form.times or not are_new or table.named(LABEL_NAMES):
        return None
    if [key(name) for name in (table.names or ())[first:]] in _TRIPLET_NAMES:
        return form
    if is_numeric(words) or not all(map(_WORD.fullmatch, words)):
        return None
    if (
        document is None
        and all(map(str.isalpha, docs))
        and first not in table.named(DOCUMENT_NAMES)
    ):
        warn(
            f"{table.path} is read as counts, with the documents in column {table.name(first)} and "
            f"the words in {table.name(word)}; name the documents' column with {flag('id_column')}"
        )
    return form


def _long_form_by_names(table: Table, options: TableOptions) -> LongForm | None:
    word, count = table.find("", None, _LONG_FORM_WORD_NAMES), table.find("", None, COUNT_NAMES)
    if word is None:
        return None
    others = set(range(table.has_index, table.width)) - {word, count, table.index_column}
    document = table.find("id_column", options.id_column, DOCUMENT_NAMES)
    # Fractions, such as tf-idf, name no document.
    naming = [index for index in others if not any(map(_FRACTION.fullmatch, table.strings(index)))]
    if document is None and len(naming) == 1:
        document = naming[0]
    if document is None or document == word:
        return None
    # In a matrix the rows have names of their own, and "word" and "count" may be two words.
    words, docs = table.strings(word), table.strings(document)
    if is_numeric(words):
        is_long = len(set(docs)) < len(docs) and count is not None and len(others) <= 1
    elif count is None:
        is_long = len(set(docs)) < len(docs) and (
            document in table.named(_LONG_FORM_DOCUMENT_NAMES) or options.id_column is not None
        )
    else:
        is_long = (
            len(set(words)) < len(words)
            or not is_numeric(docs)
            or document in table.named(DOCUMENT_NAMES)
        )
    return LongForm(document, word, count) if is_long else None


def holds_counts(table: Table, options: TableOptions) -> bool:
    """Whether all but the row names and labels are columns of numbers."""
    if options.words_in or options.text_column is not None:
        return options.text_column is None
    numeric, textual = [], []
    aside = table.find_all("metadata_columns", options.metadata_columns or ())
    for index in range(table.has_index, table.width):
        cells = table.column(index)
        if index in aside:
            continue
        if is_numeric(cells):
            numeric.append(index)
        elif not all(map(is_blank, cells)):
            textual.append(index)
    label_column = table.find("label_column", options.label_column, LABEL_NAMES)
    id_column = find_name_column(table, options) or 0
    return (
        len(numeric) > 0
        and set(textual) <= {id_column, label_column}
        and set(textual).isdisjoint(table.named(TEXT_NAMES))
        and statistics.median(map(len, table.strings(id_column))) <= _LONGEST_ROW_NAME
    )


def find_name_column(table: Table, options: TableOptions) -> int | None:
    """The column that names the rows. Past the first, "id" over numbers is a word."""
    if options.id_column is not None:
        return table.find("id_column", options.id_column)
    named = table.named(("", *DOCUMENT_NAMES, *WORD_NAMES))
    # An index that only numbers the rows gives way to a column of names.
    beside = [index for index in named if index and not is_numeric(table.column(index))]
    if 1 in table.named(ID_NAMES) and len(set(table.strings(1))) == len(table.rows):
        beside = [1]
    if table.index_column == 0 and beside and table.counts_rows(0):
        return beside[0]
    if 0 in named:
        return 0
    for index in (*named, 0):
        cells = table.column(index)
        if not is_numeric(cells) and not all(map(is_blank, cells)):
            return index
    return None
