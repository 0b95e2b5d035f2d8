"""Plots of how a topic's words differ between periods or groups. Each returns its figure."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ppl_topics.report.figures import (
    ACCENT,
    WARM,
    captions,
    extent,
    figure_of,
    give_title,
    literal_text,
    mark_times,
    new_axes,
    new_figure,
    panels,
    wrapped,
)
from ppl_topics.results import Fit
from ppl_topics.results.group_words import compared, groups_of
from ppl_topics.results.names import Topic

PERCENT = FuncFormatter(lambda share, _: f"{100 * share:.3g}%")


def plot_top_words_by_group(
    fit: Fit, topic: Topic, count: int = 8, *, by: str = "probability"
) -> Figure:
    """One topic's best words, in a row for each period or group. Darker words are likelier."""
    groups, table = groups_of(fit)[0], fit.top_words_by_group(count, [topic], by=by)
    shape = len(groups.labels), -1
    words, chances = (table[name].to_numpy().reshape(shape) for name in ("word", "probability"))
    widths = np.array([0.255 + extent(column)[0] for column in words.T])
    room = max(widths.sum(), 3)
    title = wrapped(f"{_caption(fit, topic)}, by {groups.column}", room)
    size = 0.5 + extent(groups.labels)[0] + room, 0.53 + extent([title])[1] + 0.3 * len(words)
    ax = new_figure(size).subplots()
    edges, text = np.append(0, widths.cumsum()), literal_text(words.flat)
    shades = {"cmap": "Blues", "vmin": 0, "vmax": 1.8 * chances.max(), "edgecolors": "white"}
    ax.pcolormesh(edges, np.arange(len(words) + 1) - 0.5, chances, **shades)
    for (row, column), word in np.ndenumerate(words):
        ax.text(edges[column : column + 2].mean(), row, word, ha="center", va="center", **text)
    ax.set_yticks(range(len(words)), groups.labels, **literal_text(groups.labels))
    ax.set_xticks([])
    ax.invert_yaxis()
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    give_title(ax, title)
    return figure_of(ax)


def plot_word_changes(
    fit: Fit, topic: Topic, count: int = 10, *, between: Sequence[Any] | None = None
) -> Figure:
    """The words of ``fit.word_changes``, each with its probability in the two periods or groups."""
    table, labels = fit.word_changes([topic], count, between=between), groups_of(fit)[0].labels
    rose = table["ratio"] > 1
    table = table.loc[[*table.index[rose], *table.index[~rose][::-1]]]
    ax, rows = new_axes(size=(6.4, 1.3 + 0.24 * len(table))), range(len(table))
    ax.hlines(
        rows, table["first"], table["second"], [ACCENT if x > 1 else WARM for x in table["ratio"]]
    )
    ends = zip(("first", "second"), (WARM, ACCENT), strict=True)
    dots = [ax.scatter(table[name], rows, 24, colour, zorder=3) for name, colour in ends]
    names = [labels[group] for group in compared(fit, between)]
    for text in figure_of(ax).legend(dots, names, loc="outside lower center", ncols=2).get_texts():
        text.set(**literal_text(names))
    ax.set_yticks(rows, table["word"], **literal_text(table["word"]))
    ax.set(xlabel="P(word | topic)", xlim=(0, None), ylim=(len(table) - 0.4, -0.6))
    ax.xaxis.set_major_formatter(PERCENT)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", alpha=0.2)
    give_title(ax, wrapped(_caption(fit, topic), 4.5))
    return figure_of(ax)


def plot_word_paths(
    fit: Fit, topic: Topic, words: str | Iterable[str] | None = None, level: float = 0.9
) -> Figure:
    """A panel for each word: its probability in one topic over time, with a band; or in each group.

    By default the words are the four that rose most and the four that fell most.
    """
    groups = groups_of(fit)[0]
    words = fit.word_changes([topic], 4)["word"] if words is None else words
    table, size = fit.word_paths([topic], words, level), len(groups.labels)
    height = 1.9 if groups.middles else 0.8 + 0.24 * size
    figure, axes = panels(len(table) // size, (2.6, height), 1.0, sharey=not groups.middles)
    for first, ax in zip(range(0, len(table), size), axes, strict=True):
        rows = table.iloc[first : first + size]
        if groups.middles:
            ax.fill_between(rows["time"], rows["low"], rows["high"], color=ACCENT, alpha=0.2, lw=0)
            ax.plot(rows["time"], rows["probability"], color=ACCENT)
            ax.set_ylim(0)
            mark_times(ax, rows["time"])
        else:
            ax.hlines(range(size), rows["low"], rows["high"], ACCENT)
            ax.scatter(rows["probability"], range(size), 18, ACCENT)
            ax.set_yticks(range(size), groups.labels, **literal_text(groups.labels))
            ax.set(xlim=(0, None), ylim=(size - 0.4, -0.6))
        axis = ax.yaxis if groups.middles else ax.xaxis
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PERCENT)
        give_title(ax, rows["word"].iloc[0])
    title = f"{_caption(fit, topic)}: P(word | topic), with {100 * level:g}% intervals"
    figure.suptitle(
        wrapped(title, figure.get_figwidth()), fontsize="medium", **literal_text([title])
    )
    return figure


def _caption(fit: Fit, topic: Topic) -> str:
    number = fit.topic_number(topic)
    return f"Topic {number} ({captions(fit, 3)[number]})"
