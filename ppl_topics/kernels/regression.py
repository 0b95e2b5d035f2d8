"""Updates of λ, where document d has the Dirichlet prior α[d,k] = exp(x[d] · λ[k]).

Each update climbs a likelihood plus the log prior of λ ~ Normal(0, σ²), whose gradient is

    g[k] = Σ_d x[d] α[d,k] (ψ(Σ_j α[d,j]) − ψ(α[d,k]) + E log θ[d,k]) − λ[k] / σ²
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jax.scipy.sparse.linalg import cg
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ppl_topics.kernels.arrays import PRECISION, Scalar
from ppl_topics.kernels.dirichlet import expected_log
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.limits import LOG_ALPHA_RANGE
from ppl_topics.kernels.special import digamma, log_gamma, trigamma

Coefficients = Float[Array, "K P"]
Covariates = Float[Array, "D P"]
ByDocument = Float[Array, "D K"]

MAX_SCORING_STEPS = 40
MAX_SOLVER_STEPS = 30
LARGEST_MOVE = 1.0  # the most that one step may change any log α
STEP_LENGTHS = (0.25, 4.0)  # the shortest and longest step, as multiples of Newton's
LANGEVIN_STEP = 0.5
LEAST_CURVATURE = 4.0  # keeps the noise small where few documents say anything of a coefficient


class Terms(NamedTuple):
    """Minka's bound on the evidence of topic counts is Σ a[d,k] log α[d,k] − b[d] α[d,k], with

    a[d,k] = α[d,k] (ψ(n[d,k] + α[d,k]) − ψ(α[d,k]))      b[d] = ψ(n[d] + Σα[d]) − ψ(Σα[d])
    """

    a: ByDocument
    expected: ByDocument  # b α, which is the mean of a under the prior


def concentration(x: Covariates, coefficients: Coefficients) -> ByDocument:
    """Each document's prior α[d,k] = exp(x[d] · λ[k]), clipped so that it stays finite."""
    return jnp.exp(jnp.clip(_by_document(x, coefficients), *LOG_ALPHA_RANGE))


def log_prior(coefficients: Coefficients, sigma: Scalar) -> Scalar:
    return -((coefficients / sigma) ** 2 / 2 + jnp.log(sigma * math.sqrt(2 * math.pi))).sum()


def newton_coefficients(
    data: DeviceCounts,
    x: Covariates,
    coefficients: Coefficients,
    mean_log: ByDocument,
    sigma: Scalar,
) -> Coefficients:
    """The λ that maximises Σ_d E log Dirichlet(θ[d] | α[d]) + log p(λ), given E log θ.

    It is Newton's method with the Fisher information for a Hessian. A step that would lower the
    objective is halved. Where the true curvature is not the Fisher information's, whole steps
    zigzag or creep, so each has the length that would have been best for the one before.
    """
    tolerance = 30 * float(jnp.finfo(mean_log.dtype).eps) ** 0.5

    def gradient(at: Coefficients, alpha: ByDocument) -> Coefficients:
        slopes = alpha * (digamma(alpha.sum(1, keepdims=True)) - digamma(alpha) + mean_log)
        return _by_covariate(data, x, slopes) - at / sigma**2

    def improve(at: Coefficients, g: Coefficients, length: Scalar) -> tuple[Array, ...]:
        alpha = concentration(x, at)
        direction = _scoring_direction(data, x, alpha, g, sigma)
        move = data.max_over_docs(jnp.abs(_by_document(x, direction)).max(1))
        share = length * LARGEST_MOVE / jnp.maximum(move * jnp.maximum(length, 1), LARGEST_MOVE)
        moved = at + share * direction
        new = concentration(x, moved)
        new_g = gradient(moved, new)
        entries = log_gamma(alpha) - log_gamma(new) + (new - alpha) * mean_log
        rows = log_gamma(new.sum(1)) - log_gamma(alpha.sum(1)) + entries.sum(1)
        gain = data.sum_over_docs(rows) + ((at - moved) * (at + moved)).sum() / (2 * sigma**2)
        # Rounding decides the sign of a short step's gain, while the trapezium rule is exact.
        is_short = share * move < tolerance
        slope, new_slope = (g * direction).sum(), (new_g * direction).sum()
        gains = jnp.where(is_short, slope + new_slope, gain) >= 0
        bends = slope > new_slope
        best = jnp.where(bends, share * slope / jnp.where(bends, slope - new_slope, 1), 1)
        best = jax.lax.stop_gradient(jnp.clip(best, *STEP_LENGTHS))
        at, g = jnp.where(gains, moved, at), jnp.where(gains, new_g, g)
        is_done = is_short & (gains | (length < 0.2))
        return at, g, jnp.where(is_done, 0, jnp.where(gains, best, length / 2))

    def turn(_: Array, carry: tuple[Array, ...]) -> tuple[Array, ...]:
        return jax.lax.cond(carry[2] > 0, improve, lambda *same: same, *carry)

    g = gradient(coefficients, concentration(x, coefficients))
    # A loop of fixed length, unlike one that stops, lets a gradient through.
    first = coefficients, g, jnp.ones((), g.dtype)
    return jax.lax.fori_loop(0, MAX_SCORING_STEPS, turn, first)[0]


def minka_coefficients(
    data: DeviceCounts, x: Covariates, coefficients: Coefficients, terms: Terms, sigma: Scalar
) -> Coefficients:
    """One step that raises the Dirichlet-multinomial evidence of topic counts, plus log p(λ).

    Minka's bound is a Poisson regression for each topic. Its Newton step always gains if it moves
    no log α by more than one.
    """
    g = _evidence_gradient(data, x, coefficients, terms, sigma)
    curvature = _curvature(data, x, terms.expected, sigma)
    return coefficients + _capped(data, x, jnp.linalg.solve(curvature, g[..., None])[..., 0])


def langevin_root(
    data: DeviceCounts, x: Covariates, coefficients: Coefficients, sigma: Scalar
) -> Float[Array, "K P P"]:
    """W such that WᵀW = H⁻¹, where H is the curvature of Minka's bound. It scales a Langevin step.

    The steps then need no solves. Two batched solves at once can each wait for the other's thread
    on a CPU with two cores, and never end.
    """
    alpha = concentration(x, coefficients)
    curvature = _curvature(data, x, alpha * gain_of_length(data, alpha.sum(1))[:, None], sigma)
    identity = jnp.broadcast_to(jnp.eye(x.shape[1], dtype=curvature.dtype), curvature.shape)
    lower = jnp.linalg.cholesky(curvature + LEAST_CURVATURE * identity)
    return solve_triangular(lower, identity, lower=True)


def langevin_coefficients(
    data: DeviceCounts,
    x: Covariates,
    coefficients: Coefficients,
    terms: Terms,
    sigma: Scalar,
    root: Float[Array, "K P P"],
    key: PRNGKeyArray,
) -> Coefficients:
    """A Langevin step, whose chain has nearly the posterior of λ given the topic counts.

    It takes h/2 of the Newton step H⁻¹g, and adds Normal(0, h H⁻¹). No step is rejected, which
    makes the chain's variance too large by at most a seventh. H must stay the same from step to
    step: one that followed λ would push the chain to where H is large.
    """
    g = _evidence_gradient(data, x, coefficients, terms, sigma)
    whitened = jnp.einsum("kpq,kq->kp", root, g, precision=PRECISION) * LANGEVIN_STEP / 2
    white = jax.random.normal(key, g.shape, g.dtype) * LANGEVIN_STEP**0.5
    drift, noise = jnp.einsum(
        "kpq,nkp->nkq", root, jnp.stack([whitened, white]), precision=PRECISION
    )
    return coefficients + _capped(data, x, drift) + noise


def terms_of(
    data: DeviceCounts, x: Covariates, coefficients: Coefficients, counts: Int[Array, "D K"]
) -> Terms:
    alpha = concentration(x, coefficients)
    b = gain_of_length(data, alpha.sum(1))[:, None]
    return Terms(alpha * gains_of_counts(counts, alpha, expected_log(alpha) - b), alpha * b)


def gain_of_length(data: DeviceCounts, total: Float[Array, " D"]) -> Float[Array, " D"]:
    """The term b of Minka's bound, given Σα."""
    return digamma(data.doc_lengths + total) - digamma(total)


def gains_of_counts(counts: Int[Array, "D K"], alpha: ByDocument, before: ByDocument) -> ByDocument:
    """ψ(n + α) − ψ(α), given ``before`` = ψ(α) − ψ(Σn + Σα). Its twin makes E log θ the quicker."""
    return jnp.where(counts > 0, expected_log(counts + alpha) - before, 0)


def _evidence_gradient(
    data: DeviceCounts, x: Covariates, coefficients: Coefficients, terms: Terms, sigma: Scalar
) -> Coefficients:
    return _by_covariate(data, x, terms.a - terms.expected) - coefficients / sigma**2


def _curvature(
    data: DeviceCounts, x: Covariates, weights: ByDocument, sigma: Scalar
) -> Float[Array, "K P P"]:
    # A product for each covariate reads the weights in order, as one for each topic would not.
    weights = jnp.where(data.is_document[:, None], weights, 0)
    grams = jax.lax.map(lambda own: jnp.matmul(x.T * own, weights, precision=PRECISION), x.T)
    return _with_prior(data.across_devices(grams.T), sigma)


def _capped(data: DeviceCounts, x: Covariates, step: Coefficients) -> Coefficients:
    move = data.max_over_docs(jnp.abs(_by_document(x, step)))
    return step * (LARGEST_MOVE / jnp.maximum(move, LARGEST_MOVE))[:, None]


def _scoring_direction(
    data: DeviceCounts, x: Covariates, alpha: ByDocument, g: Coefficients, sigma: Scalar
) -> Coefficients:
    """Solve for F⁻¹g by conjugate gradients: F has (K P)² entries, but a product with it is cheap.

    In one document's log α, the information is diag(α² ψ′(α)) − ψ′(Σα) ααᵀ.
    """
    own, shared = alpha**2 * trigamma(alpha), trigamma(alpha.sum(1, keepdims=True))

    def times_information(change: Coefficients) -> Coefficients:
        moves = _by_document(x, change)
        pulls = own * moves - shared * alpha * (alpha * moves).sum(1, keepdims=True)
        return _by_covariate(data, x, pulls) + change / sigma**2

    typical = data.across_devices(_gram(data, x, own.mean(1)))
    inverse = jnp.linalg.inv(_with_prior(typical, sigma))
    return cg(
        times_information,
        g,
        tol=1e-2,
        maxiter=MAX_SOLVER_STEPS,
        M=lambda residual: jnp.matmul(residual, inverse, precision=PRECISION),
    )[0]


def _with_prior(curvature: Float[Array, "*K P P"], sigma: Scalar) -> Float[Array, "*K P P"]:
    """Add the prior's curvature, and a margin for rounding that keeps the sum positive definite."""
    return curvature + jnp.eye(curvature.shape[-1]) * (
        1 / sigma**2 + 10 * jnp.finfo(curvature.dtype).eps * curvature
    )


def _by_document(x: Covariates, coefficients: Coefficients) -> ByDocument:
    """The product x[d] · λ[k], for each document and topic."""
    return jnp.matmul(x, coefficients.T, precision=PRECISION)


def _by_covariate(data: DeviceCounts, x: Covariates, weights: ByDocument) -> Coefficients:
    """The sum Σ_d weights[d,k] x[d], over the documents of all devices."""
    weights = jnp.where(data.is_document[:, None], weights, 0)
    return data.across_devices(jnp.matmul(weights.T, x, precision=PRECISION))


def _gram(data: DeviceCounts, x: Covariates, weights: Float[Array, " D"]) -> Float[Array, "P P"]:
    """Σ_d weights[d] x[d] x[d]ᵀ, over this device's documents."""
    return jnp.matmul(x.T * jnp.where(data.is_document, weights, 0), x, precision=PRECISION)
