"""How far a stream has been fitted: all that a checkpoint keeps, and the fit that it stands for."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.results import Fit, History, Status
from ppl_topics.results.record import Record
from ppl_topics.results.training import Training, fields_of_corpus
from ppl_topics.storage.checkpoints import StreamProgress
from ppl_topics.training.checkpoints import Checkpoints
from ppl_topics.training.mixing import Read


@dataclass(frozen=True)
class Streamed:
    """The parts that are finished.

    Attributes:
        last: the fit of the last of them, which the next one updates.
        record: the record of the whole call.
    """

    last: Fit
    record: Record
    progress: StreamProgress = StreamProgress()

    @property
    def documents_met(self) -> float:
        """The documents that the topics have met, where each pass counts again."""
        return self.last.tuned.get("seen", len(self.last.doc_lengths))

    def after(self, fit: Fit, read: Read) -> Self:
        made = fit.history
        step = made.objective[-1], made.total_seconds, made.passes[-1], made.compile_seconds
        progress = StreamProgress(
            steps=np.vstack([self.progress.steps, step]),
            seen=read.digest,
            ends=tuple(dict.fromkeys([*self.progress.ends, read.num_docs])),
            status=fit.status,
        )
        return replace(self, last=fit, progress=progress)

    def keep(self, checkpoints: Checkpoints, read: Read, passes: int | None = None) -> Fit:
        """The fit so far, which also goes to any checkpoint. ``passes`` is given at the end."""
        q, part = self.last.posterior.mean_field(), read.last_part
        gamma = fold_in(part.counts, q.rho, q.alpha, variational=True).astype(float_type())
        training = replace(Training.of(part), source=read.source)
        fit = replace(
            self.last,
            posterior=q.replace(gamma=gamma),
            history=self._history(passes or self.documents_met / read.num_docs),
            status=Status(self.progress.status) if passes else Status.RUNNING,
            record=self.record,
            tuned=self.last.tuned | {"documents": read.num_docs, "seen": self.documents_met},
            **fields_of_corpus(part, word_totals=read.word_totals, training=training),
        )
        checkpoints.write(fit, self.progress, complete=bool(passes))
        return fit

    def _history(self, passes: float) -> History:
        objective, seconds, passes_over_part, compile_seconds = self.progress.steps.T
        return History(
            objective_name="evidence lower bound of each part",
            objective=objective.copy(),
            seconds=seconds.cumsum(),
            passes=passes / len(self) * passes_over_part.cumsum(),
            compile_seconds=float(compile_seconds.sum()),
            total_seconds=float(seconds.sum()),
            restart_objectives=objective[-1:].copy(),
        )

    def __len__(self) -> int:
        return len(self.progress.steps)
