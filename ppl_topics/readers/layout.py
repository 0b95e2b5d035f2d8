"""From the rows of a sheet to a table: finding its header below any titles, and its columns."""

import itertools
import re
from collections import Counter
from pathlib import Path

from ppl_topics.corpus.input_warnings import warn
from ppl_topics.errors import InputError
from ppl_topics.readers import table
from ppl_topics.readers.source import refuse_fence, without_rows
from ppl_topics.readers.table import Table, TableOptions, flag, is_number, is_numeric, key

SAMPLE_ROWS = 200
MOST_TITLE_ROWS = 10
_LONGEST_NAME = 120
_MOST_UNMARKED_TITLES = 2
# These show a header, though a table may have several and so they do not choose its text.
_PROSE_NAMES = {
    *table.TEXT_NAMES,
    *("comment", "comments", "answer", "answers", "response", "responses", "feedback", "tweet"),
}
_USUAL_NAMES = {*_PROSE_NAMES, *table.LABEL_NAMES, *table.WORD_NAMES, *table.DOCUMENT_NAMES}
MARKDOWN_RULE = re.compile(r"\|(?: ?:?-+:? ?\|)+|:?-{3,}:? ?(?:\| ?:?-{3,}:? ?)+")

Rows = list[list[str]]


def known_names(options: TableOptions) -> set[str]:
    """The names by which a header shows itself."""
    return _USUAL_NAMES | _asked_names(options)


def _asked_names(options: TableOptions) -> set[str]:
    wanted = (options.text_column, options.id_column, options.label_column)
    return {key(name) for name in wanted if name and not str(name).isdecimal()}


def table_of_rows(
    path: Path, rows: Rows, options: TableOptions, pad_to: int = 0, is_quoted: bool = False
) -> Table:
    """Rows are numbered as a spreadsheet shows them."""
    kept = without_rows(path, dict(enumerate(rows, 1)), options.skip_rows)
    numbered = {
        number: row + [""] * (pad_to - len(row))
        for number, row in kept.items()
        if any(map(str.strip, row))
    }
    for number, row in list(numbered.items())[:MOST_TITLE_ROWS]:
        if _extent(row) == 1:
            refuse_fence(path, number, row[0])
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
    return _table(path, numbered, start)


def _lacks_corner(first: list[str], below: Rows, is_quoted: bool) -> bool:
    """R's write.table gives the column of row names no cell in the header."""
    if not below or any(len(row) != len(first) + 1 for row in below) or not all(first):
        return False
    names = [row[0] for row in below]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in below):
        return False
    if all(map(str.isdecimal, names)) and is_quoted:
        return True
    # Otherwise this may be a title, or a header that leaves the last column unnamed.
    if len(first) == 1 or key(first[0]) in (*table.DOCUMENT_NAMES, *table.WORD_NAMES):
        return False
    are_counts = all(is_number(cell) for row in below[:SAMPLE_ROWS] for cell in row[1:])
    are_names = " " not in "".join(names) and _USUAL_NAMES.isdisjoint(map(key, below[0]))
    return are_counts or (is_quoted and are_names)


def _extent(row: list[str]) -> int:
    return max(index for index, cell in enumerate(row, 1) if cell.strip())


def _table(path: Path, numbered: dict[int, list[str]], start: int | None) -> Table:
    rows, numbers = list(numbered.values()), list(numbered)
    if start is None:
        column_names, width = None, Counter(map(len, rows)).most_common(1)[0][0]
    else:
        width = _extent(rows[start])
        column_names = [table.tidy(name) for name in rows[start][:width]]
        # Files that were joined end to end repeat their header. One cell may just be an answer.
        numbers = [n for n in numbers[start + 1 :] if numbered[n] != rows[start] or width == 1]
        if len(rows[start]) > width and all(len(numbered[n]) == len(rows[start]) for n in numbers):
            width = max([width, *(_extent(numbered[n]) for n in numbers)])
            column_names += [""] * (width - len(column_names))
    for number in numbers:
        if len(numbered[number]) > width and _extent(numbered[number]) > width:
            raise InputError(
                f"{path}, row {number}: {_extent(numbered[number])} cells in a table of {width} "
                "columns, so it has an extra column; name that in the header, quote text that "
                f"holds the separator, give {flag('delimiter')} or {flag('skip_rows')}, "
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


def _find_header(path: Path, numbered: dict[int, list[str]], options: TableOptions) -> int | None:
    """The header's position below any title rows, or None if the first row is already data."""
    rows, names = list(numbered.values()), known_names(options)
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if max(filled) == 1:
        start = _header_of_one_column(path, numbered, options)
    else:
        start = 0 if _heads_an_index(rows) else _header_by_name(rows, filled, names)
    if start is not None:
        return start
    titles = itertools.takewhile(lambda row: _extent(row) == 1, rows[:-1][:MOST_TITLE_ROWS])
    start = len(list(titles)) if max(filled) > 1 else 0
    first, below = rows[start], rows[start + 1 :]
    columns = [[row[index] for row in below if index < len(row)] for index in range(len(first))]
    cells = [(cell, column) for cell, column in zip(first, columns, strict=True) if cell.strip()]
    if options.header or any(is_numeric(column) and not is_number(cell) for cell, column in cells):
        return start
    # pandas and R head unnamed columns with their numbers, which could as well be a row of counts.
    heads = [cell for cell, _ in cells]
    counts_up = _counts_from(0, heads) or (
        len(heads) > 3 and not is_number(heads[0]) and _counts_from(1, heads[1:])
    )
    are_new = not any(cell in column for cell, column in cells)
    are_numbers = all(map(is_number, heads)) and len(set(heads)) == len(heads) and all(columns[0])
    if not first[0].strip() and (counts_up or are_new or are_numbers):
        return start
    if not (start or counts_up) and any(
        is_number(cell) or len(cell) > _LONGEST_NAME or cell in column for cell, column in cells
    ):
        return None
    raise InputError(
        f"{path}: cannot tell whether {', '.join(first)!r:.60} is a header; give header=True or "
        f"header=False (--header, --no-header), or {flag('skip_rows')} if it is a title"
    )


def _counts_from(first: int, cells: list[str]) -> bool:
    return cells == [str(number) for number in range(first, first + len(cells))]


def _heads_an_index(rows: Rows) -> bool:
    corner, *names = [row[0].strip() for row in rows]
    return not corner and bool(names) and (_counts_from(0, names) or _counts_from(1, names))


def _header_by_name(rows: Rows, filled: list[int], names: set[str]) -> int | None:
    too_narrow = None
    for start, row in enumerate(rows[:MOST_TITLE_ROWS]):
        below = [other for other in rows[start + 1 :] if other != row]
        if max(filled[:start], default=0) < filled[start] and _has_known_name(row, below, names):
            if 2 * sum(_extent(other) > len(row) for other in below) <= len(below):
                return start
            too_narrow = start if filled[start] > 1 else None
    return too_narrow


def _header_of_one_column(
    path: Path, numbered: dict[int, list[str]], options: TableOptions
) -> int | None:
    """Here a title looks like an answer, and an answer such as "Message" like a header."""
    cells, numbers = ["".join(row).strip() for row in numbered.values()], list(numbered)
    keys = [key(cell) for cell in cells[:MOST_TITLE_ROWS]]
    for names in _asked_names(options), _USUAL_NAMES.intersection(keys[:1]):
        if named := names.intersection(keys):
            return min(map(keys.index, named))
    start = next((place for place, name in enumerate(keys) if name in _USUAL_NAMES), None)
    if (
        start
        and numbers[start] > numbers[start - 1] + 1
        and numbers[-1] - numbers[start] < len(numbers) - start
    ):
        return start  # an empty row sets the title apart
    is_one_word = cells[0].isascii() and not re.search(r"[\s.,!]", cells[0])
    heads_prose = 2 * sum(" " in cell for cell in cells[1:]) > len(cells) - 1
    is_above_answer = bool(start) and keys[start or 0] != "text"
    is_question = cells[0].endswith(("?", "？")) and not any(
        cell.endswith(("?", "？")) for cell in cells[1:]
    )
    if (is_one_word and (heads_prose or is_above_answer)) or (is_question and start):
        return 0
    if start and start <= _MOST_UNMARKED_TITLES and not options.header:
        warn(
            f"{path}: row {numbers[start]}, {cells[start]!r}, is read as the header, and what is "
            f"above it as a title; if not, give header= (--header, --no-header)"
        )
        return start
    return None


def _has_known_name(row: list[str], below: Rows, names: set[str]) -> bool:
    """A name that comes again in its column is a value, such as the label "review"."""
    recurs = [any(other[at : at + 1] == [cell] for other in below) for at, cell in enumerate(row)]
    known = {key(cell) for cell, again in zip(row, recurs, strict=True) if not again} & names
    has_values = any(again and cell.strip() for cell, again in zip(row, recurs, strict=True))
    # Beside values, "Message" is one more.
    is_answer = has_values and known <= _PROSE_NAMES - {"text"}
    return max(map(len, row)) <= _LONGEST_NAME and bool(known) and not is_answer
