"""Fitting a start and a method's schedule into so many passes or seconds."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ppl_topics.errors import InputError
from ppl_topics.results import History
from ppl_topics.results.record import Budget
from ppl_topics.runtime.processes import Processes
from ppl_topics.starts import Start
from ppl_topics.starts.shared import sized_once
from ppl_topics.training.loop import Stopping
from ppl_topics.training.plan import Plan, agreed_traits

TIMED_STEPS = 5
FIRST_TRY = 24  # A start whose seconds are not yet known is first tried with this many passes.
TRIES = 3
SPARE_STEPS = 10  # The limit is this many times the expected steps, so the clock ends the run.

# A pilot gives the history of so many steps from a start. Like compilation, it is not timed.
Pilot = Callable[[Start, int], History]


def fitted_to_budget(plan: Plan, run: Callable[[Plan], History]) -> Plan:
    """The plan whose start, schedule and steps use up its budget. ``run`` makes short trials."""
    if (budget := plan.budget) is None:
        return plan
    if budget.unit == "passes" and plan.traits.passes_vary:
        raise InputError(
            f"{type(plan.method).__name__} cannot keep to a budget of passes, since it decides as "
            "it runs how many a step takes: give seconds= or max_steps="
        )

    def pilot(start: Start, steps: int) -> History:
        return run(replace(plan, start=start, restarts=1, stopping=Stopping(steps, 0.0, 0)))

    # A start that the user built is kept as it is.
    if isinstance(plan.start_argument, str) and plan.traits.start is not None:
        inputs = (
            id(plan.corpus.counts),
            plan.model.num_topics,
            plan.start,
            budget.amount,
            budget.unit,
        )
        start = sized_once(inputs, partial(_resized, plan.start, budget, pilot))
        plan = replace(plan, start=start, start_argument=start)
    spent, per_step = _costs(plan, budget, pilot)
    steps = int((budget.amount - spent) / per_step + 1e-9)
    if steps < 1:
        raise InputError(
            f"a budget of {budget.amount:g} {budget.unit} leaves no room for a step of "
            f"{plan.method!r}: its start takes {spent:.3g} and a step {per_step:.3g}"
        )
    method, is_timed = plan.method.within(steps), budget.unit == "seconds"
    traits = agreed_traits(Processes.of(plan.mesh), method, plan.model, plan.corpus)
    stopping = plan.stopping._replace(
        max_steps=SPARE_STEPS * steps if is_timed else steps,
        settles_after=traits.settles_after,
        seconds=budget.amount if is_timed else math.inf,
    )
    return replace(plan, method=method, traits=traits, stopping=stopping)


def _resized(start: Start, budget: Budget, pilot: Pilot) -> Start:
    share = start.share_of_budget * budget.amount
    if budget.unit == "passes":
        return start.within(int(share))
    # What a start does only once makes each guess too low, so the guesses rise to the share.
    passes = FIRST_TRY
    for _ in range(TRIES):
        spent = pilot(start.within(passes), TIMED_STEPS).seconds[0]
        if 0.7 * share < spent <= share:
            break
        passes = int(passes * 0.9 * share / spent)
    return start.within(passes)


def _costs(plan: Plan, budget: Budget, pilot: Pilot) -> tuple[float, float]:
    """What is spent before the first step, and what each step costs."""
    if budget.unit == "passes":
        per_step = plan.traits.passes_per_step
        return pilot(plan.start, 1).passes[0] - per_step, per_step
    seconds = pilot(plan.start, TIMED_STEPS).seconds
    per_step = float(np.median(np.diff(seconds)))
    return seconds[0] - per_step, per_step
