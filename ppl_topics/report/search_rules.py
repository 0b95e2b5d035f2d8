"""What a page needs to read a search as the model's texts were read."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from os.path import commonprefix
from typing import Any

from ppl_topics.corpus import Corpus, TextSettings
from ppl_topics.corpus.text.removals import Removal
from ppl_topics.corpus.text.spelling import Spelling
from ppl_topics.corpus.text.stems import stemmer
from ppl_topics.corpus.text.stop_lists import stop_list, usual_lists
from ppl_topics.corpus.text.stop_words import StopWords
from ppl_topics.results import Fit

MOST_ENDINGS = 2000
LONGEST_STOP_WORD = 20
_SIGNS = range(0x80, 0x2200)  # The alphabets and their punctuation end here.


def search_rules(
    fit: Fit, corpus: Corpus | None, words: list[str], spellings: Mapping[str, int]
) -> dict[str, Any]:
    """``words`` are those that the page can find, and ``spellings`` gives places among them."""
    settings = fit.new_text_settings
    stop_words = _stop_words(settings, corpus.removed if corpus else (), words)
    stem = stemmer(settings) if settings.stem else None
    stems = {word: stem(word) for word in (*words, *spellings, *stop_words)} if stem else {}
    return {
        "letters": _changed_letters(settings),
        "stopWords": stop_words,
        "spellings": [(form, word) for form, word in spellings.items() if form != words[word]],
        "stems": [stems[word] for word in words] if stems else [],
        "endings": _endings(stems),
    }


def _changed_letters(settings: TextSettings) -> dict[str, str]:
    """The signs that the model drops or replaces, besides those that a browser can normalise."""
    usual = Spelling(settings.language, settings.rules).normalise
    signs = map(chr, _SIGNS)
    return {one: usual(one) for one in signs if usual(one) != unicodedata.normalize("NFKC", one)}


def _stop_words(
    settings: TextSettings, removed: tuple[Removal, ...], words: list[str]
) -> list[str]:
    """The language's stop words, and others that a search would take for the start of a word.

    A user's list may hold private names, so the page has no more of it than the words show.
    """
    named = settings.stop_words if isinstance(settings.stop_words, str) else "auto"
    languages = usual_lists(settings.language) if named == "auto" else [named]
    starts = {word[:end] for word in words for end in range(1, min(len(word), LONGEST_STOP_WORD))}
    rules = StopWords(settings).rules_of(starts)
    listed = {start for start, rule in zip(starts, rules, strict=True) if rule}
    common = {w for one in removed if one.rule.startswith("max_doc_share") for w in one.words}
    return sorted(listed.union(common & starts, *map(stop_list, languages)).difference(words))


def _endings(stems: Mapping[str, str]) -> list[tuple[str, str, int]]:
    """The endings that the stemmer changes most often, for spellings that the page does not hold.

    Each has what takes its place, and the fewest letters that were seen before it.
    """
    roots = defaultdict(list)
    for word, stem in stems.items():
        if (root := len(commonprefix([word, stem]))) and "_" not in word:
            roots[word[root:], stem[root:]].append(root)
    commonest = sorted(roots, key=lambda change: -len(roots[change]))[:MOST_ENDINGS]
    return [(*change, min(roots[change])) for change in commonest]
