"""Choosing the reader for one file."""

from pathlib import Path

from scipy import sparse

from ppl_topics.corpus.corpus import Corpus, load_corpus
from ppl_topics.errors import InputError
from ppl_topics.readers import count_table, formats, npz, pairs, plain, records, tidy, triplets
from ppl_topics.readers.delimited import read_delimited
from ppl_topics.readers.request import Request
from ppl_topics.readers.sheets import read_sheet
from ppl_topics.readers.source import Documents
from ppl_topics.readers.table import Table, TableOptions, flag
from ppl_topics.readers.table_kinds import holds_counts, long_form
from ppl_topics.readers.text_table import documents_of
from ppl_topics.readers.vocabulary import find_vocabulary, read_vocabulary

COLUMN_OPTIONS = ("text_column", "id_column", "label_column", "metadata_columns", "words_in")
_OWN_OPTIONS = {
    **dict.fromkeys(["csv", "tsv"], ("header", "delimiter", "skip_rows")),
    "xlsx": ("header", "sheet", "skip_rows"),
    # These two have never refused the options of a CSV file, which a folder may hold beside them.
    **dict.fromkeys(["jsonl", "parquet"], ("header", "delimiter", "skip_rows")),
    **dict.fromkeys(["mm", "npz"], ("words_in",)),
    "svmlight": ("first_word_id",),
}


def read_file(path: Path, format: str | None, request: Request) -> Corpus | Documents:
    if format is None:
        format = formats.detect_format(path, request.encoding)
        if format == "lines" and request.asks_for_table:
            format = "tsv"
        elif format == "lines":
            formats.check_lines_are_documents(path, request.encoding, request.table.skip_rows)
    if format in formats.TABLE_FORMATS:
        request.allow_only(f"the table {path}", *COLUMN_OPTIONS, *_OWN_OPTIONS[format])
        return read_table(open_table(path, format, request.encoding, request.table), request)
    if format in formats.COUNT_FORMATS:
        return _read_counts(path, format, request)
    if format == "zip":
        raise InputError(f"{path} is inside a folder or another zip file; name it, or unpack it")
    if format == "folder":
        raise InputError(f"{path} is a file, and {flag('format')} says that it is a folder")
    request.allow_only(f"{path}, which has one document a line", "skip_rows")
    return plain.read_document_lines(path, format, request.encoding, request.table.skip_rows)


def open_table(path: Path, format: str, encoding: str, options: TableOptions) -> Table:
    if format == "parquet":
        return records.read_parquet(path, options.skip_rows)
    if format == "jsonl":
        return records.read_json_lines(path, encoding, options.skip_rows)
    if format == "xlsx":
        return read_sheet(path, options)
    return read_delimited(path, encoding, options, "," if format == "csv" else "\t")


def read_table(table: Table, request: Request) -> Corpus | Documents:
    if not table.rows or not table.width:
        raise NoRowsError(f"{table.path} has no rows of data")
    options = request.for_own_table(table)
    if columns := long_form(table, options):
        return tidy.corpus_of(table, columns, options)
    if holds_counts(table, options):
        return count_table.corpus_of(table, options)
    return documents_of(table, options)


class NoRowsError(InputError):
    """A table has a header at most, as some parts of a folder that a program wrote do."""


def _read_counts(path: Path, format: str, request: Request) -> Corpus:
    if format == "npz" and npz.is_own_archive(path):
        request.allow_only(f"the saved corpus {path}")
        return load_corpus(path)
    request.allow_only(f"the {format} file {path}", "vocabulary", *_OWN_OPTIONS.get(format, ()))
    encoding, words_path = request.encoding, request.vocabulary or find_vocabulary(path)
    vocabulary = read_vocabulary(words_path, encoding) if words_path else None
    if format == "ldac":
        return pairs.read_ldac(path, encoding, vocabulary)
    if format == "svmlight":
        return pairs.read_svmlight(path, encoding, vocabulary, request.first_word_id)
    counts = _read_matrix(path, format, encoding)
    if request.table.words_in == "rows":
        counts = counts.T.tocsr()
    num_docs, num_words = counts.shape
    words = vocabulary and vocabulary.of_matrix(
        path, num_words, None if format == "uci" else num_docs
    )
    if words:
        counts.resize(num_docs, len(words))
    first_id = 0 if format == "npz" else 1
    return Corpus(counts, words or None, range(first_id, first_id + num_docs))


def _read_matrix(path: Path, format: str, encoding: str) -> sparse.csr_matrix:
    if format == "npz":
        return npz.read_sparse_npz(path)
    return (triplets.read_uci if format == "uci" else triplets.read_matrix_market)(path, encoding)
