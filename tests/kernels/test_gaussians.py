"""The kernels of the Gaussian factors, against dense algebra in float64."""

import jax
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import softmax

from ppl_topics.kernels import covariances, native
from ppl_topics.kernels.arrays import to_device
from ppl_topics.kernels.layouts import lay_out
from ppl_topics.kernels.logit_prior import LogitPrior, RegressedLogitPrior
from ppl_topics.kernels.paths import Star, Walk

STEPS = np.arange(7)


@pytest.mark.parametrize("is_double", [False, True])
@pytest.mark.parametrize("kernels", ["jax", *native.available()])
def test_each_document_gets_its_inverse_and_padding_adds_nothing(kernels, is_double, monkeypatch):
    monkeypatch.setenv("PPL_TOPICS_KERNELS", kernels)
    monkeypatch.setattr(covariances, "CPU_BLOCK_FLOATS", 1000)  # so that the last block is short
    rng, near = np.random.default_rng(0), 1e-10 if is_double else 1e-4
    precision, added = (
        np.linalg.inv(np.cov(rng.normal(size=(5, 8)))),
        10 ** rng.uniform(-6, 6, (611, 5)),
    )
    own, shared = rng.normal(size=added.shape), rng.normal(size=5)
    with jax.enable_x64(is_double):
        data = lay_out(sp.csr_matrix(np.ones((600, 3))), 5, rows=611)
        found = covariances.covariances(data, *map(to_device, (precision, added, own, shared)))
        found = jax.device_get(found)
    exact = np.linalg.inv(precision + added[..., None] * np.eye(5))
    assert_allclose(found.variance, np.diagonal(exact, 0, 1, 2), rtol=near)
    assert_allclose(found.of_own, np.einsum("dij,dj->di", exact, own), atol=near)
    assert_allclose(found.of_shared, exact @ shared, atol=near)
    assert_allclose(found.log_det, -np.linalg.slogdet(exact)[1], atol=near)
    assert_allclose(found.total, exact[:600].sum(0), atol=100 * near)


@pytest.mark.parametrize("drift", [1e-5, 0.3])
@pytest.mark.parametrize(
    ("tree", "changes"), [(Walk, np.minimum.outer(STEPS, STEPS)), (Star, np.eye(7))]
)
def test_a_tree_gives_the_dense_posterior(tree, changes, drift):
    rng, prior = np.random.default_rng(0), 4 + drift * changes
    h = 10 ** rng.uniform(-3, 3, 7) * (STEPS != 2)  # One period has no documents.
    y = h * rng.normal(size=7)
    found, exact = tree(4.0, drift).smoothed(h, y), np.linalg.inv(np.linalg.inv(prior) + np.diag(h))
    assert_allclose(found.mean, exact @ y, atol=1e-5)
    assert_allclose(found.variance, np.diag(exact), rtol=1e-4)
    assert_allclose(found.log_ratio, np.linalg.slogdet(np.eye(7) + prior * h)[1], rtol=1e-5)
    root, steps = tree(4.0, drift).split(y)
    assert_allclose(root**2 / 4 + steps @ steps / drift, y @ np.linalg.solve(prior, y), rtol=1e-6)
    towards_root = np.linalg.solve(prior, np.full(7, 4.0))
    unexplained = 4 - 4 * towards_root.sum()
    assert_allclose(found.root_variance, unexplained + towards_root @ exact @ towards_root, 1e-4)


def test_the_chain_of_logits_has_the_posterior_that_weighting_the_prior_gives():
    rng, copies, counts = np.random.default_rng(0), 4000, np.array([4, 0, 1])
    mean, covariance = np.array([0, 1, -1]), np.array([[2, 1.2, 0], [1.2, 1, 0], [0, 0, 1.5]])
    theta = softmax(rng.multivariate_normal(mean, covariance, 200_000), 1)
    weights = np.prod(theta**counts, 1)

    rows = np.full((copies, 3), 1 / 3), np.tile(mean, (copies, 1))
    last = jax.lax.scan(
        lambda prior, key: (prior.given(np.tile(counts, (copies, 1)), key), None),
        LogitPrior.at(*rows, covariance),
        jax.random.split(jax.random.key(0), 150),
    )[0]
    drawn = last.alpha / last.alpha.sum(1, keepdims=True)
    for power in 1, 2:
        assert_allclose((drawn**power).mean(0), weights @ theta**power / weights.sum(), atol=0.01)


def test_with_no_tokens_the_regressed_chain_draws_from_its_prior():
    x, sigma, prior_docs = np.array([[1.0], [1.0], [0.5]]), 2.0, 14
    first = RegressedLogitPrior.at(
        np.full((3, 2), 0.5), np.zeros((3, 2)), np.eye(2), x, sigma, prior_docs
    )

    def step(prior, key):
        prior = prior.given(np.zeros((3, 2), int), key)
        return prior, (prior.precision, prior.mean[:, 0])

    precisions, means = jax.lax.scan(step, first, jax.random.split(jax.random.key(0), 40_000))[1]
    freedom = prior_docs - 3
    assert_allclose(precisions.mean(0), np.eye(2) * freedom / prior_docs, atol=0.03)
    assert_allclose(np.var(means, 0), sigma**2 * prior_docs / (freedom - 3), rtol=0.15)
