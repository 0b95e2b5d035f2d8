"""Numbering the words of a corpus. Each distinct chunk of text is cut and tidied only once."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from jaxtyping import Bool

from ppl_topics.corpus.counts import Indices
from ppl_topics.corpus.settings import TextSettings
from ppl_topics.corpus.text.spelling import Spelling
from ppl_topics.corpus.text.stop_words import StopWords


class Lexicon:
    """Chunks and words, numbered as they come. ``cut`` gives the words in a chunk."""

    def __init__(self, cut: Callable[[Any], Iterable[str]], settings: TextSettings) -> None:
        self.chunk_numbers: dict[Any, int] = defaultdict(itertools.count().__next__)
        self.words: list[str] = []
        self._word_numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        self._is_counted = array("b")
        # Chunk n has the words _chunk_words[_chunk_bounds[n] : _chunk_bounds[n + 1]].
        self._chunk_words = array("i")
        self._chunk_bounds = array("q", [0])
        self._cut = cut
        spelling = Spelling(settings.language, settings.rules)
        self.key = spelling.key
        self._lower = spelling.lower if settings.lowercase else None
        self.stop_words = StopWords(settings)
        self.stopped: dict[str, list[int]] = defaultdict(list)  # Each rule has its words' numbers.

    def number_words(self, words: Iterable[str]) -> list[int]:
        numbers = list(map(self._word_numbers.__getitem__, words))
        new = keys_after(len(self.words), self._word_numbers)
        self._is_counted.extend(map(bool, map(str.strip, new)))
        for number, rule in enumerate(self.stop_words.rules_of(new), len(self.words)):
            if rule:
                self.stopped[rule].append(number)
                self._is_counted[number] = False
        self.words += new
        return numbers

    def is_counted(self, words: Indices) -> Bool[np.ndarray, " entries"]:
        """Whether each word counts. Blanks and stop words only keep a phrase's words apart."""
        return np.frombuffer(self._is_counted, dtype=bool).take(words)

    def words_in(self, chunks: Indices, doc_bounds: Indices) -> tuple[Indices, Indices]:
        """The document and the number of every word in these chunks, in reading order."""
        self._cut_new_chunks()
        chunk_bounds = np.asarray(self._chunk_bounds)
        starts = chunk_bounds.take(chunks)
        lengths = chunk_bounds[1:].take(chunks) - starts
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        places = np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])
        docs = np.arange(len(doc_bounds) - 1, dtype=np.int32)
        return docs.repeat(np.diff(bounds[doc_bounds])), np.asarray(self._chunk_words)[places]

    def _cut_new_chunks(self) -> None:
        words: list[str] = []
        first, cut, end_chunk = len(self._chunk_words), self._cut, self._chunk_bounds.append
        for chunk in keys_after(len(self._chunk_bounds) - 1, self.chunk_numbers):
            words += cut(chunk)
            end_chunk(first + len(words))
        self._chunk_words.fromlist(
            self.number_words(map(self._lower, words) if self._lower else words)
        )


def keys_after(num_old: int, numbers: dict[Any, int]) -> list[Any]:
    """The newer keys in their order, found without a walk over the old ones."""
    return list(itertools.islice(reversed(numbers), len(numbers) - num_old))[::-1]
