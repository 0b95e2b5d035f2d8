"""The posteriors of methods that integrate θ and φ out, and work with counts."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.posteriors.base import Dirichlets, Interval, Intervals, Posterior, draw_dirichlets
from ppl_topics.posteriors.mean_field import MeanField


class CollapsedMeanField(MeanField):
    """CVB0's result: γ and ρ are the priors plus the expected counts."""

    saved_as = "collapsed_mean_field"

    def fold_in(self, counts: sp.csr_matrix, alpha: ArrayLike) -> Float[np.ndarray, "D K"]:
        """By smoothed EM, which is nearer to CVB0's update than the mean-field one is."""
        return Posterior.fold_in(self, counts, alpha)


class GibbsSamples(Posterior):
    """Posterior means over all kept samples, and the topic counts of the last of them.

    Attributes:
        num_samples: how many samples were kept; zero if the run ended during burn-in.
    """

    doc_topic: Float[AnyArray, "D K"]
    topic_word: Float[AnyArray, "K V"]
    alpha: Float[AnyArray, " K"]
    beta: Float[AnyArray, "*K V"]
    doc_counts: Int[AnyArray, "draws D K"]
    word_counts: Int[AnyArray, "draws V K"]
    num_samples: Int[AnyArray, ""]
    parameters: Mapping[str, AnyArray] | None = dataclasses.field(default=None, kw_only=True)

    saved_as = "gibbs"

    def on_host(self) -> Self:
        """Put the ring of stored samples in order, and drop its unused slots."""
        slots, kept = len(self.doc_counts), max(int(self.num_samples), 1)
        order = np.arange(max(kept - slots, 0), kept) % slots
        return self.replace(doc_counts=self.doc_counts[order], word_counts=self.word_counts[order])

    @cached_property
    def doc_topic_draws(self) -> Float[np.ndarray, "1 draws D K"]:
        """One draw of θ given each stored sample, as a single chain."""
        return draw_dirichlets(self.dirichlets().gamma, np.random.default_rng(0))[None]

    @cached_property
    def topic_word_draws(self) -> Float[np.ndarray, "1 draws K V"]:
        """One draw of φ given each stored sample, as a single chain."""
        return draw_dirichlets(self.dirichlets().rho, np.random.default_rng(1))[None]

    def _intervals(self, low: float, high: float) -> Intervals:
        """Those of the Beta distribution that has each entry's posterior mean and variance."""
        return Intervals(*(_interval(mixture, low, high) for mixture in self.dirichlets()))

    def dirichlets(self) -> Dirichlets:
        alpha, beta = np.asarray(self.alpha, float), np.asarray(self.beta, float)
        docs, words = np.asarray(self.doc_counts), np.swapaxes(self.word_counts, 1, 2)
        return Dirichlets(docs + alpha, words + beta)

    def chains(self) -> dict[str, np.ndarray]:
        return {"doc_topic": self.doc_topic_draws, "topic_word": self.topic_word_draws}


def _interval(
    concentration: Float[np.ndarray, "draws rows n"], low: float, high: float
) -> Interval:
    total = concentration.sum(-1, keepdims=True)
    means = concentration / total
    mean = means.mean(0)
    if mean.shape[-1] == 1:
        return Interval(mean, mean)
    variance = means.var(0) + (means * (1 - means) / (total + 1)).mean(0)
    size = mean * (1 - mean) / variance - 1
    return Interval(*(betaincinv(mean * size, (1 - mean) * size, p) for p in (low, high)))
