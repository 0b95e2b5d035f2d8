"""Vocabulary files, and how they are named after their count files."""

import csv
import itertools
import json
import re
from dataclasses import dataclass
from pathlib import Path

from ppl_topics.corpus.input_warnings import warn
from ppl_topics.errors import InputError
from ppl_topics.readers.layout import MOST_TITLE_ROWS
from ppl_topics.readers.source import plain_name, read_lines, refuse_fence, suffix_of
from ppl_topics.readers.table import COUNT_NAMES, WORD_NAMES, flag, is_number, is_numeric, key

_HEADER_NAMES = (*WORD_NAMES, "vocab", "vocabulary")
# These head a column in R's packages, but may as well be the first word of a plain list.
_COLUMN_NAMES = ("feature", "features", "lemma", "stem", "x")
_ID_NAMES = ("id", "index", "wordid", "termid", "tokenid")
_TABLE_SUFFIXES = (".csv", ".tsv")
_NO_WORD = re.compile(r"^\W*$|[ =]|[,;\t]$")
_COMMENT = re.compile(r"# .*[^\d\s].*")
_QUOTED = re.compile(r'".*"')


def own_vocabulary_path(counts_path: Path) -> Path:
    """vocab.NAME.txt for docword.NAME.txt, and FILE.vocab for any other FILE."""
    name = plain_name(counts_path)
    if name.lower().startswith("docword."):
        return counts_path.with_name("vocab" + name[len("docword") :])
    return counts_path.with_name(f"{name}.vocab")


def find_vocabulary(counts_path: Path) -> Path | None:
    name, stem = plain_name(counts_path), Path(plain_name(counts_path)).stem
    neighbours = {plain_name(path).lower(): path for path in counts_path.parent.iterdir()}
    for candidate in (
        own_vocabulary_path(counts_path).name,
        f"{counts_path.name}.vocab",
        f"{name}.vocab",
        f"{stem}.vocab",
        f"vocab.{stem}.txt",
        "vocab.txt",
    ):
        if candidate.lower() in neighbours:
            return neighbours[candidate.lower()]
    return None


@dataclass(frozen=True)
class Vocabulary:
    """The words of a file, of which the first may yet turn out to be a header.

    Attributes:
        has_ids: It gives each word's number, so it has no hidden header.
    """

    path: Path
    words: list[str]
    has_ids: bool

    @property
    def is_certain(self) -> bool:
        """Programs give a list this suffix, and they write no header."""
        return self.has_ids or suffix_of(self.path) == ".vocab"

    def of_matrix(self, counts_path: Path, num_words: int, num_docs: int | None) -> list[str]:
        """The words for a file that states how many it has. gensim leaves out unused last ones."""
        words = self.words
        could_be_turned = len(words) == num_docs
        if len(words) == num_words:
            return words
        if len(words) == num_words + 1 and self._opens_with_header:
            return words[1:]
        if len(words) > num_words and self.is_certain and not could_be_turned:
            return words
        raise InputError(
            f"{self.path} has {len(words):,} words, and {counts_path} has {num_words:,}"
            + f"; if its rows are the words, give {flag('words_in')} rows" * could_be_turned
            + f"; if {words[0]!r:.30} is a header, remove it" * (len(words) == num_words + 1)
        )

    def of_pairs(self, counts_path: Path, num_used: int) -> list[str]:
        """The words for a file that shows only its largest id."""
        is_table = suffix_of(self.path) in _TABLE_SUFFIXES
        if len(self.words) <= num_used:
            return self.words
        if self._opens_with_header and is_table:
            return self.words[1:]
        doubt = (
            f"{self.path}, line 1: {self.words[0]!r:.30} may be a header, which would shift the "
            f"words, since {counts_path} never uses the last word. Remove that line"
            + (
                " if it is one"
                if self.is_certain
                else ", or give the file the suffix .vocab if it is a word"
            )
        )
        is_one_over = len(self.words) == num_used + 1
        if self.is_certain:
            if is_one_over and key(self.words[0]) in _HEADER_NAMES and not self.has_ids:
                warn(doubt)
            return self.words
        is_title = (
            " " in self.words[0] and " " not in self.words[-1] + self.words[len(self.words) // 2]
        )
        if self._opens_with_header or (is_table and (is_one_over or is_title)):
            raise InputError(doubt)
        if is_one_over or is_title or key(self.words[0]) in _COLUMN_NAMES:
            warn(doubt)
        return self.words

    @property
    def _opens_with_header(self) -> bool:
        # R and pandas head an unnamed column x, V1 or 0, which in a plain list are likelier words.
        unnamed = (*_COLUMN_NAMES, "v1", "0") if suffix_of(self.path) in _TABLE_SUFFIXES else ()
        return not self.is_certain and key(self.words[0]) in (*_HEADER_NAMES, *unnamed)


def read_vocabulary(path: Path, encoding: str) -> Vocabulary:
    """One word a line, a table of words and ids such as gensim's, or a JSON list or mapping."""
    lines = [line.strip(" \r") for line in read_lines(path, encoding)]
    if suffix_of(path) == ".json":
        lines = _lines_of_json(path, "\n".join(lines))
    skipped = _num_titles(path, lines)
    kept = dict(enumerate(lines[skipped:], skipped + 1))
    if _heads_ids(lines[skipped]):  # so an empty row shifts nothing
        kept = {number: line for number, line in kept.items() if any(_cells(line))}
    for number, line in kept.items():
        if not line.strip():
            raise InputError(f"{path}, line {number}: a blank line, where each line is a word id")
    lines = list(kept.values())
    numbered = _words_of_table(path, lines, list(kept))
    has_ids = numbered is not None or suffix_of(path) == ".json"
    if numbered is None:
        is_csv = suffix_of(path) in _TABLE_SUFFIXES or all(map(_QUOTED.fullmatch, lines))
        numbered = list(zip(kept, map(_unquoted, lines) if is_csv else lines, strict=True))
    line_of: dict[str, int] = {}
    for number, word in numbered:
        if line_of.setdefault(word.strip(), number) != number:
            raise InputError(
                f"{path}, line {number}: {word!r} is also on line {line_of[word.strip()]}"
            )
    return Vocabulary(path, list(line_of), has_ids)


def _num_titles(path: Path, lines: list[str]) -> int:
    """How many lines stand above the words or their header. Each would shift them by one."""
    if suffix_of(path) != ".vocab":
        refuse_fence(path, 1, lines[0])
    if suffix_of(path) not in _TABLE_SUFFIXES:
        # Some programs state the number of words first, and people write comments.
        is_size = lines[0] == str(len(lines) - 1) and not any(map(str.isdecimal, lines[1:]))
        comments = itertools.takewhile(_COMMENT.fullmatch, lines[:-1])
        return 1 if is_size and len(lines) > 2 else len(list(comments))
    for place, line in enumerate(lines[:MOST_TITLE_ROWS]):
        are_titles = all(map(_NO_WORD.search, lines[:place]))
        if _heads_ids(line) or (are_titles and not _cells(line).isdisjoint(_HEADER_NAMES)):
            return place
    return 0


def _cells(line: str) -> set[str]:
    return {key(cell.strip('" ')) for cell in re.split(r"[,;\t]", line)}


def _heads_ids(line: str) -> bool:
    return not (_cells(line).isdisjoint(_HEADER_NAMES) or _cells(line).isdisjoint(_ID_NAMES))


def _unquoted(line: str) -> str:
    return line[1:-1].replace('""', '"') if _QUOTED.fullmatch(line) else line


def _lines_of_json(path: Path, text: str) -> list[str]:
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error})") from error
    if stored and isinstance(stored, dict):
        return [f"{one}\t{other}" for one, other in stored.items()]
    if stored and isinstance(stored, list) and all(isinstance(word, str) for word in stored):
        return stored
    raise InputError(f"{path} must hold a list of words, or a mapping of words and ids")


def _words_of_table(
    path: Path, lines: list[str], numbers: list[int]
) -> list[tuple[int, str]] | None:
    """Each word and its line in the order of the ids, if the lines have several fields."""
    # gensim puts the number of documents first.
    first = int(len(lines) > 1 and lines[0].isdecimal())
    rows = _fields(lines[first:], is_table=suffix_of(path) in _TABLE_SUFFIXES)
    if rows is None:
        return None
    if len(rows) < len(lines) - first:
        raise InputError(f"{path}: a quoted cell runs over several lines, where each is a word")
    names = [key(cell) for cell in rows[0]]
    if len(rows) > 1 and not (names[0] and any(map(is_number, names))):
        rows, first = rows[1:], first + 1
    else:
        names = [""] * len(names)
    columns = [list(column) for column in zip(*rows, strict=True)]
    named = [place for place, name in enumerate(names) if name in (*_HEADER_NAMES, *_COLUMN_NAMES)]
    textual = [place for place, column in enumerate(columns) if not is_numeric(column)]
    named = [place for place in named if names[place] in _HEADER_NAMES] or named
    if len(named or textual) != 1:
        raise InputError(
            f"{path}: cannot tell which of its columns holds the words; head it 'word'"
        )
    word_at = (named or textual)[0]
    numbered = list(zip(numbers[first:], columns[word_at], strict=True))
    for place, column in enumerate(columns):
        if place != word_at and names[place] not in COUNT_NAMES and all(map(str.isdecimal, column)):
            order = _order_of_ids(
                path, column, are_ids=place < word_at or names[place] in _ID_NAMES
            )
            if order is not None:
                return [numbered[row] for row in order]
    return numbered


def _fields(lines: list[str], is_table: bool) -> list[list[str]] | None:
    """The cells of every line. Outside a table, words may hold spaces, so numbers must show it."""
    for separator in "\t,; :":
        if separator not in lines[0] or separator not in lines[-1]:
            continue
        # Tabs part the fields of files in which a quotation mark is a word like any other.
        rows = (
            [line.split("\t") for line in lines]
            if separator == "\t"
            else list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        )
        rows = [[_unquoted(cell.strip()) for cell in row] for row in rows]
        widths = set(map(len, rows))
        has_numbers = all(any(map(is_number, row)) for row in rows[1:] or rows)
        if (
            len(widths) == 1
            and widths != {1}
            and (has_numbers or (is_table and separator not in " :"))
        ):
            return rows
    return None


def _order_of_ids(path: Path, column: list[str], are_ids: bool) -> list[int] | None:
    """The rows by rising id; or None, if the numbers are the words' counts."""
    ids = list(map(int, column))
    order = sorted(range(len(ids)), key=ids.__getitem__)
    lowest = ids[order[0]]
    if lowest > 1 or sorted(ids) != list(range(lowest, lowest + len(ids))):
        if are_ids and (lowest == 0 or len(set(ids)) == len(ids)) and ids != sorted(ids)[::-1]:
            raise InputError(f"{path}: its ids must count from 0 or 1, with no gap and no repeat")
        return None
    if lowest == 1 and not are_ids and ids != sorted(ids):
        raise InputError(f"{path}: its numbers may be ids or counts; head them 'id' or 'count'")
    return order
