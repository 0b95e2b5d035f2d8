"""Which relations follow from which claim."""

from collections.abc import Iterator
from dataclasses import replace

from ppl_topics.errors import InputError
from ppl_topics.methods import claims
from ppl_topics.verification import samples
from ppl_topics.verification.relations import mean_field_checks as mean_field
from ppl_topics.verification.relations import point_checks, prior_checks
from ppl_topics.verification.relations.bound_checks import bound_checks
from ppl_topics.verification.relations.collapsed_checks import expected_conditional_checks
from ppl_topics.verification.relations.online_checks import natural_gradient_checks
from ppl_topics.verification.relations.sampler_checks import sampler_checks
from ppl_topics.verification.relations.spread_checks import spread_checks
from ppl_topics.verification.relations.unclaimed import distribution_checks
from ppl_topics.verification.result import POSTERIOR, Check
from ppl_topics.verification.subject import Subject

OF_A_MEAN_FIELD = claims.CoordinateAscent | claims.NaturalGradient | claims.ExpectedConditional


def suited(subject: Subject, claim: claims.Claim) -> Subject:
    """With the corpus on which this claim can be checked."""
    model, corpus, seed = subject.model, subject.corpus, subject.seed
    if isinstance(claim, claims.MarkovKernel):
        corpus = samples.thinned(model, corpus, seed, large=subject.is_large)
    elif isinstance(claim, claims.NaturalGradient) and not subject.is_large:
        sizes = claim.batch_size, subject.whole_docs
        model, corpus = samples.in_three_batches(model, corpus, *sizes, seed)
    return replace(subject, model=model, corpus=corpus)


def claimed_checks(subject: Subject, claim: claims.Claim) -> Iterator[Check]:
    """Where the first checks fail, the later ones would have no meaning, and are left out."""
    if not (subject.model.has_priors or isinstance(claim, claims.Density)):
        raise InputError(f"{type(claim).__name__} is a claim about a model with Dirichlet priors")
    first = list(distribution_checks(subject))
    if isinstance(claim, OF_A_MEAN_FIELD):
        first.append(mean_field.is_dirichlet(subject.first))
    yield from first
    if all(check.passed for check in first):
        yield from _relations(subject, claim)
        if subject.is_precise and not isinstance(claim, claims.MarkovKernel):
            yield from spread_checks(subject, subject.first)


def _relations(subject: Subject, claim: claims.Claim) -> Iterator[Check]:
    if isinstance(claim, claims.Density) and not subject.model.has_priors:
        title = "New documents are folded in with the same smoothing"
        yield subject.exact(POSTERIOR, title, subject.traits.doc_smoothing, claim.doc_smoothing, 1)
    match claim:
        case claims.EMStep():
            yield from point_checks.em_checks(subject, claim)
        case claims.CoordinateAscent():
            yield from (steps := list(mean_field.coordinate_ascent_checks(subject, claim)))
            if subject.is_precise and all(check.passed for check in steps):
                yield from bound_checks(subject, learns=claim.learns)
        case claims.NaturalGradient():
            yield from natural_gradient_checks(subject, claim)
        case claims.ExpectedConditional():
            yield from expected_conditional_checks(subject, claim)
        case claims.MarkovKernel():
            yield from sampler_checks(subject, claim)
        case claims.FixedPoint() if subject.first.posterior.mean_field():
            yield from _ascent_of_a_mean_field(subject, claim)
        case claims.FixedPoint():
            yield from _ascent_of_a_point(subject, claim)
        case _:
            raise InputError(f"no relation is known for the claim {type(claim).__name__}")


def _ascent_of_a_mean_field(subject: Subject, claim: claims.FixedPoint) -> Iterator[Check]:
    for _, stage in subject.steps():
        yield (positive := mean_field.is_dirichlet(stage))
        if not positive.passed:
            return
        yield mean_field.reported_bound(subject, stage)
        yield from mean_field.posterior_checks(subject, stage)
        if not claim.learns:
            yield from prior_checks.unchanged(subject, {}, stage.posterior.site_values(), stage)
    if subject.is_precise:
        yield from bound_checks(subject, learns=claim.learns)
    elif not subject.is_large:
        yield from mean_field.fixed_point(subject, learns=claim.learns).values()


def _ascent_of_a_point(subject: Subject, claim: claims.FixedPoint) -> Iterator[Check]:
    density = point_checks.ClaimedDensity(subject, claim)
    for _, stage in subject.steps():
        yield from point_checks.estimate_checks(density, stage)
    if not subject.is_large:
        yield point_checks.fixed_point(density)
