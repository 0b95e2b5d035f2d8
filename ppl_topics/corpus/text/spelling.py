"""One spelling for what a reader takes for the same word."""

import re
import unicodedata
from collections.abc import Callable

import regex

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
_SOFT_BREAK = re.compile(r"\u00ad\s+")
_HYPHEN_AT_LINE_END = re.compile(
    r"[-\u2010\u2011¬](?<=[^\W\d_]{2}.)[ \t]*(?:\r?\n[ \t\f]*){1,2}(?=[^\W\d_])"
    # A hyphen before a conjunction stands for a shared ending, as in pre- and post-war.
    r"(?!(?:and|the|und|oder|bzw|sowie)\b|(?:or|to|ou|of|en|och|og|eller)\s+\w+-\w)"
)
# A match also takes in a word's other hyphens, as in state-of-the-art.
_PART_BEFORE = regex.compile(r"(?r)(?<![\w-])(?:\p{L}+-)*(\p{L}+)")
_PART_AFTER = regex.compile(r"(\p{L}+)(?:-\p{L}+)*")
# These begin English compounds far more often than words, unless an ending follows.
_OPENS_COMPOUND = re.compile(
    r"(?:self|well|high|low|long|short|half)-(?!less|ness|light|est\b)\w{4}"
)


def _with_tone_first(vowels: re.Match[str]) -> str:
    first, second, tone = list(unicodedata.normalize("NFD", vowels[0]))
    return unicodedata.normalize("NFC", first + tone + second)


# In these languages a sign may stand inside a word, or one word has two spellings.
_REWRITES: dict[str, tuple[re.Pattern[str], Callable[[re.Match[str]], str] | str]] = {
    "german": (
        re.compile(
            r"(?<=[^\W\d_])(?:(?:[*:_·/]|/-)(?=innen|(?:in|In|IN)(?:nen|NEN)?\b)|\((?=in(?:nen)?\)))"
        ),
        "",
    ),
    "french": (re.compile(r"(?<=\w)·(?=\w)"), ""),
    "catalan": (re.compile(r"(?<=[lL])[·.•](?=l)"), ""),
    "vietnamese": (
        re.compile(r"(?:o[àáảãạèéẻẽẹ]|(?<!q)u[ỳýỷỹỵ])(?![^\W_])", re.IGNORECASE),
        _with_tone_first,
    ),
}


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
        self._rewrite = _REWRITES.get(language or "") if rules > 2 else None
        self._is_plain = language != "turkish" and not self._rewrite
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
        if not text.isascii():
            text = _OPTIONAL_IN_PLACE.sub("", _OPTIONAL_MARKS.sub("", normalise(text)))
            for variant, usual in self._same.items():
                text = text.replace(variant, usual)
        return self._rewrite[0].sub(self._rewrite[1], text) if self._rewrite else text


def unbroken(text: str) -> str:
    """The text with each word whole that the end of a line parted, as print and PDF leave them."""
    if "\u00ad" in text:
        text = _SOFT_BREAK.sub("", text)
    if "\n" not in text or not _HYPHEN_AT_LINE_END.search(text):
        return text
    spelled = " ".join(set(text.lower().split()))  # This is far shorter to search than a book.

    def mended(gap: re.Match[str]) -> str:
        """The parts are one word, unless they are a compound that the text never has whole."""
        before, after = _PART_BEFORE.match(text, 0, gap.start()), _PART_AFTER.match(text, gap.end())
        if not (before and after and (after[1].islower() or (before[1] + after[1]).isupper())):
            return gap[0]
        parts = before[1].lower(), after[1].lower()
        compound = "-".join(parts)
        are_two = (
            "-" in before[0] + after[0] or _OPENS_COMPOUND.match(compound) or compound in spelled
        )
        return gap[0] if are_two and "".join(parts) not in spelled else ""

    return _HYPHEN_AT_LINE_END.sub(mended, text)


def _lower(word: str) -> str:
    # Python gives İ's dot as a mark of its own, on top of that of i.
    return word.lower().replace("i\u0307", "i")


def _turkish_lower(word: str) -> str:
    return _lower(word.replace("I\u0307", "i").replace("I", "ı"))
