"""From runs to a table: the mean and spread over seeds, and their text."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ppl_topics import metrics
from ppl_topics.experiments.differences import Difference
from ppl_topics.results.scored_run import ScoredRun

# The heading and number format of each column that is printed.
PRINTED = {
    "start": ("start", "s"),
    "runs": ("runs", "d"),
    "perplexity": ("perplexity", ",.1f"),
    "lowest_perplexity": ("best run", ",.1f"),
    "coherence": ("coherence", ".3f"),
    "stability": ("stability", ".2f"),
    "passes": ("passes", ",.0f"),
    "seconds": ("run s", ",.2f"),
    "compile_seconds": ("compile s", ".1f"),
}
OVERALL = {
    "mean_rank": ("mean rank", ".1f"),
    "excess": ("above the lowest", ".1%"),
    **{name: (name, "d") for name in ("wins", "ties", "losses")},
}


def summarise(runs: list[ScoredRun]) -> dict[str, Any]:
    """One candidate's row. A figure that too few runs finished for is None."""
    finished = [run for run in runs if run.error is None]
    row = runs[0].identity | {"start": next((run.start for run in finished), None)}
    row |= {"runs": len(finished), "failed": len(runs) - len(finished)}
    for name in ("perplexity", "coherence", "stability", "diversity", "passes", "seconds"):
        values = _stability(finished) if name == "stability" else _measured(finished, name)
        row[name] = float(np.mean(values)) if values else None
        row[f"{name}_sd"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
    row["lowest_perplexity"] = min(_measured(finished, "perplexity"), default=None)
    # Only the first seed compiles, so a mean would hide the cost.
    row["compile_seconds"] = max(_measured(finished, "compile_seconds"), default=None)
    return row | {"error": next((run.error for run in runs if run.error), None)}


def text_table(rows: list[dict[str, Any]]) -> list[str]:
    """Aligned lines of mean ± standard deviation."""
    cells = [["", *(heading for heading, _ in PRINTED.values())]]
    cells += [[row["name"], *(_cell(row, name) for name in PRINTED)] for row in rows]
    return aligned(cells)


def difference_table(differences: list[Difference]) -> list[str]:
    return aligned([[one.name, one.estimate, one.interval, one.verdict] for one in differences])


def overall_table(rows: list[dict[str, Any]]) -> list[str]:
    cells = [["", *(heading for heading, _ in OVERALL.values())]]
    cells += [[row["name"], *(format(row[x], y) for x, (_, y) in OVERALL.items())] for row in rows]
    return aligned(cells)


def listed(items: Iterable[object]) -> str:
    """The distinct items, as in a sentence."""
    *others, last = dict.fromkeys(map(str, items)) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def aligned(cells: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
        for name, *figures in cells
    ]


def _cell(row: dict[str, Any], name: str) -> str:
    figures = (row[name], row.get(f"{name}_sd"))
    shown = [format(figure, PRINTED[name][1]) for figure in figures if figure is not None]
    return " ± ".join(shown) or "-"


def _measured(runs: list[ScoredRun], name: str) -> list[float]:
    return [run.measures[name] for run in runs if name in run.measures]


def _stability(runs: list[ScoredRun]) -> list[float]:
    return metrics.stability(runs).mean(1).tolist() if len(runs) > 1 else []
