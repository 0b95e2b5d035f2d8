"""A posterior held as draws, with topics matched across them, and its diagnostics."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.posteriors.base import Interval, Intervals, Posterior, Sample, evenly
from ppl_topics.posteriors.diagnostics import (
    Diagnosed,
    disagreement,
    leading_words,
    matching_orders,
    one_mode,
)
from ppl_topics.pytree import static


class Draws(Diagnosed, Posterior):
    """Draws from Markov chains, or from a guide. ``doc_topic`` and ``topic_word`` are means.

    Chains that sit in different modes would blend their topics, so the means are of one mode.

    Attributes:
        diverging: which transitions diverged, for a Hamiltonian sampler.
        parameters: the means of the other sites of a user's own model, by name. Those of
            ``doc_topic`` and ``topic_word`` are here too where they are known exactly.
        averaged_chains: those that the means are of, if they are not of all.
    """

    doc_topic_draws: Float[AnyArray, "chains draws D K"]
    topic_word_draws: Float[AnyArray, "chains draws K V"]
    alpha: Float[AnyArray, " K"] | None = None
    beta: Float[AnyArray, " V"] | None = None
    diverging: Bool[AnyArray, "chains draws"] | None = None
    parameters: Mapping[str, AnyArray] | None = None
    averaged_chains: tuple[int, ...] = static(default=(), kw_only=True)

    saved_as = "draws"

    @property
    def doc_topic(self) -> Float[AnyArray, "D K"]:
        return self._mean("doc_topic", self.doc_topic_draws)

    @property
    def topic_word(self) -> Float[AnyArray, "K V"]:
        return self._mean("topic_word", self.topic_word_draws)

    @property
    def divergences(self) -> int:
        """How many of the kept transitions diverged. Any at all may bias the draws."""
        return 0 if self.diverging is None else int(self.diverging.sum())

    @property
    def is_variational(self) -> bool:
        return self.diverging is None

    def on_host(self) -> Self:
        """The same draws, each with its topics renumbered to match their mean."""
        return self.renumbered(self.matching_orders())

    def matching_orders(self) -> Int[np.ndarray, "chains draws K"]:
        """For each draw, the order of its topics that matches the others."""
        phi = np.asarray(self.topic_word_draws)
        return matching_orders(phi.reshape(-1, *phi.shape[2:])).reshape(phi.shape[:3])

    def renumbered(self, orders: Int[np.ndarray, "chains draws K"]) -> Self:
        theta = np.take_along_axis(np.asarray(self.doc_topic_draws), orders[:, :, None, :], axis=3)
        phi = np.take_along_axis(np.asarray(self.topic_word_draws), orders[..., None], axis=2)
        alike = one_mode(phi)
        averaged = alike if len(alike) < len(phi) else ()
        return self.replace(doc_topic_draws=theta, topic_word_draws=phi, averaged_chains=averaged)

    def chains(self) -> dict[str, np.ndarray]:
        stored = {"doc_topic": self.doc_topic_draws, "topic_word": self.topic_word_draws}
        stored |= {} if self.diverging is None else {"diverging": self.diverging}
        return {name: np.asarray(values) for name, values in stored.items()}

    def warnings(self) -> list[str]:
        leading = np.take_along_axis(self._both()[1], leading_words(self.topic_word), 3)
        diverged = (
            f"{self.divergences} transitions diverged, which may bias the draws; "
            "try a higher target_accept, or larger priors"
        )
        return disagreement(leading, self.averaged_chains) + [diverged] * (self.divergences > 0)

    def _draw(self, count: int, rng: np.random.Generator) -> Sample:
        theta, phi = (draws.reshape(-1, *draws.shape[2:]) for draws in self._both())
        chosen = evenly(len(theta), count, rng)
        return Sample(theta[chosen], phi[chosen])

    def _mean(self, name: str, draws: AnyArray) -> AnyArray:
        known = self.parameters or {}
        averaged = draws[np.array(self.averaged_chains)] if self.averaged_chains else draws
        return known[name] if name in known else averaged.mean((0, 1))

    def _intervals(self, low: float, high: float) -> Intervals:
        self._require_draws("intervals")
        return Intervals(*(Interval(*np.quantile(x, [low, high], (0, 1))) for x in self._both()))
