"""Intervals for each entry of a Dirichlet-distributed matrix, from samples of its counts."""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import betainc, betaincinv

from ppl_topics.kernels.arrays import CACHED_NUMBERS, AnyArray, blocks_of
from ppl_topics.posteriors.base import Interval

BYTES_AN_ENTRY = 100  # the sums, the two ends, and the tables of a chain
SMALLEST = 1e-300
PRECISION = 1e-7  # of a quantile's logarithm


class Marginals:
    """Each entry is a mixture of Betas, one for each sample. This keeps two, by their moments.

    One is for the samples in which the entry's count is zero, and one for the rest. Under a
    sparse prior the first has its mass many powers of ten below the second, and a single Beta
    with their joint mean and variance would put its lower end above most of that mass.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._samples, self._occupied = 0, np.zeros(shape, np.int32)
        self._sums = np.zeros((2, 2, *shape))  # for each kind of sample: E x and E x²
        # While the prior stays the same, the sums for counts of zero need only a number a row.
        self._prior: np.ndarray = np.zeros(())
        self._pending = np.zeros((2, shape[0], 1))

    def add(self, counts: Int[np.ndarray, "rows n"], prior: Float[AnyArray, "*rows n"]) -> None:
        if not np.array_equal(prior, self._prior):
            self._add_pending()
            self._prior = np.array(prior, float)
        at = np.nonzero(counts)
        own, priors = counts[at], np.broadcast_to(self._prior, counts.shape)
        of_priors = (self._prior * np.ones(counts.shape[1])).sum(-1)
        totals = np.bincount(at[0], own, len(counts)) + of_priors
        scales = np.array([1 / totals, 1 / (totals * (totals + 1))])
        self._samples += 1
        self._occupied[at] += 1
        self._pending += scales[..., None]
        # The pending sums take every count for zero, so these entries give their part back.
        for sums, sign, x in zip(self._sums, (-1, 1), (priors[at], priors[at] + own), strict=True):
            sums[0][at] += sign * x * scales[0, at[0]]
            sums[1][at] += sign * x * (x + 1) * scales[1, at[0]]

    def interval(self, low: float, high: float) -> Interval:
        self._add_pending()
        ends, (rows, columns) = np.ones((2, *self._occupied.shape)), self._occupied.shape
        for block in blocks_of(np.full(columns * (columns > 1), rows), CACHED_NUMBERS):
            occupied, sums = self._occupied[:, block].ravel(), self._sums[..., block]
            samples, sums = np.array([self._samples - occupied, occupied]), sums.reshape(2, 2, -1)
            moments = sums / np.maximum(samples, 1)[:, None]
            # An entry that has samples of one kind only takes them for both.
            mean, square = np.where(samples[:, None] > 0, moments, moments[::-1]).swapaxes(0, 1)
            size = (mean - square) / np.maximum(square - mean**2, SMALLEST)
            mixtures = np.vstack([samples[0] / self._samples, mean * size, (1 - mean) * size])
            distinct, places = _distinct(mixtures)
            for end, level in zip(ends, (low, high), strict=True):
                found = _quantile(level, distinct[0], distinct[1:3], distinct[3:])
                end[:, block] = found[places].reshape(rows, -1)
        return Interval(*ends)

    def _add_pending(self) -> None:
        if self._pending.any():
            self._sums[0, 0] += self._prior * self._pending[0]
            self._sums[0, 1] += self._prior * (self._prior + 1) * self._pending[1]
            self._pending[:] = 0


def _distinct(
    columns: Float[np.ndarray, "5 n"],
) -> tuple[Float[np.ndarray, "5 distinct"], Int[np.ndarray, " n"]]:
    """The columns that differ within six digits, and the place of each column among them.

    Quantiles are slow, and short documents of one length have most of theirs in common.
    """
    digits = columns.view(np.int64) >> 32
    # Any order is right, and this one brings equal columns together with a single sort.
    order = np.argsort(digits.sum(0) + (digits[1] << 31))
    is_new = np.append(True, np.diff(digits[:, order]).any(0))
    places = np.empty_like(order)
    places[order] = is_new.cumsum() - 1
    return columns[:, order[is_new]], places


def _quantile(
    level: float,
    zero_share: Float[np.ndarray, " n"],
    a: Float[np.ndarray, "2 n"],
    b: Float[np.ndarray, "2 n"],
) -> Float[np.ndarray, " n"]:
    """The quantile of a mixture lies between those of its two parts."""
    from scipy.optimize.elementwise import find_root

    def excess(log_x: np.ndarray, share: np.ndarray, *shapes: np.ndarray) -> np.ndarray:
        zero, other = (betainc(*part, np.exp(log_x)) for part in (shapes[::2], shapes[1::2]))
        return share * zero + (1 - share) * other - level

    found, mixed = betaincinv(a[0], b[0], level), (zero_share > 0) & (zero_share < 1)
    ends = np.sort([found[mixed], betaincinv(a[1][mixed], b[1][mixed], level)], axis=0)
    given = zero_share[mixed], *a[:, mixed], *b[:, mixed]
    bracket = tuple(np.log(np.maximum(ends, SMALLEST)))
    root = find_root(excess, bracket, args=given, tolerances={"xatol": PRECISION})
    found[mixed] = np.where(root.success, np.exp(root.x), ends[0])  # which has underflowed
    return np.where(found > SMALLEST, found, 0)
