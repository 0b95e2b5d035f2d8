"""Writing counts in the formats that other topic-model tools read."""

import gzip
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from scipy import sparse

from ppl_topics.corpus import file_names
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike, atomic_write, check_writable

_NOT_IN_TEXT = re.compile(r"[\x00\ufeff\ud800-\udfff]")


def write_counts(
    counts: sparse.csr_matrix, vocabulary: list[str] | None, path: PathLike, format: str | None
) -> None:
    target = Path(path)
    format = file_names.checked_format(format) if format else file_names.format_by_name(target)
    if format not in _WRITERS:
        raise InputError(
            f"cannot write {path}: give format= (--format) as one of {', '.join(_WRITERS)}"
        )
    check_writable(target)
    if format != "mm" and counts.dtype.kind == "f":
        warn(
            f"{path} gets fractional counts, and other readers of the {format} format expect "
            "whole numbers; round them, or write Matrix Market (mm)"
        )
    files: dict[Path, Iterable[str]] = {target: _WRITERS[format](counts)}
    if vocabulary is not None:
        files[file_names.own_vocabulary_path(target)] = _vocabulary_lines(vocabulary)
    elif stale := file_names.find_vocabulary(target):
        raise InputError(
            f"cannot write {path}: the corpus has no words, and {stale} would be read as its words"
        )
    # Neither file replaces an earlier one until both are written.
    with ExitStack() as stack:
        for name, lines in files.items():
            file: Any = stack.enter_context(atomic_write(name))
            if file_names.is_gzip(name):
                file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
            file.writelines(line.encode() for line in lines)
            file.flush()


def _vocabulary_lines(vocabulary: list[str]) -> Iterator[str]:
    for word in vocabulary:
        if word != word.strip() or len(word.splitlines()) != 1 or _NOT_IN_TEXT.search(word):
            raise InputError(f"the word {word!r} cannot be a line of a vocabulary file; use save()")
        yield f"{word}\n"


def _documents(counts: sparse.csr_matrix) -> Iterator[list[tuple[int, float]]]:
    for start, end in itertools.pairwise(counts.indptr):
        words, values = counts.indices[start:end].tolist(), counts.data[start:end].tolist()
        yield list(zip(words, values, strict=True))


def _triplets(counts: sparse.csr_matrix) -> Iterator[str]:
    for doc, pairs in enumerate(_documents(counts), 1):
        yield "".join(f"{doc} {word + 1} {count}\n" for word, count in pairs)


def _uci(counts: sparse.csr_matrix) -> Iterator[str]:
    yield f"{counts.shape[0]}\n{counts.shape[1]}\n{counts.nnz}\n"
    yield from _triplets(counts)


def _matrix_market(counts: sparse.csr_matrix) -> Iterator[str]:
    # "real" even for whole counts, since gensim reads no other banner.
    yield "%%MatrixMarket matrix coordinate real general\n"
    yield f"{counts.shape[0]} {counts.shape[1]} {counts.nnz}\n"
    yield from _triplets(counts)


def _ldac(counts: sparse.csr_matrix) -> Iterator[str]:
    for pairs in _documents(counts):
        yield " ".join([str(len(pairs)), *(f"{word}:{count}" for word, count in pairs)]) + "\n"


_WRITERS = {"uci": _uci, "ldac": _ldac, "mm": _matrix_market}
