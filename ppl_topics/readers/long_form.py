"""Counts in long form, as R's tidytext has them: a row for each word of each document."""

import re
from typing import NamedTuple

import numpy as np

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.counts import Indices, counts_from_entries
from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.cells import typed_frame
from ppl_topics.corpus.tables.table import Table, TableOptions, name_key
from ppl_topics.errors import InputError
from ppl_topics.readers.count_table import values_of
from ppl_topics.readers.text_files import errors_naming

_WORD_NAMES = (*usual_names.WORD, "feature", "lemma", "wordid", "termid")
_DOCUMENT_NAMES = (*usual_names.DOCUMENT, "line", "book", "chapter", "paragraph", "sentence")
# R's slam and Matrix packages give these names to the entries of a sparse matrix.
_TRIPLET_NAMES = (["i", "j", "v"], ["i", "j", "x"])
_FRACTION = re.compile(r"-?\d*\.\d*[1-9]\d*(?:e-?\d+)?")
# In a script with no spaces, a run of more than four letters is a sentence.
_WORD = re.compile(r"[^\s\u0e00-\u0eff\u2e80-\uffff]{1,40}|\w{1,4}")


class LongForm(NamedTuple):
    """The columns of such a table. With no column of counts, each row is one token."""

    document: int
    word: int
    times: int | None


def find_columns(table: Table, options: TableOptions) -> LongForm | None:
    """The columns, or None if the table is not in long form."""
    if options.text_column is not None or options.words_in or table.named(usual_names.TEXT):
        return None
    return _by_names(table, options) or _by_shape(table, options)


def _by_names(table: Table, options: TableOptions) -> LongForm | None:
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
    return LongForm(document, word, count) if is_long else None


def _by_shape(table: Table, options: TableOptions) -> LongForm | None:
    """Accept three columns of any names: documents that repeat, single words, and numbers."""
    first = int(table.index_column == 0)
    is_plain = options.label_column is options.metadata_columns is None
    if table.width != first + 3 or not is_plain or not table.is_numeric(first + 2):
        return None
    asked = table.find("id_column", options.id_column)
    document, word = (first + 1, first) if asked == first + 1 else (first, first + 1)
    form, docs, words = (
        LongForm(document, word, first + 2),
        table.strings(document),
        table.strings(word),
    )
    are_new = len(set(zip(docs, words, strict=True))) == len(docs) > len(set(docs))
    if asked == form.times or not are_new or table.named(usual_names.LABEL):
        return None
    if [name_key(name) for name in (table.names or ())[first:]] in _TRIPLET_NAMES:
        return form
    if table.is_numeric(word) or not all(map(_WORD.fullmatch, words)):
        return None
    is_named = asked is not None or document in table.named(usual_names.DOCUMENT)
    if not is_named and all(map(str.isalpha, docs)):
        warn(
            f"{table.path} is read as counts, with the documents in column {table.name(first)} and "
            f"the words in {table.name(word)}; name the documents' column with {flag('id_column')}"
        )
    return form


def corpus_of(table: Table, form: LongForm, options: TableOptions) -> Corpus:
    """The corpus, with its documents and words in the order of their first rows."""
    ids, docs = _numbered(table, form.document, table.id_keys(form.document))
    vocabulary, words = _numbered(table, form.word, table.strings(form.word))
    values = np.ones(len(docs)) if form.times is None else values_of(table, [form.times])[:, 0]
    first_rows = np.unique(docs, return_index=True)[1].tolist()

    # A column that varies within a document, such as tf-idf, is no metadata.
    varying = {
        index
        for index in range(table.width)
        if len(set(zip(docs.tolist(), table.strings(index), strict=True))) > len(ids)
    }
    label_column = table.label_column(options)
    if unusable := varying & {label_column, *table.chosen_metadata(options)}:
        raise InputError(
            f"{table.path}: column {table.name(min(unusable))} varies within a document"
        )
    labels = (
        None if label_column is None else map(table.labels(label_column).__getitem__, first_rows)
    )
    frame = typed_frame(table.other_columns({*form, *varying}, options))
    metadata = None if frame is None else frame.iloc[first_rows].reset_index(drop=True)
    with errors_naming(table.path):
        counts = counts_from_entries(docs, words, values, (len(ids), len(vocabulary)), table.place)
        return Corpus.from_counts(counts, vocabulary, ids=ids, labels=labels, metadata=metadata)


def _numbered(table: Table, index: int, names: list[str]) -> tuple[list[str], Indices]:
    """The distinct names, and for each row the number of its own."""
    if "" in names:
        raise InputError(
            f"{table.place(names.index(''))}: column {table.name(index)} is empty; "
            f"leave out a row that holds no count with {flag('skip_rows')}"
        )
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return list(numbers), np.array([numbers[name] for name in names])
