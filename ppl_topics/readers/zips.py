"""A zip file, read as the file or the folder that it holds."""

import os
import tempfile
import warnings
import zipfile
from pathlib import Path

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.corpus.sizes import check_archive
from ppl_topics.corpus.tables.texts import Documents
from ppl_topics.errors import InputError, InputWarning
from ppl_topics.readers.files import read_file
from ppl_topics.readers.folders import read_folder, visible_files
from ppl_topics.readers.request import Request


def read_zip(path: Path, format: str | None, request: Request) -> Corpus | Documents:
    """Read a temporary copy of the contents. Errors and warnings name the zip file instead."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        _unpack(path, Path(folder), request.encoding)
        try:
            found = _read_innermost(Path(folder), format, request)
        except InputError as error:
            raise InputError(str(error).replace(folder, str(path))) from error
    for warning in caught:
        warn(str(warning.message).replace(folder, str(path)))
    return found


def _unpack(path: Path, folder: Path, encoding: str) -> None:
    # Windows writes the names in the encoding of its text files, and does not say which it is.
    names_in = None if encoding.lower().startswith("utf") else encoding
    try:
        with zipfile.ZipFile(path, metadata_encoding=names_in) as archive:
            check_archive(path, archive)
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise InputError(f"{path} is locked with a password; unpack it first")
            archive.extractall(folder)
    except InputError:
        raise
    except Exception as error:  # zipfile and zlib raise a dozen kinds on damaged bytes.
        raise InputError(f"cannot unpack {path} ({' '.join(str(error).split())})") from error


def _read_innermost(folder: Path, format: str | None, request: Request) -> Corpus | Documents:
    """Read the only file, or else the folder that was zipped, since its name is no label."""
    files = visible_files(folder)
    if len(files) == 1 and format != "folder":
        return read_file(files[0], format, request)
    shared = os.path.commonpath([file.parent for file in files] or [folder])
    return read_folder(Path(shared), format, request)
