"""From texts to counts: the automatic choices, and limiting the vocabulary by frequency."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse

from ppl_topics.data import tokens
from ppl_topics.data.counting import count_all_words
from ppl_topics.data.counts import check_size
from ppl_topics.data.settings import TextSettings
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
    """Canonical counts, the sorted vocabulary, and ``settings`` with its automatic choices made."""
    are_strings = isinstance(documents[0], str)
    settings = _decide_tokens(settings, documents, are_strings)
    counts, words = count_all_words(documents, settings)
    if not counts.nnz:
        if settings.allow_no_words:
            return sparse.csr_matrix((len(documents), 1), dtype=np.int64), [NO_WORDS], settings
        raise InputError(
            "no words are left: all are stop words; change stop_words= (--stop-words)"
            if any(map(str.strip, words))
            else "the texts hold no words (numbers and punctuation do not count)"
        )

    docs_with_word = counts.getnnz(axis=0)
    settings = _decide_limits(settings, docs_with_word, len(documents), are_strings)
    kept = np.flatnonzero(_within_limits(settings, docs_with_word, len(documents)))
    columns = np.array(sorted(kept.tolist(), key=words.__getitem__))
    if settings.max_words is not None:
        totals = np.asarray(counts.sum(axis=0)).ravel()[columns]
        columns = columns[np.sort(np.argsort(-totals, kind="stable")[: settings.max_words])]
    # By way of columns, which is quicker than sorting every row.
    counts = counts[:, columns].tocsc().tocsr()
    check_size(len(documents), len(columns), counts.nnz)
    return counts, [words[column] for column in columns.tolist()], settings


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


def _decide_limits(
    settings: TextSettings,
    docs_with_word: Int[np.ndarray, " words"],
    num_docs: int,
    are_strings: bool,
) -> TextSettings:
    is_large = are_strings and num_docs >= AUTOMATIC_LIMITS_FROM_DOCS
    too_common = docs_with_word > AUTOMATIC_MAX_DOC_SHARE * num_docs
    min_docs, max_doc_share = settings.min_docs, settings.max_doc_share
    if min_docs is None:
        leaves_words = (docs_with_word >= AUTOMATIC_MIN_DOCS).any()
        min_docs = AUTOMATIC_MIN_DOCS if is_large and leaves_words else 1
    if max_doc_share is None:
        cuts_few = too_common.sum() <= LARGEST_AUTOMATIC_CUT * (docs_with_word >= min_docs).sum()
        max_doc_share = AUTOMATIC_MAX_DOC_SHARE if is_large and cuts_few else 1.0
    return replace(settings, min_docs=min_docs, max_doc_share=max_doc_share)


def _within_limits(
    settings: TextSettings, docs_with_word: Int[np.ndarray, " words"], num_docs: int
) -> Bool[np.ndarray, " words"]:
    kept = docs_with_word >= settings.min_docs
    if not kept.any():
        raise InputError(
            f"min_docs={settings.min_docs} (--min-docs) leaves no words: "
            f"none is in more than {docs_with_word.max()} documents"
        )
    kept &= docs_with_word / num_docs <= settings.max_doc_share
    if not kept.any():
        raise InputError(
            f"max_doc_share={settings.max_doc_share} (--max-doc-share) leaves no words"
            + (f" of those that min_docs={settings.min_docs} keeps" * (settings.min_docs != 1))
        )
    return kept
