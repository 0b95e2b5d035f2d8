"""The draws and intervals of a posterior that is a mixture of Dirichlets."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import betainc

from ppl_topics.posteriors import Posterior
from ppl_topics.verification.relations.point_checks import NAMES
from ppl_topics.verification.result import POSTERIOR, Check
from ppl_topics.verification.runs import Stage
from ppl_topics.verification.subject import Subject
from ppl_topics.verification.tolerances import bounded_sum, closest

DRAWS, MOST_ROWS, LEVEL = 600, 8, 0.8
LEAST_SHAPE = 0.5  # below this, a Beta has so much mass near its ends that rounding makes ties
Shapes = Float[np.ndarray, "components rows"]


def spread_checks(subject: Subject, stage: Stage) -> Iterator[Check]:
    """Each entry is a mixture of Betas. Some rows' most even entries stand for all."""
    posterior = stage.posterior
    if not (mixture := posterior.dirichlets()):
        return
    draws = posterior.draw(DRAWS, subject.seed)
    has_intervals = type(posterior)._intervals is not Posterior._intervals
    intervals = posterior.intervals(LEVEL) if has_intervals else (None, None)
    priors, each = posterior.site_values(), (NAMES, ("alpha", "beta"), mixture, draws, intervals)
    for name, prior_name, own, drawn, ends in zip(*each, strict=True):
        others = own.sum(-1, keepdims=True) - own
        evenness = np.minimum(own, others).min(0)
        rows = np.flatnonzero(evenness.max(1) >= LEAST_SHAPE)[:MOST_ROWS]
        if not len(rows):
            continue
        at = ..., rows, evenness[rows].argmax(1)
        shapes = own[at], others[at]
        ranks = _cdf(drawn[at], *shapes)
        uniforms = np.stack([ranks, abs(2 * ranks - 1)])  # the second shows a wrong width
        title = f"Draws of the {name} follow the posterior's Dirichlets"
        yield bounded_sum(title, uniforms.sum(1), DRAWS / 2, DRAWS / 12, 0.5, POSTERIOR)
        if ends is not None:
            title = f"Intervals of the {name} hold the share that was asked for"
            prior = np.broadcast_to(priors.get(prior_name, 0), own.shape)
            is_empty = shapes[0] < prior[at] + 0.5
            tails = [[(1 - LEVEL) / 2], [(1 + LEVEL) / 2]]
            yield from closest(
                [subject.exact(POSTERIOR, title, _cdf(np.stack(ends)[at], *law), tails, 100, stage)]
                for law in (shapes, _two_betas(*shapes, is_empty))
            )


def _cdf(x: Float[np.ndarray, "n rows"], a: Shapes, b: Shapes) -> Float[np.ndarray, "n rows"]:
    return betainc(a, b, x[:, None]).mean(1)


def _two_betas(
    a: Shapes, b: Shapes, is_empty: Bool[np.ndarray, "components rows"]
) -> tuple[Shapes, Shapes]:
    """Replace each component by the Beta with the mean and variance of all of its kind."""
    alike = is_empty[:, None] == is_empty
    mean = (alike * a / (a + b)).sum(1) / alike.sum(1)
    square = (alike * a * (a + 1) / ((a + b) * (a + b + 1))).sum(1) / alike.sum(1)
    total = (mean - square) / (square - mean**2)
    return mean * total, (1 - mean) * total
