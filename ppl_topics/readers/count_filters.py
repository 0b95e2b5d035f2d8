"""The stop lists and limits of text, for a corpus that came as counts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.counts import canonical_counts
from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.settings import TextSettings, with_options
from ppl_topics.corpus.text.limits import apply_limits
from ppl_topics.corpus.text.removals import removal_of
from ppl_topics.corpus.text.stop_words import NONE_LEFT, RULES, StopWords, warn_of_idle_lists
from ppl_topics.errors import InputError

_NEED_WORDS = ("stop_words", "extra_stop_words", "keep_words", "language")
_FILTERS = (*_NEED_WORDS, "min_docs", "max_doc_share", "max_words")


def filtered(corpus: Corpus, base: TextSettings, options: Mapping[str, Any]) -> Corpus:
    """Apply the filters that the options name and no others, since counts are prepared already."""
    chosen = with_options(base, options)
    for option in options.keys() - {"tokenizer", "rules", *_FILTERS}:
        if getattr(chosen, option) != getattr(base, option):
            raise InputError(f"{flag(option)} applies to text, and this holds counts")
    given = {name: options[name] for name in _FILTERS if options.get(name) is not None}
    settings = with_options(TextSettings(stop_words="auto" if "language" in given else None), given)
    if settings == TextSettings(stop_words=None):
        return corpus
    if corpus.vocabulary is None and any(getattr(settings, name) for name in _NEED_WORDS):
        raise InputError("a list of words needs the counts' own: give vocabulary= (--vocabulary)")
    # Columns with no words are named by their old numbers, which new documents still use.
    words = corpus.vocabulary or [str(column) for column in range(corpus.num_words)]
    rules = np.array(StopWords(settings).rules_of(words), object)
    totals = corpus.word_totals
    removed = [
        removal
        for rule in RULES
        for removal in removal_of(rule, np.flatnonzero(rules == rule), words, totals)
    ]
    warn_of_idle_lists(settings, removed)
    candidates = ~rules.astype(bool)
    if not totals[candidates].any():
        raise InputError(NONE_LEFT)
    kept, limited = apply_limits(corpus.counts, words, candidates, settings)
    return replace(
        corpus,
        counts=canonical_counts(corpus.counts[:, kept]),
        vocabulary=[words[column] for column in np.flatnonzero(kept)],
        text_settings=corpus.text_settings or settings,
        removed=(*corpus.removed, *removed, *limited),
    )
