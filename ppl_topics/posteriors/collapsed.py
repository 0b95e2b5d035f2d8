"""The posteriors of methods that integrate θ and φ out, and work with counts."""

import dataclasses
from collections.abc import Iterator, Mapping
from functools import cached_property
from operator import itemgetter
from typing import Self

import jax
import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy.special import gammaln

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray, normalise
from ppl_topics.kernels.sparse_counts import Counts, renumbered, with_values
from ppl_topics.posteriors.base import (
    Dirichlets,
    Intervals,
    Posterior,
    Sample,
    draw_dirichlets,
    evenly,
)
from ppl_topics.posteriors.diagnostics import (
    Diagnosed,
    disagreement,
    leading_words,
    matching_orders,
    one_mode,
)
from ppl_topics.posteriors.marginals import Marginals
from ppl_topics.posteriors.mean_field import MeanField
from ppl_topics.pytree import static


class CollapsedMeanField(MeanField):
    """CVB0's result: γ and ρ are the priors plus the expected counts."""

    saved_as = "collapsed_mean_field"

    def fold_in(self, counts: sp.csr_matrix, alpha: ArrayLike) -> Float[np.ndarray, "D K"]:
        """Fold in by smoothed EM, which is nearer to CVB0's update than mean field is."""
        return Posterior.fold_in(self, counts, alpha)


class GibbsSamples(Diagnosed, Posterior):
    """Posterior means over all kept samples, and the topic counts of the last of them.

    Attributes:
        doc_counts, word_counts: the stored samples, one chain after another. For short texts or
            many topics they are sparse, and ``np.asarray`` gives their tables.
        num_samples: how many samples a chain kept; zero if the run ended during burn-in.
        seed: of the draws of θ and φ.
        averaged_chains: those that the means and priors are of, if they are not of all.
    """

    doc_topic: Float[AnyArray, "D K"]
    topic_word: Float[AnyArray, "K V"]
    alpha: Float[AnyArray, "*D K"]
    beta: Float[AnyArray, "*K V"]
    doc_counts: Counts
    word_counts: Counts
    num_samples: Int[AnyArray, ""]
    num_chains: int = static(default=1, kw_only=True)
    seed: int = static(default=0, kw_only=True)
    averaged_chains: tuple[int, ...] = static(default=(), kw_only=True)
    parameters: Mapping[str, AnyArray] | None = dataclasses.field(default=None, kw_only=True)

    saved_as = "gibbs"

    def on_host(self) -> Self:
        """Put the ring of stored samples in order, and drop its unused slots."""
        slots, kept = len(self.doc_counts), max(int(self.num_samples), 1)
        order = slice(kept) if kept <= slots else np.arange(kept - slots, kept) % slots
        return self._of_samples(order)

    def _of_samples(self, chosen: slice | Int[np.ndarray, " samples"]) -> Self:
        return self.replace(
            doc_counts=self.doc_counts[chosen], word_counts=self.word_counts[chosen]
        )

    def with_seed(self, seed: int) -> Self:
        return self.replace(seed=seed)

    @property
    def num_kept(self) -> int:
        return int(self.num_samples)

    @cached_property
    def doc_topic_draws(self) -> Float[np.ndarray, "chains draws D K"]:
        """One draw of θ given each stored sample."""
        return self._by_chain(_concentrations(self.doc_counts, self.alpha), stream=0)

    @cached_property
    def topic_word_draws(self) -> Float[np.ndarray, "chains draws K V"]:
        """One draw of φ given each stored sample."""
        return self._by_chain(_concentrations(self.word_counts, self.beta, turned=True), stream=1)

    def _by_chain(self, concentration: Float[AnyArray, "draws rows n"], stream: int) -> np.ndarray:
        draws = draw_dirichlets(
            np.asarray(concentration), np.random.default_rng([self.seed, stream])
        )
        return draws.reshape(self.num_chains, -1, *draws.shape[1:])

    def warnings(self) -> list[str]:
        if self.num_chains == 1:
            return []
        leading, samples = leading_words(self.topic_word)[0, 0], []
        for rho in self._each_rho():
            of_leading = np.take_along_axis(rho, leading, 1)
            samples.append(np.c_[of_leading, np.maximum(rho.sum(1) - of_leading.sum(1), 1e-9)])
        draws = self._by_chain(np.array(samples), stream=2)[..., :-1]
        return disagreement(draws, self.averaged_chains)

    def _intervals(self, low: float, high: float) -> Intervals:
        docs, words = Marginals(self.doc_topic.shape), Marginals(self.topic_word.shape)
        for doc_counts, word_counts in zip(self.doc_counts, self.word_counts, strict=True):
            docs.add(np.asarray(doc_counts), self.alpha)
            words.add(np.asarray(word_counts).T, self.beta)
        return Intervals(docs.interval(low, high), words.interval(low, high))

    def dirichlets(self) -> Dirichlets:
        gamma = _concentrations(self.doc_counts, self.alpha)
        return Dirichlets(gamma, _concentrations(self.word_counts, self.beta, turned=True))

    def _draw(self, count: int, rng: np.random.Generator) -> Sample:
        chosen = self._of_samples(evenly(len(self.doc_counts), count, rng))
        return Sample(*(draw_dirichlets(each, rng) for each in chosen.dirichlets()))

    def _each_rho(self) -> Iterator[Float[np.ndarray, "K V"]]:
        return (_concentrations(words, self.beta, turned=True) for words in self.word_counts)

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
        """All in one, with matched topics. The means are of the chains in the best one's mode."""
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
                renumbered(jax.tree.map(itemgetter(chain), each.doc_counts), order),
                renumbered(jax.tree.map(itemgetter(chain), each.word_counts), order),
                each.num_samples,
                parameters=jax.tree.map(itemgetter((chain, order)), each.parameters),
            ).on_host()
            for chain, order in enumerate(orders)
        ]
        topics = (map(normalise, chain._each_rho()) for chain in chains)
        alike = one_mode(topics, best=int(np.argmax([*map(_mean_log_joint, chains)])))
        averaged = (_without_counts(chains[chain]) for chain in alike)
        means = jax.tree.map(lambda *parts: np.mean(parts, 0), *averaged)
        return means.replace(
            doc_counts=_joined(*(chain.doc_counts for chain in chains)),
            word_counts=_joined(*(chain.word_counts for chain in chains)),
            num_samples=each.num_samples,
            num_chains=len(chains),
            averaged_chains=alike if len(alike) < len(chains) else (),
        )


def _concentrations(counts: Counts, prior: AnyArray, *, turned: bool = False) -> np.ndarray:
    table = np.asarray(counts)
    return (table.swapaxes(-1, -2) if turned else table) + np.asarray(prior, float)


def _joined(first: Counts, *others: Counts) -> Counts:
    return with_values(first, lambda *parts: np.concatenate(parts), *others)


def _without_counts(samples: GibbsSamples) -> GibbsSamples:
    return samples.replace(doc_counts=None, word_counts=None)


def _mean_log_joint(samples: GibbsSamples) -> float:
    """log p(words, topics), which is a Dirichlet-multinomial for each document and each topic."""
    total = 0.0
    for docs, words in zip(samples.doc_counts, samples.word_counts, strict=True):
        for counts, given in (np.asarray(docs), samples.alpha), (np.asarray(words).T, samples.beta):
            prior, held = np.broadcast_to(np.asarray(given, float), counts.shape), counts > 0
            total += (gammaln(counts[held] + prior[held]) - gammaln(prior[held])).sum()
            total -= (gammaln(counts.sum(1) + prior.sum(1)) - gammaln(prior.sum(1))).sum()
    return total / len(samples.doc_counts)
