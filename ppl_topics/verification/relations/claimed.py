"""Which relations follow from which claim."""

from collections.abc import Iterator
from dataclasses import fields, replace

from ppl_topics.errors import InputError
from ppl_topics.methods import claims
from ppl_topics.posteriors import Posterior
from ppl_topics.ppl import sites
from ppl_topics.verification import samples
from ppl_topics.verification.relations import fixed_points, guide_checks, point_checks
from ppl_topics.verification.relations import mean_field_checks as mean_field
from ppl_topics.verification.relations.bound_checks import bound_checks
from ppl_topics.verification.relations.collapsed_checks import expected_conditional_checks
from ppl_topics.verification.relations.online_checks import minibatch_checks
from ppl_topics.verification.relations.sampler_checks import sampler_checks
from ppl_topics.verification.relations.spread_checks import spread_checks
from ppl_topics.verification.relations.unclaimed import distribution_checks
from ppl_topics.verification.result import POSTERIOR, Check
from ppl_topics.verification.subject import Subject


def suited(subject: Subject, claim: claims.Claim) -> Subject:
    """The subject, with the corpus on which this claim can be checked."""
    model, corpus, seed = subject.model, subject.corpus, subject.seed
    if isinstance(claim, claims.MarkovKernel) and subject.is_conjugate:
        corpus = samples.thinned(model, corpus, seed, large=subject.is_large)
    elif isinstance(claim, claims.Minibatched) and subject.is_conjugate and not subject.is_large:
        sizes = claim.batch_size, subject.whole_docs
        model, corpus = samples.in_three_batches(model, corpus, *sizes, seed)
    return replace(subject, model=model, corpus=corpus)


def why_unusable(subject: Subject, claim: claims.Claim) -> str:
    """Why the claim's relations do not reach this model, posterior or state, if they do not."""
    stage, posterior = subject.first, type(subject.first.posterior).__name__
    if _is_about_a_guide(subject, claim):
        if type(stage.posterior).guide is Posterior.guide:
            return f"its claim is about an ELBO, and {posterior} has no guide that states its q"
        if isinstance(claim, claims.Density) and _has_options(claim):
            return "priors, tau, smoothing and reports describe only the points of PLSA and LDA"
    elif not subject.is_conjugate:
        return (
            f"{type(claim).__name__} needs the Dirichlet priors of LDA or DMR; "
            "CoordinateAscent and FixedPoint suit any program"
        )
    try:
        if isinstance(claim, claims.MarkovKernel):
            stage.read(lambda state: (claim.topics(state), claim.values and claim.values(state)))
        elif isinstance(claim, claims.ExpectedConditional):
            stage.read(claim.shares, with_data=True)
        elif isinstance(claim, claims.StochasticCounts) and claim.counts:
            stage.read(claim.counts)
        elif isinstance(claim, claims.StochasticCounts) and not stage.posterior.mean_field():
            return f"a {posterior} does not hold the counts, so its claim needs counts="
    except AttributeError as error:
        return f"its claim cannot read its state: {error}"
    return ""


def claimed_checks(subject: Subject, claim: claims.Claim) -> Iterator[Check]:
    """Where the first checks fail, the later ones would have no meaning, and are left out."""
    if not (subject.has_priors or isinstance(claim, claims.Density)):
        raise InputError(f"{type(claim).__name__} is a claim about a model with priors")
    first = list(distribution_checks(subject))
    if subject.first.posterior.mean_field() or isinstance(claim, claims.ExpectedConditional):
        first.append(mean_field.is_dirichlet(subject.first))
    yield from first
    if all(check.passed for check in first):
        yield from _relations(subject, claim)
        if subject.is_precise and not isinstance(claim, claims.MarkovKernel):
            yield from spread_checks(subject, subject.first)


def _relations(subject: Subject, claim: claims.Claim) -> Iterator[Check]:
    if isinstance(claim, claims.Density) and not subject.has_priors:
        title = "New documents are folded in with the same smoothing"
        yield subject.exact(POSTERIOR, title, subject.traits.doc_smoothing, claim.doc_smoothing, 1)
    match claim:
        case claims.Bound() if _is_about_a_guide(subject, claim):
            yield from _ascent_of_a_bound(subject, claim)
        case claims.FixedPoint():
            yield from _ascent_of_a_density(subject, claim)
        case claims.EMStep():
            yield from point_checks.em_checks(subject, claim)
        case claims.Minibatched():
            yield from minibatch_checks(subject, claim)
        case claims.ExpectedConditional():
            yield from expected_conditional_checks(subject, claim)
        case claims.MarkovKernel():
            yield from sampler_checks(subject, claim)
        case _:
            raise InputError(f"no relation is known for the claim {type(claim).__name__}")


def _ascent_of_a_bound(subject: Subject, claim: claims.Bound) -> Iterator[Check]:
    """Every model takes the guide's relations. A conjugate mean field has sharper ones as well."""
    is_mean_field = subject.is_conjugate and subject.first.posterior.mean_field()
    stages = [guide_checks.ascent_checks(subject, claim)]
    if is_mean_field and isinstance(claim, claims.CoordinateAscent):
        stages.insert(0, mean_field.coordinate_ascent_checks(subject, claim))
    if is_mean_field and subject.is_precise:
        stages += [mean_field.settled_checks(subject), bound_checks(subject)]
    for stage in stages:
        yield from (found := list(stage))
        if not all(check.passed for check in found):
            return


def _ascent_of_a_density(subject: Subject, claim: claims.FixedPoint) -> Iterator[Check]:
    density = point_checks.ClaimedDensity(subject, claim)
    for _, stage in subject.steps():
        yield from point_checks.estimate_checks(density, stage)
    if not subject.is_large:
        yield from fixed_points.if_telling(subject, point_checks.fixed_point(density))


def _is_about_a_guide(subject: Subject, claim: claims.Claim) -> bool:
    """The points of a conjugate model have relations of their own, which allow for smoothing."""
    if isinstance(claim, claims.FixedPoint) and subject.is_conjugate:
        stated = sites.trace_with(subject.first.posterior.guide, subject.entries)
        return any(map(sites.is_latent, stated.values()))
    return isinstance(claim, claims.Bound)


def _has_options(claim: claims.Density) -> bool:
    usual = claims.Density(reports="log joint" if claim.reports == "log joint" else "density")
    return any(repr(getattr(claim, x.name)) != repr(getattr(usual, x.name)) for x in fields(usual))
