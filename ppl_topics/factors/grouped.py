"""The factors of topics that differ between periods or groups, as in DTM and STM's content.

With the bound on the softmax, each word's logits b in a topic are independent of all others. With
p = softmax(m + diag S / 2), a word's counts c among a topic's N tokens give the optimum

    c − N p − C⁻¹ m = 0        S⁻¹ = C⁻¹ + diag(N p)
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.special import gammaln, softmax

from ppl_topics.factors.gaussian import LEAST_INFORMATION, GaussianFactor
from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.paths import Star, Walk
from ppl_topics.models import Entries
from ppl_topics.models.parts import DeviatingTopics, DriftingTopics, GroupedTopics
from ppl_topics.models.parts.grouped import FIRST, LOGITS, SCALES, SHAPE, first_logits
from ppl_topics.ppl import guides

LARGEST_FACTOR = 2.0  # by which one step changes a variance of the prior


class GroupedFactor(GaussianFactor):
    """q(b[k,v]) = Normal(m, S), and the modes of the prior's variances.

    Its arrays are G x V x K, and its counts and logs have a column for each group and word.

    Attributes:
        root_variance: the sum of the roots' variances under q.
    """

    root_variance: Scalar
    spread: Scalar
    drift: Scalar

    logits = LOGITS
    serves: ClassVar[tuple[type[GroupedTopics], ...]]
    tree: ClassVar[type[Walk | Star]]

    @classmethod
    def first(
        cls,
        part: GroupedTopics,
        data: DeviceCounts,
        counts: Float[Array, "K GV"],
        values: Mapping[str, Any],
    ) -> Self:
        counts = _by_group(counts, data)
        m = jnp.broadcast_to(first_logits(counts.sum(0).T).T, counts.shape)
        h = counts.sum(1, keepdims=True) * jax.nn.softmax(m, 1) + LEAST_INFORMATION
        found = {name: values.get(name, first) for name, first in FIRST.items()} | part.given
        prior = (jnp.asarray(found[name], float) for name in cls.tree._fields)
        variance = 1 / (1 + h.sum(0)) + jnp.zeros_like(h)
        first = cls(m, h, variance, jnp.asarray(jnp.inf), jnp.ones(()), variance[0].sum(), *prior)
        return first._continued(values)

    def _moved(self, part: GroupedTopics, data: DeviceCounts, counts: Float[Array, "K GV"]) -> Self:
        counts = _by_group(counts, data)
        prior, h = self._next_prior(part), self._next_information(counts)
        slope = counts - counts.sum(1, keepdims=True) * self._shares()
        found = prior.smoothed(h, h * self.centre + slope)
        # The counts that are expected grow as exp m, so Newton's step upwards is too long.
        step = self.pace * (found.mean - self.centre)
        m = self.centre + jnp.where(step > 0, jnp.log1p(jnp.abs(step)), step)
        m -= m.mean(1, keepdims=True)  # This changes no topic, and the prior likes it best.

        # The trace of C⁻¹S is G − h · diag S, so the divergence needs no more of S.
        cost = (found.log_ratio - (h * found.variance).sum(0)).sum() / 2
        for name, variance, values in zip(prior._fields, prior, prior.split(m), strict=True):
            cost += (values**2).sum() / variance / 2
            cost -= 0 if name in part.given else _log_inverse_gamma(variance, SCALES[name])
        return type(self)(m, h, found.variance, cost, self.pace, found.root_variance.sum(), *prior)

    def _next_prior(self, part: GroupedTopics) -> Walk | Star:
        """MacKay's step: each variance is a sum of squares, over how many values the counts settle.

        It has the fixed point of the M step, which would hardly move, since most words are rare.
        """
        prior, found = self.tree(self.spread, self.drift), {}
        of_roots = self.centre[0].size - self.root_variance / self.spread
        settled = of_roots, (self.information * self.variance).sum() - of_roots
        each = prior._fields, prior, prior.split(jnp.asarray(self.centre)), settled
        for name, variance, values, count in zip(*each, strict=True):
            best = ((values**2).sum() + 2 * SCALES[name]) / (jnp.maximum(count, 0) + 2 * SHAPE + 2)
            factor = jnp.clip(best / variance, 1 / LARGEST_FACTOR, LARGEST_FACTOR)
            found[name] = jnp.asarray(
                part.given.get(name, variance * factor**self.pace), best.dtype
            )
        return self.tree(**found)

    def _assigned(self, data: DeviceCounts, counts: Float[Array, "K GV"]) -> Scalar:
        return (counts * self.expected_log()).sum()

    def expected_log(self) -> Float[Array, "K GV"]:
        return self._expected_logs().reshape(-1, self.centre.shape[2]).T

    def table(self) -> Float[AnyArray, "K V"]:
        return self._shares().mean(0).T

    def group_tables(self) -> Float[AnyArray, "K V G"]:
        return self._shares().T

    def draw(self, rng: np.random.Generator) -> Float[np.ndarray, "K V"]:
        """A draw from the prior, less its estimate from noisy evidence, has the covariance S."""
        h, noise = np.asarray(self.information), rng.normal(size=(2, *self.centre.shape))
        path = np.tensordot(np.linalg.cholesky(self._path_covariance()), noise[0], 1)
        evidence = (h * path + np.sqrt(h) * noise[1]).astype(h.dtype)
        estimate = TunedJit(self.tree.smoothed)(
            self.tree(self.spread, self.drift), h, evidence
        ).mean
        return softmax(self.centre + path - np.asarray(estimate), 1).mean(0).T

    def _path_covariance(self) -> Float[Array, "G G"]:
        return self.serves[0].path_covariance(self.spread, self.drift, len(self.centre))

    def guide(self, entries: Entries) -> None:
        with guides.topics(self.centre.shape[2]):
            guides.gaussian(LOGITS, self._path_covariance(), self.centre.T, self.information.T)


class DriftingFactor(GroupedFactor):
    saved_as = "drifting"
    serves = (DriftingTopics,)
    tree = Walk


class DeviatingFactor(GroupedFactor):
    saved_as = "deviating"
    serves = (DeviatingTopics,)
    tree = Star


def _by_group(counts: Float[Array, "K GV"], data: DeviceCounts) -> Float[Array, "G V K"]:
    return counts.T.reshape(data.metadata.num_groups, -1, len(counts))


def _log_inverse_gamma(variance: Scalar, scale: float) -> Scalar:
    ratio = scale / variance
    return (SHAPE + 1) * jnp.log(ratio) - ratio - np.log(scale) - gammaln(SHAPE)
