"""CSV and TSV as spreadsheets save them. This is the one place that finds a separator.

The csv module parses them. pandas' ``read_csv`` is not used, since it takes an extra column for
an index and joins rows at an unclosed quotation mark, both in silence.
"""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.tables.table import Table, TableOptions
from ppl_topics.corpus.tables.usual_names import name_key
from ppl_topics.errors import InputError
from ppl_topics.readers.headers import (
    MOST_TITLE_ROWS,
    SAMPLE_ROWS,
    Rows,
    header_names,
    table_of_rows,
)
from ppl_topics.readers.text_files import read_text

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\0"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_LINE = re.compile(r".*\n|.+")
_QUOTED_CELL = re.compile(r'"((?>(?:[^"]++|"")*))"')
# R's write.table parts its quoted names by spaces unless it is told otherwise.
SPACED_HEADER = re.compile(r'"[^"\n]*"(?: "[^"\n]*")+\n"[^"\n]*" ')
_ONE_NAME_OVER_NUMBERED_ROWS = re.compile(r'"[^"\n]*"\n"1"([ ,;\t|])')


class Split(NamedTuple):
    """How well a separator parts the first rows into columns. The greatest is the best.

    Attributes:
        shows_name: It lays bare a known name, above rows that it also parts.
        share: The share of the rows to which it gives one width.
    """

    shows_name: bool
    share: float
    is_preferred: bool
    separator: str


def read_delimited(path: Path, encoding: str, options: TableOptions, usual: str) -> Table:
    """Read a table whose format has the separator ``usual``, though the file may have another."""
    text = read_text(path, encoding)
    rows, separator = parse_rows(path, text, header_names(options), usual, options)
    top = _SEPARATOR_LINE.sub("", text[:10_000], 1)
    table = table_of_rows(path, rows, options, is_quoted=bool(re.match(r'\s*".*\n\s*"', top)))
    quotes_text = any(f'"{name}"' in top for name in table.names or () if name.isalnum())
    return replace(table, separator=separator, quotes_text=quotes_text)


def parse_rows(
    path: Path, text: str, names: Collection[str], usual: str, options: TableOptions
) -> tuple[Rows, str]:
    """The cells and their separator. ``names`` are those by which a header shows itself."""
    separator = _checked_delimiter(options.delimiter)
    if declared := _SEPARATOR_LINE.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    separator = separator or _find_separator(text, usual, names, options.skip_rows or ())
    # R quotes the text NA and not the missing value. A space keeps them apart after parsing.
    inside = f"[^\n{re.escape(separator)}]"
    text = re.sub(f'"NA"(?<!{inside}"NA")(?!{inside})', '"NA "', text)
    return _parse(path, text, separator), separator


def best_split(
    text: str, usual: str, names: Collection[str], skipped: Collection[int] = ()
) -> Split:
    def split(separator: str) -> Split:
        with _reader(text, separator, strict=False) as reader:
            kept = (row for at, row in enumerate(reader, 1) if at not in skipped)
            rows = list(itertools.islice((r for r in kept if any(map(str.strip, r))), SAMPLE_ROWS))
        headers = [
            at
            for at, row in enumerate(rows[:MOST_TITLE_ROWS])
            if len(row) > 1 and any(name_key(cell) in names for cell in row)
        ]
        rows = rows[min(headers, default=0) :]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        share = max(widths.values(), default=0) / max(len(rows), 1)
        shows_name = bool(headers) and 2 * widths.total() > len(rows)
        # Prose is full of commas, so a tab that is on every row is the real separator.
        return Split(shows_name, share, separator == ("\t" if share == 1 else usual), separator)

    return max(map(split, dict.fromkeys(usual + _SEPARATORS)), key=lambda found: found[:-1])


def unquoted(cell: str) -> str:
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _checked_delimiter(delimiter: str | None) -> str | None:
    if delimiter in ("tab", "\\t"):
        return "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(f"{flag('delimiter')} must be one character or 'tab', not {delimiter!r}")
    return delimiter


def _find_separator(text: str, usual: str, names: Collection[str], skipped: Collection[int]) -> str:
    if SPACED_HEADER.match(text):
        return " "
    if numbered := _ONE_NAME_OVER_NUMBERED_ROWS.match(text):
        return numbered[1]
    best = best_split(text, usual, names, skipped)
    if best.shows_name:
        return best.separator
    top = itertools.islice(re.finditer(r"\S.*", text), MOST_TITLE_ROWS)
    if any(name_key(line[0].strip('" ')) in names for line in top):
        return _NO_SEPARATOR  # The table has one column, whose cells may hold any separator.
    return best.separator if best.share > 0.5 else usual


@contextmanager
def _reader(text: str, separator: str, *, strict: bool) -> Iterator[Iterator[list[str]]]:
    """Yield a reader that takes cells of any size. The csv module's limit is global."""
    earlier_limit = csv.field_size_limit(2**31 - 1)
    lines = (line[0] for line in _LINE.finditer(text))  # StringIO would copy the text fourfold.
    try:
        yield csv.reader(
            lines, delimiter=separator, strict=strict, skipinitialspace=separator != " "
        )
    finally:
        csv.field_size_limit(earlier_limit)


def _parse(path: Path, text: str, separator: str) -> Rows:
    # Many TSV files are never quoted, and then a quotation mark is part of the text.
    plain = [line.split("\t") for line in text.split("\n")] if separator == "\t" else []
    widths = {len(row) for row in plain if row != [""]}
    if len(widths) != 1 or widths == {1}:
        rows: Rows = []
        try:
            with _reader(text, separator, strict=True) as reader:
                rows.extend(reader)
            return rows
        except csv.Error as error:
            if not plain or 1 in {len(row) for row in plain[MOST_TITLE_ROWS:] if row[0]}:
                raise InputError(
                    f"{path}, row {len(rows) + 1}: a quotation mark is not closed, or is not "
                    "doubled inside a quoted cell"
                ) from error
    return [list(map(unquoted, row)) for row in plain]
