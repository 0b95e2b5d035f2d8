"""`read_corpus`: choosing the reader for a file, a folder or a data set's name."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppl_topics.data import datasets
from ppl_topics.data.corpus import Corpus, load_corpus
from ppl_topics.data.metadata import as_frame
from ppl_topics.data.readers import count_table, formats, npz, pairs, plain, records, triplets
from ppl_topics.data.readers.cells import Cells, typed_frame
from ppl_topics.data.readers.delimited import read_delimited
from ppl_topics.data.readers.frames import cells_of, is_frame, table_of_frame
from ppl_topics.data.readers.second_table import with_second_table
from ppl_topics.data.readers.source import Documents, checked_encoding, naming, read_text
from ppl_topics.data.readers.table import Column, Columns, Table, TableOptions, flag
from ppl_topics.data.readers.table_kinds import holds_counts
from ppl_topics.data.readers.text_table import documents_of
from ppl_topics.data.readers.vocabulary import find_vocabulary, read_vocabulary
from ppl_topics.data.settings import STOP_LIST_NAMES, TextSettings, with_options
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

# A larger folder is one of texts unless a name says otherwise, which saves opening each twice.
_MOST_FILES_TO_INSPECT = 20
_NOTE_NAMES = ("readme", "license", "licence", "copying")
# These choose the columns of the table of metadata, if the documents are not in a table.
_OF_A_SECOND_TABLE = ("id_column", "label_column", "metadata_columns")


@dataclass(frozen=True)
class _Request:
    encoding: str
    vocabulary: Path | None
    first_word_id: int | None
    table: TableOptions
    second_table: Table | None = None
    used: set[str] = field(default_factory=set)

    @property
    def asks_for_table(self) -> bool:
        others = _OF_A_SECOND_TABLE * bool(self.second_table)
        return any(
            value is not None for name, value in vars(self.table).items() if name not in others
        )

    def for_own_table(self, table: Table) -> TableOptions:
        """The options less those that name a column which only the second table has."""
        if not self.second_table:
            return self.table
        theirs = {
            name: None
            for name in _OF_A_SECOND_TABLE
            if self.second_table.has(wanted := getattr(self.table, name)) and not table.has(wanted)
        }
        self.used.update(set(_OF_A_SECOND_TABLE) - theirs.keys())
        return replace(self.table, **theirs)

    def for_second_table(self, table: Table) -> TableOptions:
        """The options that the documents' own table left, and an id column that both name."""
        id_column = self.table.id_column
        is_shared = (
            isinstance(id_column, str) and not id_column.isdecimal() and table.has(id_column)
        )
        used = self.used - {"id_column"} if is_shared else self.used
        return replace(self.table, **dict.fromkeys(used))

    def allow_only(self, what: object, *allowed: str) -> None:
        """Refuse an option that would have no effect."""
        given = {"vocabulary": self.vocabulary, "first_word_id": self.first_word_id}
        allowed += _OF_A_SECOND_TABLE * bool(self.second_table)
        for option, value in (given | vars(self.table)).items():
            if value is not None and option not in allowed:
                raise InputError(f"{flag(option)} does not apply to {what}")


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
    **text_options: Any,
) -> Corpus:
    """Read a file, a folder, or a data set by name. An existing path wins over a name.

    Args:
        source: A path, a DataFrame, or sotu, 20newsgroups, kos, nips, enron or nytimes.
        format: lines, folder, csv, tsv, jsonl, parquet, uci, ldac, mm, svmlight or npz.
            By default the file's name or first lines decide.
        encoding: The encoding of text files.
        vocabulary: The words of a count file, one a line. By default they are sought beside it.
        settings: How text becomes counts. Files that already hold counts ignore it.
        text_column: A table's column of texts, by name or by number from 1.
        id_column: Its column of document ids.
        label_column: Its column of labels.
        header: Whether a CSV or TSV file names its columns.
        delimiter: The separator of a CSV or TSV file.
        words_in: "rows" or "columns", for a table or matrix of counts.
        first_word_id: 0 or 1, for SVMlight. By default 1, unless the file has a word 0.
        metadata: A second table, with a row for each document. It is matched by id if both
            have ids, and else by order.
        metadata_columns: The columns to keep as metadata; by default all but the text and the
            ids. In a table of counts, the columns that are not words.
        **text_options: Fields of `TextSettings`. ``stop_words`` may also be a file of words.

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
    request = _Request(
        checked_encoding(encoding),
        None if vocabulary is None else Path(vocabulary).expanduser(),
        first_word_id,
        TableOptions(
            text_column, id_column, label_column, header, delimiter, words_in, metadata_columns
        ),
        None if metadata is None else _second_table(metadata, checked_encoding(encoding)),
    )
    if "stop_words" in text_options:
        text_options["stop_words"] = _stop_words(text_options["stop_words"], request.encoding)
    chosen = with_options(settings, text_options)

    found = _read(source, format and formats.checked_format(format), request)
    if isinstance(found, Documents):
        with naming("the DataFrame" if is_frame(source) else source):
            found = Corpus.from_texts(
                found.texts,
                ids=found.ids,
                labels=found.labels,
                metadata=typed_frame(found.columns),
                settings=chosen,
            )
    else:
        unchanged = settings or TextSettings()
        for option in text_options.keys() - {"tokenizer"}:
            if getattr(chosen, option) != getattr(unchanged, option):
                raise InputError(f"{flag(option)} applies to text, and {source} holds counts")
    if table := request.second_table:
        return with_second_table(found, table, request.for_second_table(table))
    return found


def _second_table(metadata: Any, encoding: str) -> Table:
    if not isinstance(metadata, str | os.PathLike):
        return table_of_frame(as_frame(metadata), "the metadata")
    path = Path(metadata).expanduser()
    format = formats.detect_format(path, encoding)
    format = format if format in formats.TABLE_FORMATS else "tsv"
    return _open_table(path, format, encoding, TableOptions(header=True))


def _stop_words(choice: Any, encoding: str) -> Any:
    if not isinstance(choice, str | os.PathLike):
        return choice
    if isinstance(choice, str) and choice.lower() in (*STOP_LIST_NAMES, "none"):
        return None if choice.lower() == "none" else choice.lower()
    if not Path(choice).is_file():
        raise InputError(
            f"{flag('stop_words')} {str(choice)!r} is not a file, "
            f"nor one of {', '.join(STOP_LIST_NAMES)}, none"
        )
    lines = read_text(Path(choice), encoding).replace(",", " ").splitlines()
    return [word for line in lines if not line.startswith("#") for word in line.split()]


def _read(source: Any, format: str | None, request: _Request) -> Corpus | Documents:
    if is_frame(source):
        if format or request.table.header is not None or request.table.delimiter:
            raise InputError("format=, header= and delimiter= do not apply to a DataFrame")
        if source.empty:
            raise InputError("the DataFrame has no rows of data")
        return _read_table(table_of_frame(source), request)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib's raises on "~name")
    try:
        is_folder, is_file, exists = path.is_dir(), path.is_file(), path.exists()
    except OSError as error:
        raise InputError(f"cannot read {source!s:.200}: {error.strerror}") from error
    if is_folder:
        return _read_folder(path, format, request)
    if is_file:
        return _read_file(path, format, request)
    if exists:
        raise InputError(f"cannot read {source}: it is a pipe or a device; save it as a file first")
    name = str(source).lower()
    if name in datasets.UCI_NAMES:
        return _read_file(datasets.download_uci(name), "uci", request)
    if name not in datasets.NAMES:
        raise InputError(
            f"there is no file or folder {str(source)!r}, and the data sets are "
            f"{', '.join(datasets.NAMES)}"
        )
    request.allow_only(f"the data set {name}")
    return datasets.read_sotu() if name == "sotu" else datasets.read_20newsgroups()


def _read_file(path: Path, format: str | None, request: _Request) -> Corpus | Documents:
    if format is None:
        format = formats.detect_format(path, request.encoding)
        if format == "lines" and request.asks_for_table:
            format = "tsv"
        elif format == "lines" and formats.looks_like_table(path, request.encoding):
            raise InputError(
                f"{path} looks like a table: give {flag('format')} csv or tsv if it is one, "
                "or lines if each line is a document"
            )
    if format in formats.TABLE_FORMATS:
        return _read_table(_open_table(path, format, request.encoding, request.table), request)
    if format in formats.COUNT_FORMATS:
        return _read_counts(path, format, request)
    if format == "folder":
        raise InputError(f"{path} is a file, and {flag('format')} says that it is a folder")
    request.allow_only(f"{path}, which has one document a line")
    return plain.read_document_lines(path, request.encoding)


def _read_table(table: Table, request: _Request) -> Corpus | Documents:
    request.allow_only(f"the table {table.path}", *vars(request.table))
    options = request.for_own_table(table)
    if holds_counts(table, options):
        return count_table.corpus_of(table, options)
    return documents_of(table, options)


def _open_table(path: Path, format: str, encoding: str, options: TableOptions) -> Table:
    if format == "parquet":
        table = records.read_parquet(path)
    elif format == "jsonl":
        table = records.read_json_lines(path, encoding)
    else:
        table = read_delimited(path, encoding, options, "," if format == "csv" else "\t")
    if not table.rows or not table.width:
        raise InputError(f"{path} has no rows of data")
    return table


def _read_counts(path: Path, format: str, request: _Request) -> Corpus:
    if format == "npz" and npz.is_own_archive(path):
        request.allow_only(f"the saved corpus {path}")
        return load_corpus(path)
    own_option = {"svmlight": "first_word_id", "mm": "words_in", "npz": "words_in"}
    request.allow_only(f"the {format} file {path}", "vocabulary", own_option.get(format, ""))
    encoding, vocabulary_path = request.encoding, request.vocabulary or find_vocabulary(path)
    words = read_vocabulary(vocabulary_path, encoding) if vocabulary_path else None
    if format == "ldac":
        return pairs.read_ldac(path, encoding, words)
    if format == "svmlight":
        return pairs.read_svmlight(path, encoding, words, request.first_word_id)
    if format == "npz":
        counts = npz.read_sparse_npz(path)
    else:
        counts = (triplets.read_uci if format == "uci" else triplets.read_matrix_market)(
            path, encoding
        )
    if request.table.words_in == "rows":
        counts = counts.T.tocsr()
    num_docs, num_words = counts.shape
    if words and len(words) != num_words:
        could_be_turned = len(words) == num_docs and format != "uci"
        raise InputError(
            f"{vocabulary_path} has {len(words):,} words, and {path} has {num_words:,}"
            + f"; if its rows are the words, give {flag('words_in')} rows" * could_be_turned
        )
    first_id = 0 if format == "npz" else 1
    return Corpus(counts, words, range(first_id, first_id + num_docs))


def _read_folder(folder: Path, format: str | None, request: _Request) -> Corpus | Documents:
    files = plain.visible_files(folder)
    if request.second_table:
        beside = Path(request.second_table.path).resolve()
        files = [file for file in files if file.name != beside.name or file.resolve() != beside]
    if not files:
        raise InputError(f"the folder {folder} holds no files")
    kinds = {} if format == "folder" else _data_files(files, format, request)
    if not kinds:
        request.allow_only(f"the folder of texts {folder}")
        return plain.read_document_files(folder, files, request.encoding)
    only_data = all(file in kinds or _is_companion(file, request) for file in files)
    if only_data and len(kinds) == 1:
        return _read_file(*kinds.popitem(), request)
    if only_data and set(kinds.values()).isdisjoint(formats.COUNT_FORMATS):
        parts = {file: _read_file(file, kind, request) for file, kind in kinds.items()}
        texts = {file: part for file, part in parts.items() if isinstance(part, Documents)}
        if len(texts) == len(parts):
            return _joined(folder, texts)
    names = ", ".join(file.relative_to(folder).as_posix() for file in list(kinds)[:4])
    raise InputError(
        f"the folder {folder} holds {'several data files' if only_data else 'texts and data files'}"
        f" ({names}): name one file, or give {flag('format')} folder to read every file as a text"
    )


def _data_files(files: list[Path], format: str | None, request: _Request) -> dict[Path, str]:
    """The files that hold many documents each, and their formats."""
    kinds = {}
    for file in files:
        kind = format or formats.format_by_name(file)
        if not kind and len(files) <= _MOST_FILES_TO_INSPECT and not _is_companion(file, request):
            kind = formats.detect_format(file, request.encoding)
        if kind and (format or kind != "lines") and not _is_companion(file, request):
            kinds[file] = kind
    return kinds


def _is_companion(file: Path, request: _Request) -> bool:
    parts = file.name.lower().split(".")
    is_vocabulary = request.vocabulary and file.resolve() == request.vocabulary.resolve()
    return bool(is_vocabulary) or "vocab" in parts or parts[0] in _NOTE_NAMES


def _joined(folder: Path, parts: dict[Path, Documents]) -> Documents:
    texts: list[Any] = []
    ids: list[str] = []
    labels: list[str] = []
    for file, part in parts.items():
        texts += part.texts
        ids += [f"{file.relative_to(folder).as_posix()}:{name}" for name in part.ids]
        labels += part.labels or [""] * len(part.texts)
    return Documents(
        texts, ids, labels if any(labels) else None, _joined_columns([*parts.values()])
    )


def _joined_columns(parts: list[Documents]) -> Columns:
    """Types are found once all the rows are together, so that the files cannot disagree."""
    columns: Columns = {}
    for name in dict.fromkeys(name for part in parts for name in part.columns):
        pieces = [part.columns.get(name, Cells([None] * len(part.texts))) for part in parts]
        cells = [piece if isinstance(piece, Cells) else Cells(cells_of(piece)) for piece in pieces]
        columns[name] = Cells(
            [value for piece in cells for value in piece.values],
            any(piece.may_have_decimal_commas for piece in cells),
        )
    return columns
