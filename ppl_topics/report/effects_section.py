"""The section of a fit's page that shows how its topics change with metadata."""

from typing import Any

from ppl_topics.analysis import Effects, effects
from ppl_topics.corpus import Corpus
from ppl_topics.corpus.exports import records_of
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.errors import InputError
from ppl_topics.models.parts import RegressedProportions
from ppl_topics.report.effect_plots import MOST_CONTRASTS, plot_contrasts, plot_trends
from ppl_topics.results import Fit

MOST_TOPICS = 40
MOST_ROWS = 2000


def own_effects(fit: Fit, corpus: Corpus | None) -> Effects | None:
    """The effects of the model's own formula, if it has one."""
    part = fit.model.parts.proportions
    if not (isinstance(part, RegressedProportions) and part.columns):
        return None
    try:
        return effects(fit, part.formula, corpus)
    except InputError as error:  # Other documents may all be of one category, for example.
        warn(f"the page shows no effects, since {error}")
        return None


def effects_content(found: Effects | None) -> dict[str, Any] | None:
    if found is None:
        return None
    topics = sorted((-found.fit.topic_shares).argsort()[:MOST_TOPICS].tolist())
    figures, unplotted = [], []
    for column in found.metadata:
        if not found.is_categorical(column):
            figure = plot_trends(found, column, topics=topics)
            figures.append((f"Prevalence over {column}", figure))
        elif len(found.values_of(column)) <= MOST_CONTRASTS + 1:
            figure = plot_contrasts(found, column, topics=topics)
            figures.append((f"Differences by {column}", figure))
        else:
            unplotted.append(column)
    table = found.to_frame()
    return {
        "result": found,
        "figures": figures,
        "unplotted": unplotted,
        "topics_plotted": len(topics),
        "rows": records_of(table.head(MOST_ROWS)),
        "rows_left_out": max(len(table) - MOST_ROWS, 0),
    }
