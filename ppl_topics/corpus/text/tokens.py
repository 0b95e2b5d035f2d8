"""The built-in tokenizer: ASCII gaps part a text into chunks, and patterns cut up a chunk."""

import fnmatch
import glob
import re
from collections.abc import Callable, Iterable

import regex

from ppl_topics.corpus.settings import TextSettings
from ppl_topics.corpus.text.languages import ELISIONS
from ppl_topics.corpus.text.segmenting import segmenter
from ppl_topics.corpus.text.spelling import Spelling, unbroken

# Marks and joiners continue a word, so that Hindi, Persian and accents stay whole.
_WORD = r"[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}\u200c\u200d]+|'(?=\p{L})%s)*+"
_UNDERSCORE = r"|_(?=[\p{L}\p{N}])"  # Segmenters join the syllables or words of one term so.
_PUNCTUATION = r"|[^\s\p{L}\p{N}\-]"
# No piece holds or looks past one of these bytes, and in UTF-8 none is part of another character.
_PIECE_GAPS = b" \t\n\r-"
_WORD_GAPS = bytes(code for code in range(128) if not chr(code).isalnum() and chr(code) != "'")
_WHOLE = b"\xff"  # No text has this byte, so it can begin a word that is spelled in hex digits.
_SIGN = regex.compile(r"[^\w'*]")
_LETTER = regex.compile(r"\p{L}")
_CLITICS = re.compile(r"(?:'(?:s|d|m|ll|re|ve))+$", re.IGNORECASE)


class Splitter:
    """The steps from text to words. Punctuation is kept, as "", so that no phrase spans it."""

    def __init__(self, settings: TextSettings) -> None:
        keep_punctuation = settings.bigrams or settings.phrases
        self._is_new = settings.rules > 2
        word_gaps = _WORD_GAPS.replace(b"_", b"") if self._is_new else _WORD_GAPS
        self.gaps = _PIECE_GAPS if keep_punctuation else word_gaps
        word = _WORD % (_UNDERSCORE * self._is_new)
        self._pattern = regex.compile(word + _PUNCTUATION * bool(keep_punctuation))
        self._normalise = Spelling(settings.language, settings.rules).normalise
        self._kept = _words_with_signs(
            map(self._normalise, settings.keep_words if self._is_new else ())
        )
        is_korean = self._is_new and settings.language == "korean"
        self._segment = segmenter(bool(settings.segment_chinese), bool(settings.segment), is_korean)
        self._elisions = _elisions(settings)
        self._drops_endings = settings.language == "turkish"

    def prepare(self, text: str) -> bytes:
        text = self._normalise(unbroken(text) if self._is_new else text)
        if not self._kept:
            return self._encoded(text)
        return b" ".join(
            _WHOLE + part.encode().hex().encode() if place % 2 else self._encoded(part)
            for place, part in enumerate(self._kept.split(text))
        )

    def _encoded(self, text: str) -> bytes:
        return (self._segment(text) if self._segment else text).encode("utf-8", "surrogatepass")

    def cut(self, chunk: bytes) -> list[str]:
        """The words in a prepared text, or in any part of it between gaps."""
        if chunk.isalpha():
            return [chunk.decode()]
        if chunk.isalnum():  # ASCII letters and digits are one piece.
            is_number = (chunk[:-1] if chunk.endswith(b"0s") else chunk).isdigit()
            return ["" if is_number else chunk.decode()]
        if _WHOLE in chunk:
            before, _, rest = chunk.partition(_WHOLE)
            digits, _, after = rest.partition(b" ")
            return [*self.cut(before), bytes.fromhex(digits.decode()).decode(), *self.cut(after)]
        pieces = self._pattern.findall(chunk.decode("utf-8", "surrogatepass"))
        if (self._elisions or self._drops_endings) and b"'" in chunk:
            pieces = [part for piece in pieces for part in self._at_apostrophe(piece)]
        return list(map(word_of, pieces))

    def _at_apostrophe(self, piece: str) -> list[str]:
        before, _, after = piece.partition("'")
        if self._drops_endings:  # Turkish sets an ending apart, as in İstanbul'da.
            return [before]
        is_elided = after and before.lower() in self._elisions
        return [before, after] if is_elided else [piece]


def _words_with_signs(entries: Iterable[str]) -> regex.Pattern[str] | None:
    """The pattern of those entries that the tokenizer would cut, such as C++ and #metoo."""
    words = [one.strip() for one in entries if len(one.split()) == 1 and _SIGN.search(one.strip())]
    pattern = r"(?<![\p{Latin}\p{N}])(\L<words>)(?![\p{Latin}\p{N}])"
    return regex.compile(pattern, regex.IGNORECASE, words=words) if words else None


def _elisions(settings: TextSettings) -> frozenset[str]:
    """The language's elided words, or else those in a stop list that is French or the like."""
    if settings.language or settings.rules == 1:
        return ELISIONS.get(settings.language or "", frozenset())
    lists = settings.stop_words, settings.extra_stop_words
    if isinstance(settings.stop_words, str) and settings.stop_words in ELISIONS:
        return ELISIONS[settings.stop_words]
    listed = {
        word.lower().strip("'’") for words in lists if isinstance(words, tuple) for word in words
    }
    return frozenset().union(*ELISIONS.values()) & listed if "l" in listed else frozenset()


def word_of(piece: str) -> str:
    """The word in a piece: "nation" for "nation's", and "" for numbers and punctuation."""
    if piece.isalpha():
        return piece
    word = _CLITICS.sub("", piece) if "'" in piece else piece
    is_decade = word.endswith("0s") and word[:-1].isdigit()
    return word if _LETTER.search(word) and not is_decade else ""


class EntryReader:
    """Cuts an entry of a user's list, such as a stop word, as the corpus's text is cut."""

    def __init__(self, settings: TextSettings) -> None:
        self.key = Spelling(settings.language, settings.rules).key
        self._tokenizer = settings.tokenizer
        # The choice of segmenting is made only where the built-in tokenizer is used.
        self._splitter = None if settings.segment_chinese is None else Splitter(settings)

    def words(self, entry: str) -> tuple[str, ...]:
        """The entry's words as keys, with "" for any punctuation between them."""
        if self._tokenizer:
            words = list(map(str, self._tokenizer(entry)))
        elif self._splitter:
            words = self._splitter.cut(self._splitter.prepare(entry))
        else:
            words = entry.split()
        filled = [place for place, word in enumerate(words) if word.strip()]
        return tuple(map(self.key, words[filled[0] : filled[-1] + 1])) if filled else ()


def wildcard(keys: Iterable[str]) -> Callable[[str], object] | None:
    """A test of whether a word fits any of the keys in which * stands for any letters."""
    patterns = [
        fnmatch.translate("*".join(map(glob.escape, key.replace(" ", "_").split("*"))))
        for key in keys
        if "*" in key and _LETTER.search(key)
    ]
    return re.compile("|".join(patterns)).match if patterns else None


def joined(words: Iterable[str]) -> str:
    """The one word that stands for a phrase."""
    return "_".join(filter(str.strip, words))
