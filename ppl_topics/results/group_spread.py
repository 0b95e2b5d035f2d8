"""How unsure a fit is of the topics of each period or group.

Mean field takes each token's topic as known, and so is too sure of a word that topics share. Here
a word's logit has the Fisher information of the mixture itself, Σ_d n[d] (θ φ)² / P(word | d).
The prior then joins the periods or groups, as it does in the fit.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri

from ppl_topics.errors import InputError
from ppl_topics.factors import DeviatingFactor, DriftingFactor
from ppl_topics.kernels.arrays import blocks_of, to_device
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.metadata import GROUP
from ppl_topics.kernels.paths import Smoothed
from ppl_topics.models.parts.base import declares_as
from ppl_topics.posteriors.base import Interval

if TYPE_CHECKING:
    from ppl_topics.results.fit import Fit

MOST_DOCS = 2000  # of a period or group; so many, evenly spaced, stand for all


def path_intervals(
    fit: "Fit", words: Int[np.ndarray, " W"], low: float, high: float
) -> tuple[Float[np.ndarray, "G K W"], ...]:
    """The two ends for these words, in each period or group and each topic."""
    means = _tables(fit)[..., words]
    return _ends(means, np.asarray(_smoothed(fit, means, 0 * means).variance), low, high)


def mean_intervals(fit: "Fit", low: float, high: float) -> Interval:
    """The two ends for ``topic_word``. To first order, its log is a weighted sum of the logits."""
    tables, variances = _tables(fit), []
    for words in blocks_of(np.full(tables.shape[2], tables[..., 0].size + MOST_DOCS)):
        weights = tables[..., words] / tables[..., words].sum(0)
        variances.append((weights * _smoothed(fit, tables[..., words], weights).mean).sum(0))
    return Interval(*_ends(fit.topic_word, np.hstack(variances), low, high))


def _tables(fit: "Fit") -> Any:
    return fit.predictor.group_topics


def _smoothed(
    fit: "Fit", tables: Float[np.ndarray, "G K W"], weights: Float[np.ndarray, "G K W"]
) -> Smoothed:
    """The diagonal of each word's covariance S, and S times its weights."""
    part: Any = fit.model.parts.topics
    kinds = [kind for kind in (DriftingFactor, DeviatingFactor) if declares_as(part, *kind.serves)]
    if not kinds or type(part).path_covariance is not kinds[0].serves[0].path_covariance:
        raise InputError(f"no intervals are known for the prior of {type(part).__name__}")
    groups, information = fit.predictor.metadata_of(fit.doc_metadata)[GROUP], np.empty_like(tables)
    for group, phi in enumerate(tables):
        every = np.flatnonzero(groups == group)
        docs = every[:: len(every) // MOST_DOCS + 1]
        theta, lengths = fit.doc_topic[docs], fit.doc_lengths[docs, None]
        scale = fit.doc_lengths[every].sum() / max(lengths.sum(), np.finfo(float).tiny)
        information[group] = scale * phi**2 * ((lengths * theta**2).T @ (1 / (theta @ phi)))
    prior = kinds[0].tree(part.spread, part.drift)
    return TunedJit(type(prior).smoothed)(prior, to_device(information), to_device(weights))


def _ends(
    means: np.ndarray, variances: np.ndarray, low: float, high: float
) -> tuple[np.ndarray, ...]:
    """Quantiles of the log-normal that has this mean. More doubt never lowers the upper one."""
    spread, below, above = np.sqrt(variances), ndtri(low), ndtri(high)
    ways = (below, spread), (above, np.minimum(spread, above))
    return tuple(np.minimum(means * np.exp(z * x - x**2 / 2), 1) for z, x in ways)
