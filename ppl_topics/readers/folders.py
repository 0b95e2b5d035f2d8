"""A folder, plain or zipped, of texts, of tables, or of one data file with its vocabulary."""

import os
import re
import tempfile
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppl_topics.corpus.archive import saved_kind
from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.file_names import COUNT_FORMATS, format_by_name
from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.refusals import refusing
from ppl_topics.corpus.sizes import check_archive
from ppl_topics.corpus.tables.cells import Cells, Columns
from ppl_topics.corpus.tables.frames import cells_of
from ppl_topics.corpus.tables.texts import Documents
from ppl_topics.errors import InputError, InputWarning
from ppl_topics.readers import formats
from ppl_topics.readers.files import NoRowsError, read_file
from ppl_topics.readers.request import Request
from ppl_topics.readers.text_files import read_text

if TYPE_CHECKING:
    import pandas as pd

# A larger folder is one of texts unless a name says otherwise, which saves opening each twice.
_MOST_FILES_TO_INSPECT = 20
_NOTE_NAMES = ("readme", "license", "licence", "copying")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
# Spark, Hadoop and Dask leave these beside the parts of one table.
_JOB_FILE = re.compile(r"_(?:SUCCESS|metadata|common_metadata|(?:committed|started)_.*)")
_PART = re.compile(r"part[-.]\w?-?\d|.*=.*/")


def read_folder(folder: Path, format: str | None, request: Request) -> Corpus | Documents:
    files = _files(folder, request)
    if not files:
        raise InputError(f"the folder {folder} holds no files of documents")
    kinds = {} if format == "folder" else _data_files(files, format, request)
    if not kinds:
        if format is None and formats.look_like_tables(files, request.encoding):
            raise InputError(
                f"the files in {folder} look like tables: choose their texts with "
                f"{flag('text_column')}, or give {flag('format')} folder if each is one document"
            )
        request.allow_only(f"the folder of texts {folder}")
        return _document_files(folder, files, request.encoding)
    names = [file.relative_to(folder).as_posix() for file in kinds]
    only_parquet = len(kinds) == len(files) and set(kinds.values()) == {"parquet"}
    if only_parquet and all(map(_PART.match, names)):
        return read_file(folder, "parquet", request)
    only_data = all(file in kinds or _is_companion(file, request) for file in files)
    if only_data and len(kinds) == 1:
        return read_file(*kinds.popitem(), request)
    is_of_texts = only_data and set(kinds.values()).isdisjoint(COUNT_FORMATS)
    if is_of_texts and (parts := _parts(dict(zip(names, kinds.items(), strict=True)), request)):
        return _joined(parts)
    raise InputError(
        f"the folder {folder} holds {'several data files' if only_data else 'texts and data files'}"
        f" ({', '.join(names[:4])}): name one file, or give {flag('format')} folder to read "
        "every file as a text"
    )


def read_zip(path: Path, format: str | None, request: Request) -> Corpus | Documents:
    """Read a temporary copy of the contents. Errors and warnings name the zip file instead."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        _unpack(path, folder, request.encoding)
        try:
            files = visible_files(Path(folder))
            if len(files) == 1 and format != "folder":
                found = read_file(files[0], format, request)
            else:  # The name of the folder that was zipped is no label.
                zipped = os.path.commonpath([file.parent for file in files] or [Path(folder)])
                found = read_folder(Path(zipped), format, request)
        except InputError as error:
            raise InputError(str(error).replace(folder, str(path))) from error
    for warning in caught:
        warn(str(warning.message).replace(folder, str(path)))
    return found


def _unpack(path: Path, folder: str, encoding: str) -> None:
    # Windows writes the names in the encoding of its text files, and does not say which it is.
    names_in = None if encoding.lower().startswith("utf") else encoding
    damaged = refusing(f"cannot unpack {path}")
    with damaged, zipfile.ZipFile(path, metadata_encoding=names_in) as archive:
        check_archive(path, archive)
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise InputError(f"{path} is locked with a password; unpack it first")
        archive.extractall(folder)


def visible_files(folder: Path, ancestors: tuple[Path, ...] = ()) -> list[Path]:
    """Every file below ``folder`` that is not hidden or a saved result, in order of name."""
    if folder.resolve() in ancestors:  # This is a link back to a folder that is being read.
        return []
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
    files = []
    for entry in entries:
        if entry.name.startswith((".", "~$")) or entry.name.lower() in _SYSTEM_FILES:
            continue
        if entry.name.lower().endswith(".npz") and entry.is_file() and _is_saved_result(entry):
            continue
        if entry.is_dir():
            files += visible_files(folder / entry.name, (*ancestors, folder.resolve()))
        elif entry.is_file():
            files.append(folder / entry.name)
        else:
            raise InputError(f"cannot read {entry.path}: it is a broken link or not a regular file")
    return files


def _is_saved_result(file: os.DirEntry[str]) -> bool:
    """Whether this is a model or the like, which people save beside the texts that it came from."""
    with suppress(InputError):  # A damaged file stays, so that a message names it.
        return saved_kind(file) not in (None, "corpus")
    return False


def _document_files(folder: Path, files: list[Path], encoding: str) -> Documents:
    """Read each file as one document, whose label is the sub-folder that holds it."""
    for file in files:
        formats.refuse_unreadable_kind(file)
    depth = len(folder.parts)
    names = [file.parts[depth:] for file in files]
    labels = [parts[-2] if len(parts) > 1 else "" for parts in names]
    return Documents(
        [read_text(file, encoding, is_one_document=True) for file in files],
        ["/".join(parts) for parts in names],
        labels if any(labels) else None,
    )


def _files(folder: Path, request: Request) -> list[Path]:
    files = [file for file in visible_files(folder) if not _JOB_FILE.fullmatch(file.name)]
    if request.second_table:
        table = Path(request.second_table.path).resolve()
        return [file for file in files if file.name != table.name or file.resolve() != table]
    return files


def _data_files(files: list[Path], format: str | None, request: Request) -> dict[Path, str]:
    """The files that hold many documents each, and their formats."""
    kinds = {}
    is_small = len(files) <= _MOST_FILES_TO_INSPECT
    may_be_tables = request.asks_for_table and formats.look_like_tables(files, request.encoding, 1)
    for file in (file for file in files if not _is_companion(file, request)):
        kind = format or format_by_name(file)
        if not kind and is_small:
            kind = formats.detect_format(file, request.encoding)
        if kind in (None, "lines") and not format:
            kind = "tsv" if may_be_tables else None
        if kind:
            kinds[file] = kind
    return kinds


def _is_companion(file: Path, request: Request) -> bool:
    parts = file.name.lower().split(".")
    is_vocabulary = request.vocabulary and file.resolve() == request.vocabulary.resolve()
    return bool(is_vocabulary) or "vocab" in parts or parts[0] in _NOTE_NAMES


def _parts(files: dict[str, tuple[Path, str]], request: Request) -> dict[str, Documents]:
    """The texts of each file that has any. If one file holds counts, there are none."""
    parts = {}
    for name, (file, kind) in files.items():
        try:
            part = read_file(file, kind, request) if file.stat().st_size else None
        except NoRowsError:
            continue
        if isinstance(part, Corpus):
            return {}
        if part:
            parts[name] = part
    return parts


def _joined(parts: dict[str, Documents]) -> Documents:
    texts = [text for part in parts.values() for text in part.texts]
    ids = [f"{name}:{own}" for name, part in parts.items() for own in part.ids]
    labels = [label for part in parts.values() for label in part.labels or [""] * len(part.texts)]
    # Types are found once all the rows are together, so that the files cannot disagree.
    columns: Columns = {}
    for name in dict.fromkeys(name for part in parts.values() for name in part.columns):
        own = [part.columns.get(name) for part in parts.values()]
        values = [
            value
            for piece, part in zip(own, parts.values(), strict=True)
            for value in _values(piece, len(part.texts))
        ]
        has_commas = any(isinstance(one, Cells) and one.may_have_decimal_commas for one in own)
        columns[name] = Cells(values, ids.__getitem__, has_commas)
    return Documents(texts, ids, labels if any(labels) else None, columns)


def _values(column: "Cells | pd.Series | None", size: int) -> list[Any]:
    if column is None:
        return [None] * size
    return column.values if isinstance(column, Cells) else cells_of(column)
