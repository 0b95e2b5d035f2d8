"""The three sources of a tolerance: rounding, Monte Carlo error, and unfinished convergence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ppl_topics.verification.result import UPDATE, Check

DOUBLE, SINGLE = 1e-8, 2e-4  # relative rounding, in float64 and in float32
STANDARD_ERRORS = 6  # under a normal law, two false alarms in a billion checks
FALSE_ALARMS = 1e-9  # the most that one check by Bernstein's inequality gives
LEAST_SLOPE, MOST_SLOPE = 1e-6, 3e-3
MONTE_CARLO = f"{STANDARD_ERRORS} Monte Carlo standard errors"
BERNSTEIN = f"Monte Carlo error, with a chance of {FALSE_ALARMS:g} of a false alarm"
CONVERGENCE = "convergence, from the last change of the objective"

Relation = Literal["equal", "at most"]


def exact(
    part: str,
    name: str,
    value: ArrayLike,
    reference: ArrayLike,
    floor: ArrayLike,
    rounding: float = DOUBLE,
    relation: Relation = "equal",
) -> Check:
    """An identity up to rounding; of arrays, their worst entry.

    ``floor`` is the size of what was summed, for a result that may cancel to zero.
    """
    tolerances = rounding * np.maximum(np.abs(reference), floor)
    source = f"rounding, {rounding:g} relative"
    return worst_entry(part, name, value, reference, relation, tolerances, source)


def monte_carlo(
    part: str,
    name: str,
    value: ArrayLike,
    reference: ArrayLike,
    error: ArrayLike,
    floor: float,
    relation: Relation = "equal",
) -> Check:
    """A relation up to the standard error of its difference; of arrays, their worst entry."""
    tolerances = STANDARD_ERRORS * np.asarray(error) + DOUBLE * np.maximum(np.abs(reference), floor)
    return worst_entry(part, name, value, reference, relation, tolerances, MONTE_CARLO)


def with_error(check: Check, error: ArrayLike) -> Check:
    """The check, whose tolerance also allows for a standard error, if there is any."""
    if not error:
        return check
    tolerance = check.tolerance + STANDARD_ERRORS * float(error)  # type: ignore[arg-type]
    source = f"{MONTE_CARLO}, and {check.tolerance_source}"
    return replace(check, tolerance=tolerance, tolerance_source=source)


def bounded_sum(
    name: str,
    value: ArrayLike,
    reference: ArrayLike,
    variance: ArrayLike,
    largest: ArrayLike,
    part: str = UPDATE,
) -> Check:
    """A sum of draws, none further than ``largest`` from its mean given the earlier ones.

    Bernstein's inequality, unlike a normal law, also holds where what is counted is rare.
    """
    level = np.log(2 * np.size(value) / FALSE_ALARMS)
    linear = np.asarray(largest) * level / 3
    tolerances = linear + np.sqrt(linear**2 + 2 * level * np.maximum(variance, 0))
    tolerances += DOUBLE * np.maximum(np.abs(reference), 1)
    return worst_entry(part, name, value, reference, "equal", tolerances, BERNSTEIN)


def mean_and_error(draws: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The mean of independent draws along the first axis, and its standard error."""
    draws = np.asarray(draws)
    return draws.mean(0), draws.std(0, ddof=1) / np.sqrt(len(draws))


def stationary(
    part: str,
    name: str,
    gradient: ArrayLike,
    mass: float,
    objectives: Sequence[float],
    noise: float = 0,
) -> Check:
    """A gradient in logarithms is zero, as nearly as the method's last steps allow.

    With a curvature of about ``mass``, a step that gains g leaves a slope near √(2 g / mass)
    for each unit of it. The cap fails a method that never settles. ``noise`` is the relative
    gain that the objective's precision hides.
    """
    gain = np.abs(np.diff(objectives[-6:])).max() + noise * abs(objectives[-1])
    tolerance = min(LEAST_SLOPE + 10 * float(np.sqrt(gain / mass)), MOST_SLOPE)
    slope = float(np.abs(gradient).sum() / mass)
    return Check(name, 0.0, slope, "equal", tolerance, CONVERGENCE, part)


def holds(part: str, name: str, condition: bool) -> Check:
    """A fact that is true, which is 1, or false, which is 0."""
    return Check(name, float(condition), 1.0, "equal", 0.0, "none", part)


def closest(readings: Iterable[Iterable[Check]]) -> list[Check]:
    """Where a method may rightly do one of several things: the first that holds, or the nearest."""
    tried = []
    for reading in readings:
        tried.append(list(reading))
        if all(check.passed for check in tried[-1]):
            break
    return min(tried, key=lambda checks: max(check.tolerance_used for check in checks))


def worst_entry(
    part: str,
    name: str,
    value: ArrayLike,
    reference: ArrayLike,
    relation: Relation,
    tolerance: ArrayLike,
    source: str,
) -> Check:
    try:
        values, references, tolerances = np.broadcast_arrays(value, reference, tolerance)
    except ValueError:
        shapes = f"shapes {np.shape(value)} and {np.shape(reference)}"
        return Check(name, np.nan, np.nan, relation, 0.0, source, part, shapes)
    with np.errstate(invalid="ignore", divide="ignore"):
        excess = values - references
        used = (np.abs(excess) if relation == "equal" else excess) / tolerances
    at = np.unravel_index(np.argmax(used), used.shape)  # the first NaN, if there is one
    where = f"entry {list(map(int, at))}" if used.size > 1 else ""
    found = float(values[at]), float(references[at])
    return Check(name, *found, relation, float(tolerances[at]), source, part, where)
