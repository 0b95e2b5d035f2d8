"""The relations of steps on minibatches: natural gradients, and stochastic expected counts.

Both move ρ towards β + the minibatch's counts, scaled up to the corpus. Those counts come from
NumPyro's gradient, at exp E log θ and exp E log φ or else at the means.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise
from ppl_topics.methods.claims import Density, Minibatched, NaturalGradient, StochasticCounts
from ppl_topics.verification.reference import Params
from ppl_topics.verification.relations import mean_field_checks as mean_field
from ppl_topics.verification.relations import prior_checks
from ppl_topics.verification.relations.guide_checks import reported_bound
from ppl_topics.verification.relations.mean_field_checks import (
    SMALL_COUNT,
    expected_counts,
    mean_log,
)
from ppl_topics.verification.relations.point_checks import (
    NAMES,
    ClaimedDensity,
    point_of,
    reported_objective,
)
from ppl_topics.verification.result import LEARNING, POSTERIOR, UPDATE, Check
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


def minibatch_checks(subject: Subject, claim: Minibatched) -> Iterator[Check]:
    if others := subject.regressors:
        why = f"a step on a minibatch says nothing of {', '.join(others)}"
        subject.findings.unchecked |= dict.fromkeys((UPDATE, LEARNING), why)
        return
    num_docs = subject.corpus.num_docs
    replay = Replay(subject, claim, -(-num_docs // claim.batch_size))
    yield from (first := list(replay.returned(subject.first)))
    # The orders of a large corpus's many minibatches are too many to search.
    if subject.is_large or not all(check.passed for check in first):
        return
    subject.findings.note(
        f"Its steps were checked on {num_docs:,} documents, repeated if need be, so that the "
        f"batch size of {claim.batch_size:,} gives {replay.batches} minibatches."
    )
    yield from prior_checks.begun_as_declared(
        subject, subject.beginning.stage.posterior.site_values()
    )
    for before, after in subject.steps(FIRST_PASSES):
        yield from (returned := list(replay.returned(after)))
        if not returned[0].passed:
            return
        yield from replay.compared(before, after)
    if claim.shuffles and subject.is_precise and replay.order_matters(subject.first):
        ends = [subject.first.with_key(key).advanced_to(2).objective for key in range(KEYS)]
        yield holds(UPDATE, "The key chooses the order of the minibatches", len(set(ends)) > 1)


@dataclass
class Replay:
    """A pass, from the program. The method may visit the minibatches in any order."""

    subject: Subject
    claim: Minibatched
    batches: int

    def returned(self, stage: Stage) -> Iterator[Check]:
        """The objective and the posterior after a pass, once its concentrations are positive."""
        subject, claim = self.subject, self.claim
        if not (isinstance(claim, StochasticCounts) and claim.counts):
            yield (positive := mean_field.is_dirichlet(stage))
            if not positive.passed:
                return
            yield from mean_field.posterior_checks(subject, stage)
        if not isinstance(claim, StochasticCounts):
            yield reported_bound(subject, stage)
            return
        for name, found, counts in zip(
            NAMES, point_of(stage), self._moment(stage)[:2], strict=True
        ):
            title = f"The returned {name} = prior + counts, normalised"
            yield subject.exact(POSTERIOR, title, found, normalise(counts), 1e-9, stage)
        density = Density(priors="pseudo-counts", reports=claim.reports)
        yield reported_objective(ClaimedDensity(subject, density), stage)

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
        if isinstance(self.claim, StochasticCounts) and self.claim.counts:
            (docs, words), (alpha, beta, _) = (
                stage.read(self.claim.counts),
                self.subject.declared({}),
            )
            if (docs.shape, words.shape) != (alpha.shape, beta.T.shape):
                raise InputError("a claim's counts must be documents x topics, and words x topics")
            return Moment(alpha + docs, beta + words.T, parameters, stage.step * self.batches)
        gamma, rho = mean_field.concentrations(stage)
        return Moment(gamma, rho, parameters, stage.step * self.batches)

    def _counts(self, gamma: np.ndarray, rho: np.ndarray, entries: Any = None) -> list[Any]:
        if isinstance(self.claim, NaturalGradient):
            return expected_counts(self.subject, gamma, rho, entries)
        return self.subject.counts_at(normalise(gamma), normalise(rho), entries)[1:]

    def _compared(self, found: Moment, expected: Moment, stage: Stage) -> Iterator[Check]:
        pairs: list[tuple[str, str, Any, Any]] = [
            (UPDATE, "gamma = prior + NumPyro's counts", found.gamma, expected.gamma),
            (UPDATE, "rho = steps towards NumPyro's scaled counts", found.rho, expected.rho),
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
        rate = self.claim.doc_rate
        rate = rate(now.moves + 1) if callable(rate) else rate
        for _ in range(self.claim.local_steps):
            last, gamma = (
                gamma,
                (1 - rate) * gamma + rate * (alpha + self._counts(gamma, now.rho)[0]),
            )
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
        sizes = subject.corpus.doc_lengths if claim.scale == "tokens" else np.ones(len(own))
        scale = (claim.total_docs or len(own)) * sizes.mean() / sizes[own].sum()
        scaled = entries.replace(count=np.asarray(entries.count) * own[entries.doc] * scale)
        natural = beta + self._counts(last, now.rho, scaled)[1] - now.rho
        rate = claim.rate(now.moves + 1)
        rho, parameters = now.rho + rate * natural, dict(now.parameters)
        learns = isinstance(claim, NaturalGradient) and claim.learns
        for name, learned in subject.learning.items() if learns else ():
            rows, share = (now.gamma[own], rate) if name == "alpha" else (rho, 1)
            if rows.shape[1] > 1:  # every one-dimensional Dirichlet is the same distribution
                best = prior_checks.best_concentration(mean_log(rows).mean(0), learned)
                parameters[name] = np.asarray((1 - share) * parameters[name] + share * best)
        return Moment(now.gamma, rho, parameters, now.moves + 1)
