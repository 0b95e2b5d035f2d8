"""Counting every word, a block of documents at a time, so that memory follows the non-zeros."""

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
from ppl_topics.corpus.text.phrases import Joiner, Phrase, Stream, neighbours, pair_codes, pair_of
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
        self._documents, self._settings = documents, settings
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
            blocks = _text_blocks(documents, self._splitter, self.lexicon)
        else:
            tokenizer = settings.tokenizer if self._are_strings else None
            blocks = _token_blocks(
                map(tokenizer, documents) if tokenizer else documents, self.lexicon
            )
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
        removed = [Removal(MARKUP, markup, self._markup.total())] if markup else []
        for rule, columns in sorted(lexicon.stopped.items(), reverse=True):
            removed += removal_of(rule, np.array(columns), lexicon.words, totals)
        return sparse.vstack(parts, "csr"), removed


def _text_blocks(documents: Iterable[str], splitter: Splitter, lexicon: Lexicon) -> Iterator[Block]:
    texts: list[bytes] = []
    size, reader = 0, ChunkReader(splitter.gaps, lexicon.chunk_numbers)
    for text in map(splitter.prepare, documents):
        if size >= BLOCK_BYTES:
            yield reader.read(texts)
            texts, size = [], 0
        texts.append(text)
        size += len(text)
    yield reader.read(texts)


def _token_blocks(documents: Iterable[Any], lexicon: Lexicon) -> Iterator[Block]:
    numbers: list[int] = []
    bounds = [0]
    for index, tokens in enumerate(documents):
        if len(numbers) >= BLOCK_TOKENS:
            yield np.array(numbers, dtype=np.int32), np.array(bounds)
            numbers, bounds = [], [0]
        numbers += _number_tokens(tokens, index, lexicon.chunk_numbers)
        bounds.append(len(numbers))
    yield np.array(numbers, dtype=np.int32), np.array(bounds)


def _number_tokens(tokens: Any, index: int, token_numbers: dict[Any, int]) -> list[int]:
    if isinstance(tokens, str) or not isinstance(tokens, Iterable):
        raise InputError(f"the tokenizer must return a list of strings, not {tokens!r:.40}")
    num_old = len(token_numbers)
    try:
        numbers = list(map(token_numbers.__getitem__, tokens))
    except TypeError as error:
        raise InputError(f"document {index}: tokens must be strings ({error})") from error
    for token in keys_after(num_old, token_numbers):
        if not isinstance(token, str):
            raise InputError(
                f"document {index}: tokens must be strings, "
                f"not {token!r:.40}; for counts use Corpus.from_counts"
            )
    return numbers


def _with_bigrams(stream: Stream, lexicon: Lexicon) -> Stream:
    docs, words, num_docs = stream
    firsts = neighbours(docs, words, lexicon)
    codes, pairs = np.unique(pair_codes(words[firsts], words[firsts + 1]), return_inverse=True)
    known = lexicon.words
    names = (f"{known[first]}_{known[second]}" for first, second in map(pair_of, codes.tolist()))
    bigrams = np.array(lexicon.number_words(names), dtype=np.int32)[pairs]
    return np.concatenate([docs, docs[firsts]]), np.concatenate([words, bigrams]), num_docs
