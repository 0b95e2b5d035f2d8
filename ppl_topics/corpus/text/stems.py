"""Merging the words that share a stem, under the one that the corpus uses most."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ppl_topics.corpus.settings import TextSettings
from ppl_topics.errors import InputError


def stemmer(settings: TextSettings) -> Callable[[str], str]:
    """Snowball's stemmer, which here also stems each word of a phrase."""
    import Stemmer

    language = settings.language or "english"
    if language not in Stemmer.algorithms():
        raise InputError(f"stem= (--stem) does not apply to {language}, which has no stemmer")
    stem = Stemmer.Stemmer(language).stemWord

    def stem_of(word: str) -> str:
        if not word.isprintable():  # Half of a surrogate pair cannot be passed to C.
            return word
        return "_".join(stem(part) or part for part in word.split("_"))

    return stem_of


def merge_by_stem(
    counts: sparse.csr_matrix, words: list[str], settings: TextSettings
) -> sparse.csr_matrix:
    """Move each word's counts to the column of the commonest word with its stem."""
    totals, stem = np.asarray(counts.sum(axis=0)).ravel().tolist(), stemmer(settings)
    used = [column for column, total in enumerate(totals) if total]
    used.sort(key=lambda column: (-totals[column], len(words[column]), words[column]))
    shown: dict[str, int] = {}
    targets = [shown.setdefault(stem(words[column]), column) for column in used]
    moves = sparse.csr_matrix(
        (np.ones(len(used), counts.dtype), (used, targets)), shape=(len(words), len(words))
    )
    return counts @ moves


def column_finder(vocabulary: list[str], settings: TextSettings | None) -> Callable[[str], int]:
    """A function from a word to its column or -1. Two corpora may show a stem differently."""
    column_of = {word: column for column, word in enumerate(vocabulary)}
    if not (settings and settings.stem):
        return lambda word: column_of.get(word, -1)
    stem = stemmer(settings)
    column_of_stem = {stem(word): column for word, column in column_of.items()}
    return lambda word: column_of.get(word, column_of_stem.get(stem(word), -1))
