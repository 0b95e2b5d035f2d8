"""What every plot shares: a figure that needs no screen, its topics, and their captions."""

import io
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any, cast

import regex
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ppl_topics.errors import InputError
from ppl_topics.results import Fit
from ppl_topics.results.names import Topic

Topics = Topic | Iterable[Topic] | None


ACCENT = "#2b6a9b"
CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans SC",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Noto Sans CJK JP",  # Older matplotlib sees only this face of Noto's collection.
    "Arial Unicode MS",
    "Droid Sans Fallback",
)
_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")


class _NotebookFigure(Figure):
    """Notebooks draw a plain figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def new_figure(size: tuple[float, float]) -> Figure:
    """A figure of this many inches that pyplot does not hold, so it needs no closing."""
    return _NotebookFigure(figsize=size, layout="constrained")


def new_axes(ax: Axes | None = None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The caller's axes, or those of a new figure."""
    if ax is None:
        ax = new_figure(size).subplots()
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure_of(ax: Axes) -> Figure:
    return cast(Figure, ax.figure.figure)  # The second step leaves any sub-figure.


def captions(fit: Fit, count: int) -> list[str]:
    """A topic's name, or else the most relevant words: the most probable often repeat."""
    pairs = zip(fit.topic_names, fit.top_words(count, by="relevance"), strict=True)
    return [" ".join(words) if name == str(k) else name for k, (name, words) in enumerate(pairs)]


def shortened(name: str, length: int) -> str:
    return name if len(name) <= length else name[: length - 1] + "…"


def chosen_topics(fit: Fit, topics: Topics) -> list[int]:
    """The numbers of the topics to draw, given by numbers or names; by default all."""
    topics = range(fit.model.num_topics) if topics is None else topics
    several = topics if isinstance(topics, Iterable) and not isinstance(topics, str) else [topics]
    if not (chosen := [fit.topic_number(topic) for topic in several]):
        raise InputError("topics is empty: give at least one topic, or leave it out to draw all")
    return chosen


def literal_text(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties under which "$" starts no formula, and Chinese has its glyphs."""
    families = list(rcParams["font.family"])
    if any(map(_CJK.search, texts)):
        if font := chinese_font():
            families.append(font)
        else:
            warnings.warn(
                "no Chinese font was found, so some words will show as boxes: install Noto Sans "
                "CJK (on Debian and Ubuntu, apt install fonts-noto-cjk)",
                stacklevel=3,
            )
    return {"fontfamily": families, "parse_math": False, "usetex": False}


@cache
def chinese_font() -> str | None:
    """The family name of an installed font that has Chinese characters."""
    manager = font_manager.fontManager

    def listed() -> str | None:
        names = {font.name for font in manager.ttflist}
        return next((name for name in CHINESE_FONTS if name in names), None)

    if listed() is None:
        # matplotlib lists the fonts once, so it misses any that were installed since.
        for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
            with suppress(OSError, RuntimeError):  # It cannot draw every kind of font.
                manager.addfont(path)
    return listed()
