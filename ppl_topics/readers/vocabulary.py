"""Vocabulary files. One line too many shifts every word, so a doubtful line is always named."""

import itertools
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ppl_topics.corpus.file_names import find_vocabulary, suffix_of
from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.table import TableOptions, are_numbers, id_key, is_number
from ppl_topics.corpus.tables.usual_names import name_key
from ppl_topics.errors import InputError
from ppl_topics.readers.delimited import parse_rows, unquoted
from ppl_topics.readers.formats import refuse_fence
from ppl_topics.readers.headers import MOST_TITLE_ROWS
from ppl_topics.readers.records import parse_json
from ppl_topics.readers.text_files import read_lines, read_text

_HEADER_NAMES = {*usual_names.WORD, "vocab", "vocabulary"}
# These head a column in R's packages, but may as well be the first word of a plain list.
_COLUMN_NAMES = {"feature", "features", "lemma", "stem", "x"}
_ID_NAMES = {"id", "index", "wordid", "termid", "tokenid"}
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_TITLE = re.compile(r"^\W*$|[ =]|,$")
_COMMENT = re.compile(r"# .*[^\d\s].*")

Rows = dict[int, list[str]]  # The cells of each line, by its number.


@dataclass(frozen=True)
class Vocabulary:
    """The words of a file. Unless it gives their ids, the first may turn out to be a header."""

    path: Path
    words: list[str]
    has_ids: bool

    def words_for(self, counts: Path, format: str, num_docs: int, num_words: int) -> list[str]:
        """The words of a count file. There may be more than it has columns, if some are unused."""
        words, suffix, spare = self.words, suffix_of(self.path), len(self.words) - num_words
        first, is_table = name_key(words[0]), suffix in _SEPARATORS
        # The programs that give a list the suffix .vocab write no header.
        may_have_header = not self.has_ids and suffix != ".vocab"
        # R and pandas head an unnamed column x, V1 or 0, which in a plain list are likelier words.
        unnamed = (*_COLUMN_NAMES, "v1", "0") if is_table else ()
        is_header = may_have_header and first in (*_HEADER_NAMES, *unnamed)
        states_width = format not in ("ldac", "svmlight")
        could_be_turned = format in ("mm", "npz") and len(words) == num_docs
        if is_header and (spare == 1 if states_width else spare > 0 and is_table):
            return words[1:]
        if spare < 0 or (spare and (could_be_turned or (states_width and may_have_header))):
            raise InputError(
                f"{self.path} has {len(words):,} words, and {counts} has "
                + (f"{num_words:,}" if states_width else f"word id {num_words - 1}, counted from 0")
                + f"; if its rows are the words, give {flag('words_in')} rows" * could_be_turned
                + f"; if {words[0]!r:.30} is a header, remove it" * (spare == 1)
            )
        if not spare or self.has_ids or states_width:
            return words
        doubt = (
            f"{self.path}, line 1: {words[0]!r:.30} may be a header, which would shift the "
            f"words, since {counts} never uses the last word. Remove that line if it is one"
        ) + ", or give the file the suffix .vocab if it is a word" * may_have_header
        is_title = " " in words[0] and " " not in words[-1] + words[len(words) // 2]
        is_suspect = may_have_header and (spare == 1 or is_title or first in _COLUMN_NAMES)
        if is_header or (is_table and is_suspect):
            raise InputError(doubt)
        if is_suspect or (spare == 1 and first in _HEADER_NAMES):
            warn(doubt)
        return words


def read_vocabulary(counts: Path, given: Path | None, encoding: str) -> Vocabulary | None:
    """Read the given file, or the one beside the counts: a list, a table with ids, or JSON."""
    if not (path := given or find_vocabulary(counts)):
        return None
    suffix = suffix_of(path)
    if suffix != ".vocab":
        refuse_fence(path, encoding)
    read = _table if suffix in _SEPARATORS else _json if suffix == ".json" else _list
    rows = read(path, encoding)
    width = len(next(iter(rows.values())))
    for number, row in rows.items():
        if not any(row):
            raise InputError(f"{path}, line {number}: a blank line, where each line is a word id")
        if len(row) != width:
            raise InputError(f"{path}, line {number}: {len(row)} cells, and the first has {width}")
    numbered = _in_order(path, rows) if width > 1 else [(n, row[0]) for n, row in rows.items()]
    line_of: dict[str, int] = {}
    for number, word in numbered:
        if not word or "\n" in word:
            raise InputError(
                f"{path}, line {number}: the word is missing, or runs over several lines"
            )
        if line_of.setdefault(word, number) != number:
            raise InputError(f"{path}, line {number}: {word!r} is also on line {line_of[word]}")
    return Vocabulary(path, list(line_of), has_ids=width > 1 or suffix == ".json")


def _table(path: Path, encoding: str) -> Rows:
    """The rows of a CSV or TSV file, from its header on if it has one."""
    text = "\n".join(read_lines(path, encoding).values())
    cells = _cells(path, text, _SEPARATORS[suffix_of(path)]) or [[]]
    rows = list(enumerate(cells, 1))
    if len(rows) > 1 and len(cells[0]) == 1 < len(cells[1]) and cells[0][0].isdecimal():
        return dict(rows[1:])  # gensim puts the number of documents first.
    for start, (_, row) in enumerate(rows[:MOST_TITLE_ROWS]):
        names = set(map(name_key, row))
        if names & _HEADER_NAMES and names & _ID_NAMES:  # With ids, an empty row shifts nothing.
            return {number: row for number, row in rows[start:] if any(row)}
        if names & _HEADER_NAMES and all(_TITLE.search(",".join(row)) for _, row in rows[:start]):
            return dict(rows[start:])
    return dict(rows)


def _json(path: Path, encoding: str) -> Rows:
    stored = parse_json(path, read_text(path, encoding))
    if stored and isinstance(stored, dict):
        return {at: [str(cell).strip() for cell in row] for at, row in enumerate(stored.items(), 1)}
    if stored and isinstance(stored, list) and all(isinstance(word, str) for word in stored):
        return {at: [word.strip()] for at, word in enumerate(stored, 1)}
    raise InputError(f"{path} must hold a list of words, or a mapping of words and ids")


def _list(path: Path, encoding: str) -> Rows:
    """The lines of any other file. Words may hold spaces, so only numbers show a separator."""
    lines = [line.strip(" ") for line in read_lines(path, encoding).values()]
    # Some programs state the number of words first, and people write comments.
    is_size = lines[0] == str(len(lines) - 1) != "1" and not any(map(str.isdecimal, lines[1:]))
    start = (
        1 if is_size and lines[1:] else len([*itertools.takewhile(_COMMENT.fullmatch, lines[:-1])])
    )
    # gensim puts the number of documents above its table.
    first = start + (len(lines) > start + 1 and lines[start].isdecimal())
    for separator in "\t,; :":
        if all(separator in line for line in lines[first:]):
            with suppress(InputError):  # In a plain list, a quotation mark is part of a word.
                rows = _cells(path, "\n".join(lines[first:]), separator, delimiter=separator)
                is_even = len(rows) == len(lines) - first and len(set(map(len, rows))) == 1
                have_numbers = all(any(map(is_number, row)) for row in rows[1:] or rows)
                if is_even and have_numbers and len(rows[0]) > 1:
                    return dict(enumerate(rows, first + 1))
    words = [line.strip() for line in lines[start:]]
    are_quoted = all(word != unquoted(word) for word in words)
    return {
        at: [unquoted(word) if are_quoted else word] for at, word in enumerate(words, start + 1)
    }


def _cells(path: Path, text: str, usual: str, delimiter: str | None = None) -> list[list[str]]:
    rows, _ = parse_rows(path, text, _HEADER_NAMES, usual, TableOptions(delimiter=delimiter))
    return [[cell.strip() for cell in row] for row in rows]


def _in_order(path: Path, rows: Rows) -> list[tuple[int, str]]:
    """The line and the word of each row of several cells, in the order of their ids."""
    names = [name_key(cell) for cell in rows[min(rows)]]
    if len(rows) > 1 and not (names[0] and any(map(is_number, names))):
        rows = dict(list(rows.items())[1:])
    else:
        names = [""] * len(names)
    columns = list(zip(*rows.values(), strict=True))
    candidates = (
        [at for at, name in enumerate(names) if name in _HEADER_NAMES]
        or [at for at, name in enumerate(names) if name in _COLUMN_NAMES]
        or [at for at, column in enumerate(columns) if not are_numbers(column)]
    )
    if len(candidates) != 1:
        raise InputError(
            f"{path}: cannot tell which of its columns holds the words; head it 'word'"
        )
    word_at = candidates[0]
    numbered = list(zip(rows, columns[word_at], strict=True))
    for at, name in enumerate(names):
        cells = [] if at == word_at or name in usual_names.COUNT else [*map(id_key, columns[at])]
        odd = [cell for cell in cells if not cell.isdecimal()]
        if name in _ID_NAMES and 0 < len(odd) < len(cells):
            raise InputError(f"{path}: {odd[0]!r:.30} is no id; ids must count from 0 or 1")
        if odd or not cells:
            continue
        ids, is_likely = list(map(int, cells)), at < word_at or name in _ID_NAMES
        rising = sorted(ids)
        if rising[0] <= 1 and rising == list(range(rising[0], rising[0] + len(ids))):
            if rising[0] == 1 and not is_likely and ids != rising:
                raise InputError(
                    f"{path}: its numbers may be ids or counts; head them 'id' or 'count'"
                )
            return [word for _, word in sorted(zip(ids, numbered, strict=True))]
        if is_likely and (rising[0] == 0 or len(set(ids)) == len(ids)) and ids != rising[::-1]:
            raise InputError(f"{path}: its ids must count from 0 or 1, with no gap and no repeat")
    return numbered
