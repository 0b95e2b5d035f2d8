"""Where a method ends, nothing may raise its objective. Some methods' ends cannot tell."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import jax
import numpy as np

from ppl_topics.verification import samples
from ppl_topics.verification.guided import Guided, Moves
from ppl_topics.verification.result import LEARNING, UPDATE, Check
from ppl_topics.verification.runs import Stage
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import CONVERGENCE, mean_and_error, with_error

LENGTHS = 4.0 ** -np.arange(-1, 14)  # of the largest entry of a move
CHOOSING, TESTING = 1, 2  # streams of random numbers, beside the one that gives the gradient
CHOOSING_BATCHES = 2
HIDDEN_BY_DRAWS = 1e-3  # a gain, in nats
GRADIENT_ERRORS = 2  # an entry of a gradient counts only by what exceeds so many standard errors
LEAST_GAIN = 1e-12  # relative to the bound
# A move may gain what a settled method would in the first number of steps. A method that is still
# climbing passes only if it would gain as much in the second.
SETTLED_STEPS, CLEAR_STEPS = 1000, 100
FEW_DOCS = 24
SMALL_SLOPE = 1e-4
STOCHASTIC = (
    "it takes random steps or minibatches, and with a falling rate a wrong step ends where the "
    "right one does; claim each step, as StochasticCounts and NaturalGradient do"
)
UNSETTLED = (
    "it had not settled after {:,} steps, so its end cannot tell a right update from a wrong one"
)


def of_a_guide(subject: Subject, *, learns: bool) -> Iterator[Check]:
    """A method that is still climbing could hide a small fault, so it also gets fewer documents."""
    if _is_stochastic(subject):
        return
    if subject.is_precise and not subject.settled.has_settled and len(subject.corpus) > FEW_DOCS:
        yield from _gains(subject, learns=learns, must_tell=False)
        subject = replace(subject, corpus=samples.some_documents(subject.corpus, FEW_DOCS))
    yield from _gains(subject, learns=learns, must_tell=subject.is_precise)


def _gains(subject: Subject, *, learns: bool, must_tell: bool) -> Iterator[Check]:
    """For each array of q, search for a move along NumPyro's gradient that raises the ELBO.

    The gradient, the length of the move and the gain each come from draws of their own, so a gain
    cannot come from chance. A gain is in nats, however the posterior holds its arrays.
    """
    stage = subject.settled
    at, elbo = subject.guided(stage), subject.elbo
    before = elbo.estimates(at, stream=TESTING)
    allowed = _gain_left(subject, stage, SETTLED_STEPS)
    if not stage.has_settled:  # Its pace may be falling, or about to rise again.
        allowed += 10 * float(np.ptp(stage.objectives[-stage.step // 4 :]))
    for kind, name, slope in _slopes(subject, at):
        is_prior = kind == "points" and name in subject.initial
        if is_prior and (not learns or subject.is_held(name, stage.posterior.site_values())):
            continue
        best = _best_move(subject, at, kind, name, slope)
        gain, error = mean_and_error(elbo.estimates(at, best, stream=TESTING) - before)
        title = f"At the fixed point, no move along the gradient in {name} raises the ELBO"
        part = LEARNING if is_prior else UPDATE
        check = with_error(
            Check(title, float(gain), 0.0, "at most", allowed, CONVERGENCE, part), error
        )
        is_clear = check.value <= check.tolerance - allowed + _gain_left(
            subject, stage, CLEAR_STEPS
        )
        if must_tell and check.passed and not (stage.has_settled or is_clear):
            subject.findings.unchecked[part] = UNSETTLED.format(stage.step)
        yield check.at(subject.place)


def if_telling(subject: Subject, slope: Check) -> Iterator[Check]:
    """The slope of a density where a method ends, unless that cannot tell right from wrong."""
    if _is_stochastic(subject):
        return
    if subject.settled.has_settled or (slope.passed and slope.reference <= SMALL_SLOPE):
        yield slope
    elif subject.is_precise:
        subject.findings.unchecked[UPDATE] = UNSETTLED.format(subject.settled.step)


def gradient_at(subject: Subject, at: Guided) -> tuple[Moves, Moves]:
    """The ELBO's gradient and its standard error. It is zero where a bound holds a prior."""
    stacked = jax.tree.map(lambda *parts: np.stack(parts), *subject.elbo.gradients(at))
    mean = jax.tree.map(lambda batches: batches.mean(0), stacked)
    for name, learned in subject.learning.items():
        (low, high), margin = learned.bounds, subject.rounding / 10
        value, slope = np.asarray(at.points[name]), mean.points[name]
        is_held = np.where(slope < 0, value <= low * (1 + margin), value >= high * (1 - margin))
        mean.points[name] = np.where(is_held, 0, slope)
    return mean, jax.tree.map(lambda batches: batches.std(0) / np.sqrt(len(batches)), stacked)


def _slopes(subject: Subject, at: Guided) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each array that the ELBO depends on, with the part of its gradient that is not noise."""
    for kind, means, errors in zip(Moves._fields, *gradient_at(subject, at), strict=True):
        for name, found in means.items():
            mean = np.nan_to_num(np.asarray(found), posinf=0, neginf=0)
            clear = np.sign(mean) * np.fmax(np.abs(mean) - GRADIENT_ERRORS * errors[name], 0)
            if mean.any() or kind == "points":
                yield kind, name, clear if clear.any() else mean


def _best_move(subject: Subject, at: Guided, kind: str, name: str, slope: np.ndarray) -> Moves:
    """Along the gradient or along its signs, shortened until it gains less or changes nothing."""
    elbo, best, most = subject.elbo, subject.elbo.no_moves, -np.inf
    value = partial(elbo.estimates, at, stream=CHOOSING, batches=CHOOSING_BATCHES)
    before, hidden = value().mean(), HIDDEN_BY_DRAWS if elbo.draws else LEAST_GAIN
    for way in slope / (np.abs(slope).max() or 1), np.sign(slope):
        longer = -np.inf
        for length in LENGTHS:
            arrays = getattr(elbo.no_moves, kind) | {name: length * way}
            move = elbo.no_moves._replace(**{kind: arrays})
            gain = np.nan_to_num(value(move).mean() - before, nan=-np.inf, posinf=-np.inf)
            best, most = (move, gain) if gain > most else (best, most)
            if abs(gain) < hidden or longer > max(gain, 0):
                break
            longer = gain
    return best


def _gain_left(subject: Subject, stage: Stage, steps: int) -> float:
    """What so many steps would gain at the method's last pace, and what its precision hides."""
    size = max(abs(stage.objective), subject.size_at(stage))
    return float(steps * np.ptp(stage.objectives[-3:]) + (LEAST_GAIN + 100 * subject.noise) * size)


def _is_stochastic(subject: Subject) -> bool:
    if is_stochastic := subject.first.takes_random_steps():
        subject.findings.unchecked.setdefault(UPDATE, STOCHASTIC)
    return is_stochastic
