"""Choosing the reader for one file."""

from pathlib import Path

from ppl_topics.corpus.corpus import Corpus, load_corpus
from ppl_topics.corpus.file_names import COUNT_FORMATS, TABLE_FORMATS, find_vocabulary
from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.tables.kinds import holds_counts
from ppl_topics.corpus.tables.table import Table, TableOptions
from ppl_topics.corpus.tables.texts import Documents, documents_of
from ppl_topics.errors import InputError
from ppl_topics.readers import count_table, formats, long_form, npz, pairs, records, triplets
from ppl_topics.readers.delimited import read_delimited
from ppl_topics.readers.lines import read_document_lines
from ppl_topics.readers.request import Request
from ppl_topics.readers.sheets import read_sheet
from ppl_topics.readers.stray_rows import warn_of_more_header_rows, warn_of_totals
from ppl_topics.readers.vocabulary import read_vocabulary

COLUMN_OPTIONS = ("text_column", "id_column", "label_column", "metadata_columns", "words_in")
_OWN_OPTIONS = {
    **dict.fromkeys(["csv", "tsv"], ("header", "delimiter", "skip_rows")),
    "xlsx": ("header", "sheet", "skip_rows"),
    **dict.fromkeys(["jsonl", "parquet"], ("skip_rows",)),
    **dict.fromkeys(["mm", "npz"], ("words_in",)),
    "svmlight": ("first_word_id",),
}


class NoRowsError(InputError):
    """A table has a header at most, as some parts of a folder that a program wrote do."""


def read_file(path: Path, format: str | None, request: Request) -> Corpus | Documents:
    if format is None:
        format = formats.detect_format(path, request.encoding)
        if format == "lines" and request.asks_for_table:
            format = "tsv"
        elif format == "lines":
            formats.check_lines_are_documents(path, request.encoding, request.table.skip_rows)
    if format in TABLE_FORMATS:
        request.allow_only(f"the {format} table {path}", *COLUMN_OPTIONS, *_OWN_OPTIONS[format])
        return read_table(open_table(path, format, request.encoding, request.table), request)
    if format in COUNT_FORMATS:
        return _read_counts(path, format, request)
    if format == "zip":
        raise InputError(f"{path} is inside a folder or another zip file; name it, or unpack it")
    if format == "folder":
        raise InputError(f"{path} is a file, and {flag('format')} says that it is a folder")
    request.allow_only(f"{path}, which has one document a line", "skip_rows")
    return read_document_lines(path, format, request.encoding, request.table.skip_rows)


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
    options = request.for_own_table(table)
    if form := long_form.find_columns(table, options):
        return long_form.corpus_of(table, form, options)
    if holds_counts(table, options):
        return count_table.corpus_of(table, options)
    documents = documents_of(table, options)
    if table.separator is not None:
        warn_of_more_header_rows(table)
        warn_of_totals(table)
    return documents


def _read_counts(path: Path, format: str, request: Request) -> Corpus:
    if format == "npz" and npz.saved_kind(path):
        request.allow_only(f"the saved corpus {path}")
        return load_corpus(path)
    request.allow_only(f"the {format} file {path}", "vocabulary", *_OWN_OPTIONS.get(format, ()))
    encoding, words_path = request.encoding, request.vocabulary or find_vocabulary(path)
    vocabulary = read_vocabulary(words_path, encoding) if words_path else None
    if format != "npz":
        formats.refuse_fence(path, encoding)
    if format == "ldac":
        return pairs.read_ldac(path, encoding, vocabulary)
    if format == "svmlight":
        return pairs.read_svmlight(path, encoding, vocabulary, request.first_word_id)
    if format == "npz":
        counts, first_id = npz.read_sparse_npz(path), 0
    else:
        read = triplets.read_uci if format == "uci" else triplets.read_matrix_market
        counts, first_id = read(path, encoding), 1
    if request.table.words_in == "rows":
        counts = counts.T.tocsr()
    num_docs, num_words = counts.shape
    words = None
    if vocabulary:
        words = vocabulary.for_matrix(path, num_words, None if format == "uci" else num_docs)
        counts.resize(num_docs, len(words))
    return Corpus(counts, words, range(first_id, first_id + num_docs))
