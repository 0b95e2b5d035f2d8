"""Comparing topics with each other. They are identified only up to order."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.metrics.inputs import Topics, topic_matrix, vocabulary_of
from ppl_topics.metrics.ranking import top_columns


class Matching(NamedTuple):
    """``second[order]`` lines up with ``first``; ``distance`` is each pair's, from 0 to 1."""

    order: Int[np.ndarray, " K"]
    distance: Float[np.ndarray, " K"]


def match_topics(first: Topics, second: Topics) -> Matching:
    """Pair each topic of ``first`` with its own one of ``second``, at the least total distance.

        Hellinger distance = √(1 − Σ_v √(p[v] q[v]))

    ``second`` may have more topics. Fits and DataFrames are matched by word.
    """
    from scipy.optimize import linear_sum_assignment

    ours, theirs = _in_shared_columns(first, second)
    if len(ours) > len(theirs):
        raise InputError(
            f"cannot match {len(ours)} topics with only {len(theirs)}: give the smaller set first"
        )
    distance = np.sqrt(np.clip(1 - np.sqrt(ours) @ np.sqrt(theirs).T, 0, None))
    rows, order = linear_sum_assignment(distance)
    return Matching(order, distance[rows, order])


def topic_distance(first: Topics, second: Topics) -> float:
    """The mean Hellinger distance under the best matching; spare topics are left out."""
    smaller, larger = sorted((first, second), key=lambda topics: len(topic_matrix(topics)))
    return float(match_topics(smaller, larger).distance.mean())


def stability(runs: Sequence[Topics]) -> Float[np.ndarray, "runs K"]:
    """How well each topic of each run comes back in the other runs, from 0 to 1.

    It is one minus the mean Hellinger distance to the topic's matches.
    """
    runs = list(runs) if np.iterable(runs) else [runs]
    sizes = {len(topic_matrix(run)) for run in runs}
    if len(runs) < 2 or len(sizes) > 1:
        raise InputError("stability needs at least two runs, with the same number of topics")
    total = np.zeros((len(runs), sizes.pop()))
    for first, second in combinations(range(len(runs)), 2):
        order, distance = match_topics(runs[first], runs[second])
        total[first] += distance
        total[second, order] += distance
    return 1 - total / (len(runs) - 1)


def diversity(topics: Topics, count: int = 25) -> float:
    """The share of distinct words among all topics' top words, from 1/K to 1."""
    top = top_columns(topic_matrix(topics), checks.whole_number("count", count))
    return len(np.unique(top)) / top.size


def _in_shared_columns(first: Topics, second: Topics) -> tuple[np.ndarray, np.ndarray]:
    ours, theirs = topic_matrix(first), topic_matrix(second)
    our_words, their_words = vocabulary_of(first), vocabulary_of(second)
    if our_words is not None and their_words is not None and our_words != their_words:
        # A word that only one side has adds nothing to the overlap.
        _, mine, other = np.intersect1d(our_words, their_words, return_indices=True)
        return ours[:, mine], theirs[:, other]
    if ours.shape[1] != theirs.shape[1]:
        raise InputError(
            f"topics over {ours.shape[1]:,} and {theirs.shape[1]:,} words cannot be matched "
            "without their vocabularies"
        )
    return ours, theirs
