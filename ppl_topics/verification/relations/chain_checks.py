"""Thousands of a sampler's chains on five tokens: against enumeration, and by Geweke's test.

Each chain starts at a draw from the exact posterior, so no check rests on a long enough burn-in.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ppl_topics.corpus import Corpus
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.dirichlet import draw_dirichlets
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.methods.claims import GibbsSweep, MarkovKernel
from ppl_topics.models import Entries
from ppl_topics.starts.base import FLOOR, point_at
from ppl_topics.training.loop import Problem, firmly_typed
from ppl_topics.verification import reference, runs
from ppl_topics.verification.conditionals import Tally, conditionals
from ppl_topics.verification.enumeration import (
    ExactPosterior,
    all_assignments,
    enumerate_topics,
    topic_counts,
)
from ppl_topics.verification.few_tokens import FEW_LENGTHS, few_tokens
from ppl_topics.verification.result import UPDATE, Check
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import bounded_sum, holds, mean_and_error, monte_carlo

CHAINS, STEPS = 2048, 16  # of one walk
# How many walks there are under each kind of prior. Whole states show a fault more faintly than
# single draws do, so a kernel that names no conditional walks further.
WALKS = {"moderate": 4, "small": 1, "your own": 1}
FURTHER = 10
GEWEKE_ROUNDS, GEWEKE_STEPS = 3, 2
FORGETTING_CHAINS, FORGETTING_STEPS = 256, 200


@dataclass
class Walker:
    """Runs the method's own ``init`` and ``step`` from many starts, in one compiled program."""

    subject: Subject
    claim: MarkovKernel
    rng: np.random.Generator

    @cached_property
    def metadata(self) -> Metadata:
        """New words leave what is known about the documents as it is."""
        return self.subject.model.read_metadata(self.subject.corpus.metadata)

    def __call__(
        self, corpus: Corpus, theta: Any, phi: Any, steps: int = STEPS, unseen: int = 0
    ) -> Int[np.ndarray, "starts chains steps N"]:
        """The topics after ``init`` and any ``unseen`` steps, and after each of ``steps`` more."""
        subject, count = self.subject, len(theta)
        with subject.arithmetic.entered():
            problem, placement = runs.problem_of(
                subject.model, corpus, subject.method, self.metadata
            )
            starts = tuple(
                np.resize(np.maximum(x, FLOOR).astype(float_type()), (CHAINS, *x.shape[1:]))
                for x in (theta, phi)
            )
            key = self.rng.integers(2**32, size=2, dtype=np.uint32)
            walk = placement.program(_walk)
            topics = walk(problem, placement.laid_out, starts, key, (count, unseen, steps))
        found = np.asarray(topics)[:count, : steps + 1]
        return found.reshape(count, steps + 1, self.claim.chains, -1).swapaxes(1, 2)

    def draw(self, gamma: np.ndarray, rho: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return draw_dirichlets(gamma, self.rng), draw_dirichlets(rho, self.rng)


def _walk(
    problem: Problem, counts: Any, starts: tuple[Array, Array], key: Array, sizes: Any
) -> Int[Array, "starts steps chains_and_tokens"]:
    (method, model, data), (count, unseen, steps) = problem, sizes
    claim: Any = method.claim
    root = jax.random.wrap_key_data(key, impl="threefry2x32")

    def chain(index: Array, record: Array) -> Array:
        own = jax.random.fold_in(root, index)
        point = point_at(counts, (starts[0][index], starts[1][index]))
        first = firmly_typed(method.init(model, data, point, jax.random.fold_in(own, 0)))

        def seen(record: Array, step: Any, state: Any) -> Array:
            topics = claim.topics(state).ravel().astype(record.dtype)
            return record.at[index, jnp.maximum(step - unseen, 0)].set(topics)

        def advance(step: Array, carry: tuple[Any, Array]) -> tuple[Any, Array]:
            state = method.step(model, data, carry[0], jax.random.fold_in(own, step))[0]
            return state, seen(carry[1], step, state)

        return jax.lax.fori_loop(1, unseen + steps + 1, advance, (first, seen(record, 0, first)))[1]

    size = claim.chains * sum(FEW_LENGTHS)
    return jax.lax.fori_loop(0, count, chain, jnp.zeros((CHAINS, STEPS + 1, size), jnp.int32))


def chain_checks(
    given: Subject, claim: MarkovKernel, learned: Mapping[str, Any]
) -> Iterator[Check]:
    """``learned`` are the values that the method's own run has reached."""
    rng, is_sweep = np.random.default_rng(given.seed), isinstance(claim, GibbsSweep)
    is_exact = not (isinstance(claim, GibbsSweep) and (claim.frozen_words or claim.rounds))
    models, corpus = few_tokens(given, learned)
    for kind, walks in WALKS.items():
        subject = replace(given, model=models[kind], corpus=corpus)
        walk, where = Walker(subject, claim, rng), f"{given.arithmetic.name}, {kind} priors"
        alpha, beta, _ = subject.declared({})
        exact, tally, walked = enumerate_topics(corpus, alpha, beta), Tally(), []
        for _ in range(walks * (FURTHER if kind == "moderate" and not is_sweep else 1)):
            chosen = rng.choice(len(exact.weights), -(-CHAINS // claim.chains), p=exact.weights)
            topics = walk(corpus, *walk.draw(exact.gamma[chosen], exact.rho[chosen]))
            if topics.min() < 0 or topics.max() >= len(beta):
                yield holds(UPDATE, "Each chain has a topic for each token", False)
                return
            walked.append(topics[:, 0])
            if isinstance(claim, GibbsSweep):
                before, after = (
                    x.reshape(-1, x.shape[-1]) for x in (topics[:, :, :-1], topics[:, :, 1:])
                )
                draws = conditionals(corpus, before, after, alpha[None], beta[None], claim)
                tally.add(draws, rows_apart=STEPS)
        yield from tally.checks(where)
        states = _numbered(np.concatenate(walked), len(beta))
        yield _frequencies("After init", states[:, 0], exact).at(where)
        if is_exact:
            yield _frequencies("After steps", states[:, -1], exact).at(where)
        if is_exact and kind == "moderate":
            yield from _scores(states[:, 1:], exact, alpha, beta)
            yield _forgets(walk, exact)
            yield from _geweke(walk, alpha, beta)
        if isinstance(claim, GibbsSweep) and not is_exact and kind == "your own":
            _report_distance(subject, claim, exact, alpha, beta)


def _numbered(topics: Int[np.ndarray, "*n N"], num_topics: int) -> Int[np.ndarray, "*n"]:
    return topics @ num_topics ** np.arange(topics.shape[-1])[::-1]


def _frequencies(when: str, states: Int[np.ndarray, " chains"], exact: ExactPosterior) -> Check:
    found, expected = np.bincount(states, minlength=len(exact.weights)), len(states) * exact.weights
    title = f"{when}, the frequency of each assignment of topics = enumeration's"
    return bounded_sum(title, found, expected, expected * (1 - exact.weights), 1)


def _scores(
    states: Int[np.ndarray, "chains steps"], exact: ExactPosterior, alpha: Any, beta: Any
) -> Iterator[Check]:
    """Too large a prior puts more topics in a document, or more words in a topic."""
    for name, present in (
        ("topics in a document", exact.gamma > alpha),
        ("topics of a word", exact.rho > beta),
    ):
        score = present.sum((1, 2))
        mean, error = mean_and_error(score[states].mean(1))
        title = f"The mean number of {name} = enumeration's"
        yield monte_carlo(UPDATE, title, mean, score @ exact.weights, error, 1)


def _forgets(walk: Walker, exact: ExactPosterior) -> Check:
    """A step that changes nothing also leaves the posterior unchanged."""
    theta, phi = (np.ones((FORGETTING_CHAINS, *x.shape[1:])) for x in (exact.gamma, exact.rho))
    theta[..., 1:], phi = 0, phi / phi.shape[-1]
    topics = walk(walk.subject.corpus, theta, phi, 0, FORGETTING_STEPS)[:, 0, 0]
    return _frequencies("From one start", _numbered(topics, phi.shape[1]), exact)


def _geweke(walk: Walker, alpha: np.ndarray, beta: np.ndarray) -> Iterator[Check]:
    """Alternate the method's steps with new words from the program. The prior must remain."""
    subject, lengths = walk.subject, np.array(FEW_LENGTHS)
    model, corpus = subject.model, subject.corpus
    unseen = Entries.unobserved(lengths, corpus.num_words, subject.entries.metadata)
    in_doc = np.repeat(np.eye(len(lengths), dtype=int), lengths, axis=1)
    gamma, rho = (np.tile(prior, (CHAINS, 1, 1)) for prior in (alpha, beta))
    theta, phi = walk.draw(gamma, rho)
    for _ in range(GEWEKE_ROUNDS):
        key = jax.random.key(walk.rng.integers(2**31))
        words = np.asarray(reference.new_words(model, unseen, theta, phi, key))
        tables = in_doc @ np.eye(corpus.num_words, dtype=int)[words]
        distinct, which = np.unique(tables, axis=0, return_inverse=True)
        for number, table in enumerate(distinct):
            own = which.ravel() == number
            drawn = Corpus.from_counts(table, metadata=corpus.metadata)
            topics = walk(drawn, theta[own], phi[own], GEWEKE_STEPS)[:, 0, -1]
            docs, counts = topic_counts(drawn, topics, len(beta))
            gamma[own], rho[own] = alpha + docs, beta + counts
        theta, phi = walk.draw(gamma, rho)
    for name, draws, prior in ("proportions", theta, alpha), ("topics", phi, beta):
        mean, square = (np.stack([_moment(prior, n * m) for m in (1, 2)]) for n in (1, 2))
        found = np.stack([draws.sum(0), (draws**2).sum(0)])
        title = f"Geweke's test: the moments of the {name} stay those of the prior"
        yield bounded_sum(title, found, CHAINS * mean, CHAINS * (square - mean**2), 1)


def _moment(concentration: Float[np.ndarray, "rows n"], power: int) -> Float[np.ndarray, "rows n"]:
    total = concentration.sum(-1, keepdims=True)
    return np.prod([(concentration + n) / (total + n) for n in range(power)], axis=0)


def _report_distance(
    subject: Subject, claim: GibbsSweep, exact: ExactPosterior, alpha: Any, beta: Any
) -> None:
    """The claimed chain's own stationary law, from its whole matrix of transitions."""
    states = all_assignments(len(beta), int(subject.tokens))
    before, after = np.repeat(states, len(states), 0), np.tile(states, (len(states), 1))
    draws = conditionals(subject.corpus, before, after, alpha[None], beta[None], claim)
    moves = (draws.probabilities * draws.new).sum(0).prod(1).reshape(len(states), -1)
    balance = np.vstack([moves.T - np.eye(len(states)), np.ones(len(states))])
    law = np.linalg.lstsq(balance, np.eye(len(balance))[-1])[0]
    distance = subject.findings.posterior_distance = float(np.abs(law - exact.weights).sum() / 2)
    subject.findings.note(
        f"This chain is approximate. On {states.shape[1]} tokens and under your priors, its law is "
        f"{distance:.3f} from the exact posterior in total variation."
    )
