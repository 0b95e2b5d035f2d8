"""A run's held-out perplexity on its way, and what that says about running longer."""

from operator import itemgetter

import numpy as np
from jaxtyping import Float

from ppl_topics.results import Fit, History
from ppl_topics.results.diagnosis import unconverged

STEPS = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]
NEGLIGIBLE = 0.005  # A smaller relative change in perplexity is worth neither topics nor steps.
CLEAR_RISE = 0.02  # A sampler's score rises by less than this by chance.


class Curve:
    """The steps, passes, seconds and perplexity at each point where a run was scored."""

    def __init__(self) -> None:
        self.points: list[dict[str, float]] = []

    def add(self, history: History, perplexity: float) -> None:
        costs = {"passes": float(history.passes[-1]), "seconds": float(history.seconds[-1])}
        earlier = [point for point in self.points if point["steps"] < len(history)]
        self.points = [*earlier, {"steps": len(history)} | costs | {"perplexity": perplexity}]

    def warnings(self, fit: Fit) -> list[str]:
        """The fit's warnings. It knows only its objective, and so may advise steps that harm."""
        lowest, last = min(self.points, key=itemgetter("perplexity")), self.points[-1]
        kept = [text for text in fit.warnings if lowest is last or text != unconverged(fit)]
        if last["perplexity"] <= (1 + CLEAR_RISE) * lowest["perplexity"]:
            return kept
        return [
            *kept,
            f"its held-out perplexity got worse, from {lowest['perplexity']:,.1f} after "
            f"{lowest['passes']:,.0f} passes to {last['perplexity']:,.1f} after "
            f"{last['passes']:,.0f}; try fewer steps, or larger priors or smoothing",
        ]


def mean_curve(curves: list[list[dict[str, float]]], cost: str) -> Float[np.ndarray, "3 points"]:
    """The cost, mean perplexity and its standard deviation at each step where runs were scored.

    The last point is that of all the runs' ends, so it has the table's figures.
    """
    shortest = min(map(len, curves))
    points = [[*curve[: shortest - 1], curve[-1]] for curve in curves]
    costs, scores = (
        np.array([[x[key] for x in run] for run in points]) for key in (cost, "perplexity")
    )
    return np.array([costs.mean(0), scores.mean(0), scores.std(0, ddof=int(len(curves) > 1))])
