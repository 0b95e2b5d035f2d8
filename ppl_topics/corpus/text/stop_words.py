"""Which words a corpus leaves out, and by which option."""

import re
from collections.abc import Callable, Iterable, Sequence

from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.settings import TextSettings
from ppl_topics.corpus.text.languages import CODES
from ppl_topics.corpus.text.removals import Removal
from ppl_topics.corpus.text.stems import stemmer
from ppl_topics.corpus.text.stop_lists import CHINESE_NEGATIONS, stop_list, usual_lists
from ppl_topics.corpus.text.tokens import EntryReader, joined, wildcard

RULES = ("stop_words", "extra_stop_words")
# In most languages over half of the commonest twenty words are stop words.
COMMONEST = 20
_SEVERAL_WORDS = re.compile(r"[\w*][\s-]\w")
NONE_LEFT = "no words are left: all are stop words; change stop_words= (--stop-words)"


class StopWords:
    """The stop lists of some settings, cut and spelled as the text is.

    Attributes:
        phrases: The entries of several words, such as e-mail, which go only where they are whole.
    """

    def __init__(self, settings: TextSettings) -> None:
        self._reader = EntryReader(settings)
        self._stem = stemmer(settings) if settings.stem else None
        self._rule_of_word: dict[str, str] = {}
        self._rule_of_stem: dict[str, str] = {}
        self.phrases: set[tuple[str, ...]] = set()
        self._is_kept = kept_test(settings)
        self._wildcards: dict[str, Callable[[str], object]] = {}
        if isinstance(settings.stop_words, str):
            built_in = _built_in(settings.stop_words, settings)
            if settings.rules > 2:  # An entry of several syllables may be written as one word.
                built_in |= {joined(entry.split()) for entry in built_in}
            self._rule_of_word |= dict.fromkeys(
                filter(None, map(self._reader.key, built_in)), "stop_words"
            )
        for rule in RULES:
            if isinstance(entries := getattr(settings, rule), tuple):
                self._add(rule, entries, as_text=settings.rules > 1)
                if settings.rules > 2 and (fits := wildcard(map(self._reader.key, entries))):
                    self._wildcards[rule] = fits

    def _add(self, rule: str, entries: Iterable[str], as_text: bool) -> None:
        for entry in entries:
            words = self._reader.words(entry) if as_text else ()
            if len(words) > 1:
                self.phrases.add(words)
            for word in filter(None, (self._reader.key(entry.strip()), joined(words))):
                self._rule_of_word[word] = rule
                if self._stem:
                    self._rule_of_stem[self._stem(word)] = rule

    def rules_of(self, words: Iterable[str]) -> list[str | None]:
        """The option that drops each word, if one does."""
        return list(map(self._rule_of, map(self._reader.key, words)))

    def _rule_of(self, key: str) -> str | None:
        rule = self._rule_of_word.get(key)
        if not rule and self._stem:
            rule = self._rule_of_stem.get(self._stem(key))
        if not rule and self._wildcards:
            rule = next((name for name, fits in self._wildcards.items() if fits(key)), None)
        return None if rule and self._is_kept(key) else rule


def kept_test(settings: TextSettings, form: Callable[[str], str] = str) -> Callable[[str], bool]:
    """Whether a word's key is among ``keep_words``, once both are put in one ``form``."""
    if not settings.keep_words:
        return lambda key: False
    reader, entries = EntryReader(settings), settings.keep_words
    keys = {*map(reader.key, entries), *(joined(reader.words(entry)) for entry in entries)}
    forms, fits = set(map(form, keys)), wildcard(keys) if settings.rules > 2 else None
    return lambda key: form(key) in forms or bool(fits and fits(key))


def _built_in(choice: str, settings: TextSettings) -> frozenset[str]:
    languages = usual_lists(settings.language) if choice == "auto" else [choice]
    negations = CHINESE_NEGATIONS if settings.rules == 1 and "chinese" in languages else frozenset()
    return negations.union(*map(stop_list, languages))


def warn_of_idle_lists(settings: TextSettings, removed: Sequence[Removal]) -> None:
    """A list that matches nothing is in another language, encoding or layout than was thought."""
    for rule in RULES:
        choice = getattr(settings, rule)
        if choice and choice != "auto" and rule not in [removal.rule for removal in removed]:
            shown = choice if isinstance(choice, str) else ", ".join(map(repr, choice[:3]))
            warn(
                f"no word of the stop list {flag(rule)} occurs in the "
                f"corpus, so it removed nothing: {shown:.80}"
            )
        starred = [entry for entry in choice if "*" in entry] if isinstance(choice, tuple) else []
        if settings.rules > 2 and (odd := next(filter(_SEVERAL_WORDS.search, starred), None)):
            warn(f"{flag(rule)}: a * works only in a single word, so list each form of {odd!r:.40}")


def warn_of_another_language(commonest: Sequence[str]) -> None:
    """Warn if the commonest words that are left are another language's stop words."""
    words = [word.lower() for word in commonest if len(word) > 1]
    others = [language for language in CODES if language not in ("english", "chinese")]
    found = max((stop_list(name).intersection(words) for name in others), key=len)
    if 2 * len(found) >= COMMONEST:
        language = next(name for name in others if found <= stop_list(name))
        warn(
            f"the text looks {language.title()}, and its commonest words "
            f"({', '.join(sorted(found)[:4])}) would fill every topic: give "
            f"language={language!r} (--language {language}) to drop them"
        )
