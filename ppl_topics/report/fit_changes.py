"""What a fit's page shows of how each topic's words differ between periods or groups."""

from itertools import combinations
from typing import Any

import numpy as np

from ppl_topics.errors import InputError
from ppl_topics.metrics.ranking import highest
from ppl_topics.posteriors.base import tails_of
from ppl_topics.results import Fit
from ppl_topics.results.group_spread import path_intervals
from ppl_topics.results.group_words import largest_groups, risers

WORDS_SHOWN = 8
MOST_ROWS, MOST_PAIRED, MOST_POINTS = 24, 6, 60  # These bound the page's size.
LEVEL = 0.9


def changes_content(fit: Fit) -> dict[str, Any] | None:
    """None if the topics are the same in all documents. Words are spelled out, and not numbered."""
    groups, tables = fit.model.parts.topics.groups, fit.predictor.group_topics
    if groups is None or tables is None:
        return None
    size, words = len(tables), fit.vocabulary or range(len(fit.word_totals))
    rows, pairs = _evenly(size, MOST_ROWS), [(0, size - 1)]
    if not groups.middles:
        rows = sorted(largest_groups(fit)[:MOST_ROWS])
        pairs = [(min(x), max(x)) for x in combinations(largest_groups(fit)[:MOST_PAIRED], 2)]
    changed = [
        [
            [risers(own[[*way]], fit.word_totals, WORDS_SHOWN) for way in (pair, pair[::-1])]
            for pair in pairs
        ]
        for own in tables.swapaxes(0, 1)
    ]
    shown = np.unique(np.concatenate([x for topic in changed for pair in topic for x in pair]))
    try:
        ends = path_intervals(fit, shown, *tails_of(LEVEL))
    except InputError:  # A prior of the user's has no known bands.
        ends = tables[..., shown], tables[..., shown]
    paths = np.array([tables[..., shown], *ends])

    def described(topic: int, word: int, pair: tuple[int, int]) -> list[Any]:
        """The word, and then its path, its lower ends and its upper ends."""
        points = _evenly(size, MOST_POINTS) if groups.middles else list(pair)
        own = paths[:, points, topic, np.searchsorted(shown, word)]
        return [str(words[word]), *([float(f"{x:.3g}") for x in row] for row in own)]

    topics = [
        {
            "top": [[str(words[v]) for v in highest(tables[g, k], WORDS_SHOWN)] for g in rows],
            "changed": [
                [[described(k, word, pair) for word in side] for side in sides]
                for pair, sides in zip(pairs, changed[k], strict=True)
            ],
        }
        for k in range(fit.model.num_topics)
    ]
    return {
        "kind": groups.kind,
        "column": groups.column,
        "rows": [groups.labels[g] for g in rows],
        "rowsLeftOut": size - len(rows),
        "pairs": [[groups.labels[g] for g in pair] for pair in pairs],
        "level": LEVEL,
        "topics": topics,
    }


def _evenly(size: int, most: int) -> list[int]:
    return np.linspace(0, size - 1, min(size, most)).round().astype(int).tolist()
