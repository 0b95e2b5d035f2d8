"""What a page needs to read a search as the model's texts were read."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile
from typing import Any

from ppl_topics.corpus import Corpus, TextSettings
from ppl_topics.corpus.text.spelling import Spelling
from ppl_topics.corpus.text.stems import stemmer
from ppl_topics.corpus.text.stop_lists import stop_list, usual_lists
from ppl_topics.corpus.text.stop_words import RULES
from ppl_topics.results import Fit

MOST_TRIALS = 1_000_000  # of an ending on a stem, to bound the time
_SIGNS = range(0x80, 0x2200)  # The alphabets and their punctuation end here.


def search_rules(
    fit: Fit, corpus: Corpus | None, words: list[str], spellings: Mapping[str, int]
) -> dict[str, Any]:
    """``words`` are those that the page can find, and ``spellings`` gives places among them."""
    settings = fit.new_text_settings
    stop_words = _stop_words(settings, corpus)
    examples = (*words, *spellings, *stop_words)
    return {
        "letters": _changed_letters(settings),
        "stopWords": stop_words,
        "spellings": [(form, word) for form, word in spellings.items() if form != words[word]],
        "stemming": _stemming(stemmer(settings), words, examples) if settings.stem else None,
    }


def _changed_letters(settings: TextSettings) -> dict[str, str]:
    """The signs that the model drops or replaces, besides those that a browser can normalise."""
    usual = Spelling(settings.language, settings.rules).normalise
    signs = map(chr, _SIGNS)
    return {one: usual(one) for one in signs if usual(one) != unicodedata.normalize("NFKC", one)}


def _stop_words(settings: TextSettings, corpus: Corpus | None) -> list[str]:
    """Those that were dropped, and the language's own, which a file of counts lost elsewhere."""
    named = settings.stop_words if isinstance(settings.stop_words, str) else "auto"
    built_in = map(stop_list, usual_lists(settings.language) if named == "auto" else [named])
    given = (own for rule in RULES if isinstance(own := getattr(settings, rule), tuple))
    removals = corpus.removed if corpus else ()
    dropped = (one.words for one in removals if one.rule.startswith((*RULES, "max_doc_share")))
    return sorted(set().union(*built_in, *given, *dropped))


def _stemming(
    stem: Callable[[str], str], words: list[str], examples: Iterable[str]
) -> dict[str, Any]:
    """What the stemmer does to spellings that the page does not hold, found by trying it.

    An ending comes with the letters that take its place in a stem, as "ies" does with "i". Each
    word has its stem and the number of a pattern, which has a 1 for each ending that it may take.
    """
    seen: Counter[tuple[str, str]] = Counter()
    for word in examples:
        root = sum(takewhile(bool, map(str.__eq__, word, stem(word))))
        if root and "_" not in word:
            seen[word[root:], stem(word)[root:]] += 1
    endings = [ending for ending, _ in seen.most_common(MOST_TRIALS // len(words))]
    patterns: dict[str, int] = {}
    stems = []
    for own in map(stem, words):
        takes = (own.endswith(end) and stem(own.removesuffix(end) + x) == own for x, end in endings)
        pattern = "".join("01"[one] for one in takes)
        stems.append((own, patterns.setdefault(pattern, len(patterns))))
    return {"endings": endings, "patterns": [*patterns], "stems": stems}
