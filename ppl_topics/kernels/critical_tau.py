"""The exponent of tempered EM below which topics merge."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float

POWER_ITERATIONS = 4
CRITICAL_RANGE = (0.6, 0.9)


def critical_tau(
    counts: sp.csr_matrix, num_topics: int, sum_over_processes: Callable[..., np.ndarray]
) -> float:
    """Roughly the lowest τ at which tempered EM keeps K topics of this corpus apart.

    Where all topics are equal, a sweep multiplies a small difference between them by
    τ (1 + σ), for each singular value σ of n[d,v] / √(n[d] n[v]). K topics need the first K
    directions to grow, so τ must exceed 1 / (1 + σ_K). Power iteration estimates σ_K.
    """
    if num_topics > min(int(sum_over_processes(counts.shape[0])), counts.shape[1]):
        return CRITICAL_RANGE[1]
    single = sp.csr_matrix(
        (counts.data.astype(np.float32), counts.indices, counts.indptr), counts.shape
    )
    per_doc = _inverse(np.ravel(counts.sum(1)))
    per_word = np.sqrt(_inverse(sum_over_processes(np.ravel(counts.sum(0)))))

    width = min(num_topics + 10, counts.shape[1])
    image = np.random.default_rng(0).standard_normal((counts.shape[1], width), np.float32)
    for _ in range(POWER_ITERATIONS):
        basis, _ = _orthonormal(image)
        own_part = single.T @ (per_doc * (single @ (per_word * basis)))
        image = per_word * sum_over_processes(own_part)
    sigma = np.sqrt(_orthonormal(image)[1][-num_topics])
    return round(float(np.clip(1 / (1 + sigma), *CRITICAL_RANGE)), 3)


def _inverse(totals: Float[np.ndarray, " n"]) -> Float[np.ndarray, "n 1"]:
    return (1 / np.where(totals > 0, totals, 1)).astype(np.float32)[:, None]


def _orthonormal(
    columns: Float[np.ndarray, "V n"],
) -> tuple[Float[np.ndarray, "V n"], Float[np.ndarray, " n"]]:
    """Find a basis of the columns and their singular values, smallest first. QR is slower."""
    precise = columns.astype(float)
    squares, rotation = np.linalg.eigh(precise.T @ precise)
    lengths = np.sqrt(np.maximum(squares, 1e-12 * squares[-1]))
    return columns @ (rotation / lengths).astype(np.float32), lengths
