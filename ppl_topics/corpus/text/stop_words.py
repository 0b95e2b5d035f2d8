"""Which words a corpus leaves out, and by which option."""

from collections.abc import Iterable, Sequence

from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.settings import TextSettings
from ppl_topics.corpus.text.languages import CODES
from ppl_topics.corpus.text.removals import Removal
from ppl_topics.corpus.text.stems import stemmer
from ppl_topics.corpus.text.stop_lists import CHINESE_NEGATIONS, stop_list, usual_lists
from ppl_topics.corpus.text.tokens import EntryReader, joined

RULES = ("stop_words", "extra_stop_words")
# In most languages over half of the commonest twenty words are stop words.
COMMONEST = 20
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
        self._kept = kept_keys(settings)
        if isinstance(settings.stop_words, str):
            built_in = _built_in(settings.stop_words, settings)
            self._rule_of_word |= dict.fromkeys(
                filter(None, map(self._reader.key, built_in)), "stop_words"
            )
        for rule in RULES:
            if isinstance(entries := getattr(settings, rule), tuple):
                self._add(rule, entries, as_text=settings.rules > 1)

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
        by_word, by_stem, stem = self._rule_of_word.get, self._rule_of_stem.get, self._stem
        return [
            None if key in self._kept else by_word(key) or (by_stem(stem(key)) if stem else None)
            for key in map(self._reader.key, words)
        ]


def kept_keys(settings: TextSettings) -> set[str]:
    """The user's ``keep_words``, as they are and as the tokenizer gives them."""
    if not settings.keep_words:
        return set()
    reader = EntryReader(settings)
    entries = settings.keep_words
    return {*map(reader.key, entries), *(joined(reader.words(entry)) for entry in entries)}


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
