"""The options that decide how text becomes counts."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ppl_topics import checks
from ppl_topics.corpus.text.languages import checked_language, known_language
from ppl_topics.errors import InputError

# Any change to what a text's words are needs a new version, since saved models rely on theirs.
NEWEST_RULES = 3

Tokenizer = Callable[[str], Iterable[str]]


@dataclass(frozen=True)
class TextSettings:
    """How text becomes counts. A corpus records the choices that were left automatic.

    Args:
        lowercase: By default strings are lowercased and token lists are not.
        stop_words: A language, None or a collection of words. "auto" is the list of
            ``language``; without one, English and Chinese for strings and none for token lists.
        min_docs: Drop words that are in fewer documents. The default for strings rises from 1
            below 300 documents to 5 at 900.
        max_doc_share: Drop words that are in a larger share of the documents. By default none is
            dropped, since the commonest words of a corpus on one subject are often its key terms.
        max_words: Keep only this many of the most frequent words.
        bigrams: Also count neighbouring words, as ``new_york``.
        tokenizer: A function from a string to its tokens, in place of the built-in one.
        segment_chinese: By default Chinese is segmented if it has no spaces between words.
        needs_tokenizer: The user's tokenizer was used. It cannot be stored, but this is.
        allow_no_words: Texts with no word left are empty documents even if all are so.
        language: A name or code, such as "french" or "fr". It gives the stop list, the stemmer,
            and the rules for capitals and apostrophes.
        extra_stop_words: Words to drop besides ``stop_words``. A * stands for any letters.
        keep_words: Words that no stop list or limit drops, and that no sign parts, as in C++.
        stem: Count words with one stem as one, shown by the most frequent of them.
        phrases: Count each phrase as one word, as ``united_states``. True finds the frequent
            ones; or give a collection of them.
        segment: By default Japanese, Thai, Lao, Khmer and Burmese are segmented if unspaced,
            and Korean words lose their particles.
        keep_markup: Take words from HTML, web addresses and @mentions too.
        rules: The version of the built-in rules. Files of the first release have 1.
        placeholders: Texts that stand for no text, such as "[No abstract available]". A document
            that is one of them counts as empty.
        found_phrases: What ``phrases=True`` found, so that new text gets the same.
    """

    lowercase: bool | None = None
    stop_words: str | Collection[str] | None = "auto"
    min_docs: int | None = None
    max_doc_share: float | None = None
    max_words: int | None = None
    bigrams: bool = False
    tokenizer: Tokenizer | None = None
    segment_chinese: bool | None = None
    needs_tokenizer: bool = False
    allow_no_words: bool = False
    language: str | None = None
    extra_stop_words: Collection[str] = ()
    keep_words: Collection[str] = ()
    stem: bool = False
    phrases: bool | Collection[str] = False
    segment: bool | None = None
    keep_markup: bool = False
    rules: int = NEWEST_RULES
    found_phrases: Collection[str] | None = field(default=None, repr=False)
    placeholders: Collection[str] = ()

    def __post_init__(self) -> None:
        for name in ("lowercase", "bigrams", "segment_chinese", "stem", "segment", "keep_markup"):
            if getattr(self, name) not in (True, False, None):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if self.tokenizer is not None and not callable(self.tokenizer):
            raise InputError(f"tokenizer must be a function, not {self.tokenizer!r}")
        checked: dict[str, object] = {
            "stop_words": _checked_stop_words(self.stop_words),
            "needs_tokenizer": self.needs_tokenizer or self.tokenizer is not None,
            "language": None if self.language is None else checked_language(self.language),
            "rules": checks.whole_number("rules", self.rules),
        }
        if self.rules > NEWEST_RULES:
            raise InputError(
                f"this release has the text rules 1 to {NEWEST_RULES}, not {self.rules}: "
                "upgrade ppl-topics"
            )
        for name in ("extra_stop_words", "keep_words"):
            checked[name] = _checked_words(name, getattr(self, name))
        texts = [self.placeholders] if isinstance(self.placeholders, str) else self.placeholders
        checked["placeholders"] = _checked_words("placeholders", texts)
        if not isinstance(self.phrases, bool):
            checked["phrases"] = _checked_words("phrases", self.phrases, "True or ") or False
        if self.found_phrases is not None:
            checked["found_phrases"] = _checked_words("found_phrases", self.found_phrases)
        for name in ("min_docs", "max_words"):
            if getattr(self, name) is not None:
                checked[name] = checks.whole_number(name, getattr(self, name))
        if self.max_doc_share is not None:
            checked["max_doc_share"] = checks.number(
                "max_doc_share", self.max_doc_share, high=1, above=True
            )
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def is_of_texts(self) -> bool:
        """Whether these settings have counted texts, and not only filtered a file of counts."""
        return self.lowercase is not None

    def for_new_text(self) -> "TextSettings":
        """The same tokens with no frequency limits, since a model's vocabulary is the limit."""
        return replace(self, min_docs=1, max_doc_share=1.0, max_words=None, allow_no_words=True)

    def to_json(self) -> dict[str, Any]:
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in vars(self).items()
            # Without that key, an earlier release can read these far enough to ask for an upgrade.
            if name != "tokenizer" and (value or name != "placeholders")
        }

    @classmethod
    def from_json(
        cls, stored: Mapping[str, Any], tokenizer: Tokenizer | None = None
    ) -> "TextSettings":
        return with_options(cls(), {"rules": 1, **stored, "tokenizer": tokenizer})


def with_options(settings: TextSettings | None, options: Mapping[str, Any]) -> TextSettings:
    """``settings``, or the defaults, with the named fields replaced."""
    known = [option.name for option in fields(TextSettings)]
    for name in options:
        if name not in known:
            raise InputError(f"unknown option {name!r}; the text options are {', '.join(known)}")
    return replace(settings or TextSettings(), **options)


def _checked_stop_words(stop_words: Any) -> str | tuple[str, ...] | None:
    if stop_words is None or (isinstance(stop_words, str) and stop_words == "auto"):
        return stop_words
    others = "'auto', a language such as 'english', None or "
    return known_language(stop_words) or _checked_words("stop_words", stop_words, others)


def _checked_words(name: str, words: Any, others: str = "") -> tuple[str, ...]:
    if words is None:
        return ()
    if isinstance(words, Iterable) and not isinstance(words, str):
        listed = list(words)
        if all(isinstance(word, str) for word in listed):
            return tuple(sorted(set(map(str, listed))))
    raise InputError(f"{name} must be {others}a collection of words, not {words!r:.60}")
