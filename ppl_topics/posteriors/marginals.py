"""Intervals for each entry of a Dirichlet-distributed matrix, from samples of its counts."""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import betainc, betaincinv

from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.posteriors.base import Interval

BYTES_AN_ENTRY = 300  # the sums, and the tables that finding the quantiles takes
SMALLEST = 1e-300
PRECISION = 1e-7  # of a quantile's logarithm


class Marginals:
    """Each entry is a mixture of Betas, one for each sample. This keeps two, by their moments.

    One is for the samples in which the entry's count is zero, and one for the rest. Under a
    sparse prior the first has its mass many powers of ten below the second, and a single Beta
    with their joint mean and variance would put its lower end above most of that mass.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._sums = np.zeros((2, 3, *shape))  # for each kind of sample: 1, E x and E x²

    def add(self, counts: Int[np.ndarray, "rows n"], prior: Float[AnyArray, "*rows n"]) -> None:
        own = counts + np.asarray(prior, float)
        total = own.sum(-1, keepdims=True)
        mean = own / total
        square = mean * (own + 1) / (total + 1)
        for sums, is_of_kind in zip(self._sums, (counts == 0, counts > 0), strict=True):
            for sum_, value in zip(sums, (1, mean, square), strict=True):
                np.add(sum_, value, out=sum_, where=is_of_kind)

    def interval(self, low: float, high: float) -> Interval:
        if self._sums.shape[-1] == 1:
            return Interval(*np.ones((2, *self._sums.shape[2:])))
        samples = self._sums[:, 0]
        # An entry that has samples of one kind only takes them for both.
        sums = np.where(samples[:, None] > 0, self._sums, self._sums[::-1])
        mean, square = sums[:, 1] / sums[:, 0], sums[:, 2] / sums[:, 0]
        size = (mean - square) / np.maximum(square - mean**2, SMALLEST)
        shapes = samples[0] / samples.sum(0), mean * size, (1 - mean) * size
        return Interval(_quantile(low, *shapes), _quantile(high, *shapes))


def _quantile(
    level: float,
    zero_share: Float[np.ndarray, "rows n"],
    a: Float[np.ndarray, "2 rows n"],
    b: Float[np.ndarray, "2 rows n"],
) -> Float[np.ndarray, "rows n"]:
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
