"""Prevalence as a softmax of a design, so that it stays between 0 and 1 and sums to 1."""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ppl_topics.analysis.regression import Estimates, Regression, grams

MOST_STEPS, TOLERANCE = 2000, 1e-9
RIDGE = 1e-9  # keeps the coefficients of a topic that some category never uses finite


class Trend(NamedTuple):
    """E θ[d] = softmax(x[d] B), fitted by the multinomial quasi-likelihood of the proportions.

    That fit depends on the proportions only through Xᵀθ, as least squares does. So the variance
    of a topic's log odds follows from that of its regression, by the inverse of its information.

    Attributes:
        regression: the least-squares regression on the same design, with this fit's residuals.
        coefficients: B, in that regression's orthonormal basis.
        information: Qᵀ diag(p (1 − p)) Q, for each topic.

    Reference: Papke and Wooldridge, Econometric methods for fractional response variables, 1996.
    """

    regression: Regression
    coefficients: Float[np.ndarray, "P K"]
    information: Float[np.ndarray, "K P P"]

    @classmethod
    def of(cls, regression: Regression, mean: Float[np.ndarray, "D K"]) -> Self:
        q = regression.q
        coefficients = _softmax_coefficients(q, mean)
        fitted = softmax(q @ coefficients, axis=1)
        information = grams(q, fitted * (1 - fitted) + RIDGE)
        return cls(regression.with_residuals(mean, fitted), coefficients, information)

    def estimates(self, x: Float[np.ndarray, "values P"], level: float) -> Estimates:
        """Estimate with Wilson's interval. One in log odds would reach 1 for an absent topic."""
        rows = self.regression.in_basis(x)
        estimate = softmax(rows @ self.coefficients, axis=1)
        slopes = np.linalg.solve(self.information, rows.T).swapaxes(1, 2)
        error, reach = self.regression.uncertainty(rows, slopes, level)
        variance = estimate * (1 - estimate)
        pull = variance * reach**2  # z² / n, for the n draws that would tell a share as well
        centre, half = estimate + pull / 2, np.sqrt(pull * variance + pull**2 / 4)
        low, high = (np.clip((centre + side * half) / (1 + pull), 0, 1) for side in (-1, 1))
        return Estimates(estimate, variance * error, low, high)


def _softmax_coefficients(
    q: Float[np.ndarray, "D P"], theta: Float[np.ndarray, "D K"]
) -> Float[np.ndarray, "P K"]:
    """Fit B by L-BFGS. For speed, equal rows are merged and topics scaled to a like curvature."""
    rows, sizes = np.unique(q.round(12), axis=0, return_counts=True)
    totals, shares = q.T @ theta, theta.mean(0) + RIDGE
    first, scale = np.outer(q.sum(0), np.log(shares)), shares**-0.5

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        moves = flat.reshape(first.shape) * scale
        logits = rows @ (first + moves)
        logs = log_softmax(logits, axis=1)
        value = sizes @ (logits - logs)[:, 0] - (totals * (first + moves)).sum()
        slope = rows.T @ (sizes[:, None] * np.exp(logs)) - totals + RIDGE * moves
        return value + RIDGE * (moves**2).sum() / 2, (slope * scale).ravel()

    options = {"maxiter": MOST_STEPS, "ftol": 0, "gtol": TOLERANCE}
    best = minimize(loss, np.zeros(first.size), jac=True, method="L-BFGS-B", options=options)
    return first + best.x.reshape(first.shape) * scale
