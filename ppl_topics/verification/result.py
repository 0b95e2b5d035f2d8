"""What a cross-check reports."""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Check:
    """One relation between the checked method's value and an independent one.

    Attributes:
        name: what is compared.
        value: what the checked method gave.
        reference: what NumPyro, or enumeration, gave.
        relation: ``value`` must be "equal" to ``reference``, or "at most" it.
        tolerance: by how much the relation may be missed, in the units of the values.
        tolerance_source: where that allowance comes from.
    """

    name: str
    value: float
    reference: float
    relation: Literal["equal", "at most"]
    tolerance: float
    tolerance_source: str

    @property
    def passed(self) -> bool:
        """NaN or infinity anywhere is a failure."""
        excess = self.value - self.reference
        miss = abs(excess) if self.relation == "equal" else excess
        return math.isfinite(excess + self.tolerance) and bool(miss <= self.tolerance)

    @property
    def verdict(self) -> str:
        return "pass" if self.passed else "fail"


@dataclass(frozen=True)
class FitSummary:
    """One of the two fits from the shared start."""

    method: str
    steps: int
    objective_name: str
    first_objective_per_token: float  # after one step, which shows how far there was to go
    objective_per_token: float
    held_out_perplexity: float | None  # None if there is too little text to hold any out


@dataclass(frozen=True, repr=False)
class CrossCheck:
    """What :func:`ppl_topics.crosscheck` returns.

    Attributes:
        model, method: what was checked.
        checks: each relation that applies.
        fits: the checked method's fit and NumPyro's, from one unconverged start. They have no
            verdict, since two right methods may reach different local optima.
        topic_distance: the mean Hellinger distance between those fits' matched topics.
        corpus_size, checked_size: documents, words and tokens of the corpus, and of the part
            that was checked.
        notes: what was sampled or left out, and why.
    """

    model: str
    method: str
    seed: int
    checks: list[Check]
    fits: list[FitSummary]
    topic_distance: float | None
    corpus_size: dict[str, float]
    checked_size: dict[str, float]
    notes: list[str]
    seconds: float

    @property
    def passed(self) -> bool:
        """Whether there are checks, and all of them hold."""
        return bool(self.checks) and all(check.passed for check in self.checks)

    @property
    def sampled(self) -> bool:
        return self.checked_size != self.corpus_size

    def to_dict(self) -> dict[str, Any]:
        """Everything, ready for JSON: a value that is not finite becomes None."""
        head = {"format_version": FORMAT_VERSION, "passed": self.passed, "sampled": self.sampled}
        return _finite(head | asdict(self) | {"checks": self._rows()})

    def to_frame(self) -> "pd.DataFrame":
        """One row for each check."""
        import pandas as pd

        return pd.DataFrame(self._rows())

    def _rows(self) -> list[dict[str, Any]]:
        return [asdict(c) | {"passed": c.passed, "verdict": c.verdict} for c in self.checks]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        held = sum(check.passed for check in self.checks)
        lines = [
            f"{'PASSED' if self.passed else 'FAILED'}: {held} of {len(self.checks)} relations "
            f"hold for {self.method} on {self.model}",
            "",
        ]
        for check in self.checks:
            sign = "=" if check.relation == "equal" else "<="
            lines += [
                f"{'pass' if check.passed else 'FAIL'}  {check.name}",
                f"      {check.value:.12g} {sign} {check.reference:.12g}, "
                f"within {check.tolerance:.2g} ({check.tolerance_source})",
            ]
        if self.fits:
            lines += ["", f"From a shared start (matched topic distance {self.topic_distance:.4f})"]
        for fit in self.fits:
            held_out = fit.held_out_perplexity
            lines.append(
                f"      {fit.method}, {fit.steps} steps: {fit.objective_name} "
                f"{fit.first_objective_per_token:.5f} to {fit.objective_per_token:.5f} a token"
                + ("" if held_out is None else f", held-out perplexity {held_out:.2f}")
            )
        return "\n".join([*lines, "", *self.notes]).rstrip()


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
