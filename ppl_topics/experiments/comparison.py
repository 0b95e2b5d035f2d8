"""``compare``: methods x seeds on one split, judged by the same held-out scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np
from jaxtyping import Float

from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.errors import InputError
from ppl_topics.experiments.candidates import rows_of
from ppl_topics.experiments.differences import LEVEL, Difference, paired_difference
from ppl_topics.experiments.experiment import Experiment, Options
from ppl_topics.experiments.summary import difference_table, summarise, text_table
from ppl_topics.expressions import Code
from ppl_topics.files import PathLike
from ppl_topics.methods.base import Method
from ppl_topics.metrics.held_out import ALPHA, FOLD_INS
from ppl_topics.models import Model
from ppl_topics.results import Fit
from ppl_topics.results.scored_run import MEASURES, ScoredRun
from ppl_topics.starts import AUTO, Start
from ppl_topics.storage.stores import Store
from ppl_topics.training.calls import code_of_call

if TYPE_CHECKING:
    import pandas as pd

FIGURES = (*MEASURES, "stability", "lowest_perplexity")
Choice: TypeAlias = Method | str | tuple[Model, Method | str] | Fit | Sequence[Fit]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What :func:`compare` returns. Print it, or draw it with ``report.plot_comparison``.

    Attributes:
        setup: the split, the score, the seeds, the start and the limits.
        runs: each candidate's run with each seed, with its curve and its topics.
        tokens: how many were scored in each test document; None in a store of an earlier release.
        code: the statements that repeat the experiment, by the name that each assigns.
    """

    kind: ClassVar[str] = "comparison"

    setup: dict[str, Any]
    runs: list[ScoredRun]
    tokens: Float[np.ndarray, " docs"] | None = field(default=None, kw_only=True)
    code: Mapping[str, Code] = field(default_factory=dict, kw_only=True)

    @classmethod
    def load(cls, store: PathLike) -> Self:
        """Reopen a stored experiment, with the runs that have ended so far."""
        index = Store(store).read_index()
        runs = (Store(store).read_run(key, name=name) for name, key in index.plan)
        for known in (cls, *cls.__subclasses__()):
            if known.kind == index.kind:
                ended = [run for run in runs if run is not None]
                return known(index.setup, ended, tokens=index.tokens, code=index.code)
        raise InputError(f"{store} holds a {index.kind}, not a {cls.kind}")

    @cached_property
    def summary(self) -> list[dict[str, Any]]:
        """A row for each candidate: means over the seeds, and standard deviations as ``_sd``."""
        names = dict.fromkeys(run.name for run in self.runs)
        rows = (summarise([run for run in self.runs if run.name == name]) for name in names)
        return [row | {"fold_in": self.fold_in} for row in rows]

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
        runs = [first[row["name"]] for row in self.summary if row["name"] in first]
        return [f"{run.name}, seed {run.seed}: {text}." for run in runs for text in run.warnings]

    @property
    def best(self) -> str | None:
        """The name with the lowest mean perplexity, even by noise; None if no run finished."""
        scored = {row["name"]: row["perplexity"] for row in self.summary if row["runs"]}
        return min(scored, key=scored.__getitem__, default=None)

    @property
    def reference(self) -> str | None:
        """The name that the others are measured against."""
        return self.best

    @cached_property
    def differences(self) -> list[Difference]:
        """Each finished candidate's perplexity less that of the reference, with its interval."""
        if (reference := self.reference) is None:
            return []
        names = [row["name"] for row in self.summary if row["runs"]]
        count = self._num_comparisons(len(names))
        return [
            Difference(name, 0.0, 0.0, 0.0)
            if name == reference
            else paired_difference(
                self.finished(name), self.finished(reference), self.tokens, count
            )
            for name in names
        ]

    @property
    def winner(self) -> str | None:
        """The reference, if every other candidate is worse by more than the noise."""
        rivals = self._rivals()
        return self.reference if rivals and all(one.low > 0 for one in rivals) else None

    def finished(self, name: str) -> list[ScoredRun]:
        """One candidate's runs that did not fail."""
        return [run for run in self.runs if run.name == name and run.error is None]

    def to_frame(self, rows: str = "summary") -> "pd.DataFrame":
        """A row for each candidate ("summary", "differences"), run ("runs") or point ("curves")."""
        import pandas as pd

        if rows == "differences":
            return pd.DataFrame(self.differences, columns=Difference._fields)
        if rows == "summary":
            records = self.summary
        elif rows == "runs":
            records = [run.row for run in self.runs]
        elif rows == "curves":
            records = [
                run.identity | {"seed": run.seed} | point
                for run in self.runs
                for point in run.curve
            ]
        else:
            raise InputError(
                f"rows must be 'summary', 'differences', 'runs' or 'curves', not {rows!r}"
            )
        frame = pd.DataFrame(records)
        figures = [name for name in frame if name.removesuffix("_sd") in FIGURES]
        return frame.astype(dict.fromkeys(figures, float))

    def to_dict(self) -> dict[str, Any]:
        """Everything but the topics, ready for JSON."""
        return {
            "kind": self.kind,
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
        """The answer, with its margin."""
        if self.best is None:
            return "No run finished."
        rivals = sorted(self._rivals(), key=lambda one: one.difference)
        if not rivals:
            return f"{self.best} is the only candidate that finished."
        if self.winner:
            return f"{self.winner} predicts best, clearly ahead of {rivals[0]}."
        unclear = [one for one in rivals if one.low <= 0]
        return (
            f"No clear difference between {self.best} and {', '.join(map(str, unclear))}."
            f"{self._what_is_unknown(unclear)}"
        )

    def describe_score(self) -> list[str]:
        """Which perplexity this is, and the candidates that were scored in another way."""
        lines = [f"Perplexity is by document completion, folded in by {FOLD_INS[self.fold_in]}."]
        exceptions = {
            "Given already fitted, with no start, budget or cost here": ("given", True),
            "Scored by its own program, not by its topics alone": ("scored_by", "program"),
            f"Sampled under alpha = {ALPHA}, for want of its own": ("assumed_alpha", ALPHA),
        }
        for text, (setting, value) in exceptions.items():
            names = {run.name: None for run in self.runs if run.settings.get(setting) == value}
            lines += [f"{text}: {'; '.join(names)}."] * bool(names)
        return lines

    def describe_budget(self) -> list[str]:
        given = [unit for unit in ("passes", "seconds") if self.setup.get(unit)]
        return [f"Each run had {self.setup[unit]:g} {unit}, its start included." for unit in given]

    def describe_differences(self) -> str:
        return (
            f"Perplexity less that of {self.reference}, with {LEVEL:.0%} intervals over seeds "
            "and test documents."
        )

    def _num_comparisons(self, num_candidates: int) -> int:
        return num_candidates - 1

    def _rivals(self) -> list[Difference]:
        reference = self.reference
        return [one for one in self.differences if one.name != reference]

    def _what_is_unknown(self, differences: list[Difference]) -> str:
        if all(one.is_bounded for one in differences):
            return ""
        if self.tokens is None:
            return (
                " The noise between test documents is unknown, since this store lacks their "
                "lengths: repeat the call on it to add them."
            )
        if np.count_nonzero(self.tokens) < 2:
            return " With one test document, the noise between documents is unknown: hold out more."
        return " With one seed, the noise between seeds is unknown: use three or more."

    def __repr__(self) -> str:
        split = self.setup["split"]
        lines = [
            f"Trained on {split['train_documents']:,} documents; scored on "
            f"{split['scored_tokens']:,.10g} tokens of {split['test_documents']:,} others, "
            f"leaving out {split['unknown_tokens']:,.10g} of unseen words.",
            *self.describe_score(),
            *self.describe_budget(),
            f"Mean ± standard deviation over seeds {', '.join(map(str, self.setup['seeds']))}.",
            "",
            *text_table(self.summary),
            "",
        ]
        if rivals := self._rivals():
            lines += [self.describe_differences(), *difference_table(rivals), ""]
        return "\n".join([*lines, *map(repr, self.failures), *self.warnings, self.conclusion()])


def compare(
    model: Model | Sequence[Model | Fit],
    corpus: Corpus,
    methods: Iterable[Choice] | Mapping[str, Choice] | None = None,
    seeds: int | Iterable[int] = 3,
    *,
    test: Corpus | None = None,
    test_share: float = 0.1,
    split_seed: int = 0,
    start: Start | str = AUTO,
    max_steps: int | None = None,
    passes: float | None = None,
    seconds: float | None = None,
    tol: float | None = None,
    fold_in: str | None = None,
    store: PathLike | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Fit with each method and seed, and score all on the same held-out documents.

    A run that fails is recorded, and the others go on.

    Args:
        model: a model, or several.
        corpus: the documents.
        methods: methods, names such as "tempered-em:tau=0.85", or (model, method) pairs; a
            mapping gives the rows names of your own. A method runs on each model that it
            fits, or else on PLSA or LDA with the same K. By default, the hand-written ones.
            A fit of the training documents, or a list with one for each seed, is only scored.
        seeds: how many, or which. Runs with the same seed, K and start begin at one point.
        test: held-out documents of your own; all of ``corpus`` is then trained on.
        test_share: otherwise, the share of ``corpus`` to hold out.
        split_seed: chooses the test documents and their halves.
        start, max_steps, tol: as for ``fit``; by default each method has its own limits.
        passes, seconds: the same budget for every run, as for ``fit``. Steps of two methods
            are not the same work, so this is the fair way to limit them.
        fold_in: "em" or "sampled", as for ``metrics.perplexity``. The second favours no method.
            By default "em", or "sampled" where priors on proportions differ or follow metadata.
        store: a folder that keeps each run as it ends. Runs that it holds are not repeated.
        progress: report each run on standard error; by default only on a terminal.

    Example:
        >>> compare(LDA(20), corpus, methods=[VariationalEM(), CVB0()]).to_frame()
    """
    options, corpus = Options.among(locals()), as_corpus(corpus)
    candidates, given = rows_of(model, methods, corpus.has_whole_counts)
    rows: dict[str, Any] = {name: (model, method) for name, model, method in candidates}
    rows |= {name: Code.gap(f"the fitted model of {name!r}") for name in given}
    fitted = list(dict.fromkeys(one.model for one in candidates))
    models = fitted + [fits[0].model for fits in given.values()]
    code_of = partial(code_of_call, "compare", fitted, corpus, rows)
    experiment = Experiment(Comparison.kind, corpus, models, options, code_of)
    runs = experiment.run(candidates, given)
    return Comparison(experiment.setup, runs, tokens=experiment.tokens, code=experiment.code)
