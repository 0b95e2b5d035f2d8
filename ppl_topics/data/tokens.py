"""The built-in tokenizer. It cuts text into pieces, and then tidies each distinct piece once."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import regex

from ppl_topics.errors import InputError

# Marks and joiners continue a word, so that Hindi, Persian and accents stay whole.
_WORD = r"[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}\u200c\u200d]+|'(?=\p{L}))*+"
_PIECES = regex.compile(_WORD + r"|[^\s\p{L}\p{N}\-]")
_WORDS = regex.compile(_WORD)
# On ASCII these two give the same pieces as _WORDS, several times sooner.
_ASCII_QUOTE = re.compile(r"'(?:(?![A-Za-z])|(?<![A-Za-z0-9]'))")
_ASCII_GAPS = {code: " " for code in range(128) if not chr(code).isalnum() and chr(code) != "'"}
_LETTER = regex.compile(r"\p{L}")
_CLITICS = re.compile(r"(?:'(?:s|d|m|ll|re|ve))+$", re.IGNORECASE)
_HAN_RUN = regex.compile(r"(\p{Han}+)")
_SPACE_BETWEEN_HAN = regex.compile(r"\p{Han}[^\S\r\n]+\p{Han}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_LONGEST_USUAL_CHINESE_WORD = 4


def normalise(text: str) -> str:
    """One spelling for what looks the same: full-width letters, accents, apostrophes."""
    if text.isascii():
        return text
    # NFKC would glue "TM" to a word, and it splits a Thai vowel that is typed as one.
    text = unicodedata.normalize("NFKC", text.replace("™", " ").replace("\u00ad", ""))
    return text.replace("\u0e4d\u0e32", "\u0e33").replace("’", "'")


def comparable(word: str) -> str:
    return normalise(word).lower()


def splitter(segment_chinese: bool, keep_punctuation: bool) -> Callable[[str], list[str]]:
    """A function from text to pieces. Punctuation is kept so that no bigram spans it."""
    segment = _chinese_segmenter() if segment_chinese else None

    def split(text: str) -> list[str]:
        text = normalise(text)
        if segment:
            text = _HAN_RUN.sub(lambda run: f" {' '.join(segment(run[0]))} ", text)
        if keep_punctuation:
            return _PIECES.findall(text)
        if text.isascii():
            return _ASCII_QUOTE.sub(" ", text).translate(_ASCII_GAPS).split()
        return _WORDS.findall(text)

    return split


def word_of(piece: str) -> str:
    """The word in a piece: "nation" for "nation's", and "" for numbers and punctuation."""
    if piece.isalpha():
        return piece
    word = _CLITICS.sub("", piece)
    is_decade = word.endswith("0s") and word[:-1].isdigit()
    return word if _LETTER.search(word) and not is_decade else ""


def is_unspaced_chinese(texts: Iterable[str]) -> bool:
    """Whether the Chinese in ``texts``, if there is any, still has to be cut into words."""
    text = "\n".join(text for text in texts if not text.isascii())
    runs = [len(run) for run in _HAN_RUN.findall(text)]
    is_japanese = 2 * len(_KANA.findall(text)) > sum(runs)
    if not runs or is_japanese:
        return False
    if not _SPACE_BETWEEN_HAN.search(text):
        return max(runs) > 2
    return 2 * sum(run for run in runs if run > _LONGEST_USUAL_CHINESE_WORD) > sum(runs)


def _chinese_segmenter() -> Callable[[str], list[str]]:
    try:
        import rjieba
    except ImportError as error:
        raise InputError(
            "the text holds Chinese with no spaces between words: install the zh extra "
            "(pip install 'ppl-topics[zh]') to segment it, or pass segment_chinese=False"
        ) from error
    return rjieba.cut
