"""Counting a corpus by a model's rules, whatever rules it was read by."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Real

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.settings import TextSettings
from ppl_topics.corpus.text.removals import MARKUP, PLACEHOLDERS
from ppl_topics.corpus.text.stems import column_finder
from ppl_topics.corpus.text.stop_words import RULES as STOP_RULES
from ppl_topics.corpus.text.words import count_words
from ppl_topics.errors import InputError

# The settings that decide what a text's words are, and those that only leave some of them out.
_SPELLING = (
    *("rules", "language", "lowercase", "needs_tokenizer", "segment", "segment_chinese"),
    *("keep_markup", "stem", "phrases", "found_phrases", "bigrams", "placeholders"),
)
_LISTS = (*STOP_RULES, "keep_words")
_LIMITS = {"min_docs": 1, "max_doc_share": 1, "max_words": None}  # At these they drop nothing.


def new_text_settings(
    settings: TextSettings | None, vocabulary: Sequence[str] | None
) -> TextSettings:
    """The settings that count new text as a model's training text was counted."""
    settings = (settings or TextSettings(stop_words=None)).for_new_text()
    # Lists of tokens were taken as they came. If they had no capitals, strings must lose theirs.
    were_lists = settings.segment_chinese is None and not settings.needs_tokenizer
    if were_lists and settings.lowercase is False and (words := "".join(vocabulary or ())):
        return replace(settings, lowercase=None if words == words.lower() else False)
    return settings


def counted_for(
    corpus: Corpus,
    settings: TextSettings | None,
    vocabulary: Sequence[str] | None,
    word_totals: Real[np.ndarray, " V"] | None = None,
) -> Corpus:
    """The corpus as a model would count its texts, or a refusal if it has lost too much.

    Args:
        corpus: The new documents.
        settings, vocabulary, word_totals: Those of the model's training corpus.
    """
    own = corpus.text_settings
    if own is None or vocabulary is None:
        return corpus
    rules = settings if settings and settings.is_of_texts and own.is_of_texts else None
    spelling, lists = _differing(own, rules, _SPELLING), _differing(own, rules, _LISTS)
    if not (spelling or (lists and corpus.texts)):
        seen = vocabulary if word_totals is None else itertools.compress(vocabulary, word_totals)
        if not (lost := _lost_word(corpus, list(seen), by_lists=bool(lists) or not rules)):
            return corpus
    if corpus.texts:
        return _recounted(corpus, new_text_settings(rules or _without_filters(own), vocabulary))
    cause = (
        f"were counted with {spelling}={getattr(own, spelling)!r:.40}, and the model's with "
        f"{getattr(rules, spelling)!r:.40}"
        if spelling
        else f"have lost words that the model has, such as {lost!r:.40}"
    )
    raise InputError(
        f"these documents {cause}, and they hold no texts to count again: give the texts, or read "
        "the counts with no stop list or limit, or with settings=fit.new_text_settings"
    )


def _differing(own: TextSettings, rules: TextSettings | None, names: Sequence[str]) -> str | None:
    return next((n for n in names if rules and getattr(own, n) != getattr(rules, n)), None)


def _lost_word(corpus: Corpus, words: list[str], *, by_lists: bool) -> str | None:
    """One of a model's words that reading took out of the corpus, if there is any."""
    own, removed = corpus.text_settings, corpus.removed or corpus.removed_from_whole
    if not removed and any(getattr(own, name) not in (None, off) for name, off in _LIMITS.items()):
        # A saved part of a corpus has no record, so it may have lost any word that it lacks.
        find = column_finder(corpus.vocabulary or [], own)
        return next((word for word in words if find(word) < 0), None)
    find = column_finder(words, own)
    harmless = MARKUP, PLACEHOLDERS, *(() if by_lists else STOP_RULES)
    dropped = (word for one in removed if one.rule not in harmless for word in one.words)
    return next((word for word in dropped if find(word) >= 0), None)


def _without_filters(own: TextSettings) -> TextSettings:
    """The rules for a model that came from counts. A stop list stays if it affects phrases."""
    return own if own.bigrams or own.phrases else replace(own, stop_words=None, extra_stop_words=())


def _recounted(corpus: Corpus, settings: TextSettings) -> Corpus:
    assert corpus.texts
    assert corpus.text_settings
    if settings.needs_tokenizer:  # A reopened model lacks it, but the corpus may have it.
        settings = replace(settings, tokenizer=settings.tokenizer or corpus.text_settings.tokenizer)
    counts, words, settings, removed = count_words(corpus.texts, settings)
    found = {"counts": counts, "vocabulary": words, "text_settings": settings}
    return replace(corpus, **found, removed=tuple(removed), removed_from_whole=())
