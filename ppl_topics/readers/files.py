"""Choosing the reader for one file."""

from dataclasses import replace
from pathlib import Path

from scipy import sparse

from ppl_topics.corpus.archive import open_npz, saved_kind
from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.counts import canonical_counts
from ppl_topics.corpus.file_names import COUNT_FORMATS, TABLE_FORMATS
from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.refusals import errors_naming
from ppl_topics.corpus.saved import read_saved
from ppl_topics.corpus.tables.nested import unnested
from ppl_topics.corpus.tables.table import Table, TableOptions
from ppl_topics.corpus.tables.texts import Documents, documents_of, holds_counts
from ppl_topics.errors import InputError
from ppl_topics.readers import count_tables, formats, pairs, records, triplets
from ppl_topics.readers.delimited import read_delimited
from ppl_topics.readers.lines import read_document_lines
from ppl_topics.readers.request import Request
from ppl_topics.readers.sheets import read_sheet
from ppl_topics.readers.stray_rows import warn_of_more_header_rows, warn_of_totals
from ppl_topics.readers.vocabulary import read_vocabulary

COLUMN_OPTIONS = ("text_column", "id_column", "label_column", "metadata_columns", "words_in")
_OPTIONS = {
    **dict.fromkeys(["lines", "mallet", "low"], ("skip_rows",)),
    **dict.fromkeys(["csv", "tsv"], (*COLUMN_OPTIONS, "skip_rows", "header", "delimiter")),
    "xlsx": (*COLUMN_OPTIONS, "skip_rows", "header", "sheet"),
    **dict.fromkeys(["jsonl", "parquet"], (*COLUMN_OPTIONS, "skip_rows")),
    **dict.fromkeys(["uci", "ldac"], ("vocabulary",)),
    **dict.fromkeys(["mm", "npz"], ("vocabulary", "words_in")),
    "svmlight": ("vocabulary", "first_word_id"),
}


class NoRowsError(InputError):
    """A table has a header at most, as some parts of a folder that a program wrote do."""


def read_file(path: Path, format: str | None, request: Request) -> Corpus | Documents:
    if format is None:
        format = formats.detect_format(path, request.encoding)
        if format == "lines" and request.asks_for_table:
            format = "tsv"
        elif format == "lines":
            formats.check_lines_are_documents(path, request.encoding, request.skip_rows)
    if format == "zip":
        raise InputError(f"{path} is inside a folder or another zip file; name it, or unpack it")
    if format == "folder":
        raise InputError(f"{path} is a file, and {flag('format')} says that it is a folder")
    if format == "npz" and saved_kind(path):
        request.allow_only(f"the saved corpus {path}")
        return read_saved(path, Corpus.from_counts)
    request.allow_only(f"the {format} file {path}", *_OPTIONS[format])
    with errors_naming(path):
        if format in TABLE_FORMATS:
            return read_table(open_table(path, format, request.encoding, request), request)
        if format in COUNT_FORMATS:
            return _read_counts(path, format, request)
        return read_document_lines(path, format, request.encoding, request.skip_rows)


def open_table(path: Path, format: str, encoding: str, options: TableOptions) -> Table:
    if format == "parquet":
        return records.read_parquet(path, options.skip_rows)
    if format == "xlsx":
        return read_sheet(path, options)
    formats.refuse_fence(path, encoding, options.skip_rows)
    if format == "jsonl":
        return records.read_json_lines(path, encoding, options.skip_rows)
    return read_delimited(path, encoding, options, "," if format == "csv" else "\t")


def read_table(table: Table, request: Request) -> Corpus | Documents:
    if not table.num_rows or not table.width:
        raise NoRowsError(f"{table.path} has no rows of data")
    table = unnested(table, request)
    options = request.for_own_table(table)
    if columns := count_tables.long_columns(table, options):
        return count_tables.read_long(table, options, columns)
    if holds_counts(table, options):
        return count_tables.read_wide(table, options)
    documents = documents_of(table, options)
    if table.separator is None:
        return documents
    warn_of_totals(table)
    return replace(documents, has_header_rows=warn_of_more_header_rows(table))


def _read_counts(path: Path, format: str, request: Request) -> Corpus:
    encoding = request.encoding
    listed = read_vocabulary(path, request.vocabulary, encoding)
    if format != "npz":
        formats.refuse_fence(path, encoding)
    if format == "ldac":
        corpus = pairs.read_ldac(path, encoding)
    elif format == "svmlight":
        num_listed = len(listed.words) if listed else 0
        corpus = pairs.read_svmlight(path, encoding, request.first_word_id, num_listed)
    else:
        read = triplets.read_uci if format == "uci" else triplets.read_matrix_market
        counts, first_id = (_read_npz(path), 0) if format == "npz" else (read(path, encoding), 1)
        counts = counts.T.tocsr() if request.words_in == "rows" else counts
        corpus = Corpus(counts, None, range(first_id, first_id + counts.shape[0]))
    if not listed:
        return corpus
    words = listed.words_for(path, format, corpus.num_docs, corpus.num_words)
    corpus.counts.resize(corpus.num_docs, len(words))
    return replace(corpus, vocabulary=words)


def _read_npz(path: Path) -> sparse.csr_matrix:
    expected = "a saved corpus or a sparse matrix (scipy.sparse.save_npz writes one)"
    with open_npz(path, expected), path.open("rb") as file:
        return canonical_counts(sparse.load_npz(file))
