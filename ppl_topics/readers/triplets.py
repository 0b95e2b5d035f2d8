"""UCI bag of words and Matrix Market: sizes in a header, then "document word count" lines."""

import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float
from scipy import sparse

from ppl_topics.corpus.counts import canonical_counts, check_size, counts_from_entries
from ppl_topics.errors import InputError
from ppl_topics.readers.source import naming, open_text, refuse_fence, refuse_nul

_UCI_HEADER = ("documents", "words", "non-zero counts")


def read_uci(path: Path, encoding: str) -> sparse.csr_matrix:
    num_docs, num_words, num_entries, last_line = read_uci_header(path, encoding)
    check_size(num_docs, num_words, num_entries, f"{path}, lines 1 to {last_line}: ")
    entries = _numbers(path, encoding, last_line, num_entries, width=3)
    return _counts(path, encoding, last_line, entries, (num_docs, num_words))


def read_uci_parts(path: Path, encoding: str, part_size: int) -> Iterator[sparse.csr_matrix]:
    """The rows of a UCI file that is in order of document, ``part_size`` at a time."""
    num_docs, num_words, num_entries, last_line = read_uci_header(path, encoding)
    # A stream may be of any length, but not of empty documents that a damaged header claims.
    check_size(max(num_docs - num_entries, 1), num_words, where=f"{path}, lines 1 to {last_line}: ")
    blocks = _blocks_of_numbers(path, encoding, last_line, num_entries, width=3)
    waiting, done = np.empty((0, 3)), 0
    for first in range(0, num_docs, part_size):
        end = min(first + part_size, num_docs)
        limit = end if end < num_docs else np.inf  # the last part reads to the file's end
        pieces = [waiting]
        while not (pieces[-1][:, 0] > limit).any() and (block := next(blocks, None)) is not None:
            pieces.append(block)
        entries = np.concatenate(pieces)
        beyond = entries[:, 0] > limit
        entries, waiting = np.split(entries, [beyond.argmax() if beyond.any() else len(entries)])
        if ((entries[:, 0] >= 1) & (entries[:, 0] <= first)).any():
            raise InputError(f"{path} is not in order of document, so it cannot be streamed")
        shape = (end - first, num_words)
        yield _counts(path, encoding, last_line, entries, shape, first_doc=first, first_entry=done)
        done += len(entries)


def read_uci_header(path: Path, encoding: str) -> tuple[int, int, int, int]:
    """The numbers of documents, words and entries, and the line on which the header ends."""
    header = list(itertools.islice(_content(path, encoding), len(_UCI_HEADER)))
    for (line, fields), name in zip(header, _UCI_HEADER, strict=False):
        if len(fields) != 1 or not _is_size(fields[0]):
            raise InputError(
                f"{path}, line {line}: a UCI header has the number of {name} here, "
                f"not {' '.join(fields)!r:.40}"
            )
    if len(header) < len(_UCI_HEADER):
        raise InputError(f"{path} ends before the three lines of a UCI header do")
    num_docs, num_words, num_entries = (int(fields[0]) for _, fields in header)
    return num_docs, num_words, num_entries, header[-1][0]


def read_matrix_market(path: Path, encoding: str) -> sparse.csr_matrix:
    """Parsed here and not by SciPy, so that sizes are checked first and faults have a line."""
    layout, field, symmetry = _banner(path, encoding)
    line, fields = next(_content(path, encoding), (1, []))
    expected = ["rows", "columns"] + ["entries"] * (layout == "coordinate")
    if len(fields) != len(expected) or not all(map(_is_size, fields)):
        raise InputError(f"{path}, line {line}: expected the numbers of {', '.join(expected)}")
    rows, columns, *stated = map(int, fields)
    is_symmetric = symmetry == "symmetric"
    if is_symmetric and rows != columns:
        raise InputError(f"{path}, line {line}: a symmetric matrix must be square")
    dense_entries = rows * (rows + 1) // 2 if is_symmetric else rows * columns
    num_entries = stated[0] if stated else dense_entries
    check_size(rows, columns, num_entries, f"{path}, line {line}: ")

    width = 1 if layout == "array" else 2 if field == "pattern" else 3
    entries = _numbers(path, encoding, line, num_entries, width)
    if layout == "array":
        words, docs = (
            np.triu_indices(rows) if is_symmetric else np.divmod(np.arange(num_entries), rows)
        )
        entries = np.column_stack([docs + 1, words + 1, entries])
    elif field == "pattern":
        entries = np.column_stack([entries, np.ones(num_entries)])
    counts = _counts(path, encoding, line, entries, (rows, columns))
    if not is_symmetric:
        return counts
    with naming(path):
        return canonical_counts(counts + counts.T - sparse.diags(counts.diagonal(), dtype=float))


def _banner(path: Path, encoding: str) -> tuple[str, str, str]:
    with open_text(path, encoding) as file:
        banner = next(filter(str.strip, file), "").strip()
    refuse_nul(path, banner)
    refuse_fence(path, 1, banner)
    match banner.lower().split():
        case [
            "%%matrixmarket",
            "matrix",
            "coordinate" | "array" as layout,
            "real" | "double" | "integer" | "unsigned-integer" | "pattern" as field,
            "general" | "symmetric" as symmetry,
        ]:
            return layout, field, symmetry
    raise InputError(
        f"{path}, line 1: expected a banner such as '%%MatrixMarket matrix coordinate real "
        f"general', not {banner!r:.70}"
    )


def _is_size(field: str) -> bool:
    return field.isdecimal() and len(field) < 30


def _content(path: Path, encoding: str, after_line: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The number and fields of each line that is not blank or a comment."""
    with open_text(path, encoding) as file:
        for number, line in enumerate(file, 1):
            refuse_nul(path, line, number)
            refuse_fence(path, number, line)
            if number > after_line and (fields := line.partition("%")[0].split()):
                yield number, fields


def _numbers(
    path: Path, encoding: str, header_line: int, num_entries: int, width: int
) -> Float[np.ndarray, "entries width"]:
    blocks = _blocks_of_numbers(path, encoding, header_line, num_entries, width)
    return np.concatenate([np.empty((0, width)), *blocks])


def _blocks_of_numbers(
    path: Path, encoding: str, header_line: int, num_entries: int, width: int
) -> Iterator[Float[np.ndarray, "entries width"]]:
    found = 0
    with open_text(path, encoding) as file:
        for _ in range(header_line):
            file.readline()
        # Reading a gzip file by blocks is twice as quick as by lines.
        while block := file.read(2**20) + file.readline():
            try:
                with warnings.catch_warnings(action="ignore"):
                    numbers = np.loadtxt(block.split("\n"), comments="%", ndmin=2)
            except ValueError:
                raise _bad_line(path, encoding, header_line, width) from None
            if numbers.size and numbers.shape[1] != width:
                raise _bad_line(path, encoding, header_line, width)
            found += numbers.size // width
            yield numbers.reshape(-1, width)
    if found != num_entries:
        raise InputError(
            f"{path}, line {header_line}: the header promises {num_entries:,} entries, "
            f"and the file has {found:,}"
        )


def _bad_line(path: Path, encoding: str, header_line: int, width: int) -> InputError:
    # NumPy's row numbers leave out blank lines, so the slow way finds the line.
    for line, fields in _content(path, encoding, header_line):
        if len(fields) != width or not all(map(_is_number, fields)):
            return InputError(
                f"{path}, line {line}: expected {width} numbers, not {' '.join(fields)!r:.40}"
            )
    return InputError(f"{path}: the lines after line {header_line} are not all numbers")


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _counts(
    path: Path,
    encoding: str,
    header_line: int,
    entries: Float[np.ndarray, "entries 3"],
    shape: tuple[int, int],
    first_doc: int = 0,
    first_entry: int = 0,
) -> sparse.csr_matrix:
    def locate(entry: int) -> str:
        lines = _content(path, encoding, header_line)
        line, _ = next(itertools.islice(lines, first_entry + entry, None))
        return f"{path}, line {line}"

    with np.errstate(invalid="ignore"):
        ids = entries[:, :2].astype(np.int32)
    unusable = (ids != entries[:, :2]).any(axis=1)
    if unusable.any():
        raise InputError(
            f"{locate(int(unusable.argmax()))}: ids must be whole numbers within the header's sizes"
        )
    return counts_from_entries(
        ids[:, 0] - first_doc, ids[:, 1], entries[:, 2], shape, locate, first_id=1
    )
