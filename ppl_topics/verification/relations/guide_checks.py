"""The relations of any posterior that states its q as a guide: its bound, its rise and its end."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise
from ppl_topics.methods.claims import Bound, CoordinateAscent
from ppl_topics.ppl import sites
from ppl_topics.ppl.structure import word_site
from ppl_topics.verification.expectations import GAUSSIANS, logits_of, padded
from ppl_topics.verification.guided import Guided
from ppl_topics.verification.relations import fixed_points, prior_checks
from ppl_topics.verification.relations.point_checks import NAMES, point_of
from ppl_topics.verification.result import OBJECTIVE, POSTERIOR, UPDATE, Check
from ppl_topics.verification.runs import Stage
from ppl_topics.verification.subject import LARGE_STEPS, Subject
from ppl_topics.verification.tolerances import mean_and_error, with_error, worst_entry

REPORTED = "Reported bound = NumPyro's ELBO of the posterior's guide"
SAMPLED_STEP = 5  # where draws make the ELBO dear, it stands for all between the first and the last
SPREAD_DRAWS, SPREADS, LEAST_SPREAD = 128, 2, 1e-3
MOST_NOISE = 0.01  # of the bound's tolerance, in nats for each token


def ascent_checks(subject: Subject, claim: Bound) -> Iterator[Check]:
    _check_logits(subject)
    for stage in _stages(subject):
        yield (reported := reported_bound(subject, stage))
        if not reported.passed:
            _suggest_the_softmax_bound(subject, reported)
            return
        if not claim.learns:
            yield from prior_checks.unchanged(subject, {}, subject.guided(stage).points, stage)
    yield from returned_means(subject, stage)
    if isinstance(claim, CoordinateAscent):
        yield rise(subject, stage)
    # Draws hide what float32 could add to the run in float64.
    if subject.is_precise or not (subject.is_large or subject.elbo.draws):
        yield from fixed_points.of_a_guide(subject, learns=claim.learns)


def reported_bound(subject: Subject, stage: Stage) -> Check:
    elbo, error = mean_and_error(subject.elbo.estimates(subject.guided(stage)))
    exact = subject.exact(OBJECTIVE, REPORTED, stage.objective, elbo, subject.size_at(stage), stage)
    check = with_error(exact, error)
    if check.tolerance - exact.tolerance > MOST_NOISE * subject.tokens:
        why = f"draws from its guide tell the ELBO only to within {check.tolerance:.2g}"
        subject.findings.unchecked |= dict.fromkeys((UPDATE, OBJECTIVE), why)
    return check


def rise(subject: Subject, stage: Stage) -> Check:
    """Every step up to this one, by the bound that the method reports."""
    before, after = np.array(stage.objectives[:-1]), np.array(stage.objectives[1:])
    worst = int(np.argmax(before - after))
    title, size = "No step lowers the bound", subject.size_at(stage)
    check = subject.exact(OBJECTIVE, title, before[worst], after[worst], size, relation="at most")
    return replace(check, part=UPDATE).at(f"step {worst + 2}")


def returned_means(subject: Subject, stage: Stage) -> Iterator[Check]:
    """The mean of a softmax has no closed form, so any value well within q's spread may stand.

    So may E exp η / E Σ exp η, if the claim bounds that softmax, since draws miss a wide q's tail.
    """
    guided, key = subject.guided(stage), jax.random.key(subject.seed)
    logits = tuple(name for _, name in subject.elbo.reading.softmax_bounds)
    moments = jax.device_get(_moments(guided, key, logits))
    for name, returned, (mean, spread, of_bound) in zip(
        NAMES, point_of(stage), moments, strict=True
    ):
        title = f"The returned {name} are the means of q"
        if spread.max() <= subject.rounding:
            yield subject.exact(POSTERIOR, title, returned, mean, 1e-9, stage)
        elif (
            logits
            and (exact := subject.exact(POSTERIOR, title, returned, of_bound, 1e-9, stage)).passed
        ):
            yield exact
        else:
            allowed = SPREADS * spread + LEAST_SPREAD / mean.shape[1]
            source = f"{SPREADS} standard deviations of q"
            yield worst_entry(POSTERIOR, title, returned, mean, "equal", allowed, source)


def _stages(subject: Subject) -> Iterator[Stage]:
    if subject.is_large:
        yield subject.first.advanced_to(LARGE_STEPS)
        return
    yield subject.first
    if not subject.elbo.draws:
        yield from (after for _, after in subject.steps())
    elif subject.is_precise:
        yield subject.first.advanced_to(SAMPLED_STEP)
    yield subject.settled


@partial(jax.jit, static_argnums=2)
@sites.unvalidated()
def _moments(guided: Guided, key: PRNGKeyArray, logits: tuple[str, ...]) -> list[tuple[Array, ...]]:
    """The mean and the standard deviation of θ and of φ, and each where the logits are log E exp η.

    A Dirichlet's mean is exact.
    """

    def tables(key: PRNGKeyArray) -> list[Array]:
        factors, trace = guided.traces(guided.draw(key))
        found = []
        for value in (trace[name]["value"] for name in sites.RESULT_SITES):
            own = (
                sites.dirichlet_concentration(x) for x in factors.values() if x["value"] is value
            )
            found.append(value if (exact := next(own, None)) is None else normalise(exact))
        return found

    values = guided.draw(key)
    for name, site in guided.traces(values)[0].items():
        if name in logits and isinstance(q := sites.bare_distribution(site), GAUSSIANS):
            values[name] = jnp.broadcast_to(q.mean + q.variance / 2, values[name].shape)
    trace, draws = guided.traces(values)[1], jax.vmap(tables)(jax.random.split(key, SPREAD_DRAWS))
    pairs = zip(draws, sites.RESULT_SITES, strict=True)
    return [(drawn.mean(0), drawn.std(0), trace[name]["value"]) for drawn, name in pairs]


def _check_logits(subject: Subject) -> None:
    for table, logits in subject.elbo.reading.softmax_bounds:
        if not _is_softmax(subject.guided(subject.first), table, logits):
            raise InputError(
                f"the claim's softmax_bound needs a site {logits!r} whose softmax is the {table} "
                "of observe_words, with a zero for its last entry if it is one short"
            )


@partial(jax.jit, static_argnums=(1, 2))
@sites.unvalidated()
def _is_softmax(guided: Guided, table: str, logits: str) -> Array | bool:
    factors, trace = guided.traces(guided.draw(jax.random.key(0)))
    if logits not in trace or (words := word_site(trace)) is None:
        return False
    rows, values = getattr(words["fn"], table), logits_of(trace[logits], factors)
    if values.shape not in (rows.shape, (len(rows), rows.shape[1] - 1)):
        return False
    return jnp.allclose(jax.nn.softmax(padded(values, rows.shape[1]), 1), rows)


def _suggest_the_softmax_bound(subject: Subject, reported: Check) -> None:
    elbo = subject.elbo
    if elbo.draws and not elbo.reading.softmax_bounds and reported.value < reported.reference:
        subject.findings.note(
            "The reported bound is below the ELBO. If the method puts log E sum exp in the place "
            "of a softmax's E log sum exp, its claim must say so with softmax_bound=."
        )
