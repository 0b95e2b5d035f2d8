"""The options that decide how text becomes counts."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from ppl_topics import checks
from ppl_topics.errors import InputError

STOP_LIST_NAMES = ("auto", "english", "chinese")

Tokenizer = Callable[[str], Iterable[str]]


@dataclass(frozen=True)
class TextSettings:
    """How text becomes counts. A corpus records the choices that were left automatic.

    Args:
        lowercase: By default strings are lowercased and token lists are not.
        stop_words: "english", "chinese", None or a collection of words. "auto" is both
            lists for strings, and none for token lists.
        min_docs: Drop words that are in fewer documents. By default 5 from 1,000 strings up.
        max_doc_share: Drop words that are in a larger share of the documents. By default
            0.5 from 1,000 strings up, unless that is over 2% of the words.
        max_words: Keep only this many of the most frequent words.
        bigrams: Also count neighbouring words, as ``new_york``.
        tokenizer: A function from a string to its tokens, in place of the built-in one.
        segment_chinese: By default Chinese is segmented if it has no spaces between words.
        needs_tokenizer: The user's tokenizer was used. It cannot be stored, but this is.
        allow_no_words: Texts with no word left are empty documents even if all are so.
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

    def __post_init__(self) -> None:
        for name in ("lowercase", "bigrams", "segment_chinese"):
            if getattr(self, name) not in (True, False, None):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if self.tokenizer is not None and not callable(self.tokenizer):
            raise InputError(f"tokenizer must be a function, not {self.tokenizer!r}")
        checked: dict[str, object] = {
            "stop_words": _checked_stop_words(self.stop_words),
            "needs_tokenizer": self.needs_tokenizer or self.tokenizer is not None,
        }
        for name in ("min_docs", "max_words"):
            if getattr(self, name) is not None:
                checked[name] = checks.whole_number(name, getattr(self, name))
        if self.max_doc_share is not None:
            checked["max_doc_share"] = checks.number(
                "max_doc_share", self.max_doc_share, high=1, above=True
            )
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def for_new_text(self) -> "TextSettings":
        """The same tokens with no frequency limits, since a model's vocabulary is the limit."""
        return replace(self, min_docs=1, max_doc_share=1.0, max_words=None, allow_no_words=True)

    def to_json(self) -> dict[str, Any]:
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        del stored["tokenizer"]
        if isinstance(self.stop_words, tuple):
            stored["stop_words"] = list(self.stop_words)
        return stored

    @classmethod
    def from_json(
        cls, stored: Mapping[str, Any], tokenizer: Tokenizer | None = None
    ) -> "TextSettings":
        return with_options(cls(), {**stored, "tokenizer": tokenizer})


def with_options(settings: TextSettings | None, options: Mapping[str, Any]) -> TextSettings:
    """``settings``, or the defaults, with the named fields replaced."""
    known = [field.name for field in fields(TextSettings)]
    for name in options:
        if name not in known:
            raise InputError(f"unknown option {name!r}; the text options are {', '.join(known)}")
    return replace(settings or TextSettings(), **options)


def _checked_stop_words(stop_words: Any) -> str | tuple[str, ...] | None:
    if stop_words is None:
        return None
    if isinstance(stop_words, str | os.PathLike):
        if stop_words in STOP_LIST_NAMES:
            return str(stop_words)
    elif isinstance(stop_words, Iterable):
        words = list(stop_words)
        if all(isinstance(word, str) for word in words):
            return tuple(sorted(set(map(str, words))))
    raise InputError(
        f"stop_words must be {', '.join(map(repr, STOP_LIST_NAMES))}, None or a collection "
        f"of words, not {stop_words!r:.60}"
    )
