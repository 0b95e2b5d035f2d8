"""The tables that a journal would print: mean ± error, with the best and its ties marked."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ppl_topics.corpus.typeset import BEST, TIED, Estimate, estimates

if TYPE_CHECKING:
    import pandas as pd

MEASURES = {
    "perplexity": "Perplexity",
    "coherence": "NPMI",
    "stability": "Stability",
    "seconds": "Seconds",
}
MOST_COLUMNS = 4  # More cases than this would not fit across a page.
ERRORS = "Figures are the mean ± its standard error over the seeds."
LEGENDS = {
    "best": f"{BEST} marks the lowest perplexity, and {TIED} those that are not clearly worse.",
    "recommended": f"{BEST} marks the choice, which goes by each K's best run, and {TIED} those "
    "whose mean is not clearly worse.",
}
MARKS = dict.fromkeys(LEGENDS, BEST)
MARKS |= dict.fromkeys(["no clear difference", "better"], TIED)


def table_of_measures(summary: list[dict[str, Any]]) -> "pd.DataFrame":
    """A row for each candidate, and a column for each measure."""
    import pandas as pd

    columns = {heading: _column(summary, name) for name, heading in MEASURES.items()}
    return pd.DataFrame(_names(summary) | columns, dtype=object).dropna(axis=1, how="all")


def table_of_cases(
    summaries: Mapping[str, list[dict[str, Any]]], overall: list[dict[str, Any]]
) -> "pd.DataFrame":
    """The perplexity of each candidate in each case, and its mean rank."""
    import pandas as pd

    rows = list({row["name"]: row for summary in summaries.values() for row in summary}.values())
    cells = [
        dict(zip((row["name"] for row in summary), _column(summary, "perplexity"), strict=True))
        for summary in summaries.values()
    ]
    cells.append({row["name"]: Estimate(row["mean_rank"], None, 1) for row in overall})
    names, headings = _names(rows), [*summaries, "Mean rank"]
    columns = [*names.values(), *([column.get(row["name"]) for row in rows] for column in cells)]
    lines = [
        [heading, *column] for heading, column in zip([*names, *headings], columns, strict=True)
    ]
    if len(summaries) > max(MOST_COLUMNS, len(rows)):
        lines[0][0] = "Case"
    else:
        lines = [list(line) for line in zip(*lines, strict=True)]
    return pd.DataFrame(lines[1:], columns=lines[0], dtype=object)


def declare_main_columns(summary: "pd.DataFrame") -> None:
    """The whole summary is three pages wide, so LaTeX and Markdown show only these."""
    telling = [
        x for x in ("corpus", "num_topics", "start") if x in summary and summary[x].nunique() > 1
    ]
    summary.attrs |= {"all": list(summary), "main": [*telling, "name", *MEASURES]}
    summary.attrs |= {"marks": {"perplexity": ["verdict", MARKS]}}


def _names(rows: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """A start that all share is named in the table's note."""
    starts = [row["start"] for row in rows]
    own = {"Start": starts} if len(set(starts) - {None}) > 1 else {}
    return {"Candidate": [row["name"] for row in rows]} | own


def _column(summary: list[dict[str, Any]], name: str) -> list[Estimate | None]:
    means = [row[name] for row in summary]
    if name == "stability":  # It is a mean over pairs of seeds, which are not independent.
        return [None if mean is None else Estimate(mean, None, 2) for mean in means]
    errors = [row[f"{name}_sd"] and row[f"{name}_sd"] / row["runs"] ** 0.5 for row in summary]
    marks = [MARKS.get(row["verdict"], "") if name == "perplexity" else "" for row in summary]
    return estimates(means, errors, marks)
