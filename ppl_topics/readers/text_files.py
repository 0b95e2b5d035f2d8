"""Reading a text or gzip file. This is the one place where bytes become text."""

import gzip
import io
import itertools
import warnings
import zlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from ppl_topics.corpus.file_names import is_gzip, suffix_of
from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.sizes import check_document, check_unpacked
from ppl_topics.errors import InputError

_ENCODING_HINT = (
    "save it as UTF-8, or name its encoding with encoding= (--encoding), "
    "such as gb18030, latin-1 or utf-16"
)
_BLOCK_CHARACTERS = 2**16
_SAMPLE_LINES = 40


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, TypeError) as error:
        raise InputError(f"unknown {flag('encoding')} {encoding!r}") from error


def read_blocks(
    path: Path, encoding: str, *, is_one_document: bool = False
) -> Iterator[tuple[int, str]]:
    """Yield the text in blocks of whole lines, each with the number of its first line."""
    line, previous = 1, ""
    try:
        for block in _decoded(path, encoding, is_one_document):
            line, previous = line + previous.count("\n"), block
            if (place := block.find("\0")) >= 0:
                line += block.count("\n", 0, place)
                raise InputError(
                    f"{path}, line {line}: a NUL byte, which text does not hold. Remove it; or, "
                    f"if the file is full of them, {_ENCODING_HINT}"
                )
            yield line, block.lstrip("\ufeff") if line == 1 else block
    except UnicodeError as error:
        raise InputError(f"{path} is not {encoding} text: {_ENCODING_HINT}") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a truncated or damaged gzip file: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _decoded(path: Path, encoding: str, is_one_document: bool) -> Iterator[str]:
    """Yield whole lines, and stop as soon as the file or one document passes its limit."""
    with io.FileIO(path) as packed:
        unpacked: Any = gzip.GzipFile(fileobj=packed) if is_gzip(path) else packed
        with io.TextIOWrapper(unpacked, encoding) as file:
            pieces: list[str] = []
            line_start, has_more = 0, True
            while has_more:
                piece = file.read(_BLOCK_CHARACTERS)
                size, has_more = unpacked.tell(), len(piece) == _BLOCK_CHARACTERS
                if is_one_document:
                    check_document(str(path), size)
                elif suffix_of(path) != ".json":  # JSON may hold all its records on one line.
                    check_document(f"a line of {path}", size - line_start)
                if unpacked is not packed:
                    check_unpacked(path, size, packed.tell())
                if not is_one_document and (end := piece.rfind("\n") + 1):
                    yield "".join([*pieces, piece[:end]])
                    pieces, piece, line_start = [], piece[end:], size
                pieces.append(piece)
            yield "".join(pieces)


def read_text(path: Path, encoding: str, *, is_one_document: bool = False) -> str:
    return "".join(text for _, text in read_blocks(path, encoding, is_one_document=is_one_document))


def numbered_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield each line with the number that an editor shows, and hold only a block in memory."""
    for first, block in read_blocks(path, encoding):
        yield from enumerate(block.removesuffix("\n").split("\n") if block else (), first)


def read_lines(path: Path, encoding: str) -> dict[int, str]:
    """All lines by their numbers, without the blank ones at the end."""
    lines = dict(numbered_lines(path, encoding))
    while lines and not lines[len(lines)].strip():
        lines.popitem()
    if not lines:
        raise InputError(f"{path} is empty")
    return lines


def first_lines(
    path: Path, encoding: str, skipped: Collection[int] | None = None
) -> dict[int, str]:
    """The first lines that are not blank, from which a file's layout is told."""
    lines = numbered_lines(path, encoding)
    kept = ((at, line) for at, line in lines if line.strip() and at not in (skipped or ()))
    return dict(itertools.islice(kept, _SAMPLE_LINES))


def parse_numbers(lines: Iterable[str], width: int, **syntax: Any) -> Float[np.ndarray, "N width"]:
    """The numbers on these lines. NumPy raises a ValueError unless each has ``width`` of them."""
    with warnings.catch_warnings(action="ignore"):  # NumPy warns if there are no lines.
        return np.loadtxt(lines, [("row", float, (width,))], ndmin=1, **syntax)["row"]


def without_rows(
    path: Path, numbered: dict[int, Any], skipped: Collection[int] | None
) -> dict[int, Any]:
    if not skipped:
        return numbered
    if max(skipped) > (last := max(numbered, default=0)):
        raise InputError(
            f"{path}: {flag('skip_rows')} names row {max(skipped)}, and the last is {last}"
        )
    return {number: row for number, row in numbered.items() if number not in skipped}
