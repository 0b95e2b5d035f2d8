"""Metadata in a table of its own, matched to the documents by id or else by order."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.matching import rows_by_id, spellings_of
from ppl_topics.corpus.metadata import checked_metadata
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.cells import typed_frame
from ppl_topics.corpus.tables.table import Table, TableOptions
from ppl_topics.errors import InputError


def with_second_table(corpus: Corpus, table: Table, options: TableOptions) -> Corpus:
    """The corpus with the table's columns beside its own, and its labels if it had none."""
    id_column = table.find("id_column", options.id_column, usual_names.DOCUMENT)
    ids, id_column = _shared_ids(corpus, table, id_column)
    if id_column is None and table.num_rows != corpus.num_docs:
        raise InputError(
            f"{table.path} has {table.num_rows:,} rows for {corpus.num_docs:,} documents, "
            "and no ids to match them by"
        )
    rows = range(len(ids)) if id_column is None else _rows(ids, table, id_column)
    if corpus.labels is None or options.label_column is not None:
        corpus = replace(corpus, labels=table.labels(table.label_column(options), rows))
    frame = typed_frame(table.other_columns({id_column}, options), rows, options.dates)
    if frame is None:
        raise InputError(f"{table.path} has no columns of metadata, only ids")
    if corpus.metadata is not None:
        if shared := sorted(set(frame) & set(corpus.metadata)):
            raise InputError(f"{table.path}: the documents already have a column {shared[0]!r}")
        frame = corpus.metadata.join(frame)
    return replace(corpus, metadata=checked_metadata(frame, len(corpus)))


def _rows(ids: list[str], table: Table, id_column: int) -> list[int]:
    where = f"{table.path}, column {table.name(id_column)}"
    return rows_by_id(ids, table.id_keys(id_column), where, f"Choose another {flag('id_column')}")


def _shared_ids(corpus: Corpus, table: Table, named: int | None) -> tuple[list[str], int | None]:
    """The documents' ids as the table spells them, and their column if it has one."""
    if named is None and corpus.is_numbered:
        return corpus.ids, None
    candidates = range(table.width) if named is None else [named]  # Any that holds the ids will do.
    names = {column: set(table.id_keys(column)) for column in candidates}
    pairs = itertools.product(_spellings(corpus), candidates)
    ids, column = max(pairs, key=lambda pair: len(names[pair[1]].intersection(pair[0])))
    are_numbers, shared = all(map(str.isdecimal, names[column])), names[column].intersection(ids)
    if corpus.is_numbered and 2 * len(shared) < len(ids):
        if are_numbers:
            warn(
                f"{table.path} is matched to the documents by order, since its column "
                f"{table.name(column)} does not hold their numbers, 1 to {len(ids):,}"
            )
        return ids, None
    # A few small numbers in common are chance, and a DataFrame's own numbering says nothing.
    is_chance = not shared or (are_numbers and names[column] != set(ids))
    return ids, None if named is None and (is_chance or table.counts_rows(column)) else column


def _spellings(corpus: Corpus) -> Iterator[list[str]]:
    """Yield places counted from 1 and from 0, and then the ids."""
    if corpus.is_numbered:
        yield from ([*map(str, range(first, first + len(corpus)))] for first in (1, 0))
    yield from spellings_of(corpus.ids)
