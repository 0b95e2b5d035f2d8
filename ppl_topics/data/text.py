"""Counting the words of texts, and limiting the vocabulary by frequency."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Bool
from scipy import sparse

from ppl_topics.data import tokens
from ppl_topics.data.counts import Indices
from ppl_topics.data.settings import TextSettings
from ppl_topics.data.stop_words import stop_list
from ppl_topics.errors import InputError

AUTOMATIC_LIMITS_FROM_DOCS = 1000
AUTOMATIC_MIN_DOCS = 5
AUTOMATIC_MAX_DOC_SHARE = 0.5
# In real text few words are in half of the documents; in a small made-up vocabulary many are.
LARGEST_AUTOMATIC_CUT = 0.02
# A matrix needs a column, even for new texts in which no word is left.
NO_WORDS = "(no words)"

Texts = Iterable[str] | Iterable[Iterable[str]]


def count_words(
    documents: list[Any], settings: TextSettings
) -> tuple[sparse.csr_matrix, list[str], TextSettings]:
    """Counts, the sorted vocabulary, and ``settings`` with the automatic choices filled in."""
    are_strings = isinstance(documents[0], str)
    settings = _decide_tokens(settings, documents, are_strings)
    docs, piece_ids, pieces = _number_pieces(_split(documents, settings, are_strings))

    if are_strings and settings.tokenizer is None:
        pieces = [tokens.word_of(piece) for piece in pieces]
    words = [piece.lower() if settings.lowercase else piece for piece in pieces]
    had_words = any(map(str.strip, words))
    stop = stop_list(settings.stop_words)
    words = [word if word.strip() and tokens.comparable(word) not in stop else "" for word in words]
    if not any(words):
        if settings.allow_no_words:
            return sparse.csr_matrix((len(documents), 1), dtype=np.int64), [NO_WORDS], settings
        raise InputError(
            "no words are left: all are stop words; change stop_words= (--stop-words)"
            if had_words
            else "the texts hold no words (numbers and punctuation do not count)"
        )

    is_word = np.array([bool(word) for word in words])[piece_ids]
    entries = [(docs[is_word], piece_ids[is_word])]
    if settings.bigrams:
        starts = np.flatnonzero(is_word[:-1] & is_word[1:] & (docs[:-1] == docs[1:]))
        codes = piece_ids[starts].astype(np.int64) * len(pieces) + piece_ids[starts + 1]
        pairs, pair_ids = np.unique(codes, return_inverse=True)
        entries.append((docs[starts], len(pieces) + pair_ids))
        words += [f"{words[pair // len(pieces)]}_{words[pair % len(pieces)]}" for pair in pairs]

    vocabulary = sorted(set(words) - {""})
    column = {word: index for index, word in enumerate(vocabulary)}
    rows, ids = map(np.concatenate, zip(*entries, strict=True))
    columns = np.array([column.get(word, -1) for word in words], dtype=np.int32)[ids]
    counts = sparse.csr_matrix(
        (np.ones(len(rows), dtype=np.int64), (rows, columns)),
        shape=(len(documents), len(vocabulary)),
    )
    settings = _decide_limits(settings, counts, are_strings)
    kept = _within_limits(counts, settings)
    return counts[:, kept], list(itertools.compress(vocabulary, kept)), settings


def checked_documents(texts: Any) -> list[Any]:
    """The texts as a list, all strings or all lists of tokens."""
    is_table = hasattr(texts, "columns")
    if is_table or isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
        raise InputError(
            f"texts must be a list of strings or of token lists, not one {type(texts).__name__}"
        )
    documents = list(texts)
    if not documents:
        raise InputError("the corpus has no documents")
    for index, document in enumerate(documents):
        if isinstance(document, bytes | Mapping) or not isinstance(document, Iterable):
            raise InputError(
                f"document {index} is {document!r:.40}, not a string or a list of tokens"
            )
        if isinstance(document, str) != isinstance(documents[0], str):
            raise InputError(f"documents 0 and {index} mix strings and token lists")
        if isinstance(document, Iterator):  # it is read twice: for counts, and for its excerpt
            documents[index] = list(document)
    return documents


def _decide_tokens(settings: TextSettings, documents: list[Any], are_strings: bool) -> TextSettings:
    if are_strings and settings.needs_tokenizer and settings.tokenizer is None:
        raise InputError(
            "these words came from your own tokenizer, which cannot be stored: "
            "give it again as tokenizer=, or give lists of tokens"
        )
    if settings.lowercase is None:
        settings = replace(settings, lowercase=are_strings)
    if settings.stop_words == "auto" and not are_strings:
        settings = replace(settings, stop_words=None)
    if settings.segment_chinese is None and are_strings and settings.tokenizer is None:
        settings = replace(settings, segment_chinese=tokens.is_unspaced_chinese(documents))
    return settings


def _split(
    documents: list[Any], settings: TextSettings, are_strings: bool
) -> Iterator[Iterable[str]]:
    if not are_strings:
        return iter(documents)
    split: Callable[[str], Iterable[str]] = settings.tokenizer or tokens.splitter(
        bool(settings.segment_chinese), keep_punctuation=settings.bigrams
    )
    return map(split, documents)


def _number_pieces(documents: Iterable[Iterable[str]]) -> tuple[Indices, Indices, list[str]]:
    """The document and the number of every piece in reading order, and the distinct pieces."""
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    piece_ids, ends = array("i"), [0]
    for index, pieces in enumerate(documents):
        if isinstance(pieces, str) or not isinstance(pieces, Iterable):
            raise InputError(f"the tokenizer must return a list of strings, not {pieces!r:.40}")
        try:
            piece_ids.extend(map(numbers.__getitem__, pieces))
        except TypeError as error:
            raise InputError(f"document {index}: tokens must be strings ({error})") from error
        ends.append(len(piece_ids))
    docs = np.repeat(np.arange(len(ends) - 1, dtype=np.int32), np.diff(ends))
    for number, piece in enumerate(numbers):
        if not isinstance(piece, str):
            raise InputError(
                f"document {docs[piece_ids.index(number)]}: tokens must be strings, "
                f"not {piece!r:.40}; for counts use Corpus.from_counts"
            )
    return docs, np.asarray(piece_ids), [str(piece) for piece in numbers]


def _decide_limits(
    settings: TextSettings, counts: sparse.csr_matrix, are_strings: bool
) -> TextSettings:
    num_docs = counts.shape[0]
    is_large = are_strings and num_docs >= AUTOMATIC_LIMITS_FROM_DOCS
    docs_with_word = counts.getnnz(axis=0)
    too_common = docs_with_word > AUTOMATIC_MAX_DOC_SHARE * num_docs
    min_docs, max_doc_share = settings.min_docs, settings.max_doc_share
    if min_docs is None:
        leaves_words = (docs_with_word >= AUTOMATIC_MIN_DOCS).any()
        min_docs = AUTOMATIC_MIN_DOCS if is_large and leaves_words else 1
    if max_doc_share is None:
        cuts_few = too_common.sum() <= LARGEST_AUTOMATIC_CUT * (docs_with_word >= min_docs).sum()
        max_doc_share = AUTOMATIC_MAX_DOC_SHARE if is_large and cuts_few else 1.0
    return replace(settings, min_docs=min_docs, max_doc_share=max_doc_share)


def _within_limits(counts: sparse.csr_matrix, settings: TextSettings) -> Bool[np.ndarray, " words"]:
    docs_with_word = counts.getnnz(axis=0)
    kept = docs_with_word >= settings.min_docs
    if not kept.any():
        raise InputError(
            f"min_docs={settings.min_docs} (--min-docs) leaves no words: "
            f"none is in more than {docs_with_word.max()} documents"
        )
    kept &= docs_with_word / counts.shape[0] <= settings.max_doc_share
    if not kept.any():
        raise InputError(
            f"max_doc_share={settings.max_doc_share} (--max-doc-share) leaves no words"
            + (f" of those that min_docs={settings.min_docs} keeps" * (settings.min_docs != 1))
        )
    if settings.max_words is not None:
        totals = np.asarray(counts.sum(axis=0)).ravel() * kept
        kept[np.argsort(-totals, kind="stable")[settings.max_words :]] = False
    return kept
