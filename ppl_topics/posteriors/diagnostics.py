"""R-hat and effective sample sizes, for any posterior that holds draws by chain."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.metrics import match_topics

MATCHING_ROUNDS = 5
FEWEST_DRAWS = 4  # each half of a split chain needs a variance
LEADING_WORDS = 10
LARGEST_R_HAT = 1.2  # of the mean over a topic's leading words, which is far less noisy than one


class PerEntry(NamedTuple):
    """A diagnostic of each proportion and of each word probability."""

    doc_topic: Float[np.ndarray, "D K"]
    topic_word: Float[np.ndarray, "K V"]


class Diagnostics(NamedTuple):
    """The worst R-hat and effective sample size of any entry, and the divergent transitions."""

    max_r_hat: float
    min_effective_sample_size: float
    divergences: int


class Diagnosed:
    """What a posterior gains from its ``doc_topic_draws`` and ``topic_word_draws``."""

    if TYPE_CHECKING:

        @property
        def doc_topic_draws(self) -> Float[AnyArray, "chains draws D K"]: ...

        @property
        def topic_word_draws(self) -> Float[AnyArray, "chains draws K V"]: ...

    @property
    def divergences(self) -> int:
        return 0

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


def disagreement(leading: Float[np.ndarray, "chains draws K words"]) -> list[str]:
    """A warning if several chains disagree on the probabilities of any topic's leading words."""
    chains, draws, num_topics, _ = leading.shape
    if chains == 1 or draws < FEWEST_DRAWS:
        return []
    with np.errstate(invalid="ignore", divide="ignore"):
        r_hat = np.where(np.ptp(leading, (0, 1)) > 0, split_gelman_rubin(leading), 1).mean(1)
    # Few draws make R-hat itself noisy.
    if not (apart := r_hat > LARGEST_R_HAT + 1 / draws).any():
        return []
    return [
        f"the {chains} chains disagree on {apart.sum()} of {num_topics} topics (R-hat up to "
        f"{r_hat.max():.2f}, for topic {r_hat.argmax()}), so their mean blends different modes; "
        "try a longer run or fewer topics, or use one chain and treat it as one mode of many"
    ]


def leading_words(topic_word: Float[AnyArray, "K V"]) -> Int[np.ndarray, "1 1 K words"]:
    return np.argsort(-np.asarray(topic_word), axis=1)[None, None, :, :LEADING_WORDS]


def matching_orders(topics: Float[np.ndarray, "draws K V"]) -> Int[np.ndarray, "draws K"]:
    """Match every draw to the first, then to the mean of the matched draws, until none moves."""
    reference, orders = topics[0], np.zeros(0, int)
    for _ in range(MATCHING_ROUNDS):
        earlier, orders = orders, np.array([match_topics(reference, x).order for x in topics])
        if np.array_equal(earlier, orders):
            break
        reference = np.take_along_axis(topics, orders[..., None], axis=1).mean(0)
    return orders
