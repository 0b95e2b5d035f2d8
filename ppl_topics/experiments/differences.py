"""Whether two candidates differ by more than the noise of seeds and of test documents."""

from dataclasses import replace
from math import ceil, hypot, inf, isfinite
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import stdtrit

from ppl_topics.experiments.curves import NEGLIGIBLE
from ppl_topics.results.scored_run import ScoredRun

LEVEL = 0.95
# The answer is looked at after so many seeds, and each look spends its own part of the 5% of
# false winners. Looking again at the full 5% would find a winner sooner or later.
LOOKS = {3: 0.01, 5: 0.01, 10: 0.03}
ROUNDING = 1e-5  # A perplexity whose fold-in was computed in float32 has this relative error.
MOST_SEEDS, MOST_FACTOR = 200, 100  # A larger study than this is not advised.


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


class Gap(NamedTuple):
    """A difference of mean perplexities, and the variance that seeds and documents each give it.

    Attributes:
        scale: the perplexity that it is measured from.
        seeds, freedom: the seeds that both candidates have, and the freedom of their variance.
        docs: the test documents, or groups of them. It is zero if they are unknown.
    """

    name: str
    difference: float
    scale: float
    seeds: int
    docs: int
    of_seeds: float = inf
    freedom: float = 1
    of_docs: float = inf

    def margin(self, error_rate: float) -> float:
        """Seeds and documents are two crossed samples, and each gives a Student's t margin.

        They add in squares (Banerjee's interval), which keeps its level with two or three seeds.
        """
        if not isfinite(self.of_seeds):
            return inf
        return ROUNDING * self.scale + hypot(
            stdtrit(self.freedom, 1 - error_rate / 2) * np.sqrt(self.of_seeds),
            stdtrit(self.docs - 1, 1 - error_rate / 2) * np.sqrt(self.of_docs),
        )

    def with_interval(self, error_rate: float) -> Difference:
        margin, difference = float(self.margin(error_rate)), self.difference
        return Difference(self.name, difference, difference - margin, difference + margin)

    def may_yield_to_seeds(self, error_rate: float) -> bool:
        """Whether further seeds could show it to be both real and of a size that matters."""
        if self.docs < 2 or not self.of_seeds:
            return False
        if not isfinite(self.of_seeds):
            return True
        largest = abs(self.difference) + stdtrit(self.freedom, LEVEL) * np.sqrt(self.of_seeds)
        return bool(
            largest > max(self._replace(of_seeds=0).margin(error_rate), NEGLIGIBLE * self.scale)
        )

    def what_would_settle(self, error_rate: float) -> str:
        """The smallest study in which this very difference would be clear."""
        if self.docs == 0:
            return (
                "The noise between test documents is unknown, since this store lacks their "
                "lengths: repeat the call on it to add them."
            )
        if self.docs == 1:
            return (
                "With one test document or group, the noise between documents is unknown: "
                "raise test_share."
            )
        if self.seeds < 2:
            return "With one seed, the noise between seeds is unknown: use three or more."

        def is_clear(seeds: int, factor: int) -> bool:
            larger = self._replace(
                of_seeds=self.of_seeds * self.seeds / seeds,
                freedom=self.freedom * (seeds - 1) / (self.seeds - 1),
                of_docs=self.of_docs / factor,
                docs=self.docs * factor,
            )
            return larger.margin(error_rate) < abs(self.difference)

        seeds = range(self.seeds + 1, max(MOST_SEEDS, 2 * self.seeds))
        given = f"If the gap to {self.name} is real,"
        if enough := next((count for count in seeds if is_clear(count, 1)), None):
            return f"{given} it takes at least {enough} seeds to show it (seeds={enough})."
        if abs(self.difference) > NEGLIGIBLE * self.scale:
            for factor in range(2, MOST_FACTOR):
                if is_clear(count := ceil(self.seeds * factor**0.5), factor):
                    return (
                        f"{given} more seeds alone would not show it: it takes at least {factor} "
                        f"times as many test documents, and {count} seeds."
                    )
        share = abs(self.difference) / self.scale
        return f"The gap to {self.name} is {share:.1%}, which no practical study would settle."


def paired_gap(
    runs: list[ScoredRun], others: list[ScoredRun], tokens: Float[np.ndarray, " docs"] | None
) -> Gap:
    """``runs`` less ``others``, over the seeds that both have."""
    runs, others = _for_each_seed(runs, others), _for_each_seed(others, runs)
    shared = sorted({run.seed for run in runs} & {run.seed for run in others})
    pair = [
        sorted((run for run in side if run.seed in shared), key=lambda run: run.seed) or side
        for side in (runs, others)
    ]
    ours, theirs = (np.array([run.perplexity for run in side]) for side in pair)
    docs = 0 if tokens is None else int(np.count_nonzero(tokens))
    gap = Gap(runs[0].name, float(ours.mean() - theirs.mean()), theirs.mean(), len(shared), docs)
    if tokens is None or min(len(shared), docs) < 2:
        return gap
    # The variance between seeds already holds the noise of each pair of seed and document.
    are_ours = not (runs[0].was_given or others[0].was_given)
    share_starts = are_ours and runs[0].num_topics == others[0].num_topics
    of_seeds, freedom = _between_seeds(ours, theirs, share_starts)
    effects = _effects(pair[0], tokens) - _effects(pair[1], tokens)
    shared_by_seeds = effects.mean(0) ** 2 - effects.var(0, ddof=1) / len(shared)
    of_docs = max(shared_by_seeds.sum(), 0) * docs / (docs - 1)
    return gap._replace(of_seeds=of_seeds, freedom=freedom, of_docs=of_docs)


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
