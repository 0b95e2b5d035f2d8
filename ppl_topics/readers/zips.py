"""A zip file, read as the file or the folder that it holds."""

import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ppl_topics.corpus.input_warnings import warn
from ppl_topics.corpus.sizes import check_archive
from ppl_topics.errors import InputError, InputWarning
from ppl_topics.readers.folders import visible_files


@contextmanager
def unpacked(path: Path, encoding: str) -> Iterator[Path]:
    """Yield a temporary copy of the contents. Errors and warnings name the zip file instead."""
    with tempfile.TemporaryDirectory() as folder:
        _unpack(path, Path(folder), encoding)
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", InputWarning)
                yield _innermost(Path(folder))
        except InputError as error:
            raise InputError(str(error).replace(folder, str(path))) from error
        for warning in caught:
            warn(str(warning.message).replace(folder, str(path)))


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


def _innermost(folder: Path) -> Path:
    """The only file, or else the folder that was zipped, since its name is no label."""
    files = visible_files(folder)
    tops = {file.relative_to(folder).parts[0] for file in files}
    if len(files) == 1:
        return files[0]
    return _innermost(folder / tops.pop()) if len(tops) == 1 else folder
