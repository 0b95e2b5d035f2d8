"""LDA-C and SVMlight: one document a line, as a first field and then "word:count" pairs.

scikit-learn's ``load_svmlight_file`` is not used, since it refuses ids that are not sorted.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.counts import check_size, counts_from_entries, whole_ids
from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.tables.table import RowNumbers
from ppl_topics.errors import InputError
from ppl_topics.readers.text_files import first_lines, numbered_lines, parse_numbers
from ppl_topics.readers.vocabulary import Vocabulary

_QUERY_ID = re.compile(r"\sqid:\S+")
_STATED_BASE = re.compile(r"\b(zero|one|0|1)[- ](?:based|indexed)", re.IGNORECASE)

Line = tuple[int, str, list[str]]  # A line has a number, a first field and pairs.


class Pairs:
    """The word ids and counts on some lines of a file."""

    def __init__(self, path: Path, lines: Iterable[Line]) -> None:
        self.path = path
        self.numbers: list[int] = []
        self.first_fields: list[str] = []
        lengths, pair = [], ""

        def pairs() -> Iterator[str]:
            nonlocal pair
            for number, first, own in lines:
                self.numbers.append(number)
                self.first_fields.append(first)
                lengths.append(len(own))
                for pair in own:  # noqa: UP028 (the error names the last pair)
                    yield pair

        try:
            entries = parse_numbers(pairs(), 2, delimiter=":", comments=None)
        except InputError:
            raise
        except ValueError as error:  # NumPy stops at the fault, so it is in the last pair given.
            raise InputError(
                f"{path}, line {self.numbers[-1]}: {pair!r:.40} is not word:count, such as 7:2"
            ) from error
        self.docs = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        self.words, self.values = whole_ids(entries[:, 0], self._locate), entries[:, 1]
        self.last_word = int(self.words.max(initial=0))

    def _locate(self, entry: int) -> str:
        return f"{self.path}, line {self.numbers[self.docs[entry]]}"

    def corpus(
        self, words: list[str] | None, first_id: int = 0, num_words: int | None = None
    ) -> Corpus:
        num_words = len(words) if words else num_words or max(self.last_word + 1 - first_id, 1)
        shape = len(self.numbers), num_words
        check_size(*shape, where=f"{self.path}: ")
        docs = self.docs + first_id
        counts = counts_from_entries(docs, self.words, self.values, shape, self._locate, first_id)
        return Corpus(counts, words, RowNumbers(self.numbers))


def read_ldac(path: Path, encoding: str, vocabulary: Vocabulary | None) -> Corpus:
    pairs = Pairs(path, _ldac_lines(path, encoding))
    return pairs.corpus(vocabulary.for_pairs(path, pairs.last_word + 1) if vocabulary else None)


def ldac_parts(path: Path, encoding: str, part_size: int) -> Iterator[Pairs]:
    lines = _ldac_lines(path, encoding)
    while (part := Pairs(path, itertools.islice(lines, part_size))).numbers:
        yield part


def read_svmlight(
    path: Path, encoding: str, vocabulary: Vocabulary | None, first_id: int | None
) -> Corpus:
    pairs = Pairs(path, _lines(path, encoding))
    if first_id is None:
        first_id = _first_word_id(pairs, encoding, vocabulary)
    words = vocabulary.for_pairs(path, pairs.last_word + 1 - first_id) if vocabulary else None
    # The format demands a target, so writers that have none put 0 on every line.
    labels = None if set(pairs.first_fields) <= {"0", ""} else pairs.first_fields
    return replace(pairs.corpus(words, first_id), labels=labels)


def _first_word_id(pairs: Pairs, encoding: str, vocabulary: Vocabulary | None) -> int:
    lines = first_lines(pairs.path, encoding).values()
    comments = itertools.takewhile(lambda line: line.lstrip().startswith("#"), lines)
    if stated := _STATED_BASE.search("\n".join(comments)):
        return int(stated[1].lower() in ("one", "1"))
    if 0 in pairs.words:
        return 0
    if vocabulary and len(vocabulary.words) > pairs.last_word:
        warn(
            f"{pairs.path} is read with word ids from 1, as SVMlight has them, but its words "
            f"fit ids from 0 too, as scikit-learn writes them: give {flag('first_word_id')} 1 or 0"
        )
    return 1


def _lines(path: Path, encoding: str) -> Iterator[Line]:
    for number, line in numbered_lines(path, encoding):
        if fields := _QUERY_ID.sub("", line.partition("#")[0]).split():
            yield (number, "", fields) if ":" in fields[0] else (number, fields[0], fields[1:])


def _ldac_lines(path: Path, encoding: str) -> Iterator[Line]:
    for number, first, pairs in _lines(path, encoding):
        if first != str(len(pairs)):
            raise InputError(
                f"{path}, line {number}: an LDA-C line starts with its number of word:count pairs, "
                f"here {len(pairs)}, not {first or pairs[0]!r:.20}; if it is SVMlight, "
                "give format=svmlight (--format)"
            )
        yield number, first, pairs
