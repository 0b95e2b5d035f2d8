"""Running a plan: its restarts, with their callbacks and checkpoints."""

import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ppl_topics.results import Fit, Status
from ppl_topics.results.prediction import Prediction
from ppl_topics.runtime.clock import Clock
from ppl_topics.runtime.memory import check_memory
from ppl_topics.runtime.processes import Processes
from ppl_topics.runtime.progress import ShowProgress
from ppl_topics.starts import RandomStart, Start, StartContext, shared
from ppl_topics.storage.checkpoints import RestartProgress
from ppl_topics.training import fingerprints
from ppl_topics.training.checkpoints import Checkpoints
from ppl_topics.training.document_axes import find_document_axes
from ppl_topics.training.loop import KeyData, Restart, first_position
from ppl_topics.training.outcome import fit_of
from ppl_topics.training.plan import Plan


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a fit. ``fit`` holds the progress that was made."""

    def __init__(self, fit: Fit) -> None:
        super().__init__(f"after {len(fit.history)} steps, which this error's .fit holds")
        self.fit = fit

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fit,), vars(self)


@dataclass
class Restarts:
    """Runs each restart of a plan to its end, and keeps the best."""

    plan: Plan
    clock: Clock
    show_progress: ShowProgress
    callback: Callable[[Fit], object] | None = None
    callback_at: Sequence[int] = ()
    checkpoints: Checkpoints = field(default_factory=Checkpoints)

    finished: list[float] = field(default_factory=list)  # The last objective of each restart.
    best: Restart | None = None
    current: Restart | None = None

    def run(self) -> Fit:
        self._set_up()
        if isinstance(stored := self.checkpoints.progress, RestartProgress):
            self._restore(stored)
        try:
            while len(self.finished) < self.plan.restarts:
                self._finish_restart()
        except KeyboardInterrupt:
            if self.best is None and self.current is None:
                raise
            raise Interrupted(self._save()) from None
        return self._save()

    def _set_up(self) -> None:
        plan, clock = self.plan, self.clock
        model, corpus, method = plan.model, plan.corpus, plan.method
        with Processes.of(plan.mesh).refusing_together():
            check_memory(plan.memory(), plan.num_devices)
            code = fingerprints.of_model(plan)  # This comes first, since it may clear old programs.
            self._prediction = Prediction.of(
                model, corpus.counts.shape, corpus.metadata, method.own_guide(model)
            )
        clock.seconds = 0.0
        with clock.running():
            self._placement = plan.place()
            self._placement.watch(clock, self.show_progress)
            self._problem = plan.problem(self._placement)
        began = time.perf_counter()
        self._axes = find_document_axes(self._problem, corpus, self._placement)
        code |= fingerprints.of_method(self._problem, self._placement)
        clock.compile_seconds += time.perf_counter() - began
        if self.checkpoints.path:
            code |= fingerprints.of_start(plan, self._placement)
            self.checkpoints.check_code(code, plan.num_devices)
        self._setup_seconds = clock.seconds

    def _finish_restart(self) -> None:
        plan, restart = self.plan, len(self.finished)
        label = f"restart {restart + 1} of {plan.restarts}, " if plan.restarts > 1 else ""
        run = self.current or self._begin(plan.start, restart)
        while run.status is Status.RUNNING:
            upcoming = bisect_right(self.callback_at, run.steps)
            pause = self.callback_at[upcoming] if upcoming < len(self.callback_at) else None
            self.current = run = run.advance(pause or plan.stopping.max_steps)
            described = f"{label}{plan.traits.objective} {run.objective[-1]:,.0f}"
            self.show_progress(described, run.steps, plan.stopping.max_steps)
            if self.checkpoints.due:
                self._save()
            if run.steps == pause:
                # Every process makes the fit, since each waits for all.
                so_far = fit_of(plan, run, self.finished, self._prediction)
                if self.callback:
                    self.callback(so_far)
        best, finished = self._leader(run), [*self.finished, run.objective[-1]]
        self.best, self.current, self.finished = best, None, finished

    def _context(self, restart: int) -> tuple[StartContext, KeyData]:
        return self.plan.start_context(self._placement, restart, self.clock, self.show_progress)

    def _begin(self, start: Start, restart: int) -> Restart:
        placement, clock, problem = self._placement, self.clock, self._problem
        began, (context, key) = clock.seconds - self._setup_seconds, self._context(restart)
        built = [shared.build(start, context) for _ in range(self.plan.traits.num_starts)]
        points, passes = zip(*built, strict=True)
        point = points[0]._replace(others=points[1:])
        position = clock.call(placement.program(first_position), problem, point, key)
        stopping, spent = self.plan.stopping, clock.seconds - began
        return Restart(
            problem, placement, self._axes, stopping, clock, key, position, sum(passes), spent
        )

    def _restore(self, stored: RestartProgress) -> None:
        example, call = self._begin(RandomStart(), 0), self._context(0)[0].call
        self.best = stored.best and example.restored(stored.best, call)
        self.current = stored.current and example.restored(stored.current, call)
        self.finished, self.clock.seconds = stored.finished, stored.seconds
        if self.plan.restarts == 1 and self.best:  # A finished run may go on to more steps.
            self.best, self.current, self.finished = None, self.best, []

    def _leader(self, run: Restart | None) -> Restart:
        runs = [run for run in (self.best, run) if run is not None]
        return max(runs, key=lambda run: run.objective[-1])

    def _save(self) -> Fit:
        """The best fit so far, which also goes to the checkpoint if there is one."""
        fit = fit_of(self.plan, self._leader(self.current), self.finished, self._prediction)
        if self.checkpoints.path:
            best, current = (run and run.snapshot() for run in (self.best, self.current))
            progress = RestartProgress(self.finished, self.clock.seconds, best, current)
            self.checkpoints.write(fit, progress, complete=len(self.finished) == self.plan.restarts)
        return fit
