"""Plots of one fit. Each returns its figure, and keeps the model's topic numbers."""

import warnings
from collections.abc import Iterable
from itertools import chain

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.metrics import rank_words
from ppl_topics.report.figures import (
    ACCENT,
    captions,
    extent,
    figure_of,
    give_title,
    literal_text,
    make_literal,
    new_axes,
    new_figure,
    wrapped,
)
from ppl_topics.report.labels import MOST_LABELS, label_shares
from ppl_topics.report.topic_map import topic_map
from ppl_topics.results import Fit
from ppl_topics.results.documents import Documents, documents_of
from ppl_topics.results.names import Topics, chosen_topics

PANELS_IN_A_ROW = 5
BARS_WIDTH = 1.7  # inches
KEY_ROWS_AN_INCH = 5
WEIGHTS = {
    "tokens": "Share of each label's tokens: long documents count for more",
    "documents": "Mean proportion: each of a label's documents counts alike",
}


def plot_topic_words(
    fit: Fit, topics: Topics = None, *, count: int = 10, relevance: float = 1.0
) -> Figure:
    """A panel of word probabilities for each topic.

    Args:
        fit: the fitted model.
        topics: the numbers or names of the topics to draw; by default all.
        count: the words in a panel.
        relevance: λ. At 1 words rank by probability; lower favours those particular to a topic.
    """
    chosen = chosen_topics(fit, topics)
    ranked = rank_words(
        fit, by="relevance", weight=relevance, count=checks.whole_number("count", count)
    )
    columns = min(len(chosen), PANELS_IN_A_ROW)
    rows = -(-len(chosen) // columns)
    words = [[fit.vocabulary[v] if fit.vocabulary else str(v) for v in ranked[k]] for k in chosen]
    shares, names = fit.topic_shares, fit.topic_names
    titles = [
        f"Topic {k} ({shares[k]:.1%})" + f"\n{wrapped(names[k], BARS_WIDTH)}" * (names[k] != str(k))
        for k in chosen
    ]
    width = 0.2 + _room_for(chain(*words)) + max(BARS_WIDTH, extent(titles)[0])
    figure = new_figure((width * columns, (0.5 + extent(titles)[1] + 0.2 * count) * rows))
    for panel, topic in enumerate(chosen):
        ax = figure.add_subplot(rows, columns, panel + 1)
        ax.barh(range(ranked.shape[1]), fit.topic_word[topic, ranked[topic]], color=ACCENT)
        _name_rows(ax, words[panel])
        give_title(ax, titles[panel])
        ax.xaxis.set_major_locator(MaxNLocator(3))
        ax.spines[["top", "right"]].set_visible(False)
    return figure


def plot_topic_shares(fit: Fit, *, ax: Axes | None = None) -> Figure:
    """Each topic's share of the tokens, beside its most relevant words."""
    names = [f"{k}: {caption}" for k, caption in enumerate(captions(fit, 3))]
    ax = new_axes(ax, (4.5 + _room_for(names), 1 + 0.24 * fit.model.num_topics))
    ax.barh(range(fit.model.num_topics), fit.topic_shares, color=ACCENT)
    _name_rows(ax, names)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("Share of the tokens")
    return figure_of(ax)


def plot_topic_map(fit: Fit, *, ax: Axes | None = None) -> Figure:
    """Topics as circles whose area is their share. Neighbours use similar words.

    A name that is too long for its circle is in a key beside the map.
    """
    side = float(np.clip(1.5 * np.sqrt(fit.model.num_topics), 4, 10))
    centres, radii, _ = topic_map(fit.topic_word, fit.topic_shares)
    inside, key = [], []
    for topic, (caption, room) in enumerate(zip(captions(fit, 1), 2 * side * radii, strict=True)):
        name = f"{topic}\n{wrapped(caption, room)}"
        has_room = np.hypot(*extent([name])) < 1.5 * room  # The map's letters are small.
        inside.append(name if has_room else str(topic))
        if not has_room and fit.topic_names[topic] != str(topic):
            key.append(f"{topic}: {wrapped(caption)}")
    columns = int(np.ceil(len(key) / (KEY_ROWS_AN_INCH * side)))
    ax = new_axes(ax, (side + columns * (0.3 + extent(key)[0]), side))
    for (x, y), radius, name in zip(centres, radii, inside, strict=True):
        ax.add_patch(Circle((x, y), radius, facecolor=(ACCENT, 0.18), edgecolor=ACCENT))
        ax.text(x, y, name, ha="center", va="center", size="small", **literal_text([name]))
    if key:
        ax.set_anchor("W")
        style = {"ncols": columns, "fontsize": "small", "frameon": False, "handlelength": 0}
        legend = ax.legend([Patch(visible=False)] * len(key), key, loc=(1, 0), **style)
        make_literal(legend)
    ax.set(xlim=(-0.02, 1.02), ylim=(1.02, -0.02), aspect="equal")
    ax.set_axis_off()
    return figure_of(ax)


def plot_topic_correlations(fit: Fit, *, ax: Axes | None = None) -> Figure:
    """``fit.topic_correlations()``, in an order that puts topics that go together side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    matrix, words = fit.topic_correlations().to_numpy(copy=True), captions(fit, 2)
    distances = 1 - matrix[np.triu_indices(size := len(matrix), 1)]
    order = leaves_list(linkage(distances, "average", optimal_ordering=True)) if size > 1 else [0]
    np.fill_diagonal(matrix, np.nan)  # Ones would take up the whole scale of colours.
    reach = max(np.abs(1 - distances).max(initial=0), 0.1)
    names = [f"{wrapped(words[k])}: {k}" for k in order]
    ax = new_axes(ax, (3.8 + _room_for(names) + 0.22 * max(size - 4, 0), 1.6 + 0.22 * size))
    image = ax.imshow(matrix[np.ix_(order, order)], cmap="RdBu", vmin=-reach, vmax=reach)
    ax.set_yticks(range(size), names, **literal_text(names))
    ax.set_xticks(range(size), map(str, order), rotation=90)
    ax.figure.colorbar(image, shrink=0.7)
    ax.set_title("Correlation of proportions across documents", loc="left", fontsize="medium")
    return figure_of(ax)


def plot_label_shares(
    fit: Fit,
    column: str | None = None,
    *,
    weight: str = "tokens",
    count: int | None = MOST_LABELS,
    ax: Axes | None = None,
) -> Figure:
    """How much the documents of each label use each topic.

    Args:
        fit: the fitted model.
        column: a column of the metadata, whose values then stand for the labels.
        weight: "tokens", under which a long document counts for more, or "documents", under
            which all that have any tokens count alike.
        count: how many of the commonest labels to draw, or None for all. The plot and a warning
            say how many are left out.
        ax: axes to draw on.
    """
    if weight not in WEIGHTS:
        raise InputError(f"weight must be 'tokens' or 'documents', not {weight!r:.40}")
    count = None if count is None else checks.whole_number("count", count)
    documents, _ = documents_of(fit, None)
    weights = documents.lengths if weight == "tokens" else np.sign(documents.lengths)
    found = label_shares(_labels(documents, column), documents.doc_topic, weights).commonest(count)
    num_topics = fit.model.num_topics
    names = [wrapped(f"{k}: {caption}") for k, caption in enumerate(captions(fit, 1))]
    width = 1.2 + _room_for(found.labels) + max(0.25 * num_topics, 4)
    ax = new_axes(ax, (width, 1.6 + _room_for(names) + 0.22 * len(found.labels)))
    image = ax.imshow(found.shares, cmap="Blues", vmin=0, aspect="auto")
    _name_rows(ax, found.labels)
    ax.set_xticks(range(num_topics), names, rotation=90, **literal_text(names))
    ax.figure.colorbar(image, format=PercentFormatter(1), aspect=12 + len(found.labels))
    ax.set_title(f"{WEIGHTS[weight]}\n{found.left_out}".strip(), loc="left", fontsize="small")
    if found.left_out:
        remedy = " count=None draws the rarest too." * bool(found.num_rare)
        warnings.warn(found.left_out + remedy, stacklevel=2)
    return figure_of(ax)


def plot_convergence(fit: Fit, *, ax: Axes | None = None) -> Figure:
    """The objective after each step."""
    if not fit.history:
        raise InputError("an imported model has no history to plot")
    ax, objective = new_axes(ax, (6.4, 3.6)), fit.history.objective
    ax.plot(np.arange(1, len(objective) + 1), objective, "o-", color=ACCENT, markevery=[-1], ms=4)
    name = fit.history.objective_name
    ax.set_xlabel("Step")
    ax.set_ylabel(name[:1].upper() + name[1:], **literal_text([name]))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.grid(axis="y", alpha=0.25)
    return figure_of(ax)


def _labels(documents: Documents, column: str | None) -> list[str]:
    if column is None and documents.labels:
        return documents.labels
    metadata = documents.metadata
    if metadata is not None and column in metadata:
        return metadata[column].convert_dtypes().astype("string").fillna("").tolist()
    lacking = "no labels" if column is None else f"no metadata column {column!r:.40}"
    remedy = "give labels= or label_column=" if metadata is None else f"name one of {[*metadata]}"
    raise InputError(f"the training corpus had {lacking}: {remedy}")


def _room_for(names: Iterable[str]) -> float:
    return extent(map(wrapped, names))[0]


def _name_rows(ax: Axes, names: list[str]) -> None:
    names = [wrapped(name) for name in names]
    ax.set_yticks(range(len(names)), names, **literal_text(names))
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
