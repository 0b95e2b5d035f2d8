"""UCI bag of words and Matrix Market: sizes in a header, then lines of "document word count".

SciPy's ``mmread`` is not used, since it reads the counts ``2,5`` and ``1 234`` as 2 and 1.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float
from scipy import sparse

from ppl_topics.corpus.counts import canonical_counts, check_size, counts_from_entries, whole_ids
from ppl_topics.errors import InputError
from ppl_topics.readers import text_files

_UCI_HEADER = ("documents", "words", "non-zero counts")
_SIZE = re.compile(r"\d{1,29}")
_BANNER = re.compile(
    r"%%matrixmarket\s+matrix\s+(coordinate|array)\s+"
    r"(real|double|integer|unsigned-integer|pattern)\s+(general|symmetric)"
)

Entries = Float[np.ndarray, "entries width"]


@dataclass(frozen=True)
class TripletFile:
    """A file whose header has been read. The header ends on the line ``header_line``."""

    path: Path
    encoding: str
    header_line: int
    num_docs: int
    num_words: int
    num_entries: int

    @property
    def where(self) -> str:
        return f"{self.path}, line {self.header_line}: "

    def blocks(self, width: int = 3) -> Iterator[Entries]:
        found = 0
        for first, block in text_files.read_blocks(self.path, self.encoding):
            start = max(first, self.header_line + 1)
            numbers = self._parsed(block.split("\n")[start - first :], start, width)
            found += len(numbers)
            yield numbers
        if found != self.num_entries:
            raise InputError(
                f"{self.where}the header promises {self.num_entries:,} entries, "
                f"and the file has {found:,}"
            )

    def _parsed(self, lines: list[str], first: int, width: int) -> Entries:
        try:
            return text_files.parse_numbers(lines, width, comments="%")
        except ValueError:
            # NumPy's row numbers leave out blank lines, so each line is tried by itself.
            for number, line in enumerate(lines, first) if len(lines) > 1 else ():
                self._parsed([line], number, width)
            raise InputError(
                f"{self.path}, line {first}: expected {width} numbers, not {lines[0].strip()!r:.40}"
            ) from None

    def entries(self, width: int = 3) -> Entries:
        check_size(self.num_docs, self.num_words, self.num_entries, self.where)
        return np.concatenate(list(self.blocks(width)))

    def counts(self, entries: Entries, docs: range, first_entry: int = 0) -> sparse.csr_matrix:
        """The rows ``docs`` of the matrix. ``first_entry`` entries of the file come before them."""

        def locate(entry: int) -> str:
            lines = (n for n, _ in _content(self.path, self.encoding) if n > self.header_line)
            return f"{self.path}, line {next(itertools.islice(lines, first_entry + entry, None))}"

        rows, words = (whole_ids(ids, locate) for ids in entries.T[:2])
        rows -= docs.start
        shape = len(docs), self.num_words
        return counts_from_entries(rows, words, entries[:, 2], shape, locate, first_id=1)

    def parts(self, part_size: int) -> Iterator[tuple[range, sparse.csr_matrix]]:
        """Yield the rows of a file that is in order of document, ``part_size`` at a time."""
        # A stream may be of any length, but not of empty documents that a damaged header claims.
        check_size(max(self.num_docs - self.num_entries, 1), self.num_words, where=self.where)
        blocks, waiting, done = self.blocks(), np.empty((0, 3)), 0
        for first in range(0, self.num_docs, part_size):
            docs = range(first, min(first + part_size, self.num_docs))
            # The last part reads on to the end of the file, so that a stray entry is refused.
            limit = docs.stop if docs.stop < self.num_docs else np.inf
            pieces = [waiting]
            while (
                not (pieces[-1][:, 0] > limit).any() and (block := next(blocks, None)) is not None
            ):
                pieces.append(block)
            entries = np.concatenate(pieces)
            entries, waiting = np.split(entries, [np.append(entries[:, 0] > limit, True).argmax()])
            if ((entries[:, 0] >= 1) & (entries[:, 0] <= first)).any():
                raise InputError(
                    f"{self.path} is not in order of document, so it cannot be streamed"
                )
            yield docs, self.counts(entries, docs, done)
            done += len(entries)


def open_uci(path: Path, encoding: str) -> TripletFile:
    header = list(itertools.islice(_content(path, encoding), len(_UCI_HEADER)))
    for (line, text), name in zip(header, _UCI_HEADER, strict=False):
        if not _SIZE.fullmatch(text):
            raise InputError(
                f"{path}, line {line}: a UCI header has the number of {name} here, not {text!r:.40}"
            )
    if len(header) < len(_UCI_HEADER):
        raise InputError(f"{path} ends before the three lines of a UCI header do")
    return TripletFile(path, encoding, header[-1][0], *(int(text) for _, text in header))


def read_uci(path: Path, encoding: str) -> sparse.csr_matrix:
    file = open_uci(path, encoding)
    return file.counts(file.entries(), range(file.num_docs))


def read_matrix_market(path: Path, encoding: str) -> sparse.csr_matrix:
    first = next(iter(text_files.first_lines(path, encoding).values()), "").strip()
    if not (banner := _BANNER.fullmatch(first.lower())):
        raise InputError(
            f"{path}, line 1: expected a banner such as '%%MatrixMarket matrix coordinate real "
            f"general', not {first!r:.70}"
        )
    is_dense, is_symmetric = banner[1] == "array", banner[3] == "symmetric"
    line, text = next(_content(path, encoding), (1, ""))
    expected = ["rows", "columns"] if is_dense else ["rows", "columns", "entries"]
    if len(sizes := text.split()) != len(expected) or not all(map(_SIZE.fullmatch, sizes)):
        raise InputError(f"{path}, line {line}: expected the numbers of {', '.join(expected)}")
    rows, columns, *stated = map(int, sizes)
    if is_symmetric and rows != columns:
        raise InputError(f"{path}, line {line}: a symmetric matrix must be square")
    num_cells = rows * (rows + 1) // 2 if is_symmetric else rows * columns
    file = TripletFile(path, encoding, line, rows, columns, stated[0] if stated else num_cells)

    entries = file.entries(width=1 if is_dense else 2 if banner[2] == "pattern" else 3)
    if is_dense:
        words, docs = np.triu_indices(rows) if is_symmetric else divmod(np.arange(num_cells), rows)
        entries = np.column_stack([docs + 1, words + 1, entries])
    elif banner[2] == "pattern":
        entries = np.column_stack([entries, np.ones(len(entries))])
    counts = file.counts(entries, range(rows))
    if not is_symmetric:
        return counts
    with text_files.errors_naming(path):
        return canonical_counts(counts + counts.T - sparse.diags(counts.diagonal(), dtype=float))


def _content(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is not blank or a comment."""
    for number, line in text_files.numbered_lines(path, encoding):
        if text := line.partition("%")[0].strip():
            yield number, text
