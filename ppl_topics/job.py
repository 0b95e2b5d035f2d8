"""One checked call of ``fit``: its restarts, callbacks and checkpoints."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from ppl_topics.data import Corpus
from ppl_topics.inference.clock import Clock
from ppl_topics.inference.loop import Problem, Run, Status, Stopping, first_position
from ppl_topics.inference.method import Method, Traits
from ppl_topics.inference.placement import Placement
from ppl_topics.inference.progress import Report
from ppl_topics.inference.starts import RandomStart, Start, Workbench
from ppl_topics.models import LDA, Model
from ppl_topics.results import Fit, History
from ppl_topics.results.checkpoints import Checkpoints, Progress


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a fit. ``fit`` holds the progress that was made."""

    def __init__(self, fit: Fit) -> None:
        super().__init__(f"after {len(fit.history)} steps, which this error's .fit holds")
        self.fit = fit


@dataclass
class Job:
    model: Model
    corpus: Corpus
    method: Method
    traits: Traits
    start: Start
    seed: int
    restarts: int
    stopping: Stopping
    settings: dict[str, Any]
    report: Report
    callback: Callable[[Fit], object] | None
    callback_at: Sequence[int]
    checkpoints: Checkpoints | None

    clock: Clock = field(default_factory=Clock)
    finished: list[float] = field(default_factory=list)  # each restart's last objective
    best: Run | None = None
    current: Run | None = None

    def run(self, place: Callable[[], Placement], *, resume: bool) -> Fit:
        progress = self.checkpoints.begin(resume=resume) if self.checkpoints else None
        with self.clock.running():
            self._placement = place()
            data = self.method.prepare(self.model, self.corpus, self._placement)
        self._problem = Problem(self.method, self.model, data)
        self._setup_seconds = self.clock.seconds
        if progress and (progress.best or progress.current):
            self._restore(progress)
        try:
            while len(self.finished) < self.restarts:
                self._finish_restart()
        except KeyboardInterrupt:
            if self.best is None and self.current is None:
                raise
            raise Interrupted(self._save()) from None
        return self._save()

    def _finish_restart(self) -> None:
        restart = len(self.finished)
        label = f"restart {restart + 1} of {self.restarts}, " if self.restarts > 1 else ""
        run = self.current or self._begin(self.start, restart)
        while run.status is Status.RUNNING:
            upcoming = bisect_right(self.callback_at, run.steps)
            pause = self.callback_at[upcoming] if upcoming < len(self.callback_at) else None
            self.current = run = run.advance(pause or self.stopping.max_steps)
            described = f"{label}{self.traits.objective} {run.objective[-1]:,.0f}"
            self.report(described, run.steps, self.stopping.max_steps)
            if self.checkpoints and self.checkpoints.due:
                self._save()
            if self.callback and run.steps == pause:
                self.callback(self._result(run))
        self.best, self.current, self.finished = (
            self._leader(run),
            None,
            [*self.finished, run.objective[-1]],
        )

    def _begin(self, start: Start, restart: int) -> Run:
        began = self.clock.seconds - self._setup_seconds
        rng = np.random.default_rng([self.seed, restart])
        key = rng.integers(2**32, size=2, dtype=np.uint32)
        placement, clock = self._placement, self.clock
        point, passes = start.build(
            Workbench(placement, rng, clock, self.report, self._seed_counts())
        )
        position = clock.call(placement.program(first_position), self._problem, point, key)
        spent = clock.seconds - began
        return Run(self._problem, placement, self.stopping, clock, key, position, passes, spent)

    def _restore(self, progress: Progress) -> None:
        example = self._begin(RandomStart(), 0)
        self.best = progress.best and example.restored(progress.best)
        self.current = progress.current and example.restored(progress.current)
        self.finished, self.clock.seconds = progress.finished, progress.seconds
        if self.restarts == 1 and self.best:  # a finished run may go on to a higher max_steps
            self.best, self.current, self.finished = None, self.best, []

    def _leader(self, run: Run | None) -> Run:
        runs = [run for run in (self.best, run) if run is not None]
        return max(runs, key=lambda run: run.objective[-1])

    def _save(self) -> Fit:
        """The best fit so far, which also goes to the checkpoint if there is one."""
        fit = self._result(self._leader(self.current))
        if self.checkpoints:
            best, current = (run and run.snapshot() for run in (self.best, self.current))
            progress = Progress(self.finished, best, current, self.clock.seconds)
            self.checkpoints.write(fit, progress, complete=len(self.finished) == self.restarts)
        return fit

    def _seed_counts(self) -> np.ndarray | float:
        beta = getattr(self.model, "beta", None)
        return beta - beta.min(0) if isinstance(beta, np.ndarray) and beta.ndim == 2 else 0.0

    def _result(self, run: Run) -> Fit:
        posterior, model, corpus = run.posterior(), self.model, self.corpus
        if isinstance(model, LDA):
            priors = posterior.fitted_priors() or jax.device_get(model.priors(corpus.num_words))
            model = model.with_priors(*priors, fixed=True)
        tuned = run.tuned()
        before_steps = run.start_passes + tuned.pop("extra_passes", 0)
        history = History(
            objective_name=self.traits.objective,
            objective=np.array(run.objective),
            seconds=np.array(run.seconds),
            passes=before_steps + self.traits.passes_per_step * np.arange(1.0, run.steps + 1),
            compile_seconds=self.clock.compile_seconds,
            total_seconds=self.clock.seconds,
            restart_objectives=np.array(self.finished or run.objective[-1:]),
        )
        return Fit(
            model=model,
            posterior=posterior,
            history=history,
            status=run.status,
            settings=dict(self.settings),
            vocabulary=corpus.vocabulary,
            text_settings=corpus.text_settings,
            doc_ids=corpus.ids,
            doc_labels=corpus.labels,
            doc_lengths=corpus.doc_lengths,
            word_totals=self._placement.word_totals,
            doc_smoothing=self.traits.doc_smoothing,
            tuned=tuned,
        )
