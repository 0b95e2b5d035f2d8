"""How far a stream has been fitted: all that a checkpoint keeps, and the fit that it stands for."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.models import Model
from ppl_topics.results import Fit, History, Status, load
from ppl_topics.results.training import Training, fields_of_corpus
from ppl_topics.training.checkpoints import Checkpoints
from ppl_topics.training.mixing import Read

STEPS_MEMBER = "checkpoint.stream"


@dataclass(frozen=True)
class Streamed:
    """The parts that are finished.

    Attributes:
        last: the fit of the last of them, which the next one updates.
        settings: those of the whole call.
        steps: each part's objective, seconds, passes over itself and compile seconds.
        seen: a digest of the documents that had been read by then.
        ends: how many documents had been read at the end of each batch that was mixed.
    """

    last: Fit
    settings: dict[str, Any]
    steps: Float[np.ndarray, "parts 4"] = field(default_factory=lambda: np.empty((0, 4)))
    seen: str = ""
    ends: tuple[int, ...] = ()

    @classmethod
    def resumed(cls, checkpoints: Checkpoints, model: Model, *, resume: bool) -> Self | None:
        if (stored := checkpoints.get(resume=resume)) is None:
            return None
        _, header, arrays = stored
        if STEPS_MEMBER not in arrays:
            raise InputError(f"cannot resume from {checkpoints.path}: it is not of a stream")
        fit = load(checkpoints.path)
        if not fit.model.has_program:
            fit = load(checkpoints.path, model=type(model))
        last = replace(fit, tuned=header["tuned"], status=Status(header["status"]))
        return cls(last, fit.settings, arrays[STEPS_MEMBER], header["seen"], tuple(header["ends"]))

    @property
    def documents_met(self) -> float:
        """Each pass counts again."""
        return self.last.tuned.get("seen", len(self.last.doc_lengths))

    def after(self, fit: Fit, read: Read) -> Self:
        made = fit.history
        step = made.objective[-1], made.total_seconds, made.passes[-1], made.compile_seconds
        steps = np.vstack([self.steps, step])
        ends = tuple(dict.fromkeys([*self.ends, read.num_docs]))
        return type(self)(fit, self.settings, steps, read.digest, ends)

    def keep(self, checkpoints: Checkpoints | None, read: Read, passes: int | None = None) -> Fit:
        """The fit so far, which also goes to the checkpoint. ``passes`` is given at the end."""
        q, part = self.last.posterior.mean_field(), read.last_part
        gamma = fold_in(part.counts, q.rho, q.alpha, variational=True).astype(float_type())
        training = replace(Training.of(part), source=read.source)
        fit = replace(
            self.last,
            posterior=q.replace(gamma=gamma),
            history=self._history(passes or self.documents_met / read.num_docs),
            status=self.last.status if passes else Status.RUNNING,
            settings=dict(self.settings),
            tuned=self.last.tuned | {"documents": read.num_docs, "seen": self.documents_met},
            **fields_of_corpus(part, word_totals=read.word_totals, training=training),
        )
        if checkpoints:
            header = {"tuned": fit.tuned, "status": self.last.status, "seen": self.seen}
            more = {"ends": self.ends, "complete": bool(passes)}
            checkpoints.put(fit, header | more, {STEPS_MEMBER: self.steps})
        return fit

    def _history(self, passes: float) -> History:
        objective, seconds, passes_over_part, compile_seconds = self.steps.T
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
        return len(self.steps)
