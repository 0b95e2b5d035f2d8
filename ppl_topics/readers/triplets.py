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

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.counts import canonical_counts, check_size, counts_from_entries, whole_ids
from ppl_topics.errors import InputError
from ppl_topics.readers import text_files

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
            lines = block.split("\n")[start - first :]
            try:
                numbers = text_files.parse_numbers(unread := iter(lines), width, comments="%")
            except ValueError as error:  # NumPy stops at the fault, so it is in the last line read.
                at = len(lines) - len(list(unread)) - 1
                raise InputError(
                    f"{self.path}, line {start + at}: expected {width} numbers, "
                    f"not {lines[at].strip()!r:.40}"
                ) from error
            found += len(numbers)
            yield numbers
        if found != self.num_entries:
            raise InputError(
                f"{self.where}the header promises {self.num_entries:,} entries, "
                f"and the file has {found:,}"
            )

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

    def parts(self, part_size: int) -> Iterator[Corpus]:
        """Yield the documents of a file that has them in order, ``part_size`` at a time."""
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
            yield Corpus(self.counts(entries, docs, done), None, range(first + 1, docs.stop + 1))
            done += len(entries)


def open_uci(path: Path, encoding: str) -> TripletFile:
    layout = ["documents"], ["words"], ["non-zero counts"]
    return TripletFile(path, encoding, *_header(path, encoding, "UCI", *layout))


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
    names = ["rows", "columns"] if is_dense else ["rows", "columns", "entries"]
    line, rows, columns, *stated = _header(path, encoding, "Matrix Market", names)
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
    if is_symmetric:
        return canonical_counts(counts + counts.T - sparse.diags(counts.diagonal(), dtype=float))
    return counts


def _header(path: Path, encoding: str, kind: str, *layout: list[str]) -> list[int]:
    """The header's last line, and then its sizes. ``layout`` names those on each of its lines."""
    lines, line, sizes = _content(path, encoding), 1, []
    for names in layout:
        line, text = next(lines, (line, ""))
        if not re.fullmatch(r"\s+".join([r"\d{1,29}"] * len(names)), text):
            raise InputError(
                f"{path}, line {line}: a {kind} header has the number of {', '.join(names)} here, "
                f"not {text!r:.40}"
            )
        sizes += text.split()
    return [line, *map(int, sizes)]


def _content(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is not blank or a comment."""
    for number, line in text_files.numbered_lines(path, encoding):
        if text := line.partition("%")[0].strip():
            yield number, text
