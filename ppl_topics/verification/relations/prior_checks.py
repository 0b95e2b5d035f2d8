"""The relations of priors: those that stay fixed, and the updates of those that are learned."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.optimize import brentq
from scipy.special import digamma, polygamma

from ppl_topics.models import Learned
from ppl_topics.verification import reference
from ppl_topics.verification.result import LEARNING, POSTERIOR, Check
from ppl_topics.verification.runs import CONCENTRATIONS, Stage
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import closest

SMALL_PRIOR = 1e-6
LARGEST_PRIOR = 1e12
# In float32, ψ(n + a) − ψ(a) loses digits where a is large, and a flat optimum magnifies them.
SLACK = 10


def as_declared(subject: Subject, values: Mapping[str, Any], stage: Stage) -> Iterator[Check]:
    """Fails for a fixed prior that was changed, and for a learned one that left its limits."""
    for name, prior in zip(CONCENTRATIONS, subject.declared(values), strict=False):
        if prior is not None and values.get(name) is not None:
            part = LEARNING if name in subject.initial else POSTERIOR
            title = f"The method's {name} is one that the program allows"
            yield subject.exact(part, title, values[name], prior, SMALL_PRIOR, stage)


def begun_as_declared(subject: Subject, values: Mapping[str, Any]) -> Iterator[Check]:
    """``values`` are those after ``init``."""
    found, handed = subject.parameters(values), subject.parameters(subject.beginning.learned)
    for name, initial in subject.initial.items():
        title = f"Learning {name} begins at its initial value, or at the start's"
        yield from closest(
            [subject.exact(LEARNING, title, found[name], first, SMALL_PRIOR)]
            for first in (initial, handed[name])
        )


def unchanged(
    subject: Subject, before: Mapping[str, Any], after: Mapping[str, Any], stage: Stage
) -> Iterator[Check]:
    old, new = subject.parameters(before), subject.parameters(after)
    for name in old:
        title = f"Where it is not being learned, {name} stays as it is"
        yield subject.exact(LEARNING, title, new[name], old[name], SMALL_PRIOR, stage)


def minka_steps(
    subject: Subject,
    before: Mapping[str, Any],
    after: Mapping[str, Any],
    counts: tuple[Float[np.ndarray, "D K"], Float[np.ndarray, "K V"]],
    stage: Stage,
    *,
    expected: bool = False,
) -> Iterator[Check]:
    """The evidence's gradient has a rising and a falling part, and the step is their ratio.

    An ``expected`` count is zero with the Poisson probability, and else its mean given that.
    """
    found = subject.parameters(after)
    for name, prior, rows in zip(CONCENTRATIONS, subject.declared(before), counts, strict=False):
        if learned := subject.learning.get(name):
            present = np.maximum(-np.expm1(-rows), 1e-300) if expected else 1
            rising = (present * (digamma(rows / present + prior) - digamma(prior))).sum(0)
            falling = (digamma((rows + prior).sum(1)) - digamma(prior.sum(1))).sum()
            stepped = prior[0] * rising / falling
            stepped = np.clip(stepped.mean() if learned.symmetric else stepped, *learned.bounds)
            title = f"A step's {name} = Minka's fixed point for the program's evidence"
            floor = max(SMALL_PRIOR, 0.1 * prior.mean())
            slack = _slack(prior, rows)
            yield subject.exact(LEARNING, title, found[name], stepped, floor, stage, slack=slack)


def newton_steps(
    subject: Subject,
    before: Mapping[str, Any],
    after: Mapping[str, Any],
    docs: Float[np.ndarray, "D K"],
    largest_move: float,
    stage: Stage,
) -> Iterator[Check]:
    """Minka's bound on the evidence touches it at the old α, and is concave in log α."""
    old, found, alpha = (
        subject.parameters(before),
        subject.parameters(after),
        subject.declared(before).alpha,
    )
    rising = alpha * (digamma(docs + alpha) - digamma(alpha))
    falling = (digamma((docs + alpha).sum(1)) - digamma(alpha.sum(1)))[:, None]
    for name in subject.regressors:
        step, moves = reference.newton_step(
            subject.model, subject.entries, old, name, rising, falling
        )
        shares = largest_move / np.maximum(np.abs(moves).max(0), largest_move)
        expected = old[name] + np.asarray(step) * shares[:, None]
        title = f"A step's {name} = Newton's step on Minka's bound for the program's evidence"
        yield subject.exact(
            LEARNING, title, found[name], expected, 1, stage, slack=_slack(alpha, docs)
        )


def _slack(prior: Float[np.ndarray, "rows n"], counts: Float[np.ndarray, "rows n"]) -> float:
    return SLACK * max(1, prior.sum(1).mean() / counts.sum(1).mean())


def best_concentration(mean_log: Float[np.ndarray, " n"], learned: Learned) -> np.ndarray:
    """The a, within its limits, that maximises E log Dirichlet(x | a), given E log x.

    Its entries follow from their total, which bisection finds. So it shares nothing with Newton's
    method on all of them.
    """
    low, high = learned.bounds[0], min(learned.bounds[1], LARGEST_PRIOR)
    if learned.symmetric:
        mean_log = np.full_like(mean_log, mean_log.mean())

    def entries(log_total: float) -> np.ndarray:
        return np.clip(_inverse_digamma(digamma(np.exp(log_total)) + mean_log), low, high)

    def excess(log_total: float) -> float:
        return np.log(entries(log_total).sum()) - log_total

    ends = np.log(len(mean_log) * np.array([low / 2, 2 * high]))
    best = entries(brentq(excess, *ends, xtol=1e-14))
    return best[0] if learned.symmetric else best


def _inverse_digamma(y: np.ndarray) -> np.ndarray:
    x = np.where(y > -2.22, np.exp(y) + 0.5, -1 / np.minimum(y - digamma(1), -1))
    for _ in range(6):
        x -= (digamma(x) - y) / polygamma(1, x)
    return x
