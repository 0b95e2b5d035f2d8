"""Fitting a start and a method's schedule into so many passes or seconds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.methods.base import Method, Traits
from ppl_topics.results import History
from ppl_topics.starts import Start

TIMED_STEPS = 5
FIRST_TRY = 24  # passes of a start whose seconds are not yet known
TRIES = 3
SPARE_STEPS = 10  # times the steps that are expected, so that the clock ends the run

# The history of so many steps from a start. Its time is no more counted than compilation is.
Pilot = Callable[[Start, int], History]


class Plan(NamedTuple):
    start: Start
    method: Method
    max_steps: int


class Budget(NamedTuple):
    """Passes over the corpus, or seconds of running. Both count the start."""

    unit: str
    amount: float

    @classmethod
    def given(cls, max_steps: Any, passes: Any, seconds: Any, restarts: int) -> "Budget | None":
        """That of each restart."""
        limits = {"max_steps": max_steps, "passes": passes, "seconds": seconds}
        given = [name for name, limit in limits.items() if limit is not None]
        if len(given) > 1:
            raise InputError(f"give only one of {' and '.join(given)}: each says when to stop")
        if given in ([], ["max_steps"]):
            return None
        return cls(given[0], checks.number(given[0], limits[given[0]], above=True) / restarts)

    def plan(
        self, start: Start, method: Method, traits: Traits, pilot: Pilot, *, resize_start: bool
    ) -> Plan:
        """A start that the user chose is kept as it is."""
        if self.unit == "passes" and traits.passes_vary:
            raise InputError(
                f"{type(method).__name__} cannot keep to a budget of passes, since it decides as "
                "it runs how many a step takes: give seconds= or max_steps="
            )
        start = self._resized(start, pilot) if resize_start else start
        spent, per_step = self._costs(start, traits, pilot)
        steps = int((self.amount - spent) / per_step + 1e-9)
        if steps < 1:
            raise InputError(
                f"a budget of {self.amount:g} {self.unit} leaves no room for a step of {method!r}: "
                f"its start takes {spent:.3g} and a step {per_step:.3g}"
            )
        most = steps if self.unit == "passes" else SPARE_STEPS * steps
        return Plan(start, method.within(steps), most)

    def _resized(self, start: Start, pilot: Pilot) -> Start:
        share = start.share_of_budget * self.amount
        if self.unit == "passes":
            return start.within(int(share))
        # What a start does only once makes each guess too low, so the guesses rise to the share.
        passes = FIRST_TRY
        for _ in range(TRIES):
            history = pilot(start.within(passes), TIMED_STEPS)
            spent = history.seconds[0]
            if 0.7 * share < spent <= share:
                break
            passes = int(passes * 0.9 * share / spent)
        return start.within(passes)

    def _costs(self, start: Start, traits: Traits, pilot: Pilot) -> tuple[float, float]:
        """What is spent before the first step, and on each."""
        if self.unit == "passes":
            return pilot(start, 1).passes[0] - traits.passes_per_step, traits.passes_per_step
        seconds = pilot(start, TIMED_STEPS).seconds
        per_step = float(np.median(np.diff(seconds)))
        return seconds[0] - per_step, per_step
