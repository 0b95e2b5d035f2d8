"""CSV and TSV as spreadsheets save them: finding the separator, and the cells."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from ppl_topics.errors import InputError
from ppl_topics.readers.layout import (
    MOST_TITLE_ROWS,
    SAMPLE_ROWS,
    Rows,
    known_names,
    table_of_rows,
)
from ppl_topics.readers.source import read_text
from ppl_topics.readers.table import Table, TableOptions, flag, key

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\0"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'"((?>(?:[^"]++|"")*))"')
# R's write.table parts its quoted names by spaces unless it is told otherwise.
SPACED_HEADER = re.compile(r'"[^"\n]*"(?: "[^"\n]*")+\n"[^"\n]*" ')
_ONE_NAME_OVER_NUMBERED_ROWS = re.compile(r'"[^"\n]*"\n"1"([ ,;\t|])')


def read_delimited(path: Path, encoding: str, options: TableOptions, usual: str) -> Table:
    """``usual`` is the format's own separator."""
    text, delimiter = read_text(path, encoding), _checked_delimiter(options.delimiter)
    if declared := _SEPARATOR_LINE.match(text):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    earlier_limit = csv.field_size_limit(2**31 - 1)
    try:
        delimiter = delimiter or _find_delimiter(
            text, usual, known_names(options), options.skip_rows or ()
        )
        rows = _parse(path, _spare_quoted_na(text, delimiter), delimiter)
    finally:
        csv.field_size_limit(earlier_limit)
    is_quoted = re.match(r'\s*".*\n\s*"', text) is not None
    table = table_of_rows(path, rows, options, is_quoted=is_quoted)
    quotes_text = any(f'"{name}"' in text[:10_000] for name in table.names or () if name.isalnum())
    return replace(table, separator=delimiter, quotes_text=quotes_text)


def _spare_quoted_na(text: str, delimiter: str) -> str:
    """R quotes the text NA and not the missing value. A space keeps them apart after parsing."""
    inside = f"[^\n{re.escape(delimiter)}]"
    return re.sub(f'"NA"(?<!{inside}"NA")(?!{inside})', '"NA "', text)


def _checked_delimiter(delimiter: str | None) -> str | None:
    if delimiter in ("tab", "\\t"):
        return "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(f"{flag('delimiter')} must be one character or 'tab', not {delimiter!r}")
    return delimiter


def _reader(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text), delimiter=delimiter, strict=strict, skipinitialspace=delimiter != " "
    )


def _find_delimiter(text: str, usual: str, names: set[str], skipped: Collection[int]) -> str:
    """The separator that shows a known name and gives the most rows one width."""
    if SPACED_HEADER.match(text):
        return " "
    if numbered := _ONE_NAME_OVER_NUMBERED_ROWS.match(text):
        return numbered[1]

    def merit(delimiter: str) -> tuple[bool, float, bool]:
        numbered = enumerate(_reader(text, delimiter, False), 1)
        filled = (row for at, row in numbered if at not in skipped and any(map(str.strip, row)))
        rows = list(itertools.islice(filled, SAMPLE_ROWS))
        headers = [
            at
            for at, row in enumerate(rows[:MOST_TITLE_ROWS])
            if len(row) > 1 and not names.isdisjoint(map(key, row))
        ]
        rows = rows[min(headers, default=0) :]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        share = max(widths.values(), default=0) / max(len(rows), 1)
        shows_name = bool(headers) and 2 * widths.total() > len(rows)
        # Prose is full of commas, so a rarer separator that is on every row is the real one.
        return shows_name, share, delimiter == ("\t" if share == 1 else usual)

    merits = {delimiter: merit(delimiter) for delimiter in dict.fromkeys(usual + _SEPARATORS)}
    best = max(merits, key=merits.__getitem__)
    shows_name, share, _ = merits[best]
    first_lines = text.lstrip().split("\n", MOST_TITLE_ROWS)[:MOST_TITLE_ROWS]
    if not shows_name and any(key(line.strip('" ')) in names for line in first_lines):
        return _NO_SEPARATOR
    return best if shows_name or share > 0.5 else usual


def _parse(path: Path, text: str, delimiter: str) -> Rows:
    # Many TSV files are never quoted, and then a quotation mark is part of the text.
    unquoted = [line.split("\t") for line in text.split("\n")] if delimiter == "\t" else []
    widths = {len(row) for row in unquoted if row != [""]}
    if len(widths) != 1 or widths == {1}:
        rows: Rows = []
        try:
            rows.extend(_reader(text, delimiter, strict=True))
            return rows
        except csv.Error as error:
            if not unquoted or 1 in {len(row) for row in unquoted[MOST_TITLE_ROWS:] if row[0]}:
                raise InputError(
                    f"{path}, row {len(rows) + 1}: a quotation mark is not closed, or is not "
                    f"doubled inside a quoted cell ({error})"
                ) from error
    return [[_unquote(cell) for cell in row] for row in unquoted]


def _unquote(cell: str) -> str:
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell
