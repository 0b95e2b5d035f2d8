"""`read_corpus`: choosing the reader for a file, a folder or a data set's name."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ppl_topics.data import datasets
from ppl_topics.data.corpus import Corpus, load_corpus
from ppl_topics.data.readers import count_table, formats, npz, pairs, plain, records, triplets
from ppl_topics.data.readers.delimited import read_delimited
from ppl_topics.data.readers.source import Documents, checked_encoding, naming, read_text
from ppl_topics.data.readers.table import Column, TableOptions, flag
from ppl_topics.data.readers.text_table import documents_of
from ppl_topics.data.readers.vocabulary import find_vocabulary, read_vocabulary
from ppl_topics.data.settings import STOP_LIST_NAMES, TextSettings, with_options
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike

# A larger folder is one of texts unless a name says otherwise, which saves opening each twice.
_MOST_FILES_TO_INSPECT = 20
_NOTE_NAMES = ("readme", "license", "licence", "copying")


@dataclass(frozen=True)
class _Request:
    encoding: str
    vocabulary: Path | None
    first_word_id: int | None
    table: TableOptions

    def allow_only(self, what: object, *allowed: str) -> None:
        """Refuse an option that would have no effect."""
        given = {"vocabulary": self.vocabulary, "first_word_id": self.first_word_id}
        for option, value in (given | asdict(self.table)).items():
            if value is not None and option not in allowed:
                raise InputError(f"{flag(option)} does not apply to {what}")


def read_corpus(
    source: PathLike,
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
    **text_options: Any,
) -> Corpus:
    """Read a file, a folder, or a data set by name. An existing path wins over a name.

    Args:
        source: A path, or sotu, 20newsgroups, kos, nips, enron or nytimes.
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
        **text_options: Fields of `TextSettings`. ``stop_words`` may also be a file of words.

    Example:
        >>> corpus = read_corpus("reviews.csv", text_column="body", label_column="stars")
    """
    if not isinstance(source, str | os.PathLike) or not str(source):
        raise InputError(f"read_corpus takes a path or a data set's name, not {source!r:.40}")
    if words_in not in (None, "rows", "columns"):
        raise InputError(f"{flag('words_in')} must be 'rows' or 'columns', not {words_in!r}")
    if first_word_id not in (None, 0, 1):
        raise InputError(f"{flag('first_word_id')} must be 0 or 1, not {first_word_id!r}")
    request = _Request(
        checked_encoding(encoding),
        None if vocabulary is None else Path(vocabulary).expanduser(),
        first_word_id,
        TableOptions(text_column, id_column, label_column, header, delimiter, words_in),
    )
    if "stop_words" in text_options:
        text_options["stop_words"] = _stop_words(text_options["stop_words"], request.encoding)
    chosen = with_options(settings, text_options)

    found = _read(source, format and formats.checked_format(format), request)
    if isinstance(found, Documents):
        with naming(source):
            return Corpus.from_texts(
                found.texts, ids=found.ids, labels=found.labels, settings=chosen
            )
    unchanged = settings or TextSettings()
    for option in text_options.keys() - {"tokenizer"}:
        if getattr(chosen, option) != getattr(unchanged, option):
            raise InputError(f"{flag(option)} applies to text, and {source} holds counts")
    return found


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


def _read(source: PathLike, format: str | None, request: _Request) -> Corpus | Documents:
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
        if format == "lines" and request.table != TableOptions():
            format = "tsv"
        elif format == "lines" and formats.looks_like_table(path, request.encoding):
            raise InputError(
                f"{path} looks like a table: give {flag('format')} csv or tsv if it is one, "
                "or lines if each line is a document"
            )
    if format in formats.TABLE_FORMATS:
        return _read_table(path, format, request)
    if format in formats.COUNT_FORMATS:
        return _read_counts(path, format, request)
    if format == "folder":
        raise InputError(f"{path} is a file, and {flag('format')} says that it is a folder")
    request.allow_only(f"{path}, which has one document a line")
    return plain.read_document_lines(path, request.encoding)


def _read_table(path: Path, format: str, request: _Request) -> Corpus | Documents:
    options = request.table
    request.allow_only(f"the table {path}", *asdict(options))
    if format == "parquet":
        table = records.read_parquet(path)
    elif format == "jsonl":
        table = records.read_json_lines(path, request.encoding)
    else:
        table = read_delimited(path, request.encoding, options, "," if format == "csv" else "\t")
    if not table.rows or not table.width:
        raise InputError(f"{path} has no rows of data")
    if count_table.holds_counts(table, options):
        return count_table.corpus_of(table, options)
    return documents_of(table, options)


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
    return Documents(texts, ids, labels if any(labels) else None)
