"""Documents as a user gives them: a corpus, texts, lists of tokens, bags or a count matrix."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import scipy.sparse as sp

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.counts import are_bags, counts_from_bags
from ppl_topics.corpus.tables.frames import holds_texts
from ppl_topics.errors import InputError

if TYPE_CHECKING:
    from ppl_topics.results.fit import Fit


def known_counts(fit: "Fit", documents: Any) -> sp.csr_matrix:
    """Documents in the fit's columns, less the words that no topic can produce."""
    counts = fit.as_corpus(documents).align(fit.vocabulary, len(fit.word_totals)).counts
    possible = fit.topic_word.any(axis=0)
    if not possible.all():
        counts = counts.multiply(possible).tocsr()
        counts.eliminate_zeros()
    return counts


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
    """Whether they are strings or lists of tokens, and not rows of counts."""
    return all(
        isinstance(document, str)
        or (isinstance(document, Iterable) and all(isinstance(token, str) for token in document))
        for document in documents
    )
