"""CSV and TSV as spreadsheets save them: finding the separator and the header."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ppl_topics.data.readers import table
from ppl_topics.data.readers.source import read_text
from ppl_topics.data.readers.table import Table, TableOptions, flag, is_number, is_numeric, key
from ppl_topics.errors import InputError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\0"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')
_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 10
_LONGEST_NAME = 120
_USUAL_NAMES = {*table.TEXT_NAMES, *table.LABEL_NAMES, *table.WORD_NAMES, *table.DOCUMENT_NAMES}

Rows = list[list[str]]


def read_delimited(path: Path, encoding: str, options: TableOptions, usual: str) -> Table:
    """Rows are numbered as a spreadsheet shows them. ``usual`` is the format's own separator."""
    text, delimiter = read_text(path, encoding), _checked_delimiter(options.delimiter)
    if declared := _SEPARATOR_LINE.match(text):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    wanted = (options.text_column, options.id_column, options.label_column)
    names = _USUAL_NAMES | {key(name) for name in wanted if name and not str(name).isdecimal()}
    earlier_limit = csv.field_size_limit(2**31 - 1)
    try:
        delimiter = delimiter or _find_delimiter(text, usual, names)
        text = _spare_quoted_na(text, delimiter)
        numbered = {
            number: row
            for number, row in enumerate(_parse(path, text, delimiter), 1)
            if any(map(str.strip, row))
        }
    finally:
        csv.field_size_limit(earlier_limit)
    if not numbered:
        raise InputError(f"{path} is empty")
    found = _table(path, numbered, options.header, names)
    quotes_text = bool(found.names) and all(
        f'"{name}"' in text for name in found.names or () if name
    )
    return replace(found, separator=delimiter, quotes_text=quotes_text)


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


def _find_delimiter(text: str, usual: str, names: set[str]) -> str:
    """The separator that shows a known name and gives the most rows one width."""

    def merit(delimiter: str) -> tuple[bool, float, bool]:
        filled = (row for row in _reader(text, delimiter, False) if any(map(str.strip, row)))
        rows = list(itertools.islice(filled, _SAMPLE_ROWS))
        shows_name = any(
            len(row) > 1 and not names.isdisjoint(map(key, row)) for row in rows[:_MOST_TITLE_ROWS]
        )
        widths = Counter(len(row) for row in rows if len(row) > 1)
        share = max(widths.values(), default=0) / max(len(rows), 1)
        # Prose is full of commas, so a rarer separator that is on every row is the real one.
        return shows_name and share > 0.5, share, delimiter == ("\t" if share == 1 else usual)

    merits = {delimiter: merit(delimiter) for delimiter in dict.fromkeys(usual + _SEPARATORS)}
    best = max(merits, key=merits.__getitem__)
    shows_name, share, _ = merits[best]
    first_lines = text.lstrip().split("\n", _MOST_TITLE_ROWS)[:_MOST_TITLE_ROWS]
    if not shows_name and any(key(line.strip('" ')) in names for line in first_lines):
        return _NO_SEPARATOR
    return best if share > 0.5 else usual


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
            if not unquoted or 1 in {len(row) for row in unquoted[_MOST_TITLE_ROWS:] if row[0]}:
                raise InputError(
                    f"{path}, row {len(rows) + 1}: a quotation mark is not closed, or is not "
                    f"doubled inside a quoted cell ({error})"
                ) from error
    return [[_unquote(cell) for cell in row] for row in unquoted]


def _unquote(cell: str) -> str:
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _extent(row: list[str]) -> int:
    return max(index for index, cell in enumerate(row, 1) if cell.strip())


def _table(
    path: Path, numbered: dict[int, list[str]], header: bool | None, names: set[str]
) -> Table:
    rows, numbers = list(numbered.values()), list(numbered)
    start = None if header is False else _find_header(path, rows[:_SAMPLE_ROWS], header, names)
    if start is None:
        column_names, width = None, Counter(map(len, rows)).most_common(1)[0][0]
    else:
        width = _extent(rows[start])
        column_names = [table.tidy(name) for name in rows[start][:width]]
        # Files that were joined end to end repeat their header.
        numbers = [n for n in numbers[start + 1 :] if numbered[n] != rows[start]]
        if len(rows[start]) > width and all(len(numbered[n]) == len(rows[start]) for n in numbers):
            width = max([width, *(_extent(numbered[n]) for n in numbers)])
            column_names += [""] * (width - len(column_names))
    for number in numbers:
        if len(numbered[number]) > width and _extent(numbered[number]) > width:
            raise InputError(
                f"{path}, row {number}: {_extent(numbered[number])} cells in a table of {width} "
                f"columns; quote text that holds the separator, give {flag('delimiter')}, "
                "or give format=lines (--format) for one document a line"
            )
    body = [numbered[number][:width] for number in numbers]
    # A sheet may start some columns in, or have empty ones between.
    used = [
        index
        for index in range(width)
        if not column_names
        or column_names[index]
        or any(index < len(row) and row[index].strip() for row in body)
    ]
    if column_names and len(used) < width:
        column_names = [column_names[index] for index in used]
        body = [[row[index] for index in used if index < len(row)] for row in body]
    return Table(path, column_names, body, numbers, len(used))


def _find_header(path: Path, rows: Rows, header: bool | None, names: set[str]) -> int | None:
    """The header's position below any title rows, or None if the first row is already data."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    for start, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        below = [other for other in rows[start + 1 :] if other != row]
        is_below_titles = max(filled[:start], default=0) < filled[start] or max(filled) == 1
        spans_table = 2 * sum(_extent(other) > len(row) for other in below) <= len(below)
        if is_below_titles and spans_table and _has_known_name(row, below, names):
            return start
    titles = itertools.takewhile(lambda row: _extent(row) == 1, rows[:-1][:_MOST_TITLE_ROWS])
    start = len(list(titles)) if max(filled) > 1 else 0
    first, below = rows[start], rows[start + 1 :]
    columns = [[row[index] for row in below if index < len(row)] for index in range(len(first))]
    cells = [(cell, column) for cell, column in zip(first, columns, strict=True) if cell.strip()]
    if header or any(is_numeric(column) and not is_number(cell) for cell, column in cells):
        return start
    # pandas heads unnamed columns 0, 1, 2, ..., which could as well be a row of counts.
    counts_up = [cell for cell, _ in cells] == [str(index) for index in range(len(cells))]
    if not first[0].strip() and (counts_up or not any(cell in column for cell, column in cells)):
        return start
    if not (start or counts_up) and any(
        is_number(cell) or len(cell) > _LONGEST_NAME or cell in column for cell, column in cells
    ):
        return None
    raise InputError(
        f"{path}: cannot tell whether {', '.join(first)!r:.60} is a header; "
        "give header=True or header=False (--header, --no-header)"
    )


def _has_known_name(row: list[str], below: Rows, names: set[str]) -> bool:
    """A name that comes again in its column is a value, such as the label "review"."""
    return max(map(len, row)) <= _LONGEST_NAME and any(
        key(cell) in names and all(other[index : index + 1] != [cell] for other in below)
        for index, cell in enumerate(row)
    )
