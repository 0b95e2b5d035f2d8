"""From the rows of a sheet to a table. This is the one place that finds a table's header."""

import itertools
import re
from collections import Counter
from pathlib import Path

from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.date_cells import is_date
from ppl_topics.corpus.tables.table import (
    ABSENT,
    Table,
    TableOptions,
    counts_up,
    is_blank,
    is_missing_mark,
    is_number,
    stripped,
)
from ppl_topics.corpus.tables.usual_names import name_key
from ppl_topics.errors import InputError
from ppl_topics.readers.text_files import without_rows

SAMPLE_ROWS = 200
MOST_TITLE_ROWS = 10
MARKDOWN_RULE = re.compile(r"\|(?: ?:?-+:? ?\|)+|:?-{3,}:? ?(?:\| ?:?-{3,}:? ?)+")
_LONGEST_NAME = 120
_MOST_UNMARKED_TITLES = 2
_ROW_NAMES = {*usual_names.WORD, *usual_names.DOCUMENT}
_USUAL_NAMES = {*usual_names.PROSE, *usual_names.LABEL, *_ROW_NAMES}

Rows = list[list[str]]


def header_names(options: TableOptions) -> set[str]:
    """The names by which a header shows itself."""
    return _USUAL_NAMES | _asked_names(options)


def _asked_names(options: TableOptions) -> set[str]:
    wanted = (options.text_column, options.id_column, options.label_column)
    return {name_key(name) for name in wanted if name and not str(name).isdecimal()}


def table_of_rows(path: Path, rows: Rows, options: TableOptions, is_quoted: bool = False) -> Table:
    """Leave out titles and empty rows. The others keep the numbers that a spreadsheet shows."""
    numbered = {
        number: row
        for number, row in without_rows(path, dict(enumerate(rows, 1)), options.skip_rows).items()
        if any(map(str.strip, row))
    }
    for number, row in list(itertools.islice(numbered.items(), MOST_TITLE_ROWS)):
        if MARKDOWN_RULE.fullmatch("|".join(row)):
            del numbered[number]
    if not numbered:
        raise InputError(f"{path} is empty")
    first, *below = numbered.values()
    if options.header is False:
        start = None
    elif _lacks_corner(first, below, is_quoted):
        first.insert(0, "")
        start = 0
    else:
        start = _find_header(path, dict(itertools.islice(numbered.items(), SAMPLE_ROWS)), options)
    if start is None:
        width = Counter(map(len, numbered.values())).most_common(1)[0][0]
        return Table(path, None, _columns(path, numbered, width), list(numbered))

    header = [first, *below][start]
    width = _extent(header)
    # Files that were joined end to end repeat their header. One cell may just be an answer.
    after_header = itertools.islice(numbered.items(), start + 1, None)
    body = {number: row for number, row in after_header if row != header or width == 1}
    if all(len(row) == len(header) for row in body.values()):
        width = len(header)  # The last columns may have no names.
    names, columns = list(map(stripped, header)), _columns(path, body, width)
    # A sheet may start some columns in, or have empty ones between.
    used = [at for at in range(width) if names[at] or not all(map(is_blank, columns[at]))]
    return Table(path, [names[at] for at in used], [columns[at] for at in used], list(body))


def _columns(path: Path, numbered: dict[int, list[str]], width: int) -> list[list[object]]:
    for number, row in numbered.items():
        if len(row) > width and _extent(row) > width:
            raise InputError(
                f"{path}, row {number}: {_extent(row)} cells in a table of {width} "
                "columns, so it has an extra column; name that in the header, quote text that "
                f"holds the separator, give {flag('delimiter')} or {flag('skip_rows')}, "
                "or give format=lines (--format) for one document a line"
            )
    rows = numbered.values()
    return [[row[at] if at < len(row) else ABSENT for row in rows] for at in range(width)]


def _extent(row: list[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max(index for index, cell in enumerate(row, 1) if cell.strip())


def _lacks_corner(first: list[str], below: Rows, is_quoted: bool) -> bool:
    """Whether the header has no cell for the row names, as R's write.table leaves it."""
    if not below or any(len(row) != len(first) + 1 for row in below) or not all(first):
        return False
    names = [row[0] for row in below]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in below):
        return False
    if all(map(str.isdecimal, names)) and is_quoted:
        return True
    # Otherwise this may be a title, or a header that leaves the last column unnamed.
    if len(first) == 1 or name_key(first[0]) in _ROW_NAMES:
        return False
    are_counts = all(is_number(cell) for row in below[:SAMPLE_ROWS] for cell in row[1:])
    are_names = " " not in "".join(names) and _USUAL_NAMES.isdisjoint(map(name_key, below[0]))
    return are_counts or (is_quoted and are_names)


def _find_header(path: Path, numbered: dict[int, list[str]], options: TableOptions) -> int | None:
    """The header's position below any title rows, or None if the first row is already data."""
    rows = list(numbered.values())
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    corner, *row_names = [row[0].strip() for row in rows]
    if max(filled) == 1:
        start = _header_of_one_column(path, numbered, options)
    elif not corner and row_names and counts_up(row_names):
        start = 0
    else:
        start = _header_by_name(rows, filled, header_names(options))
    if start is not None:
        return start

    # No name is known, so the first row below the titles is compared with its columns.
    titles = itertools.takewhile(lambda row: _extent(row) == 1, rows[:-1][:MOST_TITLE_ROWS])
    start = len(list(titles)) if max(filled) > 1 else 0
    first, below = rows[start], rows[start + 1 :]
    columns = [[row[index] for row in below if index < len(row)] for index in range(len(first))]
    cells = [(cell, column) for cell, column in zip(first, columns, strict=True) if cell.strip()]
    if options.header or any(itertools.starmap(_is_name_above_values, cells)):
        return start
    # pandas and R head unnamed columns with their numbers, which could as well be a row of counts.
    heads = [cell for cell, _ in cells]
    numbers_columns = counts_up(heads, [0]) or (
        len(heads) > 3 and not is_number(heads[0]) and counts_up(heads[1:], [1])
    )
    recurs = any(cell in column for cell, column in cells)
    are_ids = all(map(is_number, heads)) and len(set(heads)) == len(heads) and all(columns[0])
    if not first[0].strip() and (numbers_columns or are_ids or not recurs):
        return start
    is_data = recurs or any(_is_value(cell) or len(cell) > _LONGEST_NAME for cell in heads)
    if is_data and not (start or numbers_columns):
        return None
    raise InputError(
        f"{path}: cannot tell whether {', '.join(first)!r:.60} is a header; give header=True or "
        f"header=False (--header, --no-header), or {flag('skip_rows')} if it is a title"
    )


def _is_name_above_values(cell: str, column: list[str]) -> bool:
    """Whether most cells below this one are numbers, or are dates, and it is not."""
    below = [one for one in column if one.strip() and not is_missing_mark(one)]
    return not is_missing_mark(cell) and any(
        not fits(cell) and 2 * sum(map(fits, below)) > len(below) for fits in (is_number, _is_value)
    )


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _header_by_name(rows: Rows, filled: list[int], names: set[str]) -> int | None:
    """The first row that has a known name, is fuller than the titles, and spans the rows below."""
    too_narrow = None
    for start, row in enumerate(rows[:MOST_TITLE_ROWS]):
        below = [other for other in rows[start + 1 :] if other != row]
        if max(filled[:start], default=0) < filled[start] and _has_known_name(row, below, names):
            if 2 * sum(_extent(other) > len(row) for other in below) <= len(below):
                return start
            too_narrow = start if filled[start] > 1 else None
    return too_narrow


def _has_known_name(row: list[str], below: Rows, names: set[str]) -> bool:
    # A name that comes again in its column is a value, such as the label "review".
    recurs = [any(other[at : at + 1] == [cell] for other in below) for at, cell in enumerate(row)]
    known = {name_key(cell) for cell, again in zip(row, recurs, strict=True) if not again} & names
    # In a row that has such values, a cell such as "Message" is an answer.
    has_values = any(map(str.strip, itertools.compress(row, recurs)))
    is_answer = has_values and known <= set(usual_names.PROSE) - {"text"}
    return max(map(len, row)) <= _LONGEST_NAME and bool(known) and not is_answer


def _header_of_one_column(
    path: Path, numbered: dict[int, list[str]], options: TableOptions
) -> int | None:
    """In one column a title looks like an answer, and an answer such as "Message" like a header."""
    cells, numbers = ["".join(row).strip() for row in numbered.values()], list(numbered)
    keys = [name_key(cell) for cell in cells[:MOST_TITLE_ROWS]]
    if asked := _asked_names(options).intersection(keys):
        return min(map(keys.index, asked))
    start = next((place for place, name in enumerate(keys) if name in _USUAL_NAMES), None)
    is_one_word = cells[0].isascii() and not re.search(r"[\s.,!]", cells[0])
    heads_prose = is_one_word and 2 * sum(" " in cell for cell in cells[1:]) > len(cells) - 1
    if not start:
        return 0 if heads_prose else start
    gaps = [at for at in range(start, len(numbers)) if numbers[at] > numbers[at - 1] + 1]
    if gaps == [start]:  # An empty row sets the title apart.
        return start
    questions = [at for at, cell in enumerate(cells) if cell.endswith(("?", "？"))]
    if heads_prose or questions == [0] or (is_one_word and keys[start] != "text"):
        return 0
    if start > _MOST_UNMARKED_TITLES or options.header:
        return None
    warn(
        f"{path}: row {numbers[start]}, {cells[start]!r}, is read as the header, and what is "
        f"above it as a title; if not, give header= (--header, --no-header)"
    )
    return start
