"""``compare``: methods x seeds on one split, judged by the same held-out scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

from ppl_topics.data import Corpus, as_corpus
from ppl_topics.errors import InputError
from ppl_topics.experiments.candidates import pair_up
from ppl_topics.experiments.experiment import Experiment
from ppl_topics.experiments.scored_run import MEASURES, ScoredRun
from ppl_topics.experiments.store import Store
from ppl_topics.experiments.summary import summarise, text_table
from ppl_topics.files import PathLike
from ppl_topics.methods.base import Method
from ppl_topics.models import Model
from ppl_topics.starts import Start

if TYPE_CHECKING:
    import pandas as pd

Choice: TypeAlias = Method | str | tuple[Model, Method | str]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What :func:`compare` returns. Print it, or draw it with ``report.plot_comparison``.

    Attributes:
        setup: the split, the seeds, the start and the limits.
        runs: each candidate's run with each seed, with its curve and its topics.
    """

    kind: ClassVar[str] = "comparison"

    setup: dict[str, Any]
    runs: list[ScoredRun]

    @classmethod
    def load(cls, store: PathLike) -> Self:
        """Reopen a stored experiment, with the runs that have ended so far."""
        kind, setup, runs = Store(store).read()
        for known in (cls, *cls.__subclasses__()):
            if known.kind == kind:
                return known(setup, runs)
        raise InputError(f"{store} holds a {kind}, not a {cls.kind}")

    @cached_property
    def summary(self) -> list[dict[str, Any]]:
        """A row for each candidate: means over the seeds, and standard deviations as ``_sd``."""
        names = dict.fromkeys(run.name for run in self.runs)
        return [summarise([run for run in self.runs if run.name == name]) for name in names]

    @property
    def failures(self) -> list[ScoredRun]:
        return [run for run in self.runs if run.error is not None]

    @property
    def best(self) -> str | None:
        """The name with the lowest mean held-out perplexity; None if no run finished."""
        scored = {row["name"]: row["perplexity"] for row in self.summary if row["runs"]}
        return min(scored, key=scored.__getitem__, default=None)

    def finished(self, name: str) -> list[ScoredRun]:
        """One candidate's runs that did not fail."""
        return [run for run in self.runs if run.name == name and run.error is None]

    def to_frame(self, rows: str = "summary") -> "pd.DataFrame":
        """A table with a row for each candidate ("summary"), run ("runs") or point ("curves")."""
        import pandas as pd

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
            raise InputError(f"rows must be 'summary', 'runs' or 'curves', not {rows!r}")
        frame = pd.DataFrame(records)
        figures = [name for name in frame if name.removesuffix("_sd") in (*MEASURES, "stability")]
        return frame.astype(dict.fromkeys(figures, float))

    def to_dict(self) -> dict[str, Any]:
        """Everything but the topics, ready for JSON."""
        return {
            "kind": self.kind,
            "setup": self.setup,
            "best": self.best,
            "summary": self.summary,
            "runs": [run.row | {"curve": run.curve, "settings": run.settings} for run in self.runs],
            "failures": [repr(run) for run in self.failures],
        }

    def conclusion(self) -> str:
        return f"Lowest held-out perplexity: {self.best}." if self.best else "No run finished."

    def __repr__(self) -> str:
        split = self.setup["split"]
        heading = (
            f"Trained on {split['train_documents']:,} documents; scored on "
            f"{split['scored_tokens']:,.10g} tokens of {split['test_documents']:,} others, "
            f"leaving out {split['unknown_tokens']:,.10g} of unseen words.\n"
            f"Mean ± standard deviation over seeds {', '.join(map(str, self.setup['seeds']))}."
        )
        own = dict.fromkeys(
            run.name for run in self.runs if run.settings.get("scored_by") == "program"
        )
        heading += (
            f"\nScored by its own program, not by its topics alone: {'; '.join(own)}." * bool(own)
        )
        failures = map(repr, self.failures)
        return "\n".join([heading, "", *text_table(self.summary), "", *failures, self.conclusion()])


def compare(
    model: Model | Sequence[Model],
    corpus: Corpus,
    methods: Iterable[Choice] | Mapping[str, Choice] | None = None,
    seeds: int | Iterable[int] = 3,
    *,
    test: Corpus | None = None,
    test_share: float = 0.1,
    split_seed: int = 0,
    start: Start | str = "annealed",
    max_steps: int | None = None,
    tol: float | None = None,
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
        seeds: how many, or which. Runs with the same seed and K share their start.
        test: held-out documents of your own; all of ``corpus`` is then trained on.
        test_share: otherwise, the share of ``corpus`` to hold out.
        split_seed: chooses the test documents and their halves.
        start, max_steps, tol: as for ``fit``; by default each method has its own limits.
        store: a folder that keeps each run as it ends. Runs that it holds are not repeated.
        progress: report each run on standard error; by default only on a terminal.

    Example:
        >>> compare(LDA(20), corpus, methods=[VariationalEM(), CVB0()]).to_frame()
    """
    corpus = as_corpus(corpus)
    candidates = pair_up(model, methods, corpus.has_whole_counts)
    experiment = Experiment(
        Comparison.kind,
        corpus,
        seeds=seeds,
        test=test,
        test_share=test_share,
        split_seed=split_seed,
        start=start,
        max_steps=max_steps,
        tol=tol,
        store=store,
        progress=progress,
    )
    return Comparison(experiment.setup, experiment.run(candidates))
