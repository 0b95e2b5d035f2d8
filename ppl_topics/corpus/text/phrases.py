"""Phrases such as "united states": finding the frequent ones, and counting each as one word."""

from collections.abc import Callable, Iterable

import numpy as np
from jaxtyping import Int
from scipy import sparse

from ppl_topics.corpus.counts import Indices
from ppl_topics.corpus.text.lexicon import Lexicon
from ppl_topics.corpus.text.tokens import joined

MIN_COUNT = 5
# Normalised pointwise mutual information is 0 for words that meet by chance, and 1 for words
# that are never apart.
MIN_ASSOCIATION = 0.5
# Each round joins neighbours, so two find phrases of up to four words.
_ROUNDS = 2

Phrase = tuple[str, ...]
# A stream has each word's document and number, in reading order, and the number of documents.
Stream = tuple[Indices, Indices, int]


def pair_codes(firsts: Indices, seconds: Indices) -> Int[np.ndarray, " entries"]:
    return firsts.astype(np.int64) << 32 | seconds


def pair_of(code: int) -> tuple[int, int]:
    return divmod(code, 2**32)


def neighbours(docs: Indices, words: Indices, lexicon: Lexicon) -> tuple[Indices, Indices, Indices]:
    """For counted words side by side: their documents, the distinct pairs, and which each is."""
    counted = lexicon.is_counted(words)
    firsts = np.flatnonzero(counted[:-1] & counted[1:] & (docs[:-1] == docs[1:]))
    codes, pairs = np.unique(pair_codes(words[firsts], words[firsts + 1]), return_inverse=True)
    return docs[firsts], codes, pairs


class Joiner:
    """Puts one word in the place of each phrase, the earliest and then the longest first."""

    def __init__(self, phrases: Iterable[Phrase], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        joinable = [phrase for phrase in phrases if len(phrase) > 1]
        parts = {part for phrase in joinable for part in phrase}
        self._part_numbers = {part: number for number, part in enumerate(parts, 1)}
        self._phrases = {tuple(self._part_numbers[part] for part in phrase) for phrase in joinable}
        self._lengths = sorted({len(phrase) for phrase in self._phrases}, reverse=True)
        self._openings = [phrase[0] << 32 | phrase[1] for phrase in self._phrases]
        # Each word of the lexicon has its number as a part of some phrase here, or 0.
        self._parts: list[int] = []
        self.words_of: dict[int, list[int]] = {}

    def join(self, stream: Stream) -> Stream:
        if not self._phrases:
            return stream
        (docs, words, num_docs), lexicon = stream, self._lexicon
        new = lexicon.words[len(self._parts) :]
        self._parts += [self._part_numbers.get(lexicon.key(word), 0) for word in new]
        parts = np.array(self._parts, np.int32)[words]
        spans = self._spans(docs, parts)
        pieces = [words[start:end].tolist() for start, end in spans]
        wholes = lexicon.number_words(
            joined(lexicon.words[word] for word in piece) for piece in pieces
        )
        self.words_of.update(zip(wholes, pieces, strict=True))
        words, stays = words.copy(), np.ones(len(words), bool)
        for (start, end), whole in zip(spans, wholes, strict=True):
            words[start], stays[start + 1 : end] = whole, False
        return docs[stays], words[stays], num_docs

    def _spans(self, docs: Indices, parts: Indices) -> list[tuple[int, int]]:
        starts = np.flatnonzero(np.isin(pair_codes(parts[:-1], parts[1:]), self._openings))
        spans, end = [], 0
        for start in starts.tolist():
            if start < end:
                continue
            ahead = tuple(parts[start : start + self._lengths[0]].tolist())
            for length in self._lengths:
                is_phrase = length <= len(ahead) and ahead[:length] in self._phrases
                if is_phrase and docs[start] == docs[start + length - 1]:
                    end = start + length
                    spans.append((start, end))
                    break
        return spans


def find_phrases(
    streams: Callable[[], Iterable[Stream]], known: set[Phrase], lexicon: Lexicon, min_docs: int
) -> set[Phrase]:
    """The runs of words that keep together far more often than by chance, besides ``known``."""
    found: set[Phrase] = set()
    for _ in range(_ROUNDS):
        joiner = Joiner(known | found, lexicon)
        for pair in _close_pairs(map(joiner.join, streams()), lexicon, min_docs):
            words = [word for whole in pair for word in joiner.words_of.get(whole, [whole])]
            found.add(tuple(lexicon.key(lexicon.words[word]) for word in words))
    # A phrase is recorded with spaces between its words, so none of them may hold one.
    return {phrase for phrase in found if " " not in "".join(phrase)}


def _close_pairs(
    streams: Iterable[Stream], lexicon: Lexicon, min_docs: int
) -> list[tuple[int, int]]:
    tallies, word_tallies = [], []
    for docs, words, num_docs in streams:
        in_docs, codes, pairs = neighbours(docs, words, lexicon)
        by_doc = sparse.csr_matrix((np.ones(len(pairs)), (pairs, in_docs)), (len(codes), num_docs))
        tallies.append((codes, np.bincount(pairs), by_doc.getnnz(axis=1)))
        word_tallies.append(np.unique(words[lexicon.is_counted(words)], return_counts=True))
    all_codes, pair_counts, pair_docs = map(np.concatenate, zip(*tallies, strict=True))
    codes, pairs = np.unique(all_codes, return_inverse=True)
    together = np.bincount(pairs, pair_counts)
    is_frequent = (together >= MIN_COUNT) & (np.bincount(pairs, pair_docs) >= min_docs)
    codes, together = codes[is_frequent], together[is_frequent]
    alone = np.bincount(*map(np.concatenate, zip(*word_tallies, strict=True)))
    firsts, seconds = np.divmod(codes, 2**32)
    information = np.log(together * alone.sum() / (alone[firsts] * alone[seconds]))
    is_close = information >= MIN_ASSOCIATION * -np.log(together / alone.sum())
    return [pair_of(code) for code in codes[is_close & (firsts != seconds)].tolist()]
