"""The relations of LDA's mean-field posterior."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from ppl_topics.kernels.priors import PRIOR_FLOOR
from ppl_topics.models import LDA, Entries
from ppl_topics.results import Fit
from ppl_topics.verification import reference, samples
from ppl_topics.verification.enumeration import enumerate_topics
from ppl_topics.verification.reference import GAMMA, RHO, ExactElbo, Params
from ppl_topics.verification.result import Check
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import (
    MONTE_CARLO,
    STANDARD_ERRORS,
    exact,
    mean_and_error,
    monte_carlo,
    stationary,
)

LABELS = {GAMMA: "gamma", RHO: "rho", "alpha": "alpha", "beta": "beta"}
TINY_STEPS, TINY_DRAWS = 30, 4000
# Below this, a Dirichlet draw underflows float64 often enough to bias the mean of its logarithm.
LEAST_SAMPLED = 0.05
CANCELLATION = 1e-6  # as a floor, this allows about fifty roundings of the bound's largest term


def mean_field_checks(subject: Subject) -> Iterator[Check]:
    if _least_concentration(subject.last) <= 0:
        yield _not_dirichlet(subject.last)
        return
    model, q = subject.model, _posterior(subject.last)
    params = _params(model, subject.last)
    elbo = _exact_elbo(subject, subject.last)
    terms = q.bound_terms(subject.corpus)
    floor = max(subject.tokens, CANCELLATION * np.abs(terms).max())

    yield from _reported_objectives(subject)
    name = "Seven-term bound = NumPyro's ELBO with an explicit q(z), in expectation"
    yield exact(name, terms.total, elbo.parts.sum(), floor)
    if subject.takes_textbook_steps:
        yield from _one_step(subject)
    slopes = {}
    if _climbs_the_bound(subject) and subject.converges:
        slopes = _fixed_point(subject, params, elbo)
        yield from slopes.values()
    else:
        if not _climbs_the_bound(
            subject
        ):  # a stochastic climber's counts are right only on average
            yield from _counts_add_up(subject)
        subject.notes.append(
            "The method does not end at a fixed point of the bound, so NumPyro has no counterpart "
            "of its update, which was therefore not checked."
        )

    used = subject.corpus.doc_lengths > 0, subject.corpus.word_totals > 0
    if min(q.gamma.max(1)[used[0]].min(), q.rho.max(0)[used[1]].min()) >= LEAST_SAMPLED:
        yield from _sampled(subject, terms.total, floor, elbo, slopes)
    else:
        subject.notes.append(
            f"Some word or document has no concentration above {LEAST_SAMPLED}. Draws would "
            "underflow, so the ELBO was compared in expectation only."
        )
    yield from _under_the_evidence(subject)


def _posterior(fit: Fit) -> Any:
    return fit.posterior


def _least_concentration(fit: Fit) -> float:
    return float(
        min(np.min(leaf) for leaf in jax.tree.leaves(_posterior(fit).replace(parameters=None)))
    )


def _not_dirichlet(fit: Fit) -> Check:
    """Fails for a concentration of zero or less, where no other relation has a meaning."""
    least = float(np.finfo(float).tiny)
    return Check(
        "Concentrations are positive", least, _least_concentration(fit), "at most", 0, "none"
    )


def _params(model: LDA, fit: Fit) -> Params:
    """The guide's parameters and the learned priors. Fixed priors come from the declaration."""
    q = _posterior(fit)
    params = {GAMMA: q.gamma, RHO: q.rho}
    for name in "alpha", "beta":
        if learned := model.learning(name):
            params[name] = getattr(q, name).mean() if learned.symmetric else getattr(q, name)
    return {name: np.asarray(value, float) for name, value in params.items()}


def _priors(model: LDA, fit: Fit) -> list[np.ndarray]:
    params, declared = _params(model, fit), model.priors(len(fit.word_totals))
    return [
        np.broadcast_to(params.get(name, np.asarray(value)), value.shape)
        for name, value in zip(("alpha", "beta"), declared, strict=True)
    ]


def _exact_elbo(subject: Subject, fit: Fit) -> ExactElbo:
    params = _params(subject.model, fit)
    return jax.device_get(reference.exact_elbo(subject.model, subject.entries, params))


def _climbs_the_bound(subject: Subject) -> bool:
    """Assumed, unless the method says that it reports a likelihood."""
    return "likelihood" not in subject.traits.objective


def _reported_objectives(subject: Subject) -> Iterator[Check]:
    model, entries = subject.model, subject.entries
    for stage, fit in subject.stages.items():
        if _climbs_the_bound(subject):
            name = f"Reported bound = NumPyro's ELBO with an explicit q(z), {stage}"
            expected = _exact_elbo(subject, fit).parts.sum()
        else:
            name = f"Reported objective = NumPyro's log-likelihood at the means, {stage}"
            means: Params = {"doc_topic": fit.doc_topic, "topic_word": fit.topic_word}
            expected = reference.log_likelihood(model, entries, means)
        yield exact(name, fit.history.objective[-1], expected, subject.tokens)


def _one_step(subject: Subject) -> Iterator[Check]:
    before, after = subject.early
    counts = _exact_elbo(subject, before).counts
    for name, prior, count in zip(
        (GAMMA, RHO), _priors(subject.model, before), counts, strict=True
    ):
        yield exact(
            f"A step's {LABELS[name]} = prior + parameter x NumPyro's gradient",
            getattr(after.posterior, LABELS[name]),
            prior + count,
            PRIOR_FLOOR,
        )


def _counts_add_up(subject: Subject) -> Iterator[Check]:
    q, (alpha, beta) = _posterior(subject.last), _priors(subject.model, subject.last)
    corpus = subject.corpus
    yield exact(
        "Gamma less alpha sums to each length", (q.gamma - alpha).sum(1), corpus.doc_lengths, 1
    )
    yield exact(
        "Rho less beta sums to each word's count", (q.rho - beta).sum(0), corpus.word_totals, 1
    )


def _mass(subject: Subject, name: str, value: Any) -> float:
    """Roughly the bound's total curvature in the logarithms of one group of parameters."""
    if name in (GAMMA, RHO):
        return float((1 + value).sum())
    return subject.model.num_topics * subject.corpus.counts.shape[name == "beta"]


def _fixed_point(subject: Subject, params: Params, elbo: ExactElbo) -> dict[str, Check]:
    checks = {}
    for name, value in params.items():
        gradient = elbo.gradients[name].sum(0)
        low, high = (0, np.inf) if name in (GAMMA, RHO) else subject.model.learning(name).bounds
        held = np.where(gradient < 0, value <= low * (1 + 1e-9), value >= high * (1 - 1e-9))
        checks[name] = stationary(
            f"At the fixed point, the ELBO's gradient in {LABELS[name]} is zero",
            np.where(held, 0, gradient),
            _mass(subject, name, value),
            subject.last.history.objective,
        )
    return checks


def _sampled(
    subject: Subject, bound: float, floor: float, elbo: ExactElbo, slopes: dict[str, Check]
) -> Iterator[Check]:
    """The same relations as SVI sees them, from draws of θ and φ."""
    model, params, key = (
        subject.model,
        _params(subject.model, subject.last),
        jax.random.key(subject.seed),
    )
    # The direction of steepest ascent shows a wrong fixed point best.
    directions = {
        name: np.sign(elbo.gradients[name].sum(0)) / _mass(subject, name, params[name])
        for name in (GAMMA, RHO)
    }
    explicit, along, summed_out = jax.device_get(
        reference.sampled_token_terms(model, subject.entries, params, directions, key)
    )
    name = "Seven-term bound = NumPyro's ELBO with an explicit q(z), sampled"
    yield monte_carlo(name, bound, *mean_and_error(elbo.parts[0] + explicit), floor)
    for name in (GAMMA, RHO) if slopes else ():
        analytic = (elbo.gradients[name][0] * directions[name]).sum()
        slope, error = mean_and_error(analytic + along[name])
        yield replace(
            slopes[name],
            name=f"At the fixed point, the sampled gradient in {LABELS[name]} is zero",
            reference=float(slope),
            tolerance=slopes[name].tolerance + STANDARD_ERRORS * float(error),
            tolerance_source=f"{MONTE_CARLO}, and convergence",
        )
    name = "Seven-term bound <= NumPyro's ELBO with z summed out"
    yield monte_carlo(name, bound, *mean_and_error(elbo.parts[0] + summed_out), floor, "at most")


def _under_the_evidence(subject: Subject) -> Iterator[Check]:
    model, corpus = samples.tiny(subject.model, subject.corpus)
    fit = subject.fit(model, corpus, start="random", max_steps=TINY_STEPS, tol=0)
    if _least_concentration(fit) <= 0:
        yield _not_dirichlet(fit)
        return
    evidence = enumerate_topics(corpus, *_priors(model, fit)).log_evidence
    tokens, climbs = corpus.num_tokens, _climbs_the_bound(subject)
    bound = fit.history.objective[-1] if climbs else _posterior(fit).bound(corpus)
    where = f"<= log evidence, by enumeration on {tokens} tokens"
    yield exact(f"Seven-term bound {where}", bound, evidence, tokens, "at most")
    params, rng = _params(model, fit), np.random.default_rng(subject.seed)
    draws = {
        site: np.stack([rng.dirichlet(row, TINY_DRAWS) for row in params[name]], axis=1)
        for site, name in (("doc_topic", GAMMA), ("topic_word", RHO))
    }
    elbos = reference.summed_out_elbos(model, Entries.from_counts(corpus.counts), params, draws)
    elbo, error = mean_and_error(elbos)
    yield monte_carlo(f"ELBO with z summed out {where}", elbo, evidence, error, tokens, "at most")
