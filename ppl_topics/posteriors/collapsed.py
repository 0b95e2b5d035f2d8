"""The posteriors of methods that integrate θ and φ out, and work with counts."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from operator import itemgetter
from typing import Self

import jax
import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.posteriors.base import Dirichlets, Interval, Intervals, Posterior, draw_dirichlets
from ppl_topics.posteriors.diagnostics import (
    Diagnosed,
    disagreement,
    leading_words,
    matching_orders,
)
from ppl_topics.posteriors.mean_field import MeanField
from ppl_topics.pytree import static


class CollapsedMeanField(MeanField):
    """CVB0's result: γ and ρ are the priors plus the expected counts."""

    saved_as = "collapsed_mean_field"

    def fold_in(self, counts: sp.csr_matrix, alpha: ArrayLike) -> Float[np.ndarray, "D K"]:
        """By smoothed EM, which is nearer to CVB0's update than the mean-field one is."""
        return Posterior.fold_in(self, counts, alpha)


class GibbsSamples(Diagnosed, Posterior):
    """Posterior means over all kept samples, and the topic counts of the last of them.

    Attributes:
        doc_counts, word_counts: the stored samples, one chain after another.
        num_samples: how many samples a chain kept; zero if the run ended during burn-in.
        seed: of the draws of θ and φ.
    """

    doc_topic: Float[AnyArray, "D K"]
    topic_word: Float[AnyArray, "K V"]
    alpha: Float[AnyArray, "*D K"]
    beta: Float[AnyArray, "*K V"]
    doc_counts: Int[AnyArray, "draws D K"]
    word_counts: Int[AnyArray, "draws V K"]
    num_samples: Int[AnyArray, ""]
    num_chains: int = static(default=1, kw_only=True)
    seed: int = static(default=0, kw_only=True)
    parameters: Mapping[str, AnyArray] | None = dataclasses.field(default=None, kw_only=True)

    saved_as = "gibbs"

    def on_host(self) -> Self:
        """Put the ring of stored samples in order, and drop its unused slots."""
        slots, kept = len(self.doc_counts), max(int(self.num_samples), 1)
        order = slice(kept) if kept <= slots else np.arange(kept - slots, kept) % slots
        return self.replace(doc_counts=self.doc_counts[order], word_counts=self.word_counts[order])

    def with_seed(self, seed: int) -> Self:
        return self.replace(seed=seed)

    @property
    def num_kept(self) -> int:
        return int(self.num_samples)

    @cached_property
    def doc_topic_draws(self) -> Float[np.ndarray, "chains draws D K"]:
        """One draw of θ given each stored sample."""
        return self._by_chain(self.doc_counts + np.asarray(self.alpha, float), stream=0)

    @cached_property
    def topic_word_draws(self) -> Float[np.ndarray, "chains draws K V"]:
        """One draw of φ given each stored sample."""
        return self._by_chain(np.swapaxes(self.word_counts, 1, 2) + np.asarray(self.beta, float), 1)

    def _by_chain(self, concentration: Float[AnyArray, "draws rows n"], stream: int) -> np.ndarray:
        draws = draw_dirichlets(
            np.asarray(concentration), np.random.default_rng([self.seed, stream])
        )
        return draws.reshape(self.num_chains, -1, *draws.shape[1:])

    def warnings(self) -> list[str]:
        if self.num_chains == 1:
            return []
        words, leading = np.swapaxes(self.word_counts, 1, 2), leading_words(self.topic_word)[0]
        beta = np.broadcast_to(np.asarray(self.beta, float), words.shape[1:])[None]
        rho = np.take_along_axis(words, leading, 2) + np.take_along_axis(beta, leading, 2)
        others = np.maximum(words.sum(2) + beta.sum(2) - rho.sum(2), 1e-9)
        return disagreement(self._by_chain(np.dstack([rho, others]), stream=2)[..., :-1])

    def _intervals(self, low: float, high: float) -> Intervals:
        """Those of the Beta distribution that has each entry's posterior mean and variance."""
        return Intervals(*(_interval(mixture, low, high) for mixture in self.dirichlets()))

    def dirichlets(self) -> Dirichlets:
        alpha, beta = np.asarray(self.alpha, float), np.asarray(self.beta, float)
        docs, words = np.asarray(self.doc_counts), np.swapaxes(self.word_counts, 1, 2)
        return Dirichlets(docs + alpha, words + beta)

    def chains(self) -> dict[str, np.ndarray]:
        return {"doc_topic": self.doc_topic_draws, "topic_word": self.topic_word_draws}


class UnmatchedChains(Posterior):
    """Several chains, each of which numbers its topics in its own way."""

    each: GibbsSamples  # with a first axis of chains

    @property
    def doc_topic(self) -> Float[AnyArray, "D K"]:
        raise InputError("these chains are not yet matched: take posterior.on_host() outside jit")

    topic_word = doc_topic

    def on_host(self) -> GibbsSamples:  # type: ignore[override]
        """All in one, with their topics matched and their means and priors averaged."""
        each = jax.device_get(self.each)
        orders = matching_orders(each.topic_word)
        if each.beta.ndim == 3:  # a prior for each topic has already given them their numbers
            orders = np.sort(orders)
        chains = [
            GibbsSamples(
                each.doc_topic[chain][:, order],
                each.topic_word[chain][order],
                each.alpha[chain][..., order],
                each.beta[chain],
                each.doc_counts[chain][..., order],
                each.word_counts[chain][..., order],
                each.num_samples,
                parameters=jax.tree.map(itemgetter((chain, order)), each.parameters),
            ).on_host()
            for chain, order in enumerate(orders)
        ]
        means = jax.tree.map(lambda *parts: np.mean(parts, 0), *map(_without_counts, chains))
        return means.replace(
            doc_counts=np.concatenate([chain.doc_counts for chain in chains]),
            word_counts=np.concatenate([chain.word_counts for chain in chains]),
            num_samples=each.num_samples,
            num_chains=len(chains),
        )


def _without_counts(samples: GibbsSamples) -> GibbsSamples:
    return samples.replace(doc_counts=None, word_counts=None)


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
