"""What ``calibrate`` returns: each method's coverage, ranks and errors, and a verdict on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import stdtrit

from ppl_topics.corpus.typeset import Estimate, estimates
from ppl_topics.errors import InputError
from ppl_topics.experiments.summary import aligned, listed
from ppl_topics.expressions import Code
from ppl_topics.results.scored_run import name_of_start

if TYPE_CHECKING:
    import pandas as pd

BINS = 10
QUANTITIES = {"doc_topic": "proportions", "topic_word": "topics"}
# A fault is named if chance would show it less often than this, and it is at least so large.
# Matching topics and keeping few samples move an exact sampler's figures by about half as much.
CHANCE, SMALLEST_FAULT = 0.005, 0.02
FAULTS = ("too narrow", "too wide", "biased")
NO_FAULT, POINT, OPEN = "no fault found", "a point estimate", "cannot be told"
LARGEST_MISSED = 0.07  # No method is cleared while its coverage may be off by more than this.
ROWS = ("summary", "ranks", "simulations", "paper")


class Trial(NamedTuple):
    """One method's posterior for one quantity, in one simulated corpus.

    Attributes:
        coverage: the share of entries whose true value is in the central interval.
        ranks: the share of them in each tenth of the posterior, from the lowest.
        error: the mean total variation between a row's posterior mean and its true value.
        distance: from the long exact chain, if one was run on this corpus.
    """

    name: str
    quantity: str
    simulation: int
    start: str | None = None
    steps: int | None = None
    coverage: float | None = None
    ranks: tuple[float, ...] = ()
    error: float | None = None
    distance: float | None = None
    failure: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """What :func:`calibrate` returns. Print it, or draw it with ``report.plot_calibration``.

    The entries of one corpus are not independent, so every standard error is over the corpora.

    Attributes:
        setup: the model, the sizes and the level. Its "noise" is the distance between two sets of
            draws from the exact chain.
        code: the statement that repeats the study.
    """

    kind: ClassVar[str] = "calibration"

    setup: dict[str, Any]
    trials: list[Trial]
    code: Mapping[str, Code]

    @cached_property
    def summary(self) -> list[dict[str, Any]]:
        """A row for each method and quantity."""
        rows = []
        for (name, quantity), trials in self._groups.items():
            row: dict[str, Any] = {"name": name, "quantity": quantity}
            row["coverage"], row["std_error"] = _mean_and_error([x.coverage for x in trials])
            middles = (np.arange(BINS) + 0.5) / BINS
            rank = _mean_and_error([float(middles @ x.ranks) for x in trials if x.ranks])
            row |= {"verdict": self._verdict(trials, row, rank), "mean_rank": rank[0]}
            row["error"] = _mean_and_error([x.error for x in trials])[0]
            row["distance"] = _mean_and_error([x.distance for x in trials])[0]
            row["start"] = listed(name_of_start(x.start) for x in trials if x.start) or None
            failed = sum(x.failure is not None for x in trials)
            rows.append(row | {"simulations": len(trials) - failed, "failed": failed})
        return rows

    @property
    def flagged(self) -> list[str]:
        """The methods whose posterior is clearly too narrow, too wide or biased."""
        return list(dict.fromkeys(x["name"] for x in self.summary if x["verdict"] in FAULTS))

    @property
    def failures(self) -> list[str]:
        """The first error of each method that had one."""
        first = {x.name: x for x in reversed(self.trials) if x.failure}
        return [f"{x.name}, corpus {x.simulation}: failed: {x.failure}" for x in first.values()]

    def histogram(self, name: str, quantity: str) -> Float[np.ndarray, "2 bins"] | None:
        """The share of ranks in each bin, and its margin of error at 95%; None for a point."""
        shares = np.array([x.ranks for x in self._groups[name, quantity] if x.ranks])
        if len(shares) < 2:
            return None
        errors = shares.std(0, ddof=1) / np.sqrt(len(shares))
        return np.array([shares.mean(0), stdtrit(len(shares) - 1, 0.975) * errors])

    def conclusion(self) -> str:
        sentences, sound, unsure = [], [], []
        for name in dict.fromkeys(row["name"] for row in self.summary):
            rows = [row for row in self.summary if row["name"] == name]
            covered = [f"{QUANTITIES[x['quantity']]} ({x['coverage'] or 0:.0%})" for x in rows]
            verdicts = [row["verdict"] for row in rows]
            faults = [
                f"{fault} for {listed(compress(covered, (x == fault for x in verdicts)))}"
                for fault in FAULTS
                if fault in verdicts
            ]
            sentences += [f"{name} is {listed(faults)}."] * bool(faults)
            sound += [name] * (set(verdicts) - {POINT} == {NO_FAULT})
            unsure += [name] * (OPEN in verdicts and not faults)
            if failed := rows[0]["failed"]:
                sentences.append(f"{name} failed on {failed} of the corpora.")
        sentences += [f"No fault was found in {listed(sound)}."] * bool(sound)
        sentences += [f"It takes more simulations to judge {listed(unsure)}."] * bool(unsure)
        if not sentences:
            return "No method gave a posterior that could be judged."
        return " ".join([f"The intervals should cover {100 * self.setup['level']:g}%.", *sentences])

    def conditions(self) -> dict[str, str]:
        """The model, K, the start and the budget, which the answer holds under."""
        setup = self.setup
        return {
            "model": setup["model"],
            "K": str(setup["num_topics"]),
            "start": listed(row["start"] for row in self.summary if row["start"]) or "none",
            "budget": "each method's own",
        }

    def describe_study(self) -> str:
        return (
            "{simulations} corpora from {model}, each with {num_docs:,} documents of "
            "{doc_length:,.4g} tokens, and {num_words:,} words."
        ).format(**self.setup)

    def describe_distance(self) -> str:
        if self.setup["exact_chain"] is None:
            return (
                "There is no exact chain to measure from: the corpora are too large, or it failed."
            )
        return (
            f"Distance is from a long chain of {self.setup['exact_chain'].partition('(')[0]}, in "
            f"its standard deviations. Its own draws are {self.setup['noise']:.2f} from each other."
        )

    def to_frame(self, rows: str = "summary") -> "pd.DataFrame":
        """One of the result's tables.

        Args:
            rows: a row for each method and quantity ("summary"), and also for each bin of ranks
                ("ranks") or each corpus ("simulations"); or the table to print ("paper").
        """
        import pandas as pd

        if rows not in ROWS:
            raise InputError(f"rows must be one of {', '.join(map(repr, ROWS))}, not {rows!r}")
        if rows == "paper":
            table = pd.DataFrame(self._printed(), dtype=object).dropna(axis=1, how="all")
            notes = [self.describe_study(), f"Coverage should be {100 * self.setup['level']:g}%."]
            table.attrs["note"] = " ".join([*notes, self.describe_distance()])
            return table
        if rows == "ranks":
            return pd.DataFrame(self._ranks())
        frame = pd.DataFrame(self.summary if rows == "summary" else self.trials)
        figures = {"coverage", "std_error", "mean_rank", "error", "distance"} & set(frame)
        return frame.drop(columns="ranks", errors="ignore").astype(dict.fromkeys(figures, float))

    def to_dict(self) -> dict[str, Any]:
        answer = {"flagged": self.flagged, "conclusion": self.conclusion()}
        tables = {"summary": self.summary, "ranks": self._ranks(), "failures": self.failures}
        return {"kind": self.kind, "setup": self.setup} | answer | tables

    @cached_property
    def _groups(self) -> dict[tuple[str, str], list[Trial]]:
        groups: dict[tuple[str, str], list[Trial]] = {}
        for trial in self.trials:
            groups.setdefault((trial.name, trial.quantity), []).append(trial)
        return groups

    def _verdict(self, trials: list[Trial], row: dict[str, Any], rank: tuple[Any, Any]) -> str:
        count = sum(x.failure is None for x in trials)
        failed = f"failed in {len(trials) - count} of {len(trials)}" * (count < len(trials))
        if row["std_error"] is None:
            return failed or POINT

        def is_off(gap: float, error: float) -> bool:
            return abs(gap) > max(SMALLEST_FAULT, stdtrit(count - 1, 1 - CHANCE / 2) * error)

        if is_off(gap := row["coverage"] - self.setup["level"], row["std_error"]):
            return "too wide" if gap > 0 else "too narrow"
        if is_off(rank[0] - 0.5, rank[1]):
            return "biased"
        is_sure = abs(gap) + stdtrit(count - 1, 0.975) * row["std_error"] <= LARGEST_MISSED
        return failed or (NO_FAULT if is_sure else OPEN)

    def _ranks(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "quantity": quantity, "bin": place, "share": share, "margin": margin}
            for name, quantity in self._groups
            if (found := self.histogram(name, quantity)) is not None
            for place, (share, margin) in enumerate(found.T.tolist())
        ]

    def _printed(self) -> dict[str, list[Any]]:
        def column(name: str, scale: int = 1) -> list[Any]:
            return [row[name] and scale * row[name] for row in self.summary]

        def rounded(name: str, decimals: int) -> list[Any]:
            return [None if x is None else Estimate(x, None, decimals) for x in column(name)]

        return {
            "Method": column("name"),
            "Quantity": [QUANTITIES[name] for name in column("quantity")],
            "Coverage (%)": estimates(column("coverage", 100), column("std_error", 100)),
            "Error": rounded("error", 3),
            "Distance": rounded("distance", 2),
            "Verdict": column("verdict"),
        }

    def __repr__(self) -> str:
        columns = ([name, *cells] for name, cells in self._printed().items())
        cells = [["-" if x is None else str(x) for x in row] for row in zip(*columns, strict=True)]
        notes = [self.describe_distance(), *self.failures, self.conclusion()]
        return "\n".join([self.describe_study(), "", *aligned(cells), "", *notes])


def _mean_and_error(values: Sequence[float | None]) -> tuple[float | None, float | None]:
    known = np.array([value for value in values if value is not None])
    error = float(known.std(ddof=1) / np.sqrt(len(known))) if len(known) > 1 else None
    return float(known.mean()) if len(known) else None, error
