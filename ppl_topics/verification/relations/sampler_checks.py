"""A sampler's own run, step by step: its draws, objective, learning and kept samples."""

from collections.abc import Generator, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ppl_topics.kernels.arrays import normalise
from ppl_topics.methods.claims import GibbsSweep, MarkovKernel, Schedule
from ppl_topics.verification.conditionals import Tally, conditionals
from ppl_topics.verification.enumeration import log_joint, topic_counts
from ppl_topics.verification.reference import Declared
from ppl_topics.verification.relations import prior_checks
from ppl_topics.verification.relations.chain_checks import chain_checks
from ppl_topics.verification.relations.moment_checks import moment_checks
from ppl_topics.verification.relations.spread_checks import spread_checks
from ppl_topics.verification.result import LEARNING, OBJECTIVE, POSTERIOR, UPDATE, Check
from ppl_topics.verification.runs import Stage
from ppl_topics.verification.subject import Subject, Trial
from ppl_topics.verification.tolerances import holds

FIRST_PASSES, PASSES_TALLIED = 40, 4
SMALL_PROBABILITY = 1e-9


class Chain(NamedTuple):
    """One chain at one stage, with the priors that the program has there."""

    topics: Int[np.ndarray, " N"]
    docs: Int[np.ndarray, "D K"]
    words: Int[np.ndarray, "K V"]
    values: dict[str, Any]
    priors: Declared

    @property
    def dirichlets(self) -> tuple[np.ndarray, np.ndarray]:
        return self.priors.alpha + self.docs, self.priors.beta + self.words

    def evidence(self, priors: Declared) -> float:
        alpha, beta, log_prior = priors
        return log_joint(alpha + self.docs, beta + self.words, alpha, beta) + log_prior


def sampler_checks(subject: Subject, claim: MarkovKernel) -> Iterator[Check]:
    topics = subject.first.read(claim.topics)
    title = "Each chain has a topic for each token"
    is_whole = topics.size == claim.chains * subject.tokens
    are_topics = ((topics >= 0) & (topics < subject.model.num_topics)).all()
    yield holds(UPDATE, title, is_whole and are_topics)
    if not (is_whole and are_topics):
        return
    last = yield from _own_run(subject, claim)
    if subject.is_precise:
        yield from spread_checks(subject, last)
    if subject.trial is Trial.AS_FITTED:
        yield from chain_checks(subject, claim, _chains(subject, claim, last)[0].values)
        if claim.schedule is None:
            yield from moment_checks(subject, with_means=True)


def _chains(subject: Subject, claim: MarkovKernel, stage: Stage) -> list[Chain]:
    topics = stage.read(claim.topics).reshape(claim.chains, -1)
    docs, words = topic_counts(subject.corpus, topics, subject.model.num_topics)
    values = stage.read(claim.values) if claim.values else {}
    each = [
        {x: v[c] if claim.chains > 1 else v for x, v in values.items()} for c in range(len(topics))
    ]
    return list(map(Chain, topics, docs, words, each, map(subject.declared, each)))


def _own_run(subject: Subject, claim: MarkovKernel) -> Generator[Check, None, Stage]:
    """Returns the last stage."""
    schedule, tally, passes = claim.schedule, Tally(), []
    watched: list[int] = []
    if schedule:
        end = schedule.burn_in + schedule.thin * schedule.num_draws
        # Two more samples than are stored, so that the oldest must make room.
        watched += range(schedule.burn_in, end + 2 * schedule.thin + 1, schedule.thin)
        around = 2 * (schedule.learning_every or 1)
        watched += range(max(schedule.burn_in - around, 1), schedule.burn_in + around + 1)
        title = "By default, a fit runs until every stored sample is drawn"
        yield subject.exact(POSTERIOR, title, end, subject.traits.max_steps, 1, relation="at most")
    elif claim.values:
        subject.findings.unchecked[LEARNING] = "the claim has no schedule for it"

    latest, kept = subject.beginning.stage, []
    new = _chains(subject, claim, latest)
    yield from prior_checks.begun_as_declared(subject, new[0].values)
    for before, after in chain([(latest, subject.first)], subject.steps(FIRST_PASSES, watched)):
        old = new if before.step == latest.step else _chains(subject, claim, before)
        latest, new = after, _chains(subject, claim, after)
        evidence = np.mean([own.evidence(own.priors) for own in new])
        title = "Reported objective = the program's log p(words, topics)"
        yield subject.exact(OBJECTIVE, title, after.objective, evidence, subject.tokens, after)
        if not claim.values:
            yield from prior_checks.unchanged(subject, {}, after.posterior.site_values(), after)
        for was, now in zip(old, new, strict=True):
            yield from prior_checks.as_declared(subject, now.values, after)
            if schedule and subject.initial:
                yield from _learning(subject, schedule, was, now, after)
        if isinstance(claim, GibbsSweep):
            passes.append((old, new))
            if subject.is_large or len(passes) == PASSES_TALLIED:
                _tally(subject, claim, passes, tally)
                passes = []
        if schedule and after.step <= max(watched):
            since = after.step - schedule.burn_in
            is_kept = since > 0 and since % schedule.thin == 0
            kept += [new] * is_kept
            is_telling = len(kept) in (1, 2, schedule.num_draws, schedule.num_draws + 2)
            if after.step == 1 or since in (0, 1) or (is_kept and is_telling):
                yield from _returned(subject, schedule, kept, new, after)
    if passes:
        _tally(subject, claim, passes, tally)
    yield from tally.checks(f"{subject.place}, the method's own run")
    return latest


def _tally(subject: Subject, claim: Any, passes: list[Any], tally: Tally) -> None:
    old, new = ([own for chains in side for own in chains] for side in zip(*passes, strict=True))
    before, after = (np.stack([own.topics for own in side]) for side in (old, new))
    alpha, beta = (np.stack([own.priors[which] for own in old]) for which in (0, 1))
    draws = conditionals(subject.corpus, before, after, alpha, beta, claim)
    tally.add(draws, rows_apart=claim.chains)


def _learning(
    subject: Subject, schedule: Schedule, was: Chain, now: Chain, stage: Stage
) -> Iterator[Check]:
    every = schedule.learning_every
    if not every or stage.step > schedule.burn_in or (stage.step - 1) % every:
        yield from prior_checks.unchanged(subject, was.values, now.values, stage)
        return
    yield from prior_checks.minka_steps(
        subject, was.values, now.values, (now.docs, now.words), stage
    )
    yield from prior_checks.newton_steps(
        subject, was.values, now.values, now.docs, schedule.largest_move, stage
    )


def _returned(
    subject: Subject, schedule: Schedule, kept: list[list[Chain]], latest: list[Chain], stage: Stage
) -> Iterator[Check]:
    """Until a sample is kept, the latest stands for them."""
    posterior, by_chain = stage.posterior, list(zip(*(kept or [latest]), strict=True))
    yield subject.exact(
        POSTERIOR, "The number of kept samples", posterior.num_kept or 0, len(kept), 1, stage
    )
    stored = len(by_chain[0][-schedule.num_draws :])
    mixture = posterior.dirichlets()
    count = len(mixture.gamma) if mixture else 0
    title = "The number of stored samples"
    yield subject.exact(POSTERIOR, title, count, stored * len(latest), 1, stage)
    if count != stored * len(latest):
        return
    found = mixture.gamma - posterior.alpha, mixture.rho - posterior.beta
    means, counts, priors, regressors = [], [], [], []
    for own, words in zip(by_chain, np.split(found[1], len(latest)), strict=True):
        docs_then, words_then = (
            np.stack(x) for x in zip(*((c.docs, c.words) for c in own[-stored:]), strict=True)
        )
        order = _matched(words, words_then) if len(latest) > 1 else slice(None)
        theta, phi = (
            normalise(np.stack(x)).mean(0) for x in zip(*(c.dirichlets for c in own), strict=True)
        )
        means.append((theta[:, order], phi[order]))
        counts.append((docs_then[..., order], words_then[:, order]))
        priors.append((own[-1].priors.alpha[:, order], own[-1].priors.beta[order]))
        regressors.append(subject.parameters(own[-1].values))
        regressors[-1] = {name: regressors[-1][name][order] for name in subject.regressors}
    averaged = getattr(posterior, "averaged_chains", None) or range(len(latest))
    means, priors = ([each[chain] for chain in averaged] for each in (means, priors))
    regressors = [regressors[chain] for chain in averaged]
    for name in subject.regressors:
        value = posterior.site_values().get(name, np.nan)
        title = f"The returned {name} are those of the chains"
        yield subject.exact(
            POSTERIOR, title, value, np.mean([x[name] for x in regressors], 0), 1, stage
        )
    for which, name in enumerate(("proportions", "topics")):
        value = (posterior.doc_topic, posterior.topic_word)[which]
        title = f"The returned {name} = the mean of the kept samples' posterior means"
        expected = np.mean([x[which] for x in means], 0)
        yield subject.exact(POSTERIOR, title, value, expected, SMALL_PROBABILITY, stage)
        title = f"The stored counts for {name} are those of the last kept samples"
        expected = np.concatenate([x[which] for x in counts])
        yield subject.exact(POSTERIOR, title, found[which], expected, 1, stage)
        title = f"The returned prior of {name} is that of the chains"
        value, expected = (
            (posterior.alpha, posterior.beta)[which],
            np.mean([x[which] for x in priors], 0),
        )
        yield subject.exact(POSTERIOR, title, value, expected, prior_checks.SMALL_PRIOR, stage)


def _matched(found: np.ndarray, own: np.ndarray) -> Int[np.ndarray, " K"]:
    """How a chain's topics were renumbered to match the other chains'."""
    rows = [words.swapaxes(0, 1).reshape(words.shape[1], -1) for words in (found, own)]
    return linear_sum_assignment(cdist(*rows, "cityblock"))[1]
