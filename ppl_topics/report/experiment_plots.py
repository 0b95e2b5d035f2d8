"""Held-out perplexity against time, against passes, and against the number of topics."""

from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import AutoLocator, LogLocator, NullFormatter

from ppl_topics.errors import InputError
from ppl_topics.experiments.comparison import Comparison
from ppl_topics.experiments.selection import Selection
from ppl_topics.report.figures import figure_of, literal_text, new_axes, new_figure
from ppl_topics.results.scored_run import ScoredRun

COSTS = {"seconds": "Seconds, without compiling or scoring", "passes": "Passes over the corpus"}
COLOURS = [colormaps["tab10"](index) for index in range(10)]
MARKERS = "osD^vP*"  # With seven markers and ten colours, seventy rows all differ.


def plot_comparison(
    result: Comparison, against: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """Each run's held-out perplexity as it trains, with a mark where it stopped.

    Args:
        result: what ``compare`` returned.
        against: "seconds" or "passes"; by default both, side by side.
        ax: axes to draw one of them on.
    """
    if against is not None and against not in COSTS:
        raise InputError(f"against must be 'seconds' or 'passes', not {against!r}")
    names = _finished_names(result)
    if against is None and ax is None:
        panels = dict(zip(COSTS, new_figure((10, 4.4)).subplots(1, 2, sharey=True), strict=True))
    else:
        panels = {against or "seconds": new_axes(ax, (6.4, 4.4))}
    for cost, axes in panels.items():
        lines = {}
        for name, colour, marker in zip(names, cycle(COLOURS), cycle(MARKERS)):
            for run in result.finished(name):
                if run.was_given:  # The cost of a fit that was given is unknown.
                    lines[name] = axes.axhline(run.perplexity, color=colour, linestyle="--", lw=1.3)
                    continue
                x, y = ([point[key] for point in run.curve] for key in (cost, "perplexity"))
                style = {"color": colour, "marker": marker, "markevery": [-1], "alpha": 0.8}
                (lines[name],) = axes.plot(x, y, linewidth=1.3, markersize=5, **style)
        if not any(run.curve for run in result.runs):
            axes.set_xlim(1, 10)
        _finish(axes, COSTS[cost], result)
        if len(panels) > 1:
            axes.label_outer()
    return _with_legend(axes, lines, outside=ax is None)


def plot_selection(result: Selection, *, ax: Axes | None = None) -> Figure:
    """Held-out perplexity against K: each seed, a line through the best, and the recommendation."""
    if not isinstance(result, Selection):
        raise InputError(f"expected the result of select, not {type(result).__name__}")
    _finished_names(result)
    axes = new_axes(ax, (6.4, 4.4))
    lines = {}
    for (priors, leaders), colour in zip(result.by_priors().items(), cycle(COLOURS)):
        runs = [run for leader in leaders for run in result.finished(leader.name)]
        axes.plot(*_by_size(runs), ".", color=colour, alpha=0.4)
        (lines[priors or "Best seed"],) = axes.plot(*_by_size(leaders), "o-", color=colour, ms=4)
    chosen = result.recommended
    (lines[f"Recommended: {chosen.name}"],) = axes.plot(
        *_by_size([chosen]), "ko", markersize=13, fillstyle="none"
    )
    _finish(axes, "Number of topics", result)
    tried = sorted({run.num_topics for run in result.runs})
    axes.set_xticks(_spaced(tried, chosen.num_topics))
    return _with_legend(axes, lines, outside=False)


def plot_experiment(result: Comparison) -> Figure:
    return plot_selection(result) if isinstance(result, Selection) else plot_comparison(result)


def _finished_names(result: Comparison) -> list[str]:
    if not isinstance(result, Comparison):
        raise InputError(f"expected the result of compare, not {type(result).__name__}")
    if result.best is None:
        raise InputError("no run finished, so there is nothing to plot")
    return [row["name"] for row in result.summary if row["runs"]]


def _by_size(runs: list[ScoredRun]) -> tuple[list[int], list[float]]:
    return [run.num_topics for run in runs], [run.perplexity for run in runs]


def _finish(axes: Axes, label: str, result: Comparison) -> None:
    score = f"Held-out perplexity (fold-in: {result.fold_in})"
    axes.set(xscale="log", yscale="log", xlabel=label, ylabel=score)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    _plain_ticks(axes.xaxis)
    _plain_ticks(axes.yaxis)


def _plain_ticks(axis: Axis) -> None:
    """Ordinary numbers on a logarithmic axis, however narrow its range."""
    low, high = axis.get_view_interval()
    steps = (1, 2, 5) if high / low < 1000 else (1,)
    axis.set_major_locator(LogLocator(subs=steps) if high / low > 6 else AutoLocator())
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_formatter(NullFormatter())
    axis.set_tick_params(which="minor", length=0)


def _spaced(values: list[int], first: int) -> list[int]:
    """``first``, and the values whose labels have room on a logarithmic axis."""
    room = np.log(values[-1] / values[0]) / 22
    kept = [first]
    for value in values:
        if all(abs(np.log(value / other)) > room for other in kept):
            kept.append(value)
    return sorted(kept)


def _with_legend(axes: Axes, lines: dict[str, Line2D], *, outside: bool) -> Figure:
    figure = figure_of(axes)
    if outside:
        characters = 10 * figure.get_figwidth()
        columns = max(int(characters / (max(map(len, lines)) + 5)), 1)
        legend = figure.legend(lines.values(), lines, loc="outside upper center", ncols=columns)
    else:
        legend = axes.legend(lines.values(), lines)
    legend.set_frame_on(False)
    for text in legend.get_texts():
        text.update(literal_text([text.get_text()]))
    return figure
