"""Exporting tables that are safe to open in a spreadsheet."""

import codecs
import csv
import os
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from ppl_topics.files import PathLike, atomic_write

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_table(
    target: PathLike | TextIO,
    header: Sequence[object],
    rows: Iterable[Iterable[object]],
    *,
    delimiter: str | None = None,
) -> None:
    """Write CSV, or TSV to a path that ends in .tsv. A file is written atomically, in UTF-8.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    if not isinstance(target, str | os.PathLike):
        _write(target, chain([header], rows), delimiter or ",")
        return
    by_suffix = "\t" if Path(target).suffix.lower() in (".tsv", ".tab") else ","
    with atomic_write(target) as file:
        stream = codecs.getwriter("utf-8")(file, "backslashreplace")
        _write(stream, chain([header], rows), delimiter or by_suffix)


def _write(stream: Any, rows: Iterable[Iterable[object]], delimiter: str) -> None:
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # The csv module leaves a lone carriage return unquoted, where it would start a new row.
    text = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
