"""Least squares of every topic's proportions on one design, pooled over draws of those."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from scipy.linalg import solve_triangular
from scipy.special import stdtrit

NEGLIGIBLE = 1e-7
PAIRED_CLUSTERS = 2000  # where more than these matter, Student's distribution is the normal
MOST_UNSEEN = 0.1  # the share of an estimate's variance that may rest on lone clusters


class Estimates(NamedTuple):
    """For each contrast and topic. Where no error can be estimated, all but the first are NaN."""

    estimate: Float[np.ndarray, "contrasts K"]
    std_error: Float[np.ndarray, "contrasts K"]
    low: Float[np.ndarray, "contrasts K"]
    high: Float[np.ndarray, "contrasts K"]


class Regression(NamedTuple):
    """All is in the orthonormal basis Q of the design X = QR, where least squares is Qᵀθ.

    Attributes:
        weights: Q, with the correction for each cluster's pull on the fit.
        groups: numbers the documents' clusters, which are taken to be independent.
        unknown: directions that one cluster alone decides, and whose error nothing shows.
    """

    q: Float[np.ndarray, "D P"]
    r: Float[np.ndarray, "P P"]
    weights: Float[np.ndarray, "D P"]
    groups: Int[np.ndarray, " D"]
    coefficients: Float[np.ndarray, "P K"]
    covariance: Float[np.ndarray, "K P P"]
    unknown: Float[np.ndarray, "directions P"]

    @classmethod
    def of(
        cls,
        x: Float[np.ndarray, "D P"],
        mean: Float[np.ndarray, "D K"] | None,
        draws: Iterable[Float[np.ndarray, "D K"]],
        groups: Int[np.ndarray, " D"] | None,
    ) -> Self:
        """Rubin's rules: the mean variance within a draw, plus the variance among the draws.

        The estimate is at the exact ``mean`` where that is known, and else at the draws' own.
        The variance within a draw is the sandwich with Bell and McCaffrey's correction, which
        for single documents is HC2.
        """
        q, r = np.linalg.qr(x)
        num_docs, size = q.shape
        weights, unknown = _of_documents(q) if groups is None else _of_clusters(q, groups)
        if groups is not None:
            places = (groups[:, None] * size + np.arange(size)).ravel()
            scores_of = sp.csr_matrix((weights.ravel(), (places, np.arange(num_docs).repeat(size))))
        each, within, squares = [], np.zeros(()), np.zeros(())
        for theta in draws:
            each.append(q.T @ theta)
            residuals = theta - q @ each[-1]
            if groups is None:
                squares = squares + residuals**2
            else:
                scores = (scores_of @ residuals).T.reshape(theta.shape[1], -1, size)
                within = within + scores.swapaxes(1, 2) @ scores
        if groups is None:
            within = np.array([(weights.T * of_topic) @ weights for of_topic in squares.T])
            groups = np.arange(num_docs)
        coefficients, count = np.mean(each, 0) if mean is None else q.T @ mean, len(each)
        shifts = (np.array(each) - coefficients).T
        among = shifts @ shifts.swapaxes(1, 2) * ((count + 1) / (count - 1) if mean is None else 1)
        return cls(q, r, weights, groups, coefficients, (within + among) / count, unknown)

    def estimates(self, contrasts: Float[np.ndarray, "contrasts P"], level: float) -> Estimates:
        """Of combinations of the design's coefficients, with Student's intervals."""
        rows = solve_triangular(self.r, contrasts.T, trans="T").T
        estimate = rows @ self.coefficients
        error = np.sqrt(((rows @ self.covariance) * rows).sum(-1).clip(0)).T
        # A small part that shows no error of its own is taken to be as noisy as the rest.
        unseen = ((rows @ self.unknown.T) ** 2).sum(1) / np.maximum((rows**2).sum(1), 1e-300)
        error /= np.sqrt(np.where(unseen <= MOST_UNSEEN, 1 - unseen, np.nan))[:, None]
        reach = stdtrit([*map(self._freedom, rows)], (1 + level) / 2)[:, None] * error
        return Estimates(estimate, error, estimate - reach, estimate + reach)

    def _freedom(self, row: Float[np.ndarray, " P"]) -> float:
        """Bell and McCaffrey's degrees of freedom, which are few if few clusters matter.

        They are (tr M)² / tr M², where M = diag(own) − BBᵀ is the covariance that the clusters'
        scores would have if all documents were independent and equally noisy.
        """
        weights = self.weights @ row
        b = sp.csr_matrix((weights, (self.groups, np.arange(len(weights))))) @ self.q
        own, shared = np.bincount(self.groups, weights**2), (b**2).sum(1)
        heaviest = np.argsort(shared)[-PAIRED_CLUSTERS:]
        between = ((b[heaviest].T @ b[heaviest]) ** 2).sum() - (shared[heaviest] ** 2).sum()
        squares = ((own - shared) ** 2).sum() + between
        return max((own - shared).sum() ** 2 / squares, 1) if squares > 0 else 1


def _of_documents(q: Float[np.ndarray, "D P"]) -> tuple[np.ndarray, np.ndarray]:
    """Each residual's weight, raised by as much as its own pull on the fit has shrunk it."""
    left = 1 - (q**2).sum(1)
    return q / np.sqrt(np.where(left > NEGLIGIBLE, left, np.inf))[:, None], q[left <= NEGLIGIBLE]


def _of_clusters(
    q: Float[np.ndarray, "D P"], groups: Int[np.ndarray, " D"]
) -> tuple[np.ndarray, np.ndarray]:
    weights, unknown = np.empty_like(q), []
    for rows in np.split(np.argsort(groups), np.bincount(groups).cumsum()[:-1]):
        _, pulls, directions = np.linalg.svd(q[rows], full_matrices=False)
        left = 1 - pulls**2
        raised = directions.T / np.sqrt(np.where(left > NEGLIGIBLE, left, np.inf))
        weights[rows] = q[rows] @ raised @ directions
        unknown.append(directions[left <= NEGLIGIBLE])
    return weights, np.vstack(unknown)
