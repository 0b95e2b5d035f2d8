"""One checked call of ``fit``: its restarts, callbacks and checkpoints."""

import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ppl_topics.results import Fit, Status
from ppl_topics.runtime.clock import Clock
from ppl_topics.runtime.placement import Placement
from ppl_topics.runtime.progress import ShowProgress
from ppl_topics.starts import RandomStart, Start, StartContext, shared
from ppl_topics.training.checkpoints import Checkpoints, Reached
from ppl_topics.training.document_axes import find_document_axes
from ppl_topics.training.loop import Problem, Restart, Stopping, first_position
from ppl_topics.training.outcome import Setup


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a fit. ``fit`` holds the progress that was made."""

    def __init__(self, fit: Fit) -> None:
        super().__init__(f"after {len(fit.history)} steps, which this error's .fit holds")
        self.fit = fit

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fit,), vars(self)


@dataclass
class Restarts:
    """Runs each restart to its end, and keeps the best."""

    setup: Setup
    start: Start
    seed: int
    count: int
    stopping: Stopping
    clock: Clock
    show_progress: ShowProgress
    callback: Callable[[Fit], object] | None = None
    callback_at: Sequence[int] = ()
    checkpoints: Checkpoints | None = None

    finished: list[float] = field(default_factory=list)  # each restart's last objective
    best: Restart | None = None
    current: Restart | None = None

    def run(self, place: Callable[[], Placement], resume: bool) -> Fit:
        reached = self.checkpoints.begin(resume=resume) if self.checkpoints else None
        model, corpus, method = self.setup.model, self.setup.corpus, self.setup.method
        with self.clock.running():
            self._placement = place()
            self._problem = Problem(method, model, method.prepare(model, corpus, self._placement))
        began = time.perf_counter()
        self._axes = find_document_axes(self._problem, corpus, self._placement)
        self.clock.compile_seconds += time.perf_counter() - began
        self._setup_seconds = self.clock.seconds
        if reached and (reached.best or reached.current):
            self._restore(reached)
        try:
            while len(self.finished) < self.count:
                self._finish_restart()
        except KeyboardInterrupt:
            if self.best is None and self.current is None:
                raise
            raise Interrupted(self._save()) from None
        return self._save()

    def _finish_restart(self) -> None:
        restart = len(self.finished)
        label = f"restart {restart + 1} of {self.count}, " if self.count > 1 else ""
        run = self.current or self._begin(self.start, restart)
        while run.status is Status.RUNNING:
            upcoming = bisect_right(self.callback_at, run.steps)
            pause = self.callback_at[upcoming] if upcoming < len(self.callback_at) else None
            self.current = run = run.advance(pause or self.stopping.max_steps)
            described = f"{label}{self.setup.traits.objective} {run.objective[-1]:,.0f}"
            self.show_progress(described, run.steps, self.stopping.max_steps)
            if self.checkpoints and self.checkpoints.due:
                self._save()
            if run.steps == pause:
                so_far = self._result(run)  # all processes make it, since that waits for each
                if self.callback:
                    self.callback(so_far)
        self.best, self.current, self.finished = (
            self._leader(run),
            None,
            [*self.finished, run.objective[-1]],
        )

    def _begin(self, start: Start, restart: int) -> Restart:
        began = self.clock.seconds - self._setup_seconds
        rng = np.random.default_rng([self.seed, restart])
        key = rng.integers(2**32, size=2, dtype=np.uint32)
        placement, clock = self._placement, self.clock
        model, chains = self.setup.model, self.setup.traits.num_starts
        bench = StartContext(
            placement, rng, clock, self.show_progress, model.topic_leanings(), model
        )
        points, costs = zip(*(shared.build(start, bench) for _ in range(chains)), strict=True)
        point, passes = points[0]._replace(others=points[1:]), sum(costs)
        position = clock.call(placement.program(first_position), self._problem, point, key)
        spent = clock.seconds - began
        return Restart(
            self._problem, placement, self._axes, self.stopping, clock, key, position, passes, spent
        )

    def _restore(self, reached: Reached) -> None:
        example = self._begin(RandomStart(), 0)
        self.best = reached.best and example.restored(reached.best)
        self.current = reached.current and example.restored(reached.current)
        self.finished, self.clock.seconds = reached.finished, reached.seconds
        if self.count == 1 and self.best:  # a finished run may go on to a higher max_steps
            self.best, self.current, self.finished = None, self.best, []

    def _leader(self, run: Restart | None) -> Restart:
        runs = [run for run in (self.best, run) if run is not None]
        return max(runs, key=lambda run: run.objective[-1])

    def _save(self) -> Fit:
        """The best fit so far, which also goes to the checkpoint if there is one."""
        fit = self._result(self._leader(self.current))
        if self.checkpoints:
            best, current = (run and run.snapshot() for run in (self.best, self.current))
            reached = Reached(self.finished, best, current, self.clock.seconds)
            self.checkpoints.write(fit, reached, complete=len(self.finished) == self.count)
        return fit

    def _result(self, run: Restart) -> Fit:
        return self.setup.result(run, self.finished)
