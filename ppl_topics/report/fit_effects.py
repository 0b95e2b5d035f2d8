"""What a fit's page shows of how each topic's prevalence changes with the metadata."""

from typing import Any

import numpy as np
import pandas as pd

from ppl_topics.analysis import Effects, effects
from ppl_topics.corpus import Corpus
from ppl_topics.corpus.exports import records_of
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.errors import InputError
from ppl_topics.models.parts import FormulaProportions
from ppl_topics.report.figures import mark_times, new_axes, value_name
from ppl_topics.report.passages import without_addresses
from ppl_topics.results import Fit

MOST_ROWS = 200  # of one topic's differences or coefficients, to bound the page's size
INTERVAL = ["estimate", "low", "high"]


def own_effects(fit: Fit, corpus: Corpus | None) -> Effects | None:
    """The effects of the model's own formula, if it has one."""
    part = fit.model.parts.proportions
    if not (isinstance(part, FormulaProportions) and part.columns):
        return None
    try:
        return effects(fit, part.formula, corpus)
    except InputError as error:  # Other documents may all be of one category, for example.
        warn(f"the page shows no effects, since {error}")
        return None


def effects_content(found: Effects) -> dict[str, Any]:
    """A trend or some differences for each column, and the coefficients, all topic by topic."""
    columns = [
        (_differences if found.is_categorical(name) else _trend)(found, name) | {"name": name}
        for name in found.metadata
    ]
    num_topics, terms = found.fit.model.num_topics, found.terms[:MOST_ROWS]
    table = found.to_frame()[: len(terms) * num_topics][["estimate", "std_error", "low", "high"]]
    rows = [[x and float(f"{x:.3g}") for x in row.values()] for row in records_of(table)]
    return {
        "columns": columns,
        "terms": without_addresses(terms),
        "termsLeftOut": len(found.terms) - len(terms),
        "coefficients": [rows[topic::num_topics] for topic in range(num_topics)],
    }


def _differences(found: Effects, column: str) -> dict[str, Any]:
    reference, *others = found.values_of(column)
    shown = others[:MOST_ROWS]
    tables = [found.contrast(column, value, reference)[INTERVAL] for value in shown]
    names = without_addresses([*map(value_name, (reference, *shown))])
    return {
        "reference": names[0],
        "values": names[1:],
        "leftOut": len(others) - len(shown),
        "estimates": _by_topic(found, pd.concat(tables)) if tables else [],
    }


def _trend(found: Effects, column: str) -> dict[str, Any]:
    """Places are shares of the horizontal axis, so the page need not know of dates."""
    values, num_topics = found.values_of(column), found.fit.model.num_topics
    curve, observed = found.prevalence(column, values), found.observed(column)
    points, dots = (table["value"][::num_topics] for table in (curve, observed))
    is_span = points.dtype.kind == "m"
    if is_span:
        points, dots = points / pd.Timedelta(days=1), dots / pd.Timedelta(days=1)
    ax = new_axes()
    ax.plot(points, np.zeros(len(points)))
    mark_times(ax, points)
    (low, high), ticks = ax.get_xlim(), ax.get_xticks()
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    formatter = ax.xaxis.get_major_formatter()

    def places(given: Any) -> list[float]:
        return ((np.asarray(ax.convert_xunits(given)) - low) / (high - low)).round(4).tolist()

    is_by_day = points.dtype.kind == "M" and high - low >= len(points)  # The axis counts days.
    return {
        "values": [*map(value_name, points.dt.date if is_by_day else points)],
        "places": places(points),
        "ticks": [*zip(places(ticks), formatter.format_ticks([*ticks]), strict=True)],
        "unit": " ".join(filter(None, [formatter.get_offset(), "days" * is_span])),
        "estimates": _by_topic(found, curve[INTERVAL]),
        "dots": [*zip(places(dots), observed["documents"][::num_topics].tolist(), strict=True)],
        "means": _by_topic(found, observed["mean"]),
    }


def _by_topic(found: Effects, table: pd.DataFrame | pd.Series) -> list[Any]:
    """Each topic's rows, in per cent. An unknown end of an interval is None."""
    values, num_topics = (100 * table.to_numpy(float)).round(2), found.fit.model.num_topics
    rows = values.astype(object)
    rows[np.isnan(values)] = None
    return [rows[topic::num_topics].tolist() for topic in range(num_topics)]
