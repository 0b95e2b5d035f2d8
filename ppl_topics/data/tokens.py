"""The built-in tokenizer: ASCII gaps part a text into chunks, and patterns cut up a chunk."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import regex

from ppl_topics.errors import InputError

# Marks and joiners continue a word, so that Hindi, Persian and accents stay whole.
_WORD = r"[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}\u200c\u200d]+|'(?=\p{L}))*+"
_PIECES = regex.compile(_WORD + r"|[^\s\p{L}\p{N}\-]")
_WORDS = regex.compile(_WORD)
# No piece holds or looks past one of these bytes, and in UTF-8 none is part of another character.
_PIECE_GAPS = b" \t\n\r-"
_WORD_GAPS = bytes(code for code in range(128) if not chr(code).isalnum() and chr(code) != "'")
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


class Splitter:
    """The steps from text to words. Punctuation is kept, as "", so that no bigram spans it."""

    def __init__(self, segment_chinese: bool, keep_punctuation: bool) -> None:
        self.gaps = _PIECE_GAPS if keep_punctuation else _WORD_GAPS
        self._pattern = _PIECES if keep_punctuation else _WORDS
        self._segment = _chinese_segmenter() if segment_chinese else None

    def prepare(self, text: str) -> bytes:
        text = normalise(text)
        if segment := self._segment:
            text = _HAN_RUN.sub(lambda run: f" {' '.join(segment(run[0]))} ", text)
        return text.encode("utf-8", "surrogatepass")

    def cut(self, chunk: bytes) -> list[str]:
        """The words in a prepared text, or in any part of it between gaps."""
        if chunk.isalpha():
            return [chunk.decode()]
        if chunk.isalnum():  # ASCII letters and digits are one piece
            return [word_of(chunk.decode())]
        return list(map(word_of, self._pattern.findall(chunk.decode("utf-8", "surrogatepass"))))


def word_of(piece: str) -> str:
    """The word in a piece: "nation" for "nation's", and "" for numbers and punctuation."""
    if piece.isalpha():
        return piece
    word = _CLITICS.sub("", piece) if "'" in piece else piece
    is_decade = word.endswith("0s") and word[:-1].isdigit()
    return word if _LETTER.search(word) and not is_decade else ""


def is_unspaced_chinese(texts: Iterable[str]) -> bool:
    """Whether the Chinese in ``texts``, if there is any, still has to be cut into words."""
    texts = [text for text in texts if not text.isascii()]
    runs = [len(run) for text in texts for run in _HAN_RUN.findall(text)]
    if not runs:
        return False
    is_japanese = 2 * sum(len(_KANA.findall(text)) for text in texts) > sum(runs)
    if is_japanese:
        return False
    if not any(map(_SPACE_BETWEEN_HAN.search, texts)):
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
