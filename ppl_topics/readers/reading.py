"""`read_corpus`: choosing the reader for a file, a folder or a data set's name."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.file_names import TABLE_FORMATS, checked_format, format_by_name
from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.metadata import as_frame, checked_metadata
from ppl_topics.corpus.refusals import errors_naming
from ppl_topics.corpus.settings import TextSettings, with_options
from ppl_topics.corpus.sources import Source
from ppl_topics.corpus.tables.cells import typed_frame
from ppl_topics.corpus.tables.date_options import DateOptions
from ppl_topics.corpus.tables.frames import is_frame, table_of_frame
from ppl_topics.corpus.tables.table import Column, Table, TableOptions
from ppl_topics.corpus.tables.texts import Documents
from ppl_topics.errors import InputError, InputWarning
from ppl_topics.files import PathLike
from ppl_topics.readers import datasets, files, formats, word_lists
from ppl_topics.readers.count_filters import filtered
from ppl_topics.readers.folders import read_folder, read_zip
from ppl_topics.readers.request import Request, checked_rows
from ppl_topics.readers.second_table import with_second_table
from ppl_topics.readers.text_files import check_encoding

if TYPE_CHECKING:
    import pandas as pd


def read_corpus(
    source: "PathLike | pd.DataFrame",
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    vocabulary: PathLike | None = None,
    settings: TextSettings | None = None,
    text_column: Column = None,
    id_column: Column = None,
    label_column: Column = None,
    header: bool | None = None,
    delimiter: str | None = None,
    words_in: str | None = None,
    first_word_id: int | None = None,
    metadata: "PathLike | pd.DataFrame | None" = None,
    metadata_columns: Sequence[Column] | None = None,
    skip_rows: Iterable[int] | str | None = None,
    sheet: str | int | None = None,
    date_format: str | Sequence[str] | Mapping[str, str] | None = None,
    first_year: int | None = None,
    **text_options: Any,
) -> Corpus:
    """Read a file, a folder, or a data set by name. An existing path wins over a name.

    Args:
        source: A path, a DataFrame, or sotu, 20newsgroups, kos, nips, enron or nytimes.
        format: lines, mallet, low, folder, zip, csv, tsv, xlsx, jsonl, parquet, uci, ldac, mm,
            svmlight or npz. By default the file's name or first lines decide.
        encoding: The encoding of text files.
        vocabulary: The words of a count file, one a line. By default they are sought beside it.
        settings: How text becomes counts. Files that already hold counts ignore it.
        text_column: A table's column of texts, by name or by number from 1.
        id_column: A table's column of document ids.
        label_column: A table's column of labels.
        header: Whether a CSV or TSV file names its columns.
        delimiter: The separator of a CSV or TSV file.
        words_in: "rows" or "columns", for a table or matrix of counts.
        first_word_id: 0 or 1, for SVMlight. By default 1, unless the file has a word 0.
        metadata: A second table, with a row for each document. It is matched by id if both
            have ids, and else by order.
        metadata_columns: The columns to keep as metadata; by default all but the text and the
            ids. In a table of counts, the columns that are not words.
        skip_rows: The rows to leave out, numbered from 1 as a spreadsheet shows them.
        sheet: The sheet of a workbook, by name or by number from 1.
        date_format: How dates are written, such as "%d/%m/%Y", "spreadsheet" or "none". For one
            column give "column=format", and for several a list of those or a mapping.
        first_year: The earliest year that two digits stand for. With 1950, 55 is 1955.
        **text_options: Fields of `TextSettings`. A list of words may also be given as a file.
            Counts take the stop lists and the limits on frequency.

    Example:
        >>> corpus = read_corpus("reviews.csv", text_column="body", label_column="stars")
    """
    if not (is_frame(source) or (isinstance(source, str | os.PathLike) and str(source))):
        raise InputError(
            f"read_corpus takes a path, a DataFrame or a data set's name, not {source!r:.40}"
        )
    if isinstance(metadata_columns, str | int):
        metadata_columns = [metadata_columns]
    if words_in not in (None, "rows", "columns"):
        raise InputError(f"{flag('words_in')} must be 'rows' or 'columns', not {words_in!r}")
    if first_word_id not in (None, 0, 1):
        raise InputError(f"{flag('first_word_id')} must be 0 or 1, not {first_word_id!r}")
    if words_in and text_column is not None:
        raise InputError(
            f"{flag('words_in')} applies to counts, and {flag('text_column')} to texts"
        )
    check_encoding(encoding)
    columns, skipped = (text_column, id_column, label_column), checked_rows(skip_rows)
    layout = TableOptions(*columns, header, delimiter, words_in, metadata_columns, skipped, sheet)
    dates = DateOptions.of(date_format, first_year)
    request = Request(
        **vars(replace(layout, dates=dates)),
        vocabulary=None if vocabulary is None else Path(vocabulary).expanduser(),
        first_word_id=first_word_id,
        encoding=encoding,
        second_table=None if metadata is None else _second_table(metadata, encoding),
    )
    text_options = word_lists.with_files_read(text_options, encoding)
    chosen = with_options(settings, text_options)

    found = _read(source, format and checked_format(format), request)
    with errors_naming("the DataFrame" if is_frame(source) else source):
        if isinstance(found, Documents):
            with warnings.catch_warnings():
                if found.has_header_rows:  # Every column would warn again of those rows.
                    warnings.simplefilter("ignore", InputWarning)
                about = typed_frame(found.columns, dates=dates)
            corpus = Corpus.from_texts(
                found.texts, ids=found.ids, labels=found.labels, settings=chosen
            )
            corpus = replace(corpus, metadata=checked_metadata(about, len(corpus)))
        else:
            corpus = filtered(found, settings or TextSettings(), text_options)
    if table := request.second_table:
        corpus = with_second_table(corpus, table, request.for_second_table(table))
    dates.check_use(corpus.metadata)
    if label_column is None and any(request.had_labels):
        corpus = replace(corpus, labels_are_unasked=True)
    if is_frame(source):
        return corpus
    given = {name: _as_json(value) for name, value in vars(layout).items() if name != "dates"}
    given |= dates.as_given()
    given |= {"format": format, "encoding": encoding, "first_word_id": first_word_id}
    given |= {"vocabulary": vocabulary, "metadata": metadata}
    named = None if isinstance(found, Documents) else text_options
    return replace(corpus, source=Source.of(source, **given).counted_by(chosen, named))


def _as_json(option: Any) -> Any:
    if isinstance(option, Iterable) and not isinstance(option, str):
        return list(map(_as_json, sorted(option) if isinstance(option, frozenset) else option))
    return option.item() if isinstance(option, np.generic) else option


def _second_table(metadata: Any, encoding: str) -> Table:
    if not isinstance(metadata, str | os.PathLike):
        return table_of_frame(as_frame(metadata), "the metadata")
    path = Path(metadata).expanduser()
    encoding = word_lists.encoding_of_side_file(path, encoding)
    format = formats.detect_format(path, encoding)
    format = format if format in TABLE_FORMATS else "tsv"
    return files.open_table(path, format, encoding, TableOptions(header=True))


def _read(source: Any, format: str | None, request: Request) -> Corpus | Documents:
    if is_frame(source):
        if format:
            raise InputError(f"{flag('format')} does not apply to a DataFrame")
        request.allow_only("a DataFrame", *files.COLUMN_OPTIONS)
        with errors_naming("the DataFrame"):
            return files.read_table(table_of_frame(source), request)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib's raises on "~name")
    try:
        is_folder, is_file, exists = path.is_dir(), path.is_file(), path.exists()
    except OSError as error:
        raise InputError(f"cannot read {source!s:.200}: {error.strerror}") from error
    if is_folder:
        return read_folder(path, format, request)
    if is_file and "zip" in (format, format_by_name(path)) and format != "npz":
        return read_zip(path, None if format == "zip" else format, request)
    if is_file:
        return files.read_file(path, format, request)
    if exists:
        raise InputError(f"cannot read {source}: it is a pipe or a device; save it as a file first")
    name = str(source).lower()
    if name in datasets.UCI_NAMES:
        return files.read_file(datasets.download_uci(name), "uci", request)
    if name not in datasets.NAMES:
        raise InputError(
            f"there is no file or folder {str(source)!r}, and the data sets are "
            f"{', '.join(datasets.NAMES)}"
        )
    request.allow_only(f"the data set {name}")
    return datasets.read_sotu() if name == "sotu" else datasets.read_20newsgroups()
