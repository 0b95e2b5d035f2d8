"""R-hat and effective sample sizes, for any posterior that holds draws by chain."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numpyro.diagnostics import effective_sample_size, gelman_rubin
from scipy.special import ndtri

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.metrics import match_topics

MATCHING_ROUNDS = 5
FEWEST_DRAWS = 4  # each half of a split chain needs a variance
LEADING_WORDS = 10
SAME_MODE = 0.1  # the Hellinger distance between two chains' means of one topic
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
        """The rank-normalised R-hat, which is near 1 where the chains agree."""
        return self._diagnose(rank_r_hat, if_constant=1.0)

    @property
    def effective_sample_size(self) -> PerEntry:
        """How many independent draws would tell as much of the bulk of each entry."""
        chains, draws = self.doc_topic_draws.shape[:2]
        total = chains * draws
        estimates = self._diagnose(_bulk_size, if_constant=total)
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


def rank_r_hat(draws: Float[np.ndarray, "chains draws *entries"]) -> Float[np.ndarray, "*entries"]:
    """The larger R-hat of the draws' ranks, and of the ranks of their distances from the median.

    Ranks show chains that disagree by powers of ten near zero, and the distances show those
    that differ only in their spread.

    Reference: Vehtari, Gelman, Simpson, Carpenter and Bürkner, 2021.
    """
    halves = _halves(draws)
    folded = np.abs(halves - np.median(halves, (0, 1)))
    return np.fmax(*(gelman_rubin(_normal_scores(values)) for values in (halves, folded)))


def _bulk_size(draws: np.ndarray) -> np.ndarray:
    return effective_sample_size(_normal_scores(_halves(draws)))


def _halves(draws: np.ndarray) -> np.ndarray:
    length = draws.shape[1] // 2
    return np.concatenate([draws[:, :length], draws[:, -length:]])


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    from scipy.stats import rankdata

    ranks = rankdata(draws.reshape(-1, *draws.shape[2:]), axis=0)
    return ndtri((ranks - 3 / 8) / (len(ranks) + 1 / 4)).reshape(draws.shape)


def one_mode(
    chains: Iterable[Iterable[Float[np.ndarray, "K V"]]], best: int | None = None
) -> tuple[int, ...]:
    """The chains whose matched topics are all near the ``best`` chain's, and so can be averaged.

    Near is a small Hellinger distance, or one that the chains' own draws span. By default the
    best chain is the one that is near the most.
    """
    roots, spreads = [], []
    for draws in chains:
        sums: Any = sum(np.array([draw, np.sqrt(draw)], float) for draw in draws)
        mean, mean_root = sums / sums[0, 0].sum()  # Each draw of a topic sums to one.
        roots.append(np.sqrt(mean))
        spreads.append(1 - (mean_root * roots[-1]).sum(1))
    squares = 1 - np.einsum("akv,bkv->abk", roots, roots)
    are_near = (squares <= SAME_MODE**2 + np.add(spreads, np.array(spreads)[:, None])).all(2)
    best = int(are_near.sum(1).argmax()) if best is None else best
    return tuple(np.flatnonzero(are_near[best]).tolist())


def disagreement(
    leading: Float[np.ndarray, "chains draws K words"], averaged: Sequence[int]
) -> list[str]:
    """A warning if several chains disagree on the probabilities of any topic's leading words."""
    chains, draws, num_topics, _ = leading.shape
    if chains == 1 or draws < FEWEST_DRAWS:
        return []
    with np.errstate(invalid="ignore", divide="ignore"):
        r_hat = np.where(np.ptp(leading, (0, 1)) > 0, rank_r_hat(leading), 1).mean(1)
    # Few draws make R-hat itself noisy.
    if not (apart := r_hat > LARGEST_R_HAT + 1 / draws).any():
        return []
    listed = ", ".join(map(str, averaged or range(chains)))
    return [
        f"the {chains} chains disagree on {apart.sum()} of {num_topics} topics (R-hat up to "
        f"{r_hat.max():.2f}, for topic {r_hat.argmax()}), so the result, from "
        f"chain{'s' * (len(averaged) != 1)} {listed}, is one mode of several; "
        "try a longer run or fewer topics"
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
