"""Counts in long form, as R's tidytext has them: a row for each word of each document."""

from dataclasses import replace

import numpy as np

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.counts import Indices, counts_from_entries
from ppl_topics.errors import InputError
from ppl_topics.readers.cells import typed_frame
from ppl_topics.readers.count_table import values_of
from ppl_topics.readers.source import naming
from ppl_topics.readers.table import LABEL_NAMES, Table, TableOptions, flag
from ppl_topics.readers.table_kinds import LongForm


def corpus_of(table: Table, form: LongForm, options: TableOptions) -> Corpus:
    """Documents and words come in the order of their first rows."""
    ids, docs = _numbered(table, form.document, table.id_keys(form.document))
    vocabulary, words = _numbered(table, form.word, table.strings(form.word))
    values = np.ones(len(docs)) if form.times is None else values_of(table, [form.times])[:, 0]
    first_rows = np.unique(docs, return_index=True)[1].tolist()

    def describes_documents(index: int) -> bool:
        return len(set(zip(docs.tolist(), table.strings(index), strict=True))) == len(ids)

    label_column = table.find("label_column", options.label_column, LABEL_NAMES)
    wanted = table.find_all("metadata_columns", options.metadata_columns or ())
    # Others, such as tf-idf, describe a word in a document.
    varying = {index for index in range(table.width) if not describes_documents(index)}
    if unusable := varying & {label_column, *wanted}:
        raise InputError(
            f"{table.path}: column {table.name(min(unusable))} varies within a document"
        )
    frame = typed_frame(table.other_columns({*form, *varying}, options.metadata_columns))
    with naming(table.path):
        counts = counts_from_entries(docs, words, values, (len(ids), len(vocabulary)), table.place)
        metadata = None if frame is None else frame.iloc[first_rows].reset_index(drop=True)
        corpus = Corpus.from_counts(counts, vocabulary, ids=ids, metadata=metadata)
    if label_column is None:
        return corpus
    labels = table.labels(label_column)
    return replace(corpus, labels=[labels[row] for row in first_rows])


def _numbered(table: Table, index: int, names: list[str]) -> tuple[list[str], Indices]:
    if "" in names:
        raise InputError(
            f"{table.place(names.index(''))}: column {table.name(index)} is empty; "
            f"leave out a row that holds no count with {flag('skip_rows')}"
        )
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return list(numbers), np.array([numbers[name] for name in names])
