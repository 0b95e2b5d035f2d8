"""What a cross-check reports."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from ppl_topics.expressions import Code

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
UPDATE, LEARNING, OBJECTIVE, POSTERIOR = PARTS = (
    "update",
    "learning of priors",
    "reported objective",
    "returned posterior",
)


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
        part: which of the method's parts it checks.
        where: the precision, step and entry at which the two were furthest apart.
    """

    name: str
    value: float
    reference: float
    relation: Literal["equal", "at most"]
    tolerance: float
    tolerance_source: str
    part: str = UPDATE
    where: str = ""

    def at(self, place: str) -> Self:
        return replace(self, where=", ".join(filter(None, (place, self.where))))

    @property
    def tolerance_used(self) -> float:
        """The share of its tolerance by which the relation is missed."""
        excess = self.value - self.reference
        miss = abs(excess) if self.relation == "equal" else max(excess, 0)
        if not math.isfinite(excess + self.tolerance) or (miss and not self.tolerance):
            return math.inf
        return miss and miss / self.tolerance

    @property
    def passed(self) -> bool:
        """NaN or infinity anywhere is a failure."""
        return bool(self.tolerance_used <= 1)

    @property
    def verdict(self) -> str:
        return "pass" if self.passed else "fail"

    @property
    def finding(self) -> str:
        """The two values and the miss, as a sentence about a relation that fails."""
        wanted = "at most " * (self.relation != "equal")
        miss, used = abs(self.value - self.reference), self.tolerance_used
        # Values that differ only in late digits are shown with those digits.
        closeness = abs(self.reference) / miss if 0 < miss < math.inf else 1
        digits = min(3 + int(math.log10(max(closeness, 1))), 17)
        text = f"it is {self.value:.{digits}g}, and should be {wanted}{self.reference:.{digits}g}"
        if not math.isfinite(miss):
            return text
        times = (
            f"{used:,.1f} times"
            if used < 10
            else f"{used:,.0f} times"
            if used < 1e6
            else "far beyond"
        )
        return f"{text}: off by {miss:.3g}, which is {times} the tolerance of {self.tolerance:.2g}"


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
        claim: what the method says that it computes; None if it does not say.
        unchecked: the parts of the method that could not be checked, and why.
        arithmetic: the precisions and kernels in which it ran.
        posterior_distance: for an approximate sampler, the total variation between the law of its
            chain and the exact posterior, on a few tokens.
        code: the statements that repeat the check, by the name that each assigns.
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
    claim: str | None = None
    unchecked: dict[str, str] = field(default_factory=dict)
    arithmetic: list[str] = field(default_factory=list)
    posterior_distance: float | None = None
    code: dict[str, Code] = field(default_factory=dict)

    @property
    def verdict(self) -> str:
        """Either "failed", or "not checked" if any part was left out, or else "passed"."""
        if self.failures:
            return "failed"
        return "passed" if self.checks and not self.unchecked else "not checked"

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]

    @property
    def parts(self) -> dict[str, str]:
        """The verdict on each part that the method has."""
        verdicts = {check.part: "passed" for check in self.checks}
        verdicts |= dict.fromkeys(self.unchecked, "not checked")
        verdicts |= {check.part: "failed" for check in self.failures}
        return {part: verdicts[part] for part in PARTS if part in verdicts}

    @property
    def checked(self) -> list[str]:
        """The parts that were checked, whether or not they hold."""
        return [part for part, verdict in self.parts.items() if verdict != "not checked"]

    @property
    def sampled(self) -> bool:
        return self.checked_size != self.corpus_size

    def conclusion(self) -> str:
        """What failed and by how much; or what could not be checked; or the narrowest margin."""
        closest = max(self.checks, key=lambda check: check.tolerance_used, default=None)
        if closest and self.failures:
            parts = " and the ".join(x for x, verdict in self.parts.items() if verdict == "failed")
            others = len(self.failures) - 1
            return (
                f"The {parts} failed. In “{closest.name}”, {closest.finding}."
                + f" This is at {closest.where}." * bool(closest.where)
                + f" {others} other relation{'s fail' if others > 1 else ' fails'} too."
                * bool(others)
            )
        reasons = [f"The {part} was not checked: {why}." for part, why in self.unchecked.items()]
        if closest:
            reasons.append(
                f"Every relation that was checked holds. The narrowest margin is that of "
                f"“{closest.name}”, which uses {closest.tolerance_used:.1%} of its tolerance."
            )
        return " ".join(reasons) or "Nothing could be checked."

    def to_dict(self) -> dict[str, Any]:
        """Everything, ready for JSON: a value that is not finite becomes None."""
        head = {"format_version": FORMAT_VERSION, "verdict": self.verdict, "passed": self.passed}
        head |= {"parts": self.parts, "sampled": self.sampled}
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
            f"{self.verdict.upper()}: {held} of {len(self.checks)} relations "
            f"hold for {self.method} on {self.model}",
            *[self.conclusion()] * bool(self.failures),
            f"Its claim: {self.claim or 'none'}. Run in {' and in '.join(self.arithmetic)}.",
            "",
        ]
        for part, verdict in self.parts.items():
            why = f" ({self.unchecked[part]})" if verdict == "not checked" else ""
            lines.append(f"The {part}: {verdict}{why}")
        lines.append("")
        for check in self.checks:
            sign = "=" if check.relation == "equal" else "<="
            held_to = (
                f"{check.value:.12g} {sign} {check.reference:.12g}, within {check.tolerance:.2g}"
            )
            missed = check.finding + (check.where and f", at {check.where}")
            lines += [
                f"{'pass' if check.passed else 'FAIL'}  {check.name}",
                f"      {held_to if check.passed else missed} ({check.tolerance_source})",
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
