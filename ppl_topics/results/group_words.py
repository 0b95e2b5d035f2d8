"""Tables of how a topic's words differ between periods, or between groups of documents."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float, Int

from ppl_topics import checks
from ppl_topics.corpus.grouping import Grouping
from ppl_topics.errors import InputError
from ppl_topics.metrics.ranking import highest, rank_words
from ppl_topics.models import checked_model
from ppl_topics.posteriors.base import tails_of
from ppl_topics.results.group_spread import path_intervals
from ppl_topics.results.names import Topics, chosen_topics

if TYPE_CHECKING:
    import pandas as pd

    from ppl_topics.results.fit import Fit


def groups_of(fit: "Fit") -> tuple[Grouping, Float[np.ndarray, "G K V"]]:
    """The fit's periods or groups, and the topics of each."""
    groups, tables = fit.model.parts.topics.groups, fit.predictor.group_topics
    if groups is None or tables is None:
        if fit.posterior.group_topics() is not None:
            checked_model(fit.model)  # A reopened model of the user's needs its code.
        raise InputError(
            f"the topics of {fit.record.model} are the same in all documents: "
            "fit DTM for periods, or STM with content= for groups"
        )
    return groups, tables


def topic_word_at(fit: "Fit", /, **at: Any) -> Float[np.ndarray, "K V"]:
    """P(word | topic) in one period or group. A time outside all periods gets the nearest.

    Example:
        >>> fit.topic_word_at(year=1995)
    """
    groups, tables = groups_of(fit)
    if list(at) != [groups.column]:
        given = ", ".join(map(repr, at)) or "nothing"
        raise InputError(f"the topics vary with {groups.column!r}, so name that, and not {given}")
    return tables[groups.code_of(at[groups.column])].copy()


def top_words_by_group(
    fit: "Fit",
    count: int = 10,
    topics: Topics = None,
    *,
    by: str = "probability",
    weight: float | None = None,
) -> "pd.DataFrame":
    """Each topic's best words in each period or group. ``by`` and ``weight`` are ``top_words``'s.

    Example:
        >>> fit.top_words_by_group(5, "war").groupby("period", sort=False)["word"].agg(" ".join)
    """
    (groups, tables), chosen = groups_of(fit), np.array(chosen_topics(fit, topics))
    count = checks.whole_number("count", count)
    each = [rank_words(table, fit.word_totals, by, weight, count=count) for table in tables]
    ranked = np.array(each).swapaxes(0, 1)[chosen]
    place, group, rank = np.indices(ranked.shape).reshape(3, -1)
    found = {
        groups.kind: np.array(groups.labels)[group],
        "rank": rank + 1,
        "word": _spelled(fit, ranked.ravel()),
        "probability": tables[group, chosen[place], ranked.ravel()],
    }
    return _frame(fit, chosen[place], found)


def word_changes(
    fit: "Fit", topics: Topics = None, count: int = 10, *, between: Sequence[Any] | None = None
) -> "pd.DataFrame":
    """The words that rose and fell most within each topic, or that most divide two groups.

    A word with the probabilities p and then q is ranked by (q − p) log(q / p), which is its part
    of the divergence between the two. A rare word needs a larger ratio than a common one.

    Args:
        topics: their numbers or names; by default all.
        count: how many words in each direction.
        between: two times or groups. By default they are the first period and the last, or the two
            groups that have the most documents.

    Returns:
        For each topic, the words that are ``higher_in`` the second, and then those of the first.
    """
    (groups, tables), chosen = groups_of(fit), chosen_topics(fit, topics)
    count, (first, second) = checks.whole_number("count", count), compared(fit, between)
    rows = [
        (topic, higher, rank, word)
        for topic in chosen
        for lower, higher in ((first, second), (second, first))
        for rank, word in enumerate(risers(tables[[lower, higher], topic], fit.word_totals, count))
    ]
    topic, higher, rank, word = np.array(rows, int).reshape(-1, 4).T
    before, after = tables[first, topic, word], tables[second, topic, word]
    found = {
        "higher_in": np.array(groups.labels)[higher],
        "rank": rank + 1,
        "word": _spelled(fit, word),
        "first": before,
        "second": after,
        "ratio": after / before,
    }
    return _frame(fit, topic, found)


def word_paths(
    fit: "Fit", topics: Topics, words: str | Iterable[str], level: float = 0.9
) -> "pd.DataFrame":
    """P(word | topic) in each period or group, with a credible interval from ``low`` to ``high``.

    Example:
        >>> fit.word_paths("war", ["indians", "terrorists"])
    """
    (groups, tables), chosen = groups_of(fit), np.array(chosen_topics(fit, topics))
    given = words if isinstance(words, Iterable) and not isinstance(words, str) else [words]
    if not len(columns := np.array([_column(fit, word) for word in given], int)):
        raise InputError("words is empty: give at least one word")
    low, high = path_intervals(fit, columns, *tails_of(level))
    place, word, group = np.indices((len(chosen), len(columns), len(tables))).reshape(3, -1)
    found = {"word": _spelled(fit, columns[word]), groups.kind: np.array(groups.labels)[group]}
    if groups.middles:
        found["time"] = groups.places()[group]
    found["probability"] = tables[group, chosen[place], columns[word]]
    ends = {"low": low[group, chosen[place], word], "high": high[group, chosen[place], word]}
    return _frame(fit, chosen[place], found | ends)


def compared(fit: "Fit", between: Sequence[Any] | None) -> tuple[int, int]:
    """The numbers of the two periods or groups that ``word_changes`` compares."""
    groups = groups_of(fit)[0]
    if between is None and groups.middles:
        return 0, len(groups.labels) - 1
    if between is None:
        first, second = sorted(largest_groups(fit)[:2])
        return first, second
    if isinstance(between, str) or np.shape(np.array(between, object)) != (2,):
        raise InputError(f"between must be two values of {groups.column!r}, not {between!r:.40}")
    first, second = map(groups.code_of, between)
    if first == second:
        raise InputError(f"both values of between are in the {groups.kind} {groups.labels[first]}")
    return first, second


def largest_groups(fit: "Fit") -> list[int]:
    groups = groups_of(fit)[0]
    sizes = np.bincount(groups.codes(fit.doc_metadata), minlength=len(groups.labels))
    return np.argsort(-sizes, kind="stable").tolist()


def risers(
    pair: Float[np.ndarray, "2 V"],
    word_totals: Float[np.ndarray, " V"],
    count: int,
) -> Int[np.ndarray, " count"]:
    """The words that rose, of those that training saw, by their part of the divergence."""
    before, after = pair
    scores = np.maximum(after - before, 0) * np.log(after / before) * (word_totals > 0)
    best = highest(scores, count)
    return best[scores[best] > 0]


def _column(fit: "Fit", word: Any) -> int:
    """A word that is not in the vocabulary as it is typed is read as the texts were."""
    words = fit.vocabulary or [*map(str, range(len(fit.word_totals)))]
    if str(word) in words:
        return words.index(str(word))
    if fit.vocabulary and isinstance(word, str):
        found = fit.as_corpus([word]).align(words, len(words)).counts.indices
        if len(found) == 1:
            return int(found[0])
    raise InputError(f"{word!r:.40} is not one of the model's words")


def _spelled(fit: "Fit", columns: Iterable[int]) -> list[str]:
    words = fit.vocabulary or range(len(fit.word_totals))
    return [str(words[column]) for column in columns]


def _frame(fit: "Fit", topics: Int[np.ndarray, " rows"], found: dict[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame({"topic": topics, "name": np.array(fit.topic_names)[topics]} | found)
