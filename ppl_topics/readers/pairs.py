"""LDA-C and SVMlight: one document a line, as a first field and then "word:count" pairs."""

import itertools
import re
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.counts import check_size, counts_from_entries
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.errors import InputError
from ppl_topics.readers.source import open_text, read_lines, refuse_fence, refuse_nul
from ppl_topics.readers.table import Places, flag
from ppl_topics.readers.vocabulary import Vocabulary

_QUERY_ID = re.compile(r"\sqid:\S+")
_STATED_BASE = re.compile(r"\b(zero|one|0|1)[- ](?:based|indexed)", re.IGNORECASE)
_Line = tuple[int, str, list[str]]  # its number, first field and other fields


def read_ldac(path: Path, encoding: str, vocabulary: Vocabulary | None) -> Corpus:
    documents = _ldac(path, _fields(path, read_lines(path, encoding)))
    words = vocabulary.of_pairs(path, documents.last_word + 1) if vocabulary else None
    return documents.corpus(words, first_id=0, labels=None)


def read_ldac_parts(
    path: Path, encoding: str, vocabulary: list[str] | None, num_words: int | None, part_size: int
) -> Iterator[Corpus]:
    with open_text(path, encoding) as file:
        lines = _fields(path, file)
        for first in lines:
            part = itertools.chain([first], itertools.islice(lines, part_size - 1))
            yield _ldac(path, part).corpus(vocabulary, 0, labels=None, num_words=num_words)


def _ldac(path: Path, lines: Iterable[_Line]) -> "_Documents":
    documents = _Documents(path)
    for line, first, pairs in lines:
        if first != str(len(pairs)):
            raise InputError(
                f"{path}, line {line}: an LDA-C line starts with its number of word:count pairs, "
                f"here {len(pairs)}, not {first!r:.20}; if it is SVMlight, "
                "give format=svmlight (--format)"
            )
        documents.add(line, pairs)
    return documents


def read_svmlight(
    path: Path, encoding: str, vocabulary: Vocabulary | None, first_word_id: int | None
) -> Corpus:
    """Parsed here and not by scikit-learn, which names no line and refuses unsorted ids."""
    documents, targets, lines = _Documents(path), [], read_lines(path, encoding)
    for line, first, pairs in _fields(path, lines):
        has_target = ":" not in first
        documents.add(line, pairs if has_target else [first, *pairs])
        targets.append(first if has_target else "")
    if first_word_id is None:
        first_word_id = _first_word_id(lines, documents, vocabulary)
    num_used = documents.last_word + 1 - first_word_id
    words = vocabulary.of_pairs(path, num_used) if vocabulary else None
    # The format demands a target, so writers that have none put 0 on every line.
    labels = None if set(targets) <= {"0", ""} else targets
    return documents.corpus(words, first_word_id, labels)


def _first_word_id(lines: list[str], documents: "_Documents", vocabulary: Vocabulary | None) -> int:
    comments = "\n".join(itertools.takewhile(lambda line: line.lstrip()[:1] in ("#", ""), lines))
    if stated := _STATED_BASE.search(comments):
        return int(stated[1].lower() in ("one", "1"))
    if 0 in documents.words:
        return 0
    if vocabulary and len(vocabulary.words) > documents.last_word:
        warn(
            f"{documents.path} is read with word ids from 1, as SVMlight has them, but its words "
            f"fit ids from 0 too, as scikit-learn writes them: give {flag('first_word_id')} 1 or 0"
        )
    return 1


def _fields(path: Path, lines: Iterable[str]) -> Iterator[_Line]:
    for number, line in enumerate(lines, 1):
        refuse_nul(path, line, number)
        refuse_fence(path, number, line)
        if fields := _QUERY_ID.sub("", line.partition("#")[0]).split():
            yield number, fields[0], fields[1:]


class _Documents:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: list[int] = []
        self.lengths: list[int] = []
        self.words = array("i")
        self.values = array("d")

    @property
    def last_word(self) -> int:
        return int(np.asarray(self.words).max(initial=0))

    def add(self, line: int, pairs: list[str]) -> None:
        for pair in pairs:
            word, _, count = pair.partition(":")
            try:
                self.words.append(int(word))
                self.values.append(float(count))
            except (ValueError, OverflowError) as error:
                raise InputError(
                    f"{self.path}, line {line}: {pair!r:.40} is not a word:count pair, such as 7:2"
                ) from error
        self.lines.append(line)
        self.lengths.append(len(pairs))

    def corpus(
        self,
        vocabulary: list[str] | None,
        first_id: int,
        labels: list[str] | None,
        num_words: int | None = None,
    ) -> Corpus:
        words = np.asarray(self.words)
        docs = np.repeat(np.arange(len(self.lines)), self.lengths)
        num_words = num_words or (
            len(vocabulary) if vocabulary else int(words.max(initial=first_id)) + 1 - first_id
        )
        check_size(len(self.lines), num_words, where=f"{self.path}: ")
        counts = counts_from_entries(
            docs + first_id,
            words,
            np.asarray(self.values),
            (len(self.lines), num_words),
            lambda entry: f"{self.path}, line {self.lines[docs[entry]]}",
            first_id,
        )
        return Corpus(counts, vocabulary, Places(self.lines), labels)
