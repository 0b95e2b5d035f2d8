"""The relations of natural-gradient steps on minibatches.

Times the Dirichlet's Fisher matrix, prior + scaled counts − ρ is the gradient of the ELBO with the
minibatch scaled up to the corpus. The counts come from NumPyro's gradient.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ppl_topics.methods.claims import NaturalGradient
from ppl_topics.verification.reference import Params
from ppl_topics.verification.relations import mean_field_checks as mean_field
from ppl_topics.verification.relations import prior_checks
from ppl_topics.verification.relations.mean_field_checks import (
    SMALL_COUNT,
    expected_counts,
    mean_log,
)
from ppl_topics.verification.result import LEARNING, UPDATE, Check
from ppl_topics.verification.runs import Stage
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import closest, holds

FIRST_PASSES = 5
KEYS = 14  # so many give three minibatches one order less than once in a billion checks
SLACK = 100  # a pass chains many E steps and optima of priors, which magnify rounding


class Moment(NamedTuple):
    """Between two minibatches."""

    gamma: np.ndarray
    rho: np.ndarray
    parameters: Params
    moves: int


def natural_gradient_checks(subject: Subject, claim: NaturalGradient) -> Iterator[Check]:
    if others := subject.regressors:
        why = f"a natural-gradient step says nothing of {', '.join(others)}"
        subject.findings.unchecked |= dict.fromkeys((UPDATE, LEARNING), why)
        return
    if subject.is_large:  # the orders of many minibatches are too many to search
        yield mean_field.reported_bound(subject, subject.first)
        return
    num_docs = subject.corpus.num_docs
    replay = Replay(subject, claim, -(-num_docs // claim.batch_size))
    subject.findings.note(
        f"Its steps were checked on {num_docs:,} documents, repeated if need be, so that the "
        f"batch size of {claim.batch_size:,} gives {replay.batches} minibatches."
    )
    first = subject.beginning.stage.posterior.site_values()
    yield from prior_checks.begun_as_declared(subject, first)
    yield mean_field.reported_bound(subject, subject.first)
    for before, after in subject.steps(FIRST_PASSES):
        if not (positive := mean_field.is_dirichlet(after)).passed:
            yield positive
            return
        yield from replay.compared(before, after)
        yield mean_field.reported_bound(subject, after)
        yield from mean_field.posterior_checks(subject, after)
    if claim.shuffles and subject.is_precise and replay.order_matters(subject.first):
        ends = [subject.first.with_key(key).advanced_to(2).objective for key in range(KEYS)]
        yield holds(UPDATE, "The key chooses the order of the minibatches", len(set(ends)) > 1)


@dataclass
class Replay:
    """A pass, from the program. The method may visit the minibatches in any order."""

    subject: Subject
    claim: NaturalGradient
    batches: int

    def compared(self, before: Stage, after: Stage) -> list[Check]:
        """The checks under the order that fits best."""
        began, ended = self._moment(before), self._moment(after)
        ends = self._passes(began, set(range(self.batches)), ended.gamma)
        return closest(self._compared(ended, end, after) for end in ends)

    def order_matters(self, stage: Stage) -> bool:
        began = self._moment(stage)
        ends = list(islice(self._passes(began, set(range(self.batches)), began.gamma), 2))
        return not np.allclose(ends[0].rho, ends[-1].rho, rtol=1e-3)

    def _moment(self, stage: Stage) -> Moment:
        parameters = self.subject.parameters(stage.posterior.site_values())
        return Moment(*mean_field.concentrations(stage), parameters, stage.step * self.batches)

    def _compared(self, found: Moment, expected: Moment, stage: Stage) -> Iterator[Check]:
        pairs: list[tuple[str, str, Any, Any]] = [
            (UPDATE, "gamma = prior + NumPyro's counts", found.gamma, expected.gamma),
            (UPDATE, "rho = steps along NumPyro's natural gradient", found.rho, expected.rho),
        ]
        for name, value in expected.parameters.items():
            pairs.append((LEARNING, f"{name} follows its optimum", found.parameters[name], value))
        for part, title, value, reference in pairs:
            floor = 10 * SMALL_COUNT if part == UPDATE else prior_checks.SMALL_PRIOR
            title = f"A pass's {title}"
            yield self.subject.exact(part, title, value, reference, floor, stage, slack=SLACK)

    def _passes(self, now: Moment, left: set[int], hint: np.ndarray) -> Iterator[Moment]:
        """The end of each order, beginning with the one that the method's γ suggests."""
        if not left:
            yield now
            return
        alpha, beta, _ = self.subject.declared(now.parameters)
        last = gamma = now.gamma
        for _ in range(self.claim.local_steps):
            last, gamma = gamma, alpha + expected_counts(self.subject, gamma, now.rho)[0]
        misfit = np.abs(gamma - hint).sum(1)
        for batch in sorted(left, key=lambda batch: misfit[batch :: self.batches].mean()):
            own = np.arange(len(gamma)) % self.batches == batch
            moved = self._moved(
                now._replace(gamma=np.where(own[:, None], gamma, now.gamma)), own, last, beta
            )
            yield from self._passes(moved, left - {batch}, hint)

    def _moved(self, now: Moment, own: np.ndarray, last: np.ndarray, beta: np.ndarray) -> Moment:
        """``last`` is the γ under which the minibatch's last E step was taken."""
        subject, claim, entries = self.subject, self.claim, self.subject.entries
        scale = (claim.total_docs or len(own)) / own.sum()
        scaled = entries.replace(count=np.asarray(entries.count) * own[entries.doc] * scale)
        natural = beta + expected_counts(subject, last, now.rho, scaled)[1] - now.rho
        rate = claim.rate(now.moves + 1)
        rho, parameters = now.rho + rate * natural, dict(now.parameters)
        for name, learned in subject.learning.items() if claim.learns else ():
            rows, share = (now.gamma[own], rate) if name == "alpha" else (rho, 1)
            if rows.shape[1] > 1:  # every one-dimensional Dirichlet is the same distribution
                best = prior_checks.best_concentration(mean_log(rows).mean(0), learned)
                parameters[name] = np.asarray((1 - share) * parameters[name] + share * best)
        return Moment(now.gamma, rho, parameters, now.moves + 1)
