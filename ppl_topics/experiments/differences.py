"""Whether two candidates differ by more than the noise of seeds and of test documents."""

from dataclasses import replace
from math import hypot, inf, isfinite
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import stdtrit

from ppl_topics.results.scored_run import ScoredRun

LEVEL = 0.95
ROUNDING = 1e-5  # A perplexity whose fold-in was computed in float32 has this relative error.


class Difference(NamedTuple):
    """A candidate's mean perplexity less another's, with an interval that may be unbounded."""

    name: str
    difference: float
    low: float
    high: float

    @property
    def is_bounded(self) -> bool:
        return isfinite(self.low)

    @property
    def verdict(self) -> str:
        if not self.is_bounded:
            return "cannot be told"
        return "worse" if self.low > 0 else "better" if self.high < 0 else "no clear difference"

    @property
    def interval(self) -> str:
        return f"{self._shown(self.low)} to {self._shown(self.high)}" if self.is_bounded else ""

    @property
    def estimate(self) -> str:
        return self._shown(self.difference)

    def to_dict(self) -> dict[str, Any]:
        ends = {} if self.is_bounded else {"low": None, "high": None}  # JSON has no infinity.
        return self._asdict() | ends | {"verdict": self.verdict}

    def __str__(self) -> str:
        interval = f"; interval {self.interval}" * self.is_bounded
        return f"{self.name} ({self.estimate}{interval})"

    def _shown(self, value: float) -> str:
        return format(value, "+,.1f" if abs(value) >= 1 else "+.2g")


def paired_difference(
    runs: list[ScoredRun],
    others: list[ScoredRun],
    tokens: Float[np.ndarray, " docs"] | None,
    num_comparisons: int,
) -> Difference:
    """``runs`` less ``others``, over the seeds that both have.

    Seeds and documents are two crossed samples. Each gives a Student's t margin, and the two are
    added in squares (Banerjee's interval), which keeps its level even with two or three seeds.
    Bonferroni's correction makes ``num_comparisons`` intervals hold together.
    """
    runs, others = _for_each_seed(runs, others), _for_each_seed(others, runs)
    shared = sorted({run.seed for run in runs} & {run.seed for run in others})
    pair = [
        sorted((run for run in side if run.seed in shared), key=lambda run: run.seed) or side
        for side in (runs, others)
    ]
    ours, theirs = (np.array([run.perplexity for run in side]) for side in pair)
    difference, margin = float(ours.mean() - theirs.mean()), inf
    if tokens is not None and len(shared) > 1 and (num_docs := np.count_nonzero(tokens)) > 1:
        # The variance between seeds already holds the noise of each pair of seed and document.
        are_ours = not (runs[0].was_given or others[0].was_given)
        share_starts = are_ours and runs[0].num_topics == others[0].num_topics
        of_seeds, freedom = _between_seeds(ours, theirs, share_starts)
        effects = _effects(pair[0], tokens) - _effects(pair[1], tokens)
        shared_by_seeds = effects.mean(0) ** 2 - effects.var(0, ddof=1) / len(shared)
        of_docs = max(shared_by_seeds.sum(), 0) * num_docs / (num_docs - 1)
        quantile = 1 - (1 - LEVEL) / 2 / num_comparisons
        margin = ROUNDING * theirs.mean() + hypot(
            stdtrit(freedom, quantile) * np.sqrt(of_seeds),
            stdtrit(num_docs - 1, quantile) * np.sqrt(of_docs),
        )
    return Difference(runs[0].name, difference, difference - margin, difference + margin)


def _for_each_seed(runs: list[ScoredRun], others: list[ScoredRun]) -> list[ScoredRun]:
    """A lone fit that was given is judged as it stands: it is the same under every seed."""
    if not _is_lone_and_given(runs):
        return runs
    seeds = range(2) if _is_lone_and_given(others) else [other.seed for other in others]
    return [replace(runs[0], seed=seed) for seed in seeds]


def _is_lone_and_given(runs: list[ScoredRun]) -> bool:
    return len(runs) == 1 and runs[0].was_given


def _between_seeds(
    ours: Float[np.ndarray, " seeds"], theirs: Float[np.ndarray, " seeds"], share_starts: bool
) -> tuple[float, float]:
    """The variance of the mean difference, and its degrees of freedom.

    Runs with different K, or that were given, have only the number of their seed in common, so they
    are independent, which gives up to twice the degrees of freedom (Welch).
    """
    variances = np.array([ours.var(ddof=1), theirs.var(ddof=1)])
    if share_starts or not variances.any():
        return (ours - theirs).var(ddof=1) / len(ours), len(ours) - 1
    freedom = (len(ours) - 1) * variances.sum() ** 2 / (variances**2).sum()
    return variances.sum() / len(ours), freedom


def _effects(
    runs: list[ScoredRun], tokens: Float[np.ndarray, " docs"]
) -> Float[np.ndarray, "seeds docs"]:
    """How far each document moves each run's perplexity, to first order."""
    perplexities = np.array([[run.perplexity] for run in runs])
    losses = -np.array([run.log_likelihood for run in runs])
    return perplexities * (losses - tokens * np.log(perplexities)) / tokens.sum()
