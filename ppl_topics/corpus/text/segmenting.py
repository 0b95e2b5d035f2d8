"""Scripts that put no spaces between words: noticing them, and finding the words."""

from collections.abc import Callable, Iterable, Sequence

import regex

from ppl_topics.corpus.refusals import refusing

_KANA_LETTERS = r"\p{Hiragana}\p{Katakana}ー"
_THAI_AND_KIN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_HAN_RUN = regex.compile(r"\p{Han}+")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_THAI = regex.compile(r"\p{Thai}")
_JAPANESE_RUN = regex.compile(rf"[\p{{Han}}{_KANA_LETTERS}]+")
_THAI_RUN = regex.compile(rf"[{_THAI_AND_KIN}]+")
_ANY_RUN = regex.compile(f"{_JAPANESE_RUN.pattern}|{_THAI_RUN.pattern}")
_LONGEST_USUAL_CHINESE_WORD = 4
_LONGEST_USUAL_JAPANESE_WORD = 6
_LONGEST_USUAL_THAI_WORD = 11
_SAMPLE_TEXTS = 2000
# A few letters in a smiley or a name should not demand a dictionary.
_SMALLEST_SHARE = 0.02
# Even headlines have this many kana for each kanji, and Chinese that quotes Japanese has fewer.
_FEWEST_KANA = 0.04
_NO_SEGMENTER = (
    "the text holds {} with no spaces between words: install the {} extra "
    "(pip install 'ppl-topics[{}]') to segment it, or pass {}=False"
)


def script_of(texts: Sequence[str]) -> tuple[str | None, bool]:
    """Japanese or Thai, if the letters show it, and whether they or their kin lack spaces."""
    sample = [text[:2000] for text in texts[:: max(1, len(texts) // _SAMPLE_TEXTS)]]
    size = sum(map(len, sample))
    sample = [text for text in sample if not text.isascii()]
    han, kana, thai, kin = (
        sum(len(run) for text in sample for run in letters.findall(text))
        for letters in (_HAN_RUN, _KANA, _THAI, _THAI_RUN)
    )
    japanese = han + kana if kana > _FEWEST_KANA * han else 0
    if max(japanese, kin) <= _SMALLEST_SHARE * size:
        return None, False
    is_unspaced = _is_unspaced(sample, _THAI_RUN, _LONGEST_USUAL_THAI_WORD, 1 / 3) or (
        japanese > 0 and _is_unspaced(sample, _JAPANESE_RUN, _LONGEST_USUAL_JAPANESE_WORD, 1 / 3)
    )
    return "japanese" if japanese > kin else "thai" if 2 * thai > kin else None, is_unspaced


def is_unspaced_chinese(texts: Iterable[str]) -> bool:
    """Whether the Chinese in ``texts``, if there is any, still has to be cut into words."""
    texts = [text for text in texts if not text.isascii() and _ANY_RUN.search(text)]
    han = sum(len(run) for text in texts for run in _HAN_RUN.findall(text))
    is_japanese = 2 * sum(len(_KANA.findall(text)) for text in texts) > han
    return not is_japanese and _is_unspaced(texts, _HAN_RUN, _LONGEST_USUAL_CHINESE_WORD, 1 / 2)


def _is_unspaced(texts: list[str], run: regex.Pattern, longest_word: int, share: float) -> bool:
    """Whether no space parts two runs, or else over ``share`` of the letters are in long ones."""
    runs = [len(found) for text in texts for found in run.findall(text)]
    letter = run.pattern.removesuffix("+")
    if not any(map(regex.compile(rf"{letter}[^\S\r\n]+{letter}").search, texts)):
        return max(runs, default=0) > 2
    return sum(length for length in runs if length > longest_word) > share * sum(runs)


def segmenter(chinese: bool, others: bool) -> Callable[[str], str] | None:
    """A function that puts spaces between words: by jieba in Chinese, and by ICU in the others."""
    if not (chinese or others):
        return None
    cut_other = _icu() if others else _jieba()
    cut_chinese = _jieba() if chinese else cut_other

    def spaced(run: regex.Match) -> str:
        cut = cut_chinese if _HAN_RUN.fullmatch(run[0]) else cut_other
        return f" {' '.join(cut(run[0]))} "

    return lambda text: (_ANY_RUN if others else _HAN_RUN).sub(spaced, text)


def _jieba() -> Callable[[str], Iterable[str]]:
    with refusing(_NO_SEGMENTER.format("Chinese", "zh", "zh", "segment_chinese"), ImportError):
        import rjieba
    return rjieba.cut


def _icu() -> Callable[[str], Iterable[str]]:
    fault = _NO_SEGMENTER.format("Japanese, Thai or a like script", "ja or the th", "ja", "segment")
    with refusing(fault, ImportError):
        from icu4py.breakers import WordBreaker
    # ICU picks its dictionary by the script, whatever the locale.
    return lambda run: WordBreaker(run, "ja")
