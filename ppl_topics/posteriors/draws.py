"""A posterior held as draws, with topics matched across them, and its diagnostics."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.metrics import match_topics
from ppl_topics.posteriors.base import Interval, Intervals, Posterior, Sample, evenly

MATCHING_ROUNDS = 5
FEWEST_DRAWS = 4  # each half of a split chain needs a variance


class PerEntry(NamedTuple):
    """A diagnostic of each proportion and of each word probability."""

    doc_topic: Float[np.ndarray, "D K"]
    topic_word: Float[np.ndarray, "K V"]


class Diagnostics(NamedTuple):
    """The worst R-hat and effective sample size of any entry, and the divergent transitions."""

    max_r_hat: float
    min_effective_sample_size: float
    divergences: int


class Draws(Posterior):
    """Draws from Markov chains, or from a guide. ``doc_topic`` and ``topic_word`` are means.

    Attributes:
        diverging: which transitions diverged, for a Hamiltonian sampler.
        parameters: the means of the other sites of a user's own model, by name. Those of
            ``doc_topic`` and ``topic_word`` are here too where they are known exactly.
    """

    doc_topic_draws: Float[AnyArray, "chains draws D K"]
    topic_word_draws: Float[AnyArray, "chains draws K V"]
    alpha: Float[AnyArray, " K"] | None = None
    beta: Float[AnyArray, " V"] | None = None
    diverging: Bool[AnyArray, "chains draws"] | None = None
    parameters: Mapping[str, AnyArray] | None = None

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
    def r_hat(self) -> PerEntry:
        """Split R-hat, which is near 1 where the chains agree."""
        return self._diagnose(split_gelman_rubin, if_constant=1.0)

    @property
    def effective_sample_size(self) -> PerEntry:
        """How many independent draws would give each mean as precisely."""
        chains, draws = self.doc_topic_draws.shape[:2]
        total = chains * draws
        estimates = self._diagnose(effective_sample_size, if_constant=total)
        # Short antithetic chains can give any estimate, even a negative one. Stan's cap.
        cap = total * max(np.log10(total), 1)
        return PerEntry(*(np.where((size > 0) & (size < cap), size, cap) for size in estimates))

    def diagnostics(self) -> Diagnostics:
        """Whether to trust the draws, in three numbers."""
        return Diagnostics(
            max(float(values.max()) for values in self.r_hat),
            min(float(values.min()) for values in self.effective_sample_size),
            self.divergences,
        )

    def on_host(self) -> Self:
        """The same draws, each with its topics renumbered to match their mean."""
        return self.renumbered(self.matching_orders())

    def matching_orders(self) -> Int[np.ndarray, "chains draws K"]:
        """For each draw, the order of its topics that matches the others."""
        phi = np.asarray(self.topic_word_draws)
        return _matching_orders(phi.reshape(-1, *phi.shape[2:])).reshape(phi.shape[:3])

    def renumbered(self, orders: Int[np.ndarray, "chains draws K"]) -> Self:
        theta, phi = np.asarray(self.doc_topic_draws), np.asarray(self.topic_word_draws)
        return self.replace(
            doc_topic_draws=np.take_along_axis(theta, orders[:, :, None, :], axis=3),
            topic_word_draws=np.take_along_axis(phi, orders[..., None], axis=2),
        )

    def chains(self) -> dict[str, np.ndarray]:
        stored = {"doc_topic": self.doc_topic_draws, "topic_word": self.topic_word_draws}
        stored |= {} if self.diverging is None else {"diverging": self.diverging}
        return {name: np.asarray(values) for name, values in stored.items()}

    def _draw(self, count: int, rng: np.random.Generator) -> Sample:
        theta, phi = (draws.reshape(-1, *draws.shape[2:]) for draws in self._both())
        chosen = evenly(len(theta), count, rng)
        return Sample(theta[chosen], phi[chosen])

    def _mean(self, name: str, draws: AnyArray) -> AnyArray:
        known = self.parameters or {}
        return known[name] if name in known else draws.mean((0, 1))

    def _intervals(self, low: float, high: float) -> Intervals:
        self._require_draws("intervals")
        return Intervals(*(Interval(*np.quantile(x, [low, high], (0, 1))) for x in self._both()))

    def _diagnose(
        self, statistic: Callable[[np.ndarray], np.ndarray], if_constant: float
    ) -> PerEntry:
        self._require_draws("diagnostics")
        with np.errstate(invalid="ignore", divide="ignore"):
            return PerEntry(
                *(np.where(np.ptp(x, (0, 1)) > 0, statistic(x), if_constant) for x in self._both())
            )

    def _both(self) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray(self.doc_topic_draws, float), np.asarray(self.topic_word_draws, float)

    def _require_draws(self, purpose: str) -> None:
        if (draws := self.doc_topic_draws.shape[1]) < FEWEST_DRAWS:
            raise InputError(
                f"{purpose} need at least {FEWEST_DRAWS} draws a chain, and there are {draws}; "
                "run more steps"
            )


def _matching_orders(topics: Float[np.ndarray, "draws K V"]) -> Int[np.ndarray, "draws K"]:
    """Match every draw to the first, then to the mean of the matched draws, until none moves."""
    reference, orders = topics[0], np.zeros(0, int)
    for _ in range(MATCHING_ROUNDS):
        earlier, orders = orders, np.array([match_topics(reference, x).order for x in topics])
        if np.array_equal(earlier, orders):
            break
        reference = np.take_along_axis(topics, orders[..., None], axis=1).mean(0)
    return orders
