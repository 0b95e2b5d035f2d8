"""Limiting a vocabulary by how many documents hold each word."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse

from ppl_topics.corpus.settings import TextSettings
from ppl_topics.corpus.text.removals import Removal, removal_of
from ppl_topics.corpus.text.spelling import Spelling
from ppl_topics.corpus.text.stems import stemmer
from ppl_topics.corpus.text.stop_words import kept_test
from ppl_topics.errors import InputError

_MIN_DOCS = {100: 1, 900: 5}  # The automatic limit rises with the number of documents.
# The first rules of text had no limits below so many documents, and also dropped common words
# unless those were a large part of the vocabulary.
_FIRST_RULES_FROM_DOCS, _FIRST_RULES_DOC_SHARE, _FIRST_RULES_LARGEST_CUT = 1000, 0.5, 0.02


def automatic_min_docs(num_docs: int, rules: int) -> int:
    if rules == 1 and num_docs < _FIRST_RULES_FROM_DOCS:
        return 1
    return int(np.interp(num_docs, list(_MIN_DOCS), list(_MIN_DOCS.values())))


def decide_limits(
    settings: TextSettings, docs_with_word: Int[np.ndarray, " words"], num_docs: int
) -> TextSettings:
    """Choose the limits that were left automatic. With ``num_docs`` 0, they drop nothing."""
    if settings.min_docs is None:
        min_docs = automatic_min_docs(num_docs, settings.rules)
        settings = replace(settings, min_docs=min_docs if docs_with_word.max() >= min_docs else 1)
    if settings.max_doc_share is None:
        too_common = (docs_with_word > _FIRST_RULES_DOC_SHARE * num_docs).sum()
        are_few = (
            too_common <= _FIRST_RULES_LARGEST_CUT * (docs_with_word >= settings.min_docs).sum()
        )
        cuts = settings.rules == 1 and num_docs >= _FIRST_RULES_FROM_DOCS and are_few
        settings = replace(settings, max_doc_share=_FIRST_RULES_DOC_SHARE if cuts else 1.0)
    return settings


def apply_limits(
    counts: sparse.csr_matrix,
    words: Sequence[str],
    candidates: Bool[np.ndarray, " words"],
    settings: TextSettings,
) -> tuple[Bool[np.ndarray, " words"], list[Removal]]:
    """Which of the candidates stay, and the record of the others."""
    docs_with_word = counts.getnnz(axis=0)
    totals = np.bincount(counts.indices, counts.data, len(words)).astype(counts.dtype)
    spared = _spared(words, settings)
    kept, removed = candidates.copy(), []

    def limit(option: str, within: Bool[np.ndarray, " words"], why: str = "") -> None:
        rule, dropped = f"{option}={getattr(settings, option)}", kept & ~within & ~spared
        kept[dropped] = False
        if not totals[kept].any():
            raise InputError(f"{rule} (--{option.replace('_', '-')}) leaves no words{why}")
        removed.extend(removal_of(rule, np.flatnonzero(dropped), words, totals))

    if settings.min_docs is not None:
        most = docs_with_word[kept].max()
        limit(
            "min_docs",
            docs_with_word >= settings.min_docs,
            f": none is in more than {most} documents",
        )
    if settings.max_doc_share is not None:
        after = f" of those that min_docs={settings.min_docs} keeps" if removed else ""
        limit("max_doc_share", docs_with_word / counts.shape[0] <= settings.max_doc_share, after)
    if settings.max_words is not None:
        columns = np.array(sorted(np.flatnonzero(kept).tolist(), key=words.__getitem__))
        best = columns[np.lexsort((-totals[columns], ~spared[columns]))][: settings.max_words]
        limit("max_words", np.isin(np.arange(len(words)), best))
    return kept, removed


def _spared(words: Sequence[str], settings: TextSettings) -> Bool[np.ndarray, " words"]:
    if not settings.keep_words:
        return np.zeros(len(words), bool)
    is_kept = kept_test(settings, stemmer(settings) if settings.stem else str)
    return np.array([*map(is_kept, map(Spelling(settings.language, settings.rules).key, words))])
