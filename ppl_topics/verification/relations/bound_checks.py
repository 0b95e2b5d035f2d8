"""Where a mean field ends: the seven-term bound as SVI sees it, and beside the evidence."""

from collections.abc import Iterator
from dataclasses import replace

import jax
import numpy as np

from ppl_topics.verification import reference, samples
from ppl_topics.verification.enumeration import enumerate_topics
from ppl_topics.verification.reference import GAMMA, RHO
from ppl_topics.verification.relations import mean_field_checks as mean_field
from ppl_topics.verification.relations.mean_field_checks import LABELS
from ppl_topics.verification.result import OBJECTIVE, POSTERIOR, Check
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import (
    MONTE_CARLO,
    STANDARD_ERRORS,
    mean_and_error,
    monte_carlo,
)

TINY_STEPS, TINY_DRAWS = 30, 4000
# Below this, a Dirichlet draw underflows float64 often enough to bias the mean of its logarithm.
LEAST_SAMPLED = 0.05


def bound_checks(subject: Subject, *, learns: bool) -> Iterator[Check]:
    stage = subject.settled
    yield (positive := mean_field.is_dirichlet(stage))
    if not positive.passed:
        return
    yield (reported := mean_field.reported_bound(subject, stage))
    yield from mean_field.posterior_checks(subject, stage)
    terms = stage.posterior.mean_field().bound_terms(subject.corpus)
    bound = terms.total + float(subject.declared(stage.posterior.site_values()).log_prior)
    floor = max(mean_field.size_of_bound(subject, stage), 1e-6 * np.abs(terms).max())
    name = "Seven-term bound = NumPyro's ELBO with an explicit q(z), in expectation"
    yield subject.exact(POSTERIOR, name, bound, reported.reference, floor, stage)
    slopes = mean_field.fixed_point(subject, learns=learns)
    yield from slopes.values()
    if not all(check.passed for check in (reported, *slopes.values())):
        return

    gamma, rho = mean_field.concentrations(stage)
    used = subject.corpus.doc_lengths > 0, subject.corpus.word_totals > 0
    if min(gamma.max(1)[used[0]].min(), rho.max(0)[used[1]].min()) >= LEAST_SAMPLED:
        yield from _sampled(subject, bound, floor, slopes)
    else:
        subject.findings.note(
            f"Some word or document has no concentration above {LEAST_SAMPLED}. Draws would "
            "underflow, so the ELBO was compared in expectation only."
        )
    yield from under_the_evidence(subject)


def _sampled(
    subject: Subject, bound: float, floor: float, slopes: dict[str, Check]
) -> Iterator[Check]:
    """The same relations as SVI sees them, from draws of θ and φ."""
    params, key = mean_field.params_of(subject, subject.settled), jax.random.key(subject.seed)
    elbo = mean_field.elbo_at(subject, params)
    # The direction of steepest ascent shows a wrong fixed point best.
    directions = {
        name: np.sign(elbo.gradients[name].sum(0)) / mean_field.mass(subject, name, params)
        for name in LABELS
    }
    explicit, along, summed_out = jax.device_get(
        reference.sampled_token_terms(subject.model, subject.entries, params, directions, key)
    )
    name = "Seven-term bound = NumPyro's ELBO with an explicit q(z), sampled"
    yield monte_carlo(OBJECTIVE, name, bound, *mean_and_error(elbo.parts[0] + explicit), floor)
    for name, label in LABELS.items():
        analytic = (params[name] * elbo.gradients[name][0] * directions[name]).sum()
        slope, error = mean_and_error(analytic + along[name])
        yield replace(
            slopes[name],
            name=f"At the fixed point, the sampled gradient in {label} is zero",
            reference=float(slope),
            tolerance=slopes[name].tolerance + STANDARD_ERRORS * float(error),
            tolerance_source=f"{MONTE_CARLO}, and convergence",
        )
    name = "Seven-term bound <= NumPyro's ELBO with z summed out"
    larger = mean_and_error(elbo.parts[0] + summed_out)
    yield monte_carlo(OBJECTIVE, name, bound, *larger, floor, "at most")


def under_the_evidence(whole: Subject) -> Iterator[Check]:
    model, corpus = samples.tiny(whole.model, whole.corpus)
    subject = replace(whole, model=model, corpus=corpus)
    stage = subject.first.advanced_to(TINY_STEPS)
    if not (positive := mean_field.is_dirichlet(stage)).passed:
        yield positive
        return
    alpha, beta, log_prior = subject.declared(stage.posterior.site_values())
    evidence = enumerate_topics(corpus, alpha, beta).log_evidence + log_prior
    tokens = corpus.num_tokens
    where = f"<= log evidence, by enumeration on {tokens} tokens"
    name, size = f"Seven-term bound {where}", mean_field.size_of_bound(subject, stage)
    yield subject.exact(OBJECTIVE, name, stage.objective, evidence, size, relation="at most")
    params, rng = mean_field.params_of(subject, stage), np.random.default_rng(subject.seed)
    draws = {
        site: np.stack([rng.dirichlet(row, TINY_DRAWS) for row in params[name]], axis=1)
        for site, name in (("doc_topic", GAMMA), ("topic_word", RHO))
    }
    elbo, error = mean_and_error(reference.summed_out_elbos(model, subject.entries, params, draws))
    name = f"ELBO with z summed out {where}"
    yield monte_carlo(OBJECTIVE, name, elbo, evidence, error, size, "at most")
