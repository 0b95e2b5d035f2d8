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

_HEADERS = {
    "uci": "{}\n{}\n{}\n",
    "ldac": "",
    # The banner says "real" even for whole counts, since gensim reads no other.
    "mm": "%%MatrixMarket matrix coordinate real general\n{} {} {}\n",
}
_NOT_IN_TEXT = re.compile(r"[\x00\ufeff\ud800-\udfff]")


def write_counts(
    counts: sparse.csr_matrix, vocabulary: list[str] | None, path: PathLike, format: str | None
) -> None:
    target = Path(path)
    format = file_names.checked_format(format) if format else file_names.format_by_name(target)
    if format not in _HEADERS:
        raise InputError(
            f"cannot write {path}: give format= (--format) as one of {', '.join(_HEADERS)}"
        )
    check_writable(target)
    if format != "mm" and counts.dtype.kind == "f":
        warn(
            f"{path} gets fractional counts, and other readers of the {format} format expect "
            "whole numbers; round them, or write Matrix Market (mm)"
        )
    files: dict[Path, Iterable[str]] = {target: _count_lines(counts, format)}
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


def _count_lines(counts: sparse.csr_matrix, format: str) -> Iterator[str]:
    yield _HEADERS[format].format(*counts.shape, counts.nnz)
    for doc, (start, end) in enumerate(itertools.pairwise(counts.indptr), 1):
        words, values = counts.indices[start:end].tolist(), counts.data[start:end].tolist()
        pairs = zip(words, values, strict=True)
        if format == "ldac":
            yield f"{end - start}" + "".join(f" {word}:{count}" for word, count in pairs) + "\n"
        else:
            yield "".join(f"{doc} {word + 1} {count}\n" for word, count in pairs)
