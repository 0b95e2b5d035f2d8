"""Documents as a user gives them: a corpus, texts, lists of tokens, bags or a count matrix."""

import os
from collections.abc import Callable, Iterable
from typing import Any

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.counts import are_bags, counts_from_bags
from ppl_topics.corpus.tables.frames import holds_texts
from ppl_topics.errors import InputError


def counted(
    documents: Any, num_words: int, count_texts: Callable[[Any], Corpus] = Corpus.from_texts
) -> Corpus:
    if isinstance(documents, Corpus):
        return documents
    if isinstance(documents, str | os.PathLike):
        raise InputError("pass a list of texts, or read a file with read_corpus")
    are_texts = holds_texts(documents)
    if not are_texts and isinstance(documents, Iterable) and getattr(documents, "ndim", 1) == 1:
        documents = list(documents)
        are_texts = _are_texts(documents)
    if are_bags(documents):
        return Corpus.from_counts(counts_from_bags(documents, num_words))
    return count_texts(documents) if are_texts else Corpus.from_counts(documents)


def _are_texts(documents: list[Any]) -> bool:
    """Strings or token lists, as opposed to rows of counts."""
    return all(
        isinstance(document, str)
        or (isinstance(document, Iterable) and all(isinstance(token, str) for token in document))
        for document in documents
    )
