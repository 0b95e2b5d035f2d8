"""What every plot shares: a figure that needs no screen, its topics, and their captions."""

import io
import math
import textwrap
import unicodedata
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any, cast

import regex
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import MaxNLocator

from ppl_topics.results import Fit

ACCENT, WARM = "#2b6a9b", "#c9682c"
PANELS_IN_A_ROW = 4
INCHES_A_LETTER, INCHES_A_LINE = 0.085, 0.17
LONGEST_NAME = 120  # A label may be a whole text, for which no figure has room.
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


def panels(
    count: int, size: tuple[float, float], margin: float, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with so many axes in rows. Each has this size, and the figure this margin."""
    rows = -(-count // PANELS_IN_A_ROW)
    columns = -(-count // rows)
    figure = new_figure((max(margin + size[0] * columns, 6.4), 0.7 + size[1] * rows))
    axes = list(figure.subplots(rows, columns, sharey=sharey, squeeze=False).flat)
    for ax in axes[count:]:
        ax.remove()
    for ax in axes[:count]:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes[:count]


def mark_times(ax: Axes, times: Any) -> None:
    """Give the horizontal axis a few ticks that suit these dates or numbers."""
    ax.margins(x=0)
    if times.dtype.kind in "MO":
        ax.xaxis.set_major_locator(dates := AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))


def give_title(ax: Axes, title: str) -> None:
    ax.set_title(title, loc="left", fontsize="medium", **literal_text([title]))


def figure_of(ax: Axes) -> Figure:
    return cast(Figure, ax.figure.figure)  # The second step leaves any sub-figure.


def captions(fit: Fit, count: int) -> list[str]:
    """A topic's name, or else the most relevant words: the most probable often repeat."""
    pairs = zip(fit.topic_names, fit.top_words(count, by="relevance"), strict=True)
    return [" ".join(words) if name == str(k) else name for k, (name, words) in enumerate(pairs)]


def value_name(value: Any) -> str:
    """A value of the metadata as a reader would write it."""
    return f"{value:.6g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def wrapped(name: str, inches: float = math.inf) -> str:
    """The name on lines of about this width. Only a script without spaces is broken anywhere."""
    name = name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"
    if (width := extent([name])[0]) <= inches:
        return name
    letters = max(int(len(name) * inches / width), 1)
    return textwrap.fill(name, letters, break_long_words=bool(_CJK.search(name)))


def extent(names: Iterable[str]) -> tuple[float, float]:
    """About how many inches wide and high the largest of these names is drawn."""
    texts = [name.split("\n") for name in names]
    widths = (
        sum(1 + (unicodedata.east_asian_width(x) in "WF") + x.isupper() / 4 for x in line)
        for lines in texts
        for line in lines
    )
    return INCHES_A_LETTER * max(widths, default=0), INCHES_A_LINE * max(map(len, texts), default=0)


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


def make_literal(legend: Legend) -> None:
    """A legend takes no text properties when it is made, so it gets them afterwards."""
    properties = literal_text(text.get_text() for text in legend.get_texts())
    for text in legend.get_texts():
        text.update(properties)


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
