"""Scripts that put no spaces between words: noticing them, and finding the words."""

import functools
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
_KOREAN_RUN = regex.compile(r"\p{Hangul}+(?: \p{Hangul}+)*")
_KOREAN_WORD = regex.compile(r"\p{Hangul}+")
# About a third of the words of Korean prose end in one of these particles.
_PARTICLES, _FEWEST_PARTICLES = tuple("은는을를에의"), 0.1
# Kiwi's tags for nouns, roots, adverbs, verbs, adjectives and unknown words begin so.
_KOREAN_TAGS = ("NNG", "NNP", "NR", "NP", "XR", "MAG", "VV", "VA", "UN")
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
    sample = _sample(texts)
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


def has_korean_particles(texts: Sequence[str]) -> bool:
    """Whether the texts are largely Korean, and no analyser has yet parted their words."""
    sample = _sample(texts)
    words = [word for text in sample if not text.isascii() for word in _KOREAN_WORD.findall(text)]
    with_particles = sum(len(word) > 1 and word.endswith(_PARTICLES) for word in words)
    is_korean = 3 * sum(map(len, words)) > sum(map(len, sample))
    return is_korean and with_particles > _FEWEST_PARTICLES * len(words)


def _sample(texts: Sequence[str]) -> list[str]:
    return [text[:2000] for text in texts[:: max(1, len(texts) // _SAMPLE_TEXTS)]]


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


def segmenter(chinese: bool, others: bool, is_korean: bool) -> Callable[[str], str] | None:
    """A function that puts spaces between words: by jieba, by Kiwi in Korean, or else by ICU."""
    if others and is_korean:
        return functools.partial(_KOREAN_RUN.sub, _kiwi())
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


@functools.cache  # Its dictionary takes a second to load.
def _kiwi() -> Callable[[regex.Match], str]:
    fault = (
        "Korean joins particles to its words, so that 정부는 and 정부가 would count as two: "
        "install the ko extra (pip install 'ppl-topics[ko]'), give a tokenizer=, "
        "or pass segment=False"
    )
    with refusing(fault, ImportError):
        from kiwipiepy import Kiwi
    kiwi = Kiwi(load_multi_dict=False)

    def words(run: regex.Match) -> str:
        """Particles and endings are left out, and a verb takes the form that a dictionary has."""
        # The character before the run shows that 를 is a particle in COVID를.
        text = run.string[max(run.start() - 1, 0) : run.end()]
        text = text if text[0].isascii() else run[0]
        kept = (one for one in kiwi.tokenize(text) if one.tag.startswith(_KOREAN_TAGS))
        return f" {' '.join(one.lemma for one in kept)} "

    return words


def _icu() -> Callable[[str], Iterable[str]]:
    fault = _NO_SEGMENTER.format("Japanese, Thai or a like script", "ja or the th", "ja", "segment")
    with refusing(fault, ImportError):
        from icu4py.breakers import WordBreaker
    # ICU picks its dictionary by the script, whatever the locale.
    return lambda run: WordBreaker(run, "ja")
