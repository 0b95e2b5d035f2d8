"""One run of an experiment: a candidate, fitted with one seed and scored."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Float

MEASURES = ("perplexity", "coherence", "diversity", "steps", "passes", "seconds", "compile_seconds")


@dataclass(frozen=True, eq=False, repr=False)
class ScoredRun:
    """One run of an experiment.

    Attributes:
        name: its row in the table.
        model, method: as they print.
        settings: every setting of both, the start, the limits, the device and the versions.
        status: that of its fit, or "failed".
        error: why it failed. A failed run has none of the fields below.
        measures: a number for each of ``MEASURES``; a fit that was given has no costs.
        curve: the steps, passes, seconds and perplexity at each point where it was scored.
        topic_word: the fitted topics.
        log_likelihood: of each test document, or group of them, by document completion.
        warnings: those of its fit.
    """

    name: str
    model: str
    method: str
    num_topics: int
    seed: int
    settings: dict[str, Any]
    status: str = "failed"
    error: str | None = None
    measures: dict[str, float] = field(default_factory=dict)
    curve: list[dict[str, float]] = field(default_factory=list)
    topic_word: Float[np.ndarray, "K V"] = field(default_factory=lambda: np.empty((0, 0)))
    log_likelihood: Float[np.ndarray, " docs"] = field(default_factory=lambda: np.empty(0))
    warnings: list[str] = field(default_factory=list)

    @property
    def perplexity(self) -> float:
        return self.measures["perplexity"]

    @property
    def was_given(self) -> bool:
        """Whether it came already fitted, and was only scored."""
        return self.settings.get("given", False)

    @property
    def start(self) -> str | None:
        """The start that it had; None if that is unknown."""
        return name_of_start(self.settings.get("fitted_start"))

    @property
    def identity(self) -> dict[str, Any]:
        """The columns that say which candidate this is a run of."""
        return {name: getattr(self, name) for name in ("name", "model", "method", "num_topics")}

    @property
    def row(self) -> dict[str, Any]:
        measures = {name: self.measures.get(name) for name in MEASURES}
        outcome = {"start": self.start, "status": self.status, "error": self.error}
        return self.identity | {"seed": self.seed} | measures | outcome

    def __repr__(self) -> str:
        if self.error is not None:
            return f"{self.name}, seed {self.seed}: failed: {self.error}"
        if self.was_given:
            return f"{self.name}: perplexity {self.perplexity:,.1f}"
        return (
            f"{self.name}, seed {self.seed}: perplexity {self.perplexity:,.1f} "
            f"in {self.measures['seconds']:.1f} s"
        )


def name_of_start(shown: str | None) -> str | None:
    """A start as a fit's record shows it, shortened to its name if it is one of ours."""
    named = re.match(r"'(\w+)'$|(Annealed|Sampled|Random|Given)Start\(", shown or "")
    return (named[1] or named[2]).lower() if named else shown and shown.removesuffix("()")


def failure_of(error: Exception) -> str:
    """An error as the one line that a table can hold."""
    cause = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {cause}"
