"""Counting every word, a block of documents at a time, so that memory follows the non-zeros."""

import itertools
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ppl_topics.corpus.counts import Indices
from ppl_topics.corpus.settings import TextSettings
from ppl_topics.corpus.text.chunks import ChunkReader
from ppl_topics.corpus.text.lexicon import Lexicon, keys_after
from ppl_topics.corpus.text.markup import without_markup
from ppl_topics.corpus.text.phrases import Joiner, Phrase, Stream, neighbours, pair_of
from ppl_topics.corpus.text.placeholders import without_placeholders
from ppl_topics.corpus.text.removals import MARKUP, Removal, removal_of
from ppl_topics.corpus.text.tokens import Splitter
from ppl_topics.errors import InputError

BLOCK_BYTES = 2**21
BLOCK_TOKENS = 2**18

# A block has the numbers of some documents' chunks in reading order, and the documents' bounds.
Block = tuple[Indices, Indices]


class WordReader:
    """Gives the words of some documents as numbers, as often as it is asked."""

    def __init__(self, documents: list[Any], settings: TextSettings) -> None:
        self._documents, self._emptied = without_placeholders(documents, settings)
        self._settings = settings
        self._are_strings = isinstance(documents[0], str)
        is_built_in = self._are_strings and settings.tokenizer is None
        self._splitter = Splitter(settings) if is_built_in else None
        cut = self._splitter.cut if self._splitter else lambda token: [str(token)]
        self.lexicon = Lexicon(cut, settings)
        self._markup: Counter[str] = Counter()

    def streams(self) -> Iterator[Stream]:
        settings, documents = self._settings, iter(self._documents)
        self._markup.clear()
        if self._splitter:
            if settings.rules > 1 and not settings.keep_markup:
                documents = (without_markup(text, self._markup) for text in documents)
            reader = ChunkReader(self._splitter.gaps, self.lexicon.chunk_numbers)
            blocks = map(reader.read, _batches(map(self._splitter.prepare, documents), BLOCK_BYTES))
        else:
            if self._are_strings and settings.tokenizer:
                documents = map(settings.tokenizer, documents)
            numbered = itertools.starmap(self._number_tokens, enumerate(documents))
            blocks = map(_block_of_numbers, _batches(numbered, BLOCK_TOKENS))
        for chunks, bounds in blocks:
            yield *self.lexicon.words_in(chunks, bounds), len(bounds) - 1

    def count(self, phrases: Iterable[Phrase]) -> tuple[sparse.csr_matrix, list[Removal]]:
        """Count into a column for each word of the lexicon. Blanks and stop words stay empty."""
        lexicon, parts, totals = self.lexicon, [], np.zeros(0, np.int64)
        for stream in map(Joiner(phrases, lexicon).join, self.streams()):
            docs, words, num_docs = (
                _with_bigrams(stream, lexicon) if self._settings.bigrams else stream
            )
            earlier, totals = totals, np.bincount(words, minlength=len(lexicon.words))
            totals[: len(earlier)] += earlier
            counted = np.flatnonzero(lexicon.is_counted(words))
            entries = np.ones(len(counted), dtype=np.int64), (docs[counted], words[counted])
            # The matrix is built by columns, since rows that come in order need no sorting.
            parts.append(sparse.csc_matrix(entries, (num_docs, len(lexicon.words))).tocsr())
        for part in parts:
            part.resize(part.shape[0], len(lexicon.words))
        markup = [piece for piece, _ in self._markup.most_common()]
        removed = self._emptied + [Removal(MARKUP, markup, self._markup.total())] * bool(markup)
        for rule, columns in sorted(lexicon.stopped.items(), reverse=True):
            removed += removal_of(rule, np.array(columns), lexicon.words, totals)
        return sparse.vstack(parts, "csr"), removed

    def _number_tokens(self, index: int, tokens: Any) -> array:
        if isinstance(tokens, str) or not isinstance(tokens, Iterable):
            raise InputError(f"the tokenizer must return a list of strings, not {tokens!r:.40}")
        known = self.lexicon.chunk_numbers
        num_old = len(known)
        try:
            numbers = array("i", [*map(known.__getitem__, tokens)])
        except TypeError as error:
            raise InputError(f"document {index}: tokens must be strings ({error})") from error
        for token in keys_after(num_old, known):
            if not isinstance(token, str):
                raise InputError(
                    f"document {index}: tokens must be strings, "
                    f"not {token!r:.40}; for counts use Corpus.from_counts"
                )
        return numbers


def _batches(documents: Iterable[Any], full_size: int) -> Iterator[list[Any]]:
    batch: list[Any] = []
    size = 0
    for document in documents:
        if size >= full_size:
            yield batch
            batch, size = [], 0
        batch.append(document)
        size += len(document)
    yield batch


def _block_of_numbers(documents: list[array]) -> Block:
    return np.frombuffer(b"".join(documents), np.int32), np.cumsum([0, *map(len, documents)])


def _with_bigrams(stream: Stream, lexicon: Lexicon) -> Stream:
    docs, words, num_docs = stream
    pair_docs, codes, pairs = neighbours(docs, words, lexicon)
    known = lexicon.words
    names = (f"{known[first]}_{known[second]}" for first, second in map(pair_of, codes.tolist()))
    bigrams = np.array(lexicon.number_words(names), dtype=np.int32)[pairs]
    return np.concatenate([docs, pair_docs]), np.concatenate([words, bigrams]), num_docs
