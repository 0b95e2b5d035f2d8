"""Least squares of every topic's proportions on one design, pooled over draws of those."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from scipy.linalg import solve_triangular
from scipy.special import stdtrit

NEGLIGIBLE = 1e-7
PAIRED_CLUSTERS = 2000  # with more clusters than this, Student's distribution is the normal
MOST_UNSEEN = 0.1  # the share of an estimate's variance that may rest on lone clusters


class Estimates(NamedTuple):
    """An estimate for each contrast and topic. An error that cannot be estimated is NaN."""

    estimate: Float[np.ndarray, "contrasts K"]
    std_error: Float[np.ndarray, "contrasts K"]
    low: Float[np.ndarray, "contrasts K"]
    high: Float[np.ndarray, "contrasts K"]


class Regression(NamedTuple):
    """A regression in the orthonormal basis Q of the design X = QR, where least squares is Qᵀθ.

    Attributes:
        weights: Q, with Bell and McCaffrey's correction, which for single documents is HC2.
        groups: numbers the documents' clusters, which are taken to be independent.
        unknown: directions that one cluster alone decides, and whose error nothing shows.
        each: the coefficients of each draw so far.
        scatter: the draws' sum of :meth:`_scatter`, from which their covariance follows.
        undrawn: the covariance that draws would add, where means have stood in for them.
    """

    q: Float[np.ndarray, "D P"]
    r: Float[np.ndarray, "P P"]
    weights: Float[np.ndarray, "D P"]
    groups: Int[np.ndarray, " D"]
    unknown: Float[np.ndarray, "directions P"]
    each: tuple[Float[np.ndarray, "P K"], ...] = ()
    scatter: Any = 0.0
    undrawn: Any = 0.0

    @classmethod
    def on(cls, x: Float[np.ndarray, "D P"], groups: Int[np.ndarray, " D"] | None) -> Self:
        """Begin a regression that has no draws yet. Without ``groups``, a document is a cluster."""
        q, r = np.linalg.qr(x)
        weights, unknown = _of_documents(q) if groups is None else _of_clusters(q, groups)
        return cls(q, r, weights, np.arange(len(q)) if groups is None else groups, unknown)

    @property
    def is_clustered(self) -> bool:
        return bool(self.groups.max() + 1 < len(self.groups))

    def with_draw(self, theta: Float[np.ndarray, "D K"]) -> Self:
        coefficients = self.q.T @ theta
        scatter = self.scatter + self._scatter(theta - self.q @ coefficients)
        return self._replace(each=(*self.each, coefficients), scatter=scatter)

    def with_variance(self, variance: Float[np.ndarray, "D K"]) -> Self:
        """Allow for each document's own variance about the means that were given as draws."""
        return self._replace(undrawn=grams(self.q, variance))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One regression from those of several blocks of topics."""
        each = tuple(map(np.hstack, zip(*(part.each for part in parts), strict=True)))
        scatter = np.concatenate([part._covariances(part.scatter) for part in parts])
        undrawn = np.concatenate([part.undrawn for part in parts])
        return parts[0]._replace(each=each, scatter=scatter, undrawn=undrawn)

    def with_residuals(
        self, mean: Float[np.ndarray, "D K"], fitted: Float[np.ndarray, "D K"]
    ) -> Self:
        """Measure the scatter of the draws' ``mean`` from another model's ``fitted`` values."""
        change = self._scatter(mean - fitted) - self._scatter(mean - self.q @ (self.q.T @ mean))
        scatter = self._covariances(self.scatter) + len(self.each) * self._covariances(change)
        return self._replace(scatter=scatter)

    def in_basis(self, x: Float[np.ndarray, "rows P"]) -> Float[np.ndarray, "rows P"]:
        return solve_triangular(self.r, x.T, trans="T").T

    def estimates(self, contrasts: Float[np.ndarray, "contrasts P"], level: float) -> Estimates:
        """Estimate combinations of the design's coefficients, with Student's intervals."""
        rows = self.in_basis(contrasts)
        estimate = rows @ np.mean(self.each, 0)
        error, reach = self.uncertainty(rows, rows[None], level)
        return Estimates(estimate, error, estimate - reach, estimate + reach)

    def uncertainty(
        self, rows: Float[np.ndarray, "n P"], slopes: Float[np.ndarray, "#K n P"], level: float
    ) -> tuple[Float[np.ndarray, "n K"], Float[np.ndarray, "n K"]]:
        """The standard error and half the interval of estimates at ``rows``, by Rubin's rules.

        ``slopes`` are the estimates' derivatives in each topic's coefficients. The variance is
        the mean one within a draw, plus that among the draws. Each part has its own degrees of
        freedom, and Satterthwaite's rule joins them. With many clusters that gives Rubin's.
        """
        count, covariances = len(self.each), self._covariances(self.scatter)
        within = ((slopes @ covariances) * slopes).sum(-1).clip(0).T / count
        among = (1 + 1 / count) * (slopes @ np.transpose(self.each)).var(-1, ddof=1).T
        # What was not drawn counts within the draws and again among them, where it adds no noise.
        known = ((slopes @ np.broadcast_to(self.undrawn, covariances.shape)) * slopes).sum(-1).T
        # A small part that shows no error of its own is taken to be as noisy as the rest.
        unseen = ((rows @ self.unknown.T) ** 2).sum(1) / np.maximum((rows**2).sum(1), 1e-300)
        seen = np.where(unseen <= MOST_UNSEEN, 1 - unseen, np.nan)[:, None]
        total = within + among + 2 * known
        error, total = np.sqrt(total / seen), np.maximum(total, 1e-300)
        of_clusters = np.array([self._freedom(row) for row in rows])[:, None]
        drawn, exact = among / total, known / total
        freedom = 1 / (drawn**2 / (count - 1) + (1 - drawn - exact) ** 2 / of_clusters)
        return error, stdtrit(freedom, (1 + level) / 2) * error

    def _scatter(self, residuals: Float[np.ndarray, "D K"]) -> np.ndarray:
        """The clusters' sandwich, K x P x P. Without clusters, the squared residuals suffice."""
        if not self.is_clustered:
            return residuals**2
        (num_docs, size), num_groups = self.weights.shape, self.groups.max() + 1
        places = (self.groups[:, None] * size + np.arange(size)).ravel()
        summing = sp.csc_matrix((self.weights.ravel(), places, size * np.arange(num_docs + 1)))
        scores = (summing @ residuals).T.reshape(-1, num_groups, size)
        return scores.swapaxes(1, 2) @ scores

    def _covariances(self, scatter: np.ndarray) -> Float[np.ndarray, "K P P"]:
        """The sandwich is linear in squared residuals, so one serves all the draws."""
        return grams(self.weights, scatter) if scatter.ndim == 2 else scatter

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


def grams(
    x: Float[np.ndarray, "D P"], by_topic: Float[np.ndarray, "D K"]
) -> Float[np.ndarray, "K P P"]:
    """Σ_d by_topic[d,k] x[d] x[d]ᵀ."""
    return np.array([(x.T * column) @ by_topic for column in x.T]).T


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
