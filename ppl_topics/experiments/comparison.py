"""What ``compare`` returns: the candidates' runs on one split, and the answer that they give."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from jaxtyping import Float

from ppl_topics.errors import InputError
from ppl_topics.experiments.differences import LEVEL, Difference, Gap, paired_gap
from ppl_topics.experiments.paper import ERRORS, LEGENDS, declare_main_columns, table_of_measures
from ppl_topics.experiments.summary import difference_table, listed, summarise, text_table
from ppl_topics.expressions import Code
from ppl_topics.files import PathLike
from ppl_topics.metrics.held_out import ALPHA, FOLD_INS
from ppl_topics.results import Status
from ppl_topics.results.scored_run import MEASURES, ScoredRun, name_of_start
from ppl_topics.storage.stores import Store

if TYPE_CHECKING:
    import pandas as pd

FIGURES = (*MEASURES, "stability", "lowest_perplexity")
ROWS = ("summary", "differences", "runs", "curves", "overall", "paper")
MORE_WORK = 1.1  # Passes that differ by less than this factor are equal work.


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What :func:`compare` returns. Print it, or draw it with ``report.plot_comparison``.

    Attributes:
        setup: the split, the score, the seeds, the start and the limits.
        runs: each candidate's run with each seed, with its curve and its topics.
        tokens: how many were scored in each test document, or group of documents that were kept
            together. It is None in a store of the first release.
        code: the statements that repeat the experiment, by the name that each assigns.
        labels: its "corpus" and "num_topics", if it is one of several cases.
    """

    kind: ClassVar[str] = "comparison"
    leader: ClassVar[str] = "best"  # This is the reference's verdict.

    setup: dict[str, Any]
    runs: list[ScoredRun]
    tokens: Float[np.ndarray, " docs"] | None = field(default=None, kw_only=True)
    code: Mapping[str, Code] = field(default_factory=dict, kw_only=True)
    labels: Mapping[str, Any] = field(default_factory=dict, kw_only=True)

    @classmethod
    def load(cls, store: PathLike) -> Self:
        """Reopen a stored experiment, with the runs that have ended so far."""
        kind = Store(store).read_index().kind
        for known in (cls, *cls.__subclasses__()):
            if known.kind == kind:
                return known._read(Store(store))
        raise InputError(f"{store} holds a {kind}, not a {cls.kind}")

    @classmethod
    def _read(cls, store: Store) -> Self:
        index = store.read_index()
        return cls(index.setup, store.ended_runs(index), tokens=index.tokens, code=index.code)

    @property
    def cases(self) -> "list[Comparison]":
        """A comparison for each corpus and K."""
        return [self]

    @property
    def title(self) -> str:
        """What tells it from the other cases."""
        pairs = self.labels.items()
        return ", ".join(f"K = {x}" if name == "num_topics" else x for name, x in pairs)

    @cached_property
    def summary(self) -> list[dict[str, Any]]:
        """A row for each candidate: means over the seeds, and standard deviations as ``_sd``."""
        verdicts = {one.name: one.verdict for one in self.differences}
        verdicts |= dict.fromkeys([self.reference or ""], self.leader)
        return [
            summarise([run for run in self.runs if run.name == name])
            | {"fold_in": self.fold_in, "verdict": verdicts.get(name, "failed")}
            for name in dict.fromkeys(run.name for run in self.runs)
        ]

    @property
    def fold_in(self) -> str:
        """Which perplexity was used. A store of the first release knew only one."""
        return self.setup.get("fold_in", "em")

    @property
    def failures(self) -> list[ScoredRun]:
        return [run for run in self.runs if run.error is not None]

    @property
    def warnings(self) -> list[str]:
        """What went wrong in the fits, from each candidate's first run that has any warning."""
        first = {run.name: run for run in reversed(self.runs) if run.warnings}
        runs = [first[name] for name in self.means("perplexity") if name in first]
        return [f"{run.name}, seed {run.seed}: {text}." for run in runs for text in run.warnings]

    @property
    def best(self) -> str | None:
        """The name with the lowest mean perplexity, even by noise; None if no run finished."""
        scored = self.means("perplexity")
        return min(scored, key=scored.__getitem__, default=None)

    @property
    def reference(self) -> str | None:
        """The name that the others are measured against."""
        return self.best

    @cached_property
    def differences(self) -> list[Difference]:
        """Each finished candidate's perplexity less that of the reference, with its interval."""
        rate = self._per_rival(self.setup.get("error_rate", 1 - LEVEL))
        return [
            self._gaps[name].with_interval(rate)
            if name in self._gaps
            else Difference(name, 0, 0, 0)
            for name in self.means("perplexity")
        ]

    @property
    def rivals(self) -> list[Difference]:
        """The differences without the reference's own."""
        return [one for one in self.differences if one.name in self._gaps]

    @property
    def winner(self) -> str | None:
        """The reference, if every other is worse beyond the noise, and it had no advantage."""
        is_clear = self.rivals and all(one.low > 0 for one in self.rivals)
        return self.reference if is_clear and not self._advantage() else None

    @property
    def wants_seeds(self) -> bool:
        """Whether further seeds could settle a difference that these leave open."""
        unclear = [self._gaps[one.name] for one in self.rivals if one.low <= 0]
        return any(gap.may_yield_to_seeds(self._per_rival(1 - LEVEL)) for gap in unclear)

    def finished(self, name: str) -> list[ScoredRun]:
        """One candidate's runs that did not fail."""
        return [run for run in self.runs if run.name == name and run.error is None]

    def means(self, measure: str) -> dict[str, float]:
        """The mean over the seeds, for each candidate that has this measure."""
        found: dict[str, list[float]] = {run.name: [] for run in self.runs}
        for run in filter(lambda run: run.error is None and measure in run.measures, self.runs):
            found[run.name].append(run.measures[measure])
        return {name: float(np.mean(values)) for name, values in found.items() if values}

    def overall(self) -> list[dict[str, Any]]:
        """A row for each candidate that finished every case, from the best.

        Its ``excess`` is the geometric mean of its perplexity over each case's lowest, less one.
        """
        from scipy.stats import rankdata

        scores = [case.means("perplexity") for case in self.cases]
        rows = []
        for name in [name for name in scores[0] if all(name in one for one in scores)]:
            ratios = [one[name] / min(one.values()) for one in scores]
            ranks = [
                rankdata([one[name], *(one[x] for x in one if x != name)])[0] for one in scores
            ]
            losses = [one.low > 0 for x in self.cases for one in x.rivals if one.name == name]
            wins = sum(case.winner == name for case in self.cases)
            rows.append(
                {"name": name, "mean_rank": float(np.mean(ranks))}
                | {"excess": float(np.expm1(np.log(ratios).mean()))}
                | {"wins": wins, "ties": len(scores) - wins - sum(losses), "losses": sum(losses)}
            )
        return sorted(rows, key=lambda row: row["excess"])

    def to_frame(self, rows: str = "summary") -> "pd.DataFrame":
        """One of the result's tables.

        Args:
            rows: a row for each candidate ("summary", "differences"), run ("runs") or point of a
                curve ("curves"); each candidate across all cases ("overall"); or the table
                that a journal would print ("paper").
        """
        import pandas as pd

        if rows not in ROWS:
            raise InputError(f"rows must be one of {', '.join(map(repr, ROWS))}, not {rows!r}")
        if rows == "paper":
            return self._paper()
        if rows == "overall":
            return pd.DataFrame(self.overall())
        records = [{**case.labels, **row} for case in self.cases for row in case._records(rows)]
        columns = Difference._fields if rows == "differences" and not records else None
        frame = pd.DataFrame(records, columns=columns)
        figures = [name for name in frame if name.removesuffix("_sd") in FIGURES]
        frame = frame.astype(dict.fromkeys(figures, float))
        if rows == "summary" and records:
            declare_main_columns(self._with_note(frame))
        return frame

    def to_dict(self) -> dict[str, Any]:
        """Everything but the topics, ready for JSON."""
        return {
            "kind": self.kind,
            **self.labels,
            "setup": self.setup,
            "best": self.best,
            "winner": self.winner,
            "conclusion": self.conclusion(),
            "summary": self.summary,
            "differences": [one.to_dict() for one in self.differences],
            "runs": [run.row | {"curve": run.curve, "settings": run.settings} for run in self.runs],
            "warnings": self.warnings,
            "failures": [repr(run) for run in self.failures],
        }

    def conclusion(self) -> str:
        """The answer with its margin, or else what would give one."""
        best, rivals = self.best, sorted(self.rivals, key=lambda one: one.difference)
        if best is None:
            return "No run finished."
        if not rivals:
            return f"{best} is the only candidate that finished."
        if unclear := [one for one in rivals if one.low <= 0]:
            tied = unclear[0] if len(unclear) == 1 else f"each of {listed(x.name for x in unclear)}"
            worse = [one.name for one in rivals if one.low > 0]
            return (
                f"No clear difference between {best} and {tied}. "
                + f"Clearly worse: {listed(worse)}. " * bool(worse)
                + self._what_would_settle(unclear[-1])
            )
        if advantage := self._advantage():
            return f"{best} predicts better than {rivals[0]}, but {advantage}."
        return f"{best} predicts best, clearly ahead of {rivals[0]}."

    def conditions(self) -> dict[str, str]:
        """The model, K, the start and the budget, which the answer holds under."""
        fitted = [run for run in self.runs if not run.was_given and run.error is None]
        asked = name_of_start(self.setup.get("start"))  # The first release recorded only this.
        seeds = sorted({len(case.setup["seeds"]) for case in self.cases})
        return {
            "model": listed(run.model.partition("(")[0] for run in self.runs),
            "K": listed(sorted(run.num_topics for run in self.runs)),
            "start": listed(run.start or asked for run in fitted) or "none",
            "budget": self._budget(),
            "seeds": f"{seeds[0]}" + f" to {seeds[-1]}" * (len(seeds) > 1),
        }

    def describe_conditions(self) -> str:
        stated = "; ".join(f"{name}: {text}" for name, text in self.conditions().items())
        return f"{stated[0].upper()}{stated[1:]}."

    def describe_split(self) -> str:
        split, by = self.setup["split"], self.setup.get("split_by")
        copies = split.get("copies_left_out")
        return (
            f"Trained on {split['train_documents']:,} documents; scored on "
            f"{split['scored_tokens']:,.10g} tokens of {split['test_documents']:,} others"
            + f" (split by {by})" * bool(by)
            + f", leaving out {split['unknown_tokens']:,.10g} of unseen words."
            + (f" {copies:,} further copies of documents were not used." if copies else "")
        )

    def describe_score(self) -> list[str]:
        """Which perplexity this is, and the candidates that were treated in another way."""
        fold_ins = listed(FOLD_INS[case.fold_in] for case in self.cases)
        lines = [f"Perplexity is by document completion, folded in by {fold_ins}."]
        exceptions = {
            "Given already fitted, with no start, budget or cost here": ("given", True),
            "Scored by its own program, not by its topics alone": ("scored_by", "program"),
            f"Sampled under alpha = {ALPHA}, for want of its own": ("assumed_alpha", ALPHA),
        }
        for text, (setting, value) in exceptions.items():
            names = {run.name: None for run in self.runs if run.settings.get(setting) == value}
            lines += [f"{text}: {'; '.join(names)}."] * bool(names)
        tried, failed = (Counter(run.name for run in runs) for runs in (self.runs, self.failures))
        counted = [f"{name}, {count} of {tried[name]}" for name, count in failed.items()]
        lines += [f"Runs that failed are left out: {'; '.join(counted)}."] * bool(failed)
        over = dict.fromkeys(name for case in self.cases for name in case._over_budget())
        return lines + [f"Could not keep to the budget: {'; '.join(over)}."] * bool(over)

    def describe_differences(self) -> str:
        return (
            f"Mean perplexity less that of {self.reference}, with {LEVEL:.0%} intervals over seeds "
            "and test documents."
        )

    def _records(self, rows: str) -> list[dict[str, Any]]:
        if rows == "summary":
            return self.summary
        if rows == "differences":
            return [one._asdict() for one in self.differences]
        if rows == "runs":
            return [run.row for run in self.runs]
        return [run.identity | {"seed": run.seed} | at for run in self.runs for at in run.curve]

    def _paper(self) -> "pd.DataFrame":
        return self._with_note(table_of_measures(self.summary), ERRORS)

    def _with_note(self, table: "pd.DataFrame", *lead: str) -> "pd.DataFrame":
        lines = [*lead, LEGENDS[self.leader], self.describe_conditions()]
        table.attrs["note"] = " ".join(lines + self.describe_score())
        return table

    def _budget(self) -> str:
        for unit in "passes", "seconds", "max_steps":
            if amount := self.setup.get(unit):
                limit = "at most " * bool(unit == "max_steps" or self.setup.get("tol"))
                return f"{limit}{amount:,g} {unit.removeprefix('max_')}"
        return "until each run stops"

    def _advantage(self) -> str:
        """Why the reference's lead is no fair one; empty if it is."""
        leader, passes = self.reference, self.means("passes")
        if any(run.name == leader for run in self.failures):
            return "some of its runs failed, and only the others are scored"
        ours = passes.get(leader or "", 0)
        unequal = f"not at equal work: it made {ours:,.0f} passes. To compare them, give"
        if self.setup.get("passes") or self.setup.get("seconds"):
            return f"{unequal} seconds=" * (leader in self._over_budget())
        # A rival that converged had all the work that it could use.
        stopped = {run.name for run in self.runs if run.status != Status.CONVERGED} & passes.keys()
        return f"{unequal} a budget" * any(ours > MORE_WORK * passes[name] for name in stopped)

    def _over_budget(self) -> list[str]:
        most = MORE_WORK * (self.setup.get("passes") or np.inf)
        return [name for name, passes in self.means("passes").items() if passes > most]

    @cached_property
    def _gaps(self) -> dict[str, Gap]:
        reference = self.reference or ""
        return {
            name: paired_gap(self.finished(name), self.finished(reference), self.tokens)
            for name in self.means("perplexity")
            if name != reference
        }

    def _per_rival(self, error_rate: float) -> float:
        """Bonferroni's correction makes the intervals hold together."""
        return error_rate / max(len(self._gaps), 1)

    def _what_would_settle(self, rival: Difference) -> str:
        return self._gaps[rival.name].what_would_settle(self._per_rival(1 - LEVEL))

    def _findings(self) -> list[str]:
        lines = [self.describe_split(), "", *text_table(self.summary), ""]
        if self.rivals:
            lines += [self.describe_differences(), *difference_table(self.rivals), ""]
        return [*lines, *map(repr, self.failures), *self.warnings, self.conclusion()]

    def __repr__(self) -> str:
        lines = [self.describe_conditions(), *self.describe_score()]
        lines.append("Figures are the mean ± the standard deviation over the seeds.")
        return "\n".join([*lines, *self._findings()])
