"""The seven-term bound where a mean field ends: as draws see it, and beside the evidence."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ppl_topics.verification import samples
from ppl_topics.verification.elbo import Reading
from ppl_topics.verification.enumeration import enumerate_topics
from ppl_topics.verification.relations import mean_field_checks as mean_field
from ppl_topics.verification.result import OBJECTIVE, POSTERIOR, Check
from ppl_topics.verification.runs import Stage
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import mean_and_error, monte_carlo

TINY_STEPS = 30
# Below this, a Dirichlet draw underflows float64 often enough to bias the mean of its logarithm.
LEAST_SAMPLED = 0.05


def bound_checks(subject: Subject) -> Iterator[Check]:
    stage = subject.settled
    terms = stage.posterior.mean_field().bound_terms(subject.corpus)
    bound = terms.total + float(subject.declared(stage.posterior.site_values()).log_prior)
    floor = max(subject.size_at(stage), 1e-6 * np.abs(terms).max())
    name = "Seven-term bound = NumPyro's ELBO with an explicit q(z), in expectation"
    yield subject.exact(POSTERIOR, name, bound, _elbo(subject, stage, Reading())[0], floor, stage)

    gamma, rho = mean_field.concentrations(stage)
    used = subject.corpus.doc_lengths > 0, subject.corpus.word_totals > 0
    if min(gamma.max(1)[used[0]].min(), rho.max(0)[used[1]].min()) >= LEAST_SAMPLED:
        name = "Seven-term bound = NumPyro's ELBO with an explicit q(z), sampled"
        yield monte_carlo(
            OBJECTIVE, name, bound, *_elbo(subject, stage, Reading(by_draws=True)), floor
        )
        name = "Seven-term bound <= NumPyro's ELBO with z summed out"
        larger = _elbo(subject, stage, Reading(summed_out=True))
        yield monte_carlo(OBJECTIVE, name, bound, *larger, floor, "at most")
    else:
        subject.findings.note(
            f"Some word or document has no concentration above {LEAST_SAMPLED}. Draws would "
            "underflow, so the ELBO was compared in expectation only."
        )
    yield from under_the_evidence(subject)


def under_the_evidence(whole: Subject) -> Iterator[Check]:
    model, corpus = samples.tiny(whole.model, whole.corpus)
    subject = replace(whole, model=model, corpus=corpus)
    stage = subject.first.advanced_to(TINY_STEPS)
    if not (positive := mean_field.is_dirichlet(stage)).passed:
        yield positive
        return
    alpha, beta, log_prior = subject.declared(stage.posterior.site_values())
    evidence = enumerate_topics(corpus, alpha, beta).log_evidence + log_prior
    where = f"<= log evidence, by enumeration on {corpus.num_tokens} tokens"
    name, size = f"Seven-term bound {where}", subject.size_at(stage)
    yield subject.exact(OBJECTIVE, name, stage.objective, evidence, size, relation="at most")
    elbo, error = _elbo(subject, stage, Reading(summed_out=True))
    yield monte_carlo(
        OBJECTIVE, f"ELBO with z summed out {where}", elbo, evidence, error, size, "at most"
    )


def _elbo(subject: Subject, stage: Stage, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    return mean_and_error(replace(subject.elbo, reading=reading).estimates(subject.guided(stage)))
