"""Ordering a topic's words."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.metrics.inputs import Topics, attribute, topic_matrix, vocabulary_of

DEFAULT_WEIGHTS = {"relevance": 0.6, "frex": 0.5}


def rank_words(
    topics: Topics,
    word_totals: ArrayLike | None = None,
    by: str = "probability",
    weight: float | None = None,
    *,
    count: int | None = None,
) -> Int[np.ndarray, "K count"]:
    """Each topic's columns, best first.

        relevance = λ log φ[k,v] + (1 − λ) log (φ[k,v] / P(v))
        frex      = 1 / (λ / F(φ[k,v]) + (1 − λ) / F(φ[k,v] / Σ_j φ[j,v]))

    F is the empirical distribution function within a topic.

    Args:
        topics: a fit, or a topics x words matrix.
        word_totals: each word's count in the corpus, for P(v); by default the fit's own.
            Under relevance and FREX, a word whose count is zero comes last.
        by: "probability", "relevance" (Sievert and Shirley, 2014) or "frex" (Bischof and
            Airoldi, 2012).
        weight: λ, from 0 to 1, where 1 is plain probability; by default 0.6 for relevance
            and 0.5 for FREX.
        count: how many columns of each topic, which is quicker than ranking all.
    """
    count = None if count is None else checks.whole_number("count", count)
    topic_word = topic_matrix(topics)
    if by == "probability":
        if weight is not None:
            raise InputError("a weight applies to relevance and frex, not to probability")
        return top_columns(topic_word, count)
    if by not in DEFAULT_WEIGHTS:
        raise InputError(f"words are ranked by probability, relevance or frex, not {by!r}")
    weight = checks.number("weight", DEFAULT_WEIGHTS[by] if weight is None else weight, 0, 1)
    if word_totals is None:
        word_totals = attribute(topics, "word_totals")
    elif hasattr(word_totals, "reindex"):
        word_totals = _by_word(word_totals, vocabulary_of(topics))
    if word_totals is None and by == "relevance":
        raise InputError("relevance needs word_totals: each word's count in the corpus")
    totals = _checked_totals(word_totals, topic_word.shape[1])

    seen = (totals > 0) & topic_word.any(axis=0)
    divisors = totals[seen] ** (1 - weight) if by == "relevance" else topic_word.sum(0)[seen]

    def ranked(row: Float[np.ndarray, " V"]) -> Int[np.ndarray, " count"]:
        phi, scores = row[seen], np.full(len(row), -1.0)
        if by == "relevance":
            scores[seen] = phi / divisors  # in the order of its logarithm
        else:
            exclusivity = phi / divisors
            scores[seen] = 1 / (weight / _quantiles(phi) + (1 - weight) / _quantiles(exclusivity))
        return highest(scores, count, row)

    return np.array([ranked(row) for row in topic_word])


def top_columns(
    topic_word: Float[np.ndarray, "K V"], count: int | None = None
) -> Int[np.ndarray, "K count"]:
    """The most probable columns; of two that tie, the earlier one."""
    return np.array([highest(row, count) for row in topic_word])


def highest(
    scores: Float[np.ndarray, " n"], count: int | None, *ties: Float[np.ndarray, " n"]
) -> Int[np.ndarray, " count"]:
    """The places of the highest scores, best first. Higher ``ties``, then earlier places, win."""
    rest = max(len(scores) - (count or len(scores)), 0)
    places = np.flatnonzero(scores >= np.partition(scores, rest)[rest])
    return places[np.lexsort([-key[places] for key in (*ties, scores)])[:count]]


def _quantiles(row: Float[np.ndarray, " V"]) -> Float[np.ndarray, " V"]:
    return np.searchsorted(np.sort(row), row, side="right") / len(row)


def _by_word(totals: Any, words: list[str] | None) -> Any:
    """A pandas Series that names its words, in the order of the topics' columns."""
    named = {str(word): total for word, total in totals.items()}
    if words is None or named.keys().isdisjoint(words):
        return totals
    return [named.get(word, 0) for word in words]


def _checked_totals(word_totals: ArrayLike | None, num_words: int) -> Float[np.ndarray, " V"]:
    totals = np.ones(num_words) if word_totals is None else np.ravel(np.asarray(word_totals, float))
    if len(totals) != num_words or not (np.isfinite(totals) & (totals >= 0)).all():
        raise InputError(f"word_totals must be {num_words:,} counts, one for each word")
    return totals
