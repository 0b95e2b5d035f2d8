"""The three sources of a tolerance: rounding, Monte Carlo error, and unfinished convergence."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ppl_topics.verification.result import Check

RELATIVE_ROUNDING = 1e-8
STANDARD_ERRORS = 6  # under a normal law, two false alarms in a billion checks
LEAST_SLOPE, MOST_SLOPE = 1e-6, 3e-3
ROUNDING = f"rounding, {RELATIVE_ROUNDING:g} relative"
MONTE_CARLO = f"{STANDARD_ERRORS} Monte Carlo standard errors"
CONVERGENCE = "convergence, from the last change of the objective"

Relation = Literal["equal", "at most"]


def exact(
    name: str, value: ArrayLike, reference: ArrayLike, floor: float, relation: Relation = "equal"
) -> Check:
    """An identity up to rounding; of arrays, their worst entry.

    ``floor`` is the size of what was summed, for a result that may cancel to zero.
    """
    values, references = np.ravel(value), np.ravel(reference)
    tolerances = RELATIVE_ROUNDING * np.maximum(np.abs(references), floor)
    return worst_entry(name, values, references, relation, tolerances, ROUNDING)


def monte_carlo(
    name: str,
    value: ArrayLike,
    reference: ArrayLike,
    error: ArrayLike,
    floor: float,
    relation: Relation = "equal",
) -> Check:
    """A relation up to the standard error of its difference; of arrays, their worst entry."""
    values, references = np.ravel(value), np.ravel(reference)
    rounding = RELATIVE_ROUNDING * np.maximum(np.abs(references), floor)
    tolerances = STANDARD_ERRORS * np.ravel(error) + rounding
    return worst_entry(name, values, references, relation, tolerances, MONTE_CARLO)


def mean_and_error(draws: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The mean of independent draws along the first axis, and its standard error."""
    draws = np.asarray(draws)
    return draws.mean(0), draws.std(0, ddof=1) / np.sqrt(len(draws))


def stationary(name: str, gradient: ArrayLike, mass: float, objectives: np.ndarray) -> Check:
    """A gradient in logarithms is zero, as nearly as the method's last steps allow.

    With a curvature of about ``mass``, a step that gains g leaves a slope near √(2 g / mass)
    for each unit of it. The cap fails a method that never settles.
    """
    gain = np.abs(np.diff(objectives[-6:])).max()
    tolerance = min(LEAST_SLOPE + 10 * float(np.sqrt(gain / mass)), MOST_SLOPE)
    return Check(name, 0.0, float(np.abs(gradient).sum() / mass), "equal", tolerance, CONVERGENCE)


def worst_entry(
    name: str,
    values: np.ndarray,
    references: np.ndarray,
    relation: Relation,
    tolerances: np.ndarray,
    source: str,
) -> Check:
    with np.errstate(invalid="ignore"):
        at = np.argmax(np.abs(values - references) / tolerances)  # the first NaN, if there is one
    name += f" (worst of {len(values):,})" if len(values) > 1 else ""
    return Check(
        name, float(values[at]), float(references[at]), relation, float(tolerances[at]), source
    )
