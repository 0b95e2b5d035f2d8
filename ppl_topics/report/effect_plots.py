"""Plots of how topics' prevalence changes with metadata. Each returns its figure."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ppl_topics.analysis import Effects
from ppl_topics.corpus.design import category_name
from ppl_topics.errors import InputError
from ppl_topics.report.figures import (
    ACCENT,
    captions,
    extent,
    give_title,
    literal_text,
    make_literal,
    mark_times,
    panels,
    value_name,
    wrapped,
)
from ppl_topics.results.names import Topics, chosen_topics

MOST_CONTRASTS = 12
TITLE_WIDTH = 2.4  # inches
LEAST_HEIGHT = 1e-4
LARGEST_DOT = 16  # The largest dot has this many square points.
UNSURE = "#8a949e"


def plot_contrasts(
    effects: Effects,
    column: str | None = None,
    value: Any = None,
    reference: Any = None,
    *,
    topics: Topics = None,
) -> Figure:
    """Each topic's difference in prevalence between two values of a column, with its interval.

    A difference whose interval holds zero is grey.

    Args:
        effects: what ``pt.effects`` returned.
        column: by default the formula's first column of categories, or else its first.
        value: by default every other category, in a panel each; or a number's largest value.
        reference: by default the first category, or a number's smallest value.
        topics: their numbers or names; by default all.
    """
    column = _column(effects, column, categorical=True)
    chosen, known = chosen_topics(effects.fit, topics), effects.values_of(column)
    reference = known[0] if reference is None else reference
    others = [other for other in known if category_name(other) != category_name(reference)]
    values = [value] if value is not None else others[-1:]
    if value is None and effects.is_categorical(column):
        values = others
    if len(values) > MOST_CONTRASTS:
        raise InputError(f"{column} has {len(known)} categories: give the value to plot")
    tables = [effects.contrast(column, one, reference).iloc[chosen] for one in values]
    order = np.argsort(tables[0]["estimate"].to_numpy(), stable=True)
    names = _captions(effects, [chosen[place] for place in order], np.inf)
    titles = [f"{_value(one)} −\n{_value(reference)}" for one in values]
    size = 2.8, 0.7 + extent(titles)[1] + 0.24 * len(chosen)
    figure, axes = panels(len(values), size, margin=0.3 + extent(names)[0], sharey=True)
    for ax, title, table in zip(axes, titles, tables, strict=True):
        rows = table.iloc[order]
        colours = np.where((rows["low"] > 0) | (rows["high"] < 0), ACCENT, UNSURE).tolist()
        ax.axvline(0, color="black", linewidth=0.7)
        ax.hlines(range(len(rows)), 100 * rows["low"], 100 * rows["high"], colours)
        ax.scatter(100 * rows["estimate"], range(len(rows)), 18, colours, zorder=3)
        ax.set_yticks(range(len(names)), names, **literal_text(names))
        ax.set_ylim(-0.6, len(names) - 0.4)
        ax.tick_params(axis="y", length=0)
        ax.grid(axis="y", alpha=0.2)
        ax.xaxis.set_major_locator(MaxNLocator(5))
        lacks = "\n(no interval)" * bool(rows["low"].isna().all())
        give_title(ax, title + lacks)
    label = f"Difference in prevalence by {column}, in percentage points ({_level(effects)})"
    figure.supxlabel(label, fontsize="medium", **literal_text([label]))
    return figure


def plot_trends(
    effects: Effects, column: str | None = None, *, topics: Topics = None, by: str | None = None
) -> Figure:
    """A panel for each topic: its prevalence over a number or a date, with a band.

    The curve has the shape that the formula allows: simple for "year", and any for "s(year)".
    The dots are the observed means, and are larger where they stand for more documents.

    Args:
        effects: what ``pt.effects`` returned.
        column: by default the formula's first column of numbers or dates.
        topics: their numbers or names; by default all.
        by: a column of categories, each of which gets a curve of its own.
    """
    column = _column(effects, column, categorical=False)
    chosen, values = chosen_topics(effects.fit, topics), effects.values_of(column)
    if any(isinstance(value, str | pd.Period | pd.Interval) for value in values):
        raise InputError(f"{column} holds categories, which have no trend: use plot_contrasts")
    table, num_topics = effects.prevalence(column, by=by), effects.fit.model.num_topics
    observed, is_span = effects.observed(column, by=by), table["value"].dtype.kind == "m"
    places = _as_places(table["value"][::num_topics])
    documents = observed["documents"][::num_topics]
    sizes = LARGEST_DOT * np.maximum(documents / documents.max(), 0.15)
    colours = {one: f"C{n}" for n, one in enumerate(effects.values_of(by))} if by else {}
    figure, axes = panels(len(chosen), (2.9, 1.9), margin=2.3 if by else 0.5)
    for ax, topic, name in zip(axes, chosen, _captions(effects, chosen), strict=True):
        rows = table.iloc[topic::num_topics]
        for category, curve in rows.groupby(by, sort=False) if by else [(None, rows)]:
            at, colour = _as_places(curve["value"]), colours.get(category, ACCENT)
            ax.fill_between(at, curve["low"], curve["high"], color=colour, alpha=0.2, linewidth=0)
            ax.plot(at, curve["estimate"], color=colour)
        means = observed.iloc[topic::num_topics]
        dots = [colours[one] for one in means[by]] if by else UNSURE
        ax.scatter(_as_places(means["value"]), means["mean"], sizes, dots, linewidths=0)
        top = max(rows[["estimate", "high"]].max(axis=None), means["mean"].max(), LEAST_HEIGHT)
        ax.set_ylim(0, 1.05 * top)
        ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.3g}%"))
        mark_times(ax, places)
        give_title(ax, name)
    if by:
        names = [_value(one) for one in table[by].unique()]
        legend = figure.legend(axes[0].lines, names, loc="outside right upper", frameon=False)
        make_literal(legend)
    label = column + ", in days" * is_span
    if table["low"].isna().any():
        label += f"\n(no band where a single {effects.cluster or 'document'} decides the curve)"
    figure.supxlabel(label, fontsize="medium", **literal_text([label]))
    label = f"Prevalence ({_level(effects)}), and observed means"
    figure.supylabel(wrapped(label, figure.get_figheight()), fontsize="medium")
    return figure


def _as_places(values: Any) -> Any:
    return values.dt.total_seconds() / 86_400 if values.dtype.kind == "m" else values


def _column(effects: Effects, column: str | None, *, categorical: bool) -> str:
    if not isinstance(effects, Effects):
        raise InputError(f"this plots what pt.effects returns, not {effects!r:.60}")
    suited = (name for name in effects.metadata if effects.is_categorical(name) == categorical)
    return next(suited, effects.metadata.columns[0]) if column is None else column


def _captions(effects: Effects, topics: list[int], width: float = TITLE_WIDTH) -> list[str]:
    words = captions(effects.fit, 3)
    return [wrapped(f"{topic}: {words[topic]}", width) for topic in topics]


def _level(effects: Effects) -> str:
    return f"{100 * effects.level:g}% intervals"


def _value(value: Any) -> str:
    return wrapped(value_name(value), TITLE_WIDTH)
