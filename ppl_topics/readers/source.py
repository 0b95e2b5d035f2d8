"""What every reader shares: opening a file as text, and the form of documents not yet counted."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from ppl_topics.corpus.sizes import check_document, check_unpacked
from ppl_topics.errors import InputError
from ppl_topics.readers.table import Columns, flag

ENCODING_HINT = "name its encoding with encoding= (--encoding), such as gb18030, latin-1 or utf-16"
FENCE = re.compile(r"\s*(?:`{3,}|~{3,})[\w-]*\s*")
BLOCK = 2**16  # bytes
_FAILURES = UnicodeError, OSError, EOFError, zlib.error


@dataclass(frozen=True)
class Documents:
    """Strings or token lists, before counting."""

    texts: list[Any]
    ids: Sequence[object]
    labels: list[str] | None = None
    columns: Columns = field(default_factory=dict)


def is_gzip(path: Path) -> bool:
    return path.name[-3:].lower() == ".gz"


def plain_name(path: Path) -> str:
    """The file's name without .gz."""
    return path.stem if is_gzip(path) else path.name


def suffix_of(path: Path) -> str:
    stem, dot, suffix = path.name.lower().removesuffix(".gz").rpartition(".")
    return dot + suffix if stem else ""


def checked_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, TypeError) as error:
        raise InputError(f"unknown encoding= (--encoding) {encoding!r}") from error
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Yield a text or gzip file's text. Whatever fails while it is read is an `InputError`."""
    try:
        with io.TextIOWrapper(io.BufferedReader(_Limited(path), BLOCK), encoding) as file:
            yield file
    except _FAILURES as error:
        raise _explained(error, path, encoding) from error


class _Limited(io.RawIOBase):
    """A file's bytes, unpacked. It stops as soon as they, or one line, pass their limit."""

    def __init__(self, path: Path, *, is_one_document: bool = False) -> None:
        self._path, self._is_one_document, self._size, self._line = path, is_one_document, 0, 0
        self._packed = io.FileIO(path)
        self._file = gzip.GzipFile(fileobj=self._packed) if is_gzip(path) else self._packed

    def readable(self) -> bool:
        return True

    def block(self, size: int = BLOCK) -> bytes:
        block = self._file.read(size)
        self._size += len(block)
        if self._is_one_document:
            check_document(str(self._path), self._size)
        elif suffix_of(self._path) != ".json":  # which may hold all its records on one line
            end = max(block.rfind(b"\n"), block.rfind(b"\r"))
            self._line = self._line + len(block) if end < 0 else len(block) - end - 1
            check_document(f"a line of {self._path}", self._line)
        if self._file is not self._packed:
            check_unpacked(self._path, self._size, self._packed.tell())
        return block

    def readinto(self, buffer: Any) -> int:
        block = self.block(len(buffer))
        buffer[: len(block)] = block
        return len(block)

    def close(self) -> None:
        if hasattr(self, "_packed"):  # the file may not have opened
            self._packed.close()
        super().close()


def _explained(error: Exception, path: Path, encoding: str) -> InputError:
    if isinstance(error, UnicodeError):
        return InputError(f"{path} is not {encoding.removesuffix('-sig')} text: {ENCODING_HINT}")
    if isinstance(error, OSError) and not isinstance(error, gzip.BadGzipFile):
        return InputError(f"cannot read {path}: {error.strerror}")
    return InputError(f"{path} is a truncated or damaged gzip file: {error}")


def read_text(path: Path, encoding: str, *, is_one_document: bool = False) -> str:
    # The same text as `open_text` gives, without the buffers that cost more than a small file.
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    try:
        with _Limited(path, is_one_document=is_one_document) as file:
            text = decoder.decode(b"".join(iter(file.block, b"")), final=True)
    except _FAILURES as error:
        raise _explained(error, path, encoding) from error
    refuse_nul(path, text)
    return text.removeprefix("\ufeff")


def refuse_nul(path: Path, text: str, first_line: int = 1) -> None:
    if (place := text.find("\0")) >= 0:
        line = first_line + text.count("\n", 0, place)
        raise InputError(
            f"{path}, line {line}: a NUL byte, which text does not hold. Remove it; or, if the "
            f"file is full of them, {ENCODING_HINT}"
        )


def refuse_fence(path: Path, number: int, line: str) -> None:
    """Data that was copied from a chat or a web page often comes with the marks around it."""
    if FENCE.fullmatch(line):
        raise InputError(
            f"{path}, line {number}: {line.strip()!r:.20} is a Markdown code fence, not data; "
            "remove the fence's two lines, and anything outside them"
        )


def without_rows(
    path: Path, numbered: dict[int, Any], skipped: Collection[int] | None
) -> dict[int, Any]:
    if not skipped:
        return numbered
    if max(skipped) > max(numbered, default=0):
        raise InputError(
            f"{path}: {flag('skip_rows')} names row {max(skipped)}, and the last is "
            f"{max(numbered, default=0)}"
        )
    return {number: row for number, row in numbered.items() if number not in skipped}


def read_lines(path: Path, encoding: str) -> list[str]:
    """The lines as an editor numbers them, without the blank ones at the end."""
    text = read_text(path, encoding).rstrip()
    if not text:
        raise InputError(f"{path} is empty")
    return text.split("\n")


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the source's name before the message of an `InputError` that lacks it."""
    try:
        yield
    except InputError as error:
        if str(source) in str(error):
            raise
        raise InputError(f"{source}: {error}") from error
