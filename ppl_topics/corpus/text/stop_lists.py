"""The built-in stop lists: scikit-learn's for English, our own for Chinese, and stopwordsiso's."""

import functools
import importlib.util
import itertools
import runpy
import string
from collections.abc import Iterable
from pathlib import Path

from ppl_topics.corpus.text.languages import CODES, ELISIONS

_CHINESE = """
的 地 得 之 了 着 过 吗 呢 吧 啊 呀 嘛 哦 么 所 等 等等 者
我 你 您 他 她 它 我们 你们 他们 她们 它们 咱们 自己 大家 其 其中 其他 其它 该 此 本 各 每 某
这 那 这个 那个 这些 那些 这样 那样 这种 那种 这里 那里 这么 那么 这一 各种 各个 有些 一些
谁 哪 哪里 哪些 什么 怎么 怎样 如何 为什么 多少 几 一 二 三 两 个 种 些 一个 一种 一定 一样
是 有 为 在 于 以 从 自 向 往 到 至 对 把 被 给 让 使 由 用 按 比 将 跟 同 就是 还是
对于 关于 由于 为了 通过 根据 按照 经过 随着 针对 基于 作为 除了 进行 具有 使得
和 与 及 或 而 且 并 但 则 即 若 如 因 故 以及 或者 而且 并且 但是 可是 然而 不过 因为 所以
因此 因而 从而 进而 如果 虽然 即使 只要 只有 无论 不仅 不但 于是 然后 此外 另外 同时 例如
也 都 就 才 又 再 还 已 已经 曾 曾经 正 正在 很 太 更 最 较 均 只 仅 却 非常 十分
能 会 要 可 应 能够 可以 可能 应该 应当 必须 来 去 说
上 下 中 内 外 里 前 后 时 间 之间 之前 之后 之中 之一 以上 以下 以来 当 当时
這 這個 這些 這樣 那個 們 我們 你們 他們 個 一個 與 為 於 從 對 將 來 說 時 後 會 還 因為
"""
# Without these "not tasty" would read "tasty". The first rules dropped them.
CHINESE_NEGATIONS = frozenset(["不", "没", "未", "无", "不是", "没有", "沒有"])

# Some lists were made from the commonest words of a corpus, and a topic can be about these.
_TOPICAL = {
    "english": "amount bill bottom cry detail fill fire front interest mill system thick thin",
    "arabic": "زيارة قوة لقاء عين",
    "bulgarian": "глас екип живот новина смях юмрук",
    "czech": "design email strana zpravy zprávy",
    "french": """dos droite essai force mine mot naturel naturelle naturelles parole pièce stop
        valeur voie état""",
    "german": """dasein gott mann mensch menschen mittel ordnung recht rechte rechten suche uhr
        wissen zeit""",
    "italian": """cima citta città comprare consiglio forza futuro gruppo mondo paese peccato piedi
        registrazione stati stato titolo uomo vita""",
    "persian": "جناح خدمات مردم",
    "portuguese": """apoio caminho conselho corrente direita estado grupo maioria obra poder povo
        sistema trabalhar trabalho valor verdade viagem área""",
    "romanian": "acord noroc vreme",
    "russian": """белый вода война глаз голова голос город дверь деньги дом дорога друг душа жена
        женщина жизнь земля книга комната лицо любить люди мать машина мир мира мор москва народ
        нога ночь окно отец плечо пол правда работа работать ребенок россия рука русский свет сила
        слово советский стол страна товарищ улица человек""",
    "spanish": """acuerdo empleo estado estados pais poder sal tiempo trabaja trabajan trabajar
        trabajo usa valor verdad""",
    "swedish": "beslut höger vänster",
    "turkish": "kaynak",
}

# The lists lack these function words.
_LACKING = {
    "english": """did does doing having just ought shall theirs unto
        ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't
        mustn't needn't shan't shouldn't wasn't weren't won't wouldn't""",
    "greek": "είναι ήταν ότι όπως όταν αυτό αυτή αυτά αυτός έχει έχουν ένα μια",
    "italian": "altra",
    "japanese": "ました ません でした しょう でしょう ください られた なかった しました けれど",
    "ukrainian": "а б в же з за зі і із й на не ні о по при також у вже ще є був була було були",
}

_HIRAGANA = [chr(code) for code in range(0x3041, 0x3097)]


@functools.cache
def stop_list(language: str) -> frozenset[str]:
    if language == "chinese":
        return frozenset(_CHINESE.split())
    words = set(_librarys_list(language)) - set(_TOPICAL.get(language, "").split())
    words.update(
        _LACKING.get(language, "").split(), ELISIONS.get(language, ()), string.ascii_lowercase
    )
    if language == "japanese":  # The segmenter cuts endings into one or two syllables.
        words.update(_HIRAGANA, map("".join, itertools.product(_HIRAGANA, repeat=2)))
    return frozenset(words)


def usual_lists(language: str | None) -> list[str]:
    """A language's list, with the English one where another script keeps their words apart."""
    if language is None:
        return ["english", "chinese"]
    words = stop_list(language)
    is_latin = 2 * sum(word[:1].isascii() for word in words) > len(words)
    return [language] if is_latin else [language, "english"]


def _librarys_list(language: str) -> Iterable[str]:
    if language != "english":
        import stopwordsiso

        return stopwordsiso.stopwords(CODES[language])
    # The list's file is run alone, since importing scikit-learn takes longer than most reading.
    package = importlib.util.find_spec("sklearn")
    file = Path(str(package and package.origin)).parent / "feature_extraction" / "_stop_words.py"
    if file.is_file():
        return runpy.run_path(str(file))["ENGLISH_STOP_WORDS"]
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS
