"""Counting every word, a block of documents at a time, so that memory follows the non-zeros."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ppl_topics.data.chunks import number_chunks
from ppl_topics.data.counts import Indices
from ppl_topics.data.lexicon import Lexicon, keys_after
from ppl_topics.data.settings import TextSettings
from ppl_topics.data.tokens import Splitter
from ppl_topics.errors import InputError

BLOCK_BYTES = 2**21
BLOCK_TOKENS = 2**18

# The numbers of some documents' chunks in reading order, and the bounds of the documents in them.
Block = tuple[Indices, Indices]


def count_all_words(
    documents: list[Any], settings: TextSettings
) -> tuple[sparse.csr_matrix, list[str]]:
    """Counts, and their words in no set order. The columns of blanks and stop words are empty."""
    are_strings = isinstance(documents[0], str)
    if are_strings and settings.tokenizer is None:
        splitter = Splitter(bool(settings.segment_chinese), keep_punctuation=settings.bigrams)
        lexicon = Lexicon(splitter.cut, settings)
        blocks = _text_blocks(documents, splitter, lexicon)
    else:
        lexicon = Lexicon(lambda token: [str(token)], settings)
        tokenizer = settings.tokenizer if are_strings else None
        blocks = _token_blocks(map(tokenizer, documents) if tokenizer else documents, lexicon)
    parts = [_count_block(block, lexicon, settings.bigrams) for block in blocks]
    for part in parts:
        part.resize(part.shape[0], len(lexicon.words))
    return sparse.vstack(parts, "csr"), lexicon.words


def _text_blocks(documents: list[str], splitter: Splitter, lexicon: Lexicon) -> Iterator[Block]:
    texts: list[bytes] = []
    size = 0
    for text in map(splitter.prepare, documents):
        if size >= BLOCK_BYTES:
            yield number_chunks(texts, splitter.gaps, lexicon.chunk_numbers)
            texts, size = [], 0
        texts.append(text)
        size += len(text)
    yield number_chunks(texts, splitter.gaps, lexicon.chunk_numbers)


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


def _count_block(block: Block, lexicon: Lexicon, bigrams: bool) -> sparse.csr_matrix:
    docs, words = lexicon.words_in(*block)
    counted = np.flatnonzero(lexicon.is_counted(words))
    rows, columns = docs[counted], words[counted]
    if bigrams:
        firsts = np.flatnonzero((np.diff(counted) == 1) & (np.diff(rows) == 0))
        pairs = _number_pairs(columns[firsts], columns[firsts + 1], lexicon)
        rows, columns = np.concatenate([rows, rows[firsts]]), np.concatenate([columns, pairs])
    shape = (len(block[1]) - 1, len(lexicon.words))
    # By way of columns, since rows that come in order need no sorting.
    return sparse.csc_matrix((np.ones(len(rows), dtype=np.int64), (rows, columns)), shape).tocsr()


def _number_pairs(firsts: Indices, seconds: Indices, lexicon: Lexicon) -> Indices:
    words, num_words = lexicon.words, len(lexicon.words)
    codes, pairs = np.unique(firsts.astype(np.int64) * num_words + seconds, return_inverse=True)
    names = (f"{words[code // num_words]}_{words[code % num_words]}" for code in codes.tolist())
    return np.array(lexicon.number_words(names), dtype=np.int32)[pairs]
