"""Metadata in a table of its own, matched to the documents by id or else by order."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.cells import typed_frame
from ppl_topics.corpus.tables.table import Table, TableOptions, id_key
from ppl_topics.errors import InputError


def with_second_table(corpus: Corpus, table: Table, options: TableOptions) -> Corpus:
    """The corpus with the table's columns beside its own, and its labels if it had none."""
    id_column = table.find("id_column", options.id_column, usual_names.DOCUMENT)
    label_column = table.label_column(options)
    match = _rows_by_number if corpus.is_numbered else _rows_by_name
    rows, id_column = match(list(map(id_key, corpus.ids)), table, id_column)
    if rows is None:
        if table.num_rows != corpus.num_docs:
            raise InputError(
                f"{table.path} has {table.num_rows:,} rows for {corpus.num_docs:,} documents, "
                "and no ids to match them by"
            )
        rows = list(range(corpus.num_docs))
    if label_column is not None and (corpus.labels is None or options.label_column is not None):
        labels = table.labels(label_column)
        corpus = replace(corpus, labels=[labels[row] for row in rows])
    frame = typed_frame(table.other_columns({id_column}, options))
    if frame is None:
        raise InputError(f"{table.path} has no columns of metadata, only ids")
    frame = frame.iloc[rows].reset_index(drop=True)
    if corpus.metadata is not None:
        if shared := sorted(set(frame) & set(corpus.metadata)):
            raise InputError(f"{table.path}: the documents already have a column {shared[0]!r}")
        frame = corpus.metadata.join(frame)
    return corpus.with_metadata(frame)


def _rows_by_name(
    ids: list[str], table: Table, id_column: int | None
) -> tuple[list[int] | None, int | None]:
    """Each document's row, and the column of ids. Any column that holds the ids will do."""
    candidates = range(table.width) if id_column is None else [id_column]
    _, column, spelling = max(
        (
            (len(set(spelling).intersection(table.id_keys(column))), column, spelling)
            for spelling in _spellings(ids)
            for column in candidates
        ),
        key=lambda found: found[0],
    )
    if id_column is None:
        names = set(table.id_keys(column))
        # A few small numbers in common are chance, and a DataFrame's own numbering says nothing.
        is_chance = all(map(str.isdecimal, names)) and names != set(spelling)
        if is_chance or names.isdisjoint(spelling) or table.counts_rows(column):
            return None, None
    return _rows(spelling, table, column), column


def _spellings(ids: list[str]) -> Iterator[list[str]]:
    """Yield the ids as people list a folder's files: with or without sub-folder and suffix."""
    yield ids
    if all("." in name for name in ids):
        paths = list(map(PurePosixPath, ids))
        for names in ([path.name for path in paths], [path.stem for path in paths]):
            if len(set(names)) == len(ids):
                yield names


def _rows_by_number(
    numbers: list[str], table: Table, id_column: int | None
) -> tuple[list[int] | None, int | None]:
    """Match documents that have only their places, which a table may count from 0 or from 1."""
    if id_column is None:
        return None, None
    names = set(table.id_keys(id_column))
    from_one = [str(place) for place in range(1, len(numbers) + 1)]
    spellings = [from_one, ["0", *from_one[:-1]], numbers]
    best = max(spellings, key=lambda spelling: len(names.intersection(spelling)))
    if 2 * len(names.intersection(best)) >= len(numbers):
        return _rows(best, table, id_column), id_column
    if all(map(str.isdecimal, names)):
        warn(
            f"{table.path} is matched to the documents by order, since its column "
            f"{table.name(id_column)} does not hold their numbers, 1 to {len(numbers):,}"
        )
    return None, None


def _rows(ids: list[str], table: Table, id_column: int) -> list[int]:
    names = table.id_keys(id_column)
    if names == ids:
        return list(range(len(ids)))
    row_of = {name: row for row, name in enumerate(names)}
    where = f"{table.path}, column {table.name(id_column)}"
    if len(row_of) < len(names):
        name, times = Counter(names).most_common(1)[0]
        raise InputError(f"{where}: the id {name!r:.40} is on {times} rows")
    lacking, spare = [name for name in ids if name not in row_of], row_of.keys() - set(ids)
    if lacking or spare:
        faults = []
        if lacking:
            faults.append(f"{len(lacking):,} documents have no row, such as {lacking[0]!r:.40}")
        if spare:
            faults.append(f"{len(spare):,} rows have no document, such as {min(spare)!r:.40}")
        raise InputError(
            f"{where}: the ids do not match the documents' own: {', and '.join(faults)}. "
            f"Choose another {flag('id_column')}, or remove the column to match by order"
        )
    return [row_of[name] for name in ids]
