"""UCI bag of words and Matrix Market: sizes in a header, then "document word count" lines."""

import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float
from scipy import sparse

from ppl_topics.data.counts import canonical_counts, check_size, counts_from_entries
from ppl_topics.data.readers.source import naming, open_text
from ppl_topics.errors import InputError

_UCI_HEADER = ("documents", "words", "non-zero counts")


def read_uci(path: Path, encoding: str) -> sparse.csr_matrix:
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
    last_line = header[-1][0]
    check_size(num_docs, num_words, num_entries, f"{path}, lines 1 to {last_line}: ")
    entries = _numbers(path, encoding, last_line, num_entries, width=3)
    return _counts(path, encoding, last_line, entries, (num_docs, num_words))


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
            if number > after_line and (fields := line.partition("%")[0].split()):
                yield number, fields


def _numbers(
    path: Path, encoding: str, header_line: int, num_entries: int, width: int
) -> Float[np.ndarray, "entries width"]:
    with open_text(path, encoding) as file, warnings.catch_warnings(action="ignore"):
        # Reading a gzip file by blocks is twice as quick as by lines.
        blocks = iter(lambda: file.read(2**20) + file.readline(), "")
        lines = itertools.chain.from_iterable(
            block.removesuffix("\n").split("\n") for block in blocks
        )
        try:
            numbers = np.loadtxt(lines, comments="%", skiprows=header_line, ndmin=2)
        except ValueError:
            numbers = None
    if numbers is None or (numbers.size and numbers.shape[1] != width):
        # NumPy's row numbers leave out blank lines, so the slow way finds the line.
        for line, fields in _content(path, encoding, header_line):
            if len(fields) != width or not all(map(_is_number, fields)):
                raise InputError(
                    f"{path}, line {line}: expected {width} numbers, not {' '.join(fields)!r:.40}"
                )
        raise InputError(f"{path}: the lines after line {header_line} are not all numbers")
    if len(numbers) != num_entries:
        raise InputError(
            f"{path}, line {header_line}: the header promises {num_entries:,} entries, "
            f"and the file has {len(numbers):,}"
        )
    return numbers.reshape(-1, width)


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
) -> sparse.csr_matrix:
    def locate(entry: int) -> str:
        line, _ = next(itertools.islice(_content(path, encoding, header_line), entry, None))
        return f"{path}, line {line}"

    with np.errstate(invalid="ignore"):
        ids = entries[:, :2].astype(np.int32)
    unusable = (ids != entries[:, :2]).any(axis=1)
    if unusable.any():
        raise InputError(
            f"{locate(int(unusable.argmax()))}: ids must be whole numbers within the header's sizes"
        )
    return counts_from_entries(ids[:, 0], ids[:, 1], entries[:, 2], shape, locate, first_id=1)
