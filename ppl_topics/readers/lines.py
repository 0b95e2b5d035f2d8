"""Plain text with one document a line, and MALLET's and GibbsLDA++'s forms of it."""

import re
from collections.abc import Collection
from pathlib import Path

from ppl_topics.corpus.tables.table import RowNumbers
from ppl_topics.corpus.tables.texts import Documents
from ppl_topics.errors import InputError
from ppl_topics.readers.text_files import read_lines, without_rows


def read_document_lines(
    path: Path, format: str, encoding: str, skipped: Collection[int] | None
) -> Documents:
    lines = without_rows(path, read_lines(path, encoding), skipped)
    if format == "low":
        return _counted_lines(path, lines)
    filled = {number: line for number, line in lines.items() if line.strip()}
    if format == "mallet":
        return _mallet_lines(path, filled)
    return Documents(list(filled.values()), RowNumbers(filled))


def _mallet_lines(path: Path, lines: dict[int, str]) -> Documents:
    """Each line has a name, a label and the text. With tabs between them they may hold spaces."""
    rows = []
    for number, line in lines.items():
        has_tabs = line.count("\t") > 1
        fields = line.split("\t", 2) if has_tabs else re.split(r"[\s,]+", line.strip(), maxsplit=2)
        if len(fields) < 2:
            raise InputError(f"{path}, line {number}: expected a name, a label and a text")
        rows.append([*fields, ""])
    return Documents([row[2] for row in rows], [row[0] for row in rows], [row[1] for row in rows])


def _counted_lines(path: Path, lines: dict[int, str]) -> Documents:
    """The first line has the number of documents, and each later one a document's words."""
    stated = lines.pop(min(lines, default=0), "").strip()
    if stated != str(len(lines)):
        raise InputError(
            f"{path}, line 1: expected the number of documents, {len(lines)}, not {stated!r:.20}"
        )
    return Documents([line.split() for line in lines.values()], RowNumbers(lines))
