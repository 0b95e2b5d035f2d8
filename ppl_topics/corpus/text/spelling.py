"""One spelling for what a reader takes for the same word."""

import re
import unicodedata

# Writers may leave out the vowel marks of Arabic and Hebrew, the stroke that stretches an Arabic
# word, and the marks of direction and joining, which cannot be seen.
_OPTIONAL_MARKS = re.compile(
    "[\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e4\u0640"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u061c\u200e\u200f\u2060\ufeff]"
)
# These are optional only in their place: stress on a Cyrillic vowel, the quotation mark inside a
# Hebrew acronym, and a joiner at the end of a word.
_OPTIONAL_IN_PLACE = re.compile(
    r'\u0301(?<=[\u0400-\u04ff].)|["״](?<=[א-ת].)(?=[א-ת](?!\w))|\u200c(?!\w)'
)
# NFKC leaves these apostrophes as they are, and it splits this Lao vowel.
_SAME_SIGNS = {"\u02bc": "'", "׳": "'", "\u0ecd\u0eb2": "\u0eb3"}
# The writers of a language, or their keyboards, use these letters for each other.
_SAME_LETTERS = {"russian": {"ё": "е", "Ё": "Е"}, "persian": {"ي": "ی", "ى": "ی", "ك": "ک"}}


def normalise(text: str) -> str:
    """The text with full-width letters, accents and apostrophes in their usual forms."""
    if text.isascii():
        return text
    # NFKC would glue "TM" to a word, and it splits a Thai vowel that is typed as one.
    text = unicodedata.normalize("NFKC", text.replace("™", " ").replace("\u00ad", ""))
    return text.replace("\u0e4d\u0e32", "\u0e33").replace("’", "'")


def comparable(word: str) -> str:
    return normalise(word).lower()


class Spelling:
    """How one corpus normalises and lowercases, by its language and the version of its rules."""

    def __init__(self, language: str | None, rules: int) -> None:
        self._is_plain = language != "turkish"
        self._same = _SAME_SIGNS | _SAME_LETTERS.get(language or "", {})
        self.normalise = normalise if rules == 1 else self._one_spelling
        self.lower = (
            _turkish_lower if language == "turkish" else str.lower if rules == 1 else _lower
        )

    def key(self, word: str) -> str:
        """The form in which a word is compared with the entries of a list."""
        if self._is_plain and word.isascii():  # This is the quick way for most words.
            return word.lower()
        return self.lower(self.normalise(word))

    def _one_spelling(self, text: str) -> str:
        if text.isascii():
            return text
        text = _OPTIONAL_IN_PLACE.sub("", _OPTIONAL_MARKS.sub("", normalise(text)))
        for variant, usual in self._same.items():
            text = text.replace(variant, usual)
        return text


def _lower(word: str) -> str:
    # Python gives İ's dot as a mark of its own, on top of that of i.
    return word.lower().replace("i\u0307", "i")


def _turkish_lower(word: str) -> str:
    return _lower(word.replace("I\u0307", "i").replace("I", "ı"))
