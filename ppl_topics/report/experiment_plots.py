"""The figures of a comparison, of a choice of K, and of a calibration."""

from collections.abc import Iterator
from itertools import cycle
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from ppl_topics.errors import InputError
from ppl_topics.experiments.calibration import BINS, FAULTS, QUANTITIES, Calibration
from ppl_topics.experiments.comparison import Comparison
from ppl_topics.experiments.curves import mean_curve
from ppl_topics.experiments.selection import Selection
from ppl_topics.report.figures import ACCENT, WARM, figure_of, give_title, make_literal, new_figure

COSTS = {"seconds": "Seconds, without compiling or scoring", "passes": "Passes over the corpus"}
BESIDE_PERPLEXITY = {"coherence": "Coherence (NPMI)", "stability": "Stability across seeds"}
COLOURS = [colormaps["tab10"](index) for index in range(10)]
MARKERS = "osD^vP*"  # With seven markers and ten colours, seventy rows all differ.
PANEL = 4.4, 3.1  # One panel of so many inches can still be read on a phone.
LETTERS_AN_INCH, LINE_INCHES = 11, 0.21


def plot_comparison(
    result: Comparison, against: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """Each candidate's mean held-out perplexity as it trains, in a row of panels for each case.

    The band is one standard deviation over the seeds, and the mark is where the runs stopped.

    Args:
        result: what ``compare`` returned, or one of its ``cases``.
        against: "seconds" or "passes"; by default both, side by side.
        ax: axes to draw one case on.
    """
    if against is not None and against not in COSTS:
        raise InputError(f"against must be 'seconds' or 'passes', not {against!r}")
    cases = [case for case in _checked(result, Comparison, "compare").cases if case.best]
    if ax is not None and len(cases) > 1:
        raise InputError(f"one ax cannot hold {len(cases)} cases: give one of result.cases")
    costs = [against or "seconds"] if against or ax else list(COSTS)
    grid = np.array([[ax]]) if ax else _grid(len(cases), len(costs), PANEL, sharey="row")
    names = dict.fromkeys(run.name for run in result.runs)
    styles = dict(zip(names, zip(cycle(COLOURS), cycle(MARKERS)), strict=False))
    starts, lines = {row["start"] for row in result.summary} - {None}, {}
    for case, panels in zip(cases, grid, strict=True):
        for cost, axes in zip(costs, panels, strict=True):
            for row in filter(lambda row: row["runs"], case.summary):
                start = f" ({row['start']} start)" * bool(row["start"] and len(starts) > 1)
                lines[row["name"] + start] = _curve(
                    axes, case, row["name"], cost, *styles[row["name"]]
                )
            if not any(run.curve for run in case.runs):
                axes.set_xlim(1, 10)
            _finish(axes, COSTS[cost], f"Held-out perplexity (fold-in: {case.fold_in})")
            if case.title:
                give_title(axes, fill(case.title, int(PANEL[0] * LETTERS_AN_INCH) - 8))
        for axes in panels[1:]:
            axes.set_ylabel("")
    shared = f"; {min(starts)} start" if len(starts) == 1 else ""
    lines[f"± s.d.{shared}"] = Patch(color="0.85")
    return _with_legend(grid[0, 0], lines, outside=ax is None)


def plot_selection(result: Selection, *, ax: Axes | None = None) -> Figure:
    """Held-out perplexity, coherence and stability against K. An ``ax`` gets the first alone."""
    _checked(result, Selection, "select")
    # A single seed shows no stability.
    measures = [x for x in BESIDE_PERPLEXITY if any(row[x] is not None for row in result.summary)]
    first, *others = [ax] if ax else _grid(1, 1 + len(measures), (3.7, PANEL[1]))[0]
    lines = _against_size(first, result, "perplexity")
    for axes, measure in zip(others, measures, strict=False):
        lines |= _against_size(axes, result, measure)
    return _with_legend(first, lines, outside=ax is None)


def plot_calibration(result: Calibration) -> Figure:
    """For each method, where the true values fall in its posterior. An exact one's are flat.

    A ∪ shows a posterior that is too narrow, a ∩ one that is too wide, and a slope a bias.
    """
    names = _judged_names(_checked(result, Calibration, "calibrate"))
    if not names:
        raise InputError("no method gave a posterior, so there are no ranks to plot")
    figure = _rank_figure(result, names, 3.4)
    highest = max(axes.get_ylim()[1] for axes in figure.axes)
    for axes in figure.axes:
        axes.set_ylim(0, highest)
    return figure


def plot_experiment(result: Comparison | Calibration) -> Figure:
    if isinstance(result, Calibration):
        return plot_calibration(result)
    return plot_selection(result) if isinstance(result, Selection) else plot_comparison(result)


def narrow_figures(result: Comparison | Calibration) -> Iterator[tuple[Figure, str]]:
    """A page's figures with what each shows. They stand apart, so that a phone can stack them."""
    if isinstance(result, Calibration):
        for name in _judged_names(result):
            yield _rank_figure(result, [name], PANEL[0] / 2), f"The ranks of the truth under {name}"
    elif isinstance(result, Selection):
        for measure in "perplexity", *BESIDE_PERPLEXITY:
            if any(row[measure] is not None for row in result.summary):
                lines = _against_size(axes := _grid(1, 1, PANEL)[0, 0], result, measure)
                yield _with_legend(axes, lines, outside=True), f"The {measure} of each K"
    elif result.best:
        yield from ((plot_comparison(result, x), f"Held-out perplexity against {x}") for x in COSTS)


def _checked(result: Any, kind: type, function: str) -> Any:
    if not isinstance(result, kind):
        raise InputError(f"expected the result of {function}, not {type(result).__name__}")
    if isinstance(result, Comparison) and len(result.failures) == len(result.runs):
        raise InputError("no run finished, so there is nothing to plot")
    return result


def _grid(rows: int, columns: int, size: tuple[float, float], **sharing: Any) -> np.ndarray:
    grid = new_figure((size[0] * columns, size[1] * rows)).subplots(
        rows, columns, squeeze=False, **sharing
    )
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return grid


def _curve(axes: Axes, case: Comparison, name: str, cost: str, colour: Any, marker: str) -> Any:
    runs = case.finished(name)
    if runs[0].was_given:  # The cost of a fit that was given is unknown.
        scores = [run.perplexity for run in runs]
        level, noise = float(np.mean(scores)), float(np.std(scores, ddof=int(len(runs) > 1)))
        axes.axhspan(level - noise, level + noise, color=colour, alpha=0.2, lw=0)
        return axes.axhline(level, color=colour, linestyle="--", lw=1.4)
    x, mean, spread = mean_curve([run.curve for run in runs], cost)
    axes.fill_between(x, np.maximum(mean - spread, 1), mean + spread, color=colour, alpha=0.2, lw=0)
    return axes.plot(x, mean, color=colour, marker=marker, markevery=[-1], lw=1.4, ms=5)[0]


def _against_size(axes: Axes, result: Selection, measure: str) -> dict[str, Any]:
    """Perplexity's line goes through the best runs, by which K is chosen, and others' are means."""
    rows, chosen, lines = {row["name"]: row for row in result.summary}, result.recommended, {}
    column = "lowest_perplexity" if measure == "perplexity" else measure
    kind, marker = ("Best run", "o") if measure == "perplexity" else ("Mean over seeds", "s")
    for (priors, leaders), colour in zip(result.by_priors().items(), cycle(COLOURS)):
        runs = [x for one in leaders for x in result.finished(one.name) if measure in x.measures]
        each = [run.num_topics for run in runs], [run.measures[measure] for run in runs]
        axes.plot(*each, ".", color=colour, alpha=0.4)
        line = (
            [x.num_topics for x in leaders],
            np.array([rows[x.name][column] for x in leaders], float),
        )
        label = f"{kind}, {priors}" if priors else kind
        (lines[label],) = axes.plot(*line, f"{marker}-", color=colour, ms=4)
    at = [chosen.num_topics], np.array([rows[chosen.name][column]], float)
    (lines[f"Recommended: {chosen.name}"],) = axes.plot(*at, "ko", markersize=13, fillstyle="none")
    score = BESIDE_PERPLEXITY.get(measure, f"Held-out perplexity (fold-in: {result.fold_in})")
    axes.margins(0.07)
    _finish(axes, "Number of topics", score, is_log=measure == "perplexity")
    axes.set_xticks(_spaced(sorted({run.num_topics for run in result.runs}), chosen.num_topics))
    return lines


def _judged_names(result: Calibration) -> list[str]:
    return list(dict.fromkeys(x["name"] for x in result.summary if x["std_error"] is not None))


def _rank_figure(result: Calibration, names: list[str], width: float) -> Figure:
    grid = _grid(len(names), len(QUANTITIES), (width, 2.3), sharey=True)
    for row in filter(lambda row: row["name"] in names, result.summary):
        axes = grid[names.index(row["name"]), list(QUANTITIES).index(row["quantity"])]
        shares, margins = np.asarray(result.histogram(row["name"], row["quantity"]))
        colour = WARM if row["verdict"] in FAULTS else ACCENT
        middles = (np.arange(BINS) + 0.5) / BINS
        axes.bar(middles, shares, 0.9 / BINS, yerr=margins, color=colour, error_kw={"lw": 0.8})
        axes.axhline(1 / BINS, color="0.2", linestyle="--", lw=0.8)
        axes.set(xlim=(0, 1), xticks=[0, 0.5, 1], xlabel="Rank of the truth")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        covered = f"{QUANTITIES[row['quantity']]}: {row['coverage']:.0%} covered"
        give_title(axes, f"{fill(row['name'], int(width * LETTERS_AN_INCH) - 5)}\n{covered}")
    figure = figure_of(grid[0, 0])
    extra = sum(axes.get_title("left").count("\n") - 1 for axes in grid[:, 0])
    figure.set_figheight(figure.get_figheight() + LINE_INCHES * extra)
    return figure


def _finish(axes: Axes, cost: str, score: str, is_log: bool = True) -> None:
    axes.set(xscale="log", yscale="log" if is_log else "linear", xlabel=cost, ylabel=score)
    axes.grid(alpha=0.25)
    for axis in (axes.xaxis, axes.yaxis)[: 1 + is_log]:
        _plain_ticks(axis)


def _plain_ticks(axis: Axis) -> None:
    """Ordinary numbers on a logarithmic axis, however narrow its range."""
    low, high = axis.get_view_interval()
    steps = (1, 2, 5) if high / low < 300 else (1,)
    axis.set_major_locator(
        LogLocator(subs=steps) if high / low > 6 else MaxNLocator(6, steps=[1, 2, 5, 10])
    )
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_formatter(NullFormatter())
    axis.set_tick_params(which="minor", length=0)


def _spaced(values: list[int], first: int) -> list[int]:
    """``first``, and the values whose labels have room on a logarithmic axis."""
    room = np.log(values[-1] / values[0]) / 11
    kept = [first]
    for value in values:
        if all(abs(np.log(value / other)) > room for other in kept):
            kept.append(value)
    return sorted(kept)


def _with_legend(axes: Axes, lines: dict[str, Any], *, outside: bool) -> Figure:
    """A long name is wrapped, and the figure grows to hold it."""
    figure = figure_of(axes)
    inches = figure.get_figwidth() * (1 if outside else axes.get_position().width)
    room = max(int(LETTERS_AN_INCH * inches) - 6, 20)
    labels = [fill(name, room) for name in lines]
    if outside:
        widths = sorted((min(len(label), room) + 6 for label in labels), reverse=True)
        columns = int(np.searchsorted(np.cumsum(widths), room + 6, "right"))
        legend = figure.legend(lines.values(), labels, loc="outside upper center", ncols=columns)
        heights = sorted((label.count("\n") + 1 for label in labels), reverse=True)
        rows = sum(heights[: -(-len(labels) // columns)])
        figure.set_figheight(figure.get_figheight() + LINE_INCHES * (rows + 1))
    else:
        legend = axes.legend(lines.values(), labels)
    legend.set_frame_on(False)
    make_literal(legend)
    return figure
