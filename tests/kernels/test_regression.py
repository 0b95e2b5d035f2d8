"""The updates of DMR's coefficients, against SciPy's optimiser and against quadrature."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import digamma, gammaln

from ppl_topics.kernels import regression
from ppl_topics.kernels.arrays import to_device
from ppl_topics.kernels.doc_priors import RegressedPrior
from ppl_topics.kernels.pooled_prior import PooledPrior
from ppl_topics.kernels.sparse_counts import SparseCounts
from ppl_topics.runtime.placement import Placement

DOCS, TOPICS, SIGMA = 50, 3, 1.5
RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(DOCS), RNG.integers(2, size=DOCS) - 0.5, RNG.normal(0, 0.5, DOCS)])
TRUE_ALPHA = np.exp(X @ RNG.normal(size=(3, TOPICS)))
COUNTS = np.array([RNG.multinomial(15, RNG.dirichlet(alpha)) for alpha in TRUE_ALPHA])


def laid_out(counts):
    return Placement(sp.csr_matrix(counts), counts.shape[1]).laid_out


def log_normaliser(alpha):
    return gammaln(alpha.sum(-1)) - gammaln(alpha).sum(-1)


def evidence(alpha, counts=COUNTS):
    return (log_normaliser(alpha) - log_normaliser(alpha + counts)).sum(-1)


def with_prior(likelihood):
    def objective(flat):
        coefficients = np.reshape(flat, (TOPICS, -1))
        return likelihood(np.exp(X @ coefficients.T)) - (coefficients**2).sum() / (2 * SIGMA**2)

    best = minimize(lambda flat: -objective(flat), np.zeros(TOPICS * X.shape[1]), tol=1e-9).x
    return objective, best.reshape(TOPICS, -1)


@pytest.mark.parametrize("first", [-6.0, 0.0, 3.0])
def test_the_m_step_finds_the_maximum(first):
    gamma = TRUE_ALPHA + COUNTS
    mean_log = digamma(gamma) - digamma(gamma.sum(1, keepdims=True))
    best = with_prior(lambda alpha: log_normaliser(alpha).sum() + (alpha * mean_log).sum())[1]
    start = np.tile([first, 0, 0], (TOPICS, 1))
    found = jax.jit(regression.newton_coefficients)(laid_out(COUNTS), X, start, mean_log, SIGMA)
    np.testing.assert_allclose(found, best, atol=3e-3)


def test_a_samplers_steps_never_lose_and_reach_the_maximum():
    objective, best = with_prior(evidence)
    step, terms_of = jax.jit(regression.minka_coefficients), jax.jit(regression.terms_of)
    data = laid_out(COUNTS)
    path = [jnp.tile(jnp.array([-4.0, 0, 0]), (TOPICS, 1))]
    for _ in range(300):
        path.append(step(data, X, path[-1], terms_of(data, X, path[-1], COUNTS), SIGMA))
    assert np.diff([objective(np.asarray(one, float)) for one in path]).min() > -1e-4
    np.testing.assert_allclose(path[-1], best, atol=3e-3)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_pooling_equal_rows_changes_no_step(is_sparse):
    tokens, key = Placement(sp.csr_matrix(COUNTS), TOPICS).tokens, jax.random.key(0)
    first = np.random.default_rng(1).normal(size=(TOPICS, 3))
    plain = RegressedPrior.at(*map(to_device, (X.round(), first, SIGMA)))
    pooled = PooledPrior.of(plain)
    assert len(pooled.distinct) < DOCS / 10

    @jax.jit
    def steps(prior):
        counts = jnp.array(COUNTS, jnp.int32)
        if is_sparse:
            counts = jax.tree.map(jnp.asarray, SparseCounts.empty(COUNTS.sum(1), TOPICS)).holding(
                counts
            )
        stepped = prior.stepped(tokens, counts)
        return stepped.redrawn(tokens, counts, stepped.step_scale(tokens), key).alpha

    np.testing.assert_allclose(steps(pooled), steps(plain), rtol=1e-4)


@pytest.mark.slow
def test_the_chain_of_coefficients_has_nearly_their_posterior():
    counts = np.column_stack([COUNTS[:, 0], COUNTS[:, 1:].sum(1)])
    grid = np.stack(np.meshgrid(*[np.linspace(-3, 4, 100)] * 2), -1).reshape(-1, 2)
    logs = evidence(np.exp(grid)[:, None], counts) - (grid**2).sum(1) / (2 * SIGMA**2)
    weights = np.exp(logs - logs.max())
    mean = np.average(grid, 0, weights)
    spread = np.sqrt(np.average((grid - mean) ** 2, 0, weights))
    data, x = laid_out(counts), X[:, :1]
    root = regression.langevin_root(data, x, jnp.array(mean[:, None]), SIGMA)

    def step(at, key):
        terms = regression.terms_of(data, x, at, jnp.array(counts))
        at = regression.langevin_coefficients(data, x, at, terms, SIGMA, root, key)
        return at, at[:, 0]

    keys = jax.random.split(jax.random.key(0), (600, 1200))  # an error of 0.02 spreads
    chains = jax.vmap(lambda own: jax.lax.scan(step, jnp.array(mean[:, None]), own)[1])(keys)
    drawn = np.reshape(chains[:, 200:], (-1, 2))
    assert (np.abs(drawn.mean(0) - mean) < 0.1 * spread).all()
    np.testing.assert_allclose(drawn.std(0), spread, rtol=0.15)


def test_the_langevin_root_whitens_the_curvature():
    data, alpha = laid_out(COUNTS), np.ones((DOCS, TOPICS))
    root = np.asarray(regression.langevin_root(data, jnp.array(X), jnp.zeros((TOPICS, 3)), SIGMA))
    gain = digamma(COUNTS.sum(1) + alpha.sum(1)) - digamma(alpha.sum(1))
    curvature = (X.T * gain) @ X + np.eye(3) * (1 / SIGMA**2 + regression.LEAST_CURVATURE)
    np.testing.assert_allclose(root[0] @ curvature @ root[0].T, np.eye(3), atol=1e-4)


def test_a_langevin_step_calls_no_lapack_whose_batches_could_wait_for_each_other():
    data, x, at = laid_out(COUNTS), jnp.array(X), jnp.zeros((TOPICS, 3))
    terms = regression.terms_of(data, x, at, jnp.array(COUNTS))
    root = regression.langevin_root(data, x, at, SIGMA)
    step = jax.jit(regression.langevin_coefficients)
    assert "lapack" not in step.lower(data, x, at, terms, SIGMA, root, jax.random.key(0)).as_text()
