"""The sweep in every layout, the special functions and the prior updates."""

import jax
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
import scipy.special
import scipy.stats
from numpy.testing import assert_allclose

from ppl_topics.kernels import special
from ppl_topics.kernels.arrays import to_device
from ppl_topics.kernels.layouts import lay_out
from ppl_topics.kernels.layouts.blocked import Rows
from ppl_topics.kernels.limits import PRIOR_FLOOR
from ppl_topics.kernels.priors import minka_prior, newton_prior
from ppl_topics.kernels.sweep import sweep, sweep_from_logs
from tests import reference

newton = jax.jit(newton_prior, static_argnames=("symmetric", "bounds"))


def random_problem(num_docs, num_words, num_topics, spread=1.0):
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.8, (num_docs, num_words)) * rng.choice([0.5, 1], (num_docs, num_words))
    counts[0, 0] = 3
    counts[1:2], counts[:, 1:2] = 0, 0
    log_a, log_b = (spread * rng.normal(size=(n, num_topics)) for n in counts.shape)
    return counts, log_a.astype(np.float32).astype(float), log_b.astype(np.float32).astype(float)


def assert_sweep_equal(found, wanted, tolerance):
    for ours, theirs in zip(found, wanted, strict=True):
        assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    "shape", [(9, 90, 4), (1, 9, 3), (9, 1, 3), (5, 6, 1), (4, 4, 70), (2, 700, 3)]
)
def test_sweep_equals_the_dense_equations(shape, each_layout):
    counts, log_a, log_b = random_problem(*shape)
    data = lay_out(sp.csr_matrix(counts), shape[2])
    found = sweep(data, to_device(np.exp(log_a)), to_device(np.exp(log_b)))
    assert_sweep_equal(found, reference.expected_counts(counts, log_a, log_b), 2e-5)


@pytest.mark.parametrize("spread", [1, 2000], ids=["ordinary", "underflowing"])
@pytest.mark.optimised
def test_sweep_from_logs_is_exact_over_many_blocks(spread, each_layout, float64, monkeypatch):
    monkeypatch.setattr("ppl_topics.kernels.layouts.definitions.BLOCK_FLOATS", 100)
    monkeypatch.setattr("ppl_topics.kernels.layouts.blocked.BLOCK_FLOATS", 1000)
    counts, log_a, log_b = random_problem(9, 90, 4, spread)
    found = sweep_from_logs(lay_out(sp.csr_matrix(counts), 4), log_a, log_b)
    assert_sweep_equal(found, reference.expected_counts(counts, log_a, log_b), 1e-11)


@pytest.mark.parametrize("spread", [1, 2000], ids=["ordinary", "underflowing"])
def test_a_sweep_for_documents_alone_gives_the_same_counts(spread, each_layout, float64):
    counts, log_a, log_b = random_problem(9, 90, 4, spread)
    data = lay_out(sp.csr_matrix(counts), 4)
    assert type(data.layout).__name__ == ("Blocked" if each_layout == "blocked" else "Compressed")
    docs, words, likelihood = reference.expected_counts(counts, log_a, log_b)
    assert_sweep_equal(sweep_from_logs(data, log_a, log_b), (docs, words, likelihood), 1e-11)
    assert_allclose(sweep_from_logs(data.docs_only(), log_a, log_b).docs, docs, atol=1e-11)


def test_rows_of_padding_are_added_to_no_owner():
    rows = Rows.build(sp.csr_matrix([[1, 1, 1], [0, 0, 0], [1, 0, 0]]), (1, 6, 2))
    block = jax.tree.map(lambda array: array[0], rows)
    sums = block.add_to_owners(to_device(np.zeros((3, 1))), to_device(np.ones((6, 1))))
    assert sums.ravel().tolist() == [2, 0, 1]


@pytest.mark.optimised
def test_a_sweep_that_is_large_enough_to_be_shared_out(each_layout):
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.append(np.full(600, 0.6), np.full(400, 0.02)), (600, 1000))
    a, b = (rng.uniform(0.01, 1, (n, 11)) for n in counts.shape)
    data = lay_out(sp.csr_matrix(counts), 11)
    found = sweep(data, to_device(a), to_device(b))
    assert_sweep_equal(found, reference.expected_counts(counts, np.log(a), np.log(b)), 2e-5)


@pytest.mark.optimised
def test_float32_survives_a_document_and_word_that_peak_at_different_topics(each_layout):
    counts, log_a, log_b = random_problem(9, 90, 4, spread=100)
    found = sweep_from_logs(lay_out(sp.csr_matrix(counts), 4), to_device(log_a), to_device(log_b))
    assert_sweep_equal(found, reference.expected_counts(counts, log_a, log_b), 1e-4)


@pytest.mark.parametrize(("x64", "tolerance"), [(False, 3e-6), (True, 1e-13)])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (special.log_gamma, scipy.special.gammaln),
        (special.digamma, scipy.special.digamma),
        (special.trigamma, lambda x: scipy.special.polygamma(1, x)),
    ],
)
@pytest.mark.optimised
def test_special_functions_equal_scipys(ours, theirs, x64, tolerance):
    x = np.append(np.geomspace(1e-6, 1e15, 3000), np.linspace(0.5, 15, 3000)).astype(np.float32)
    with jax.enable_x64(x64):
        found = jax.jit(ours)(to_device(x))
    assert_allclose(found, theirs(x.astype(float)), rtol=tolerance, atol=tolerance)


def test_newton_shortens_a_step_that_would_leave_the_domain():
    alpha = newton(np.ones(2, np.float32), np.full(2, -10.074, np.float32))
    assert_allclose(alpha, 0.05, atol=1e-4)


@pytest.mark.parametrize("start", [1e-5, 1.0, 1e3])
def test_newton_finds_the_dirichlet_that_has_the_given_means(start, float64):
    truth = np.geomspace(1e-3, 30, 7)
    assert_allclose(newton(np.full(7, start), reference.expected_log(truth)), truth, rtol=1e-9)
    best = reference.best_prior(reference.expected_log(truth), symmetric=True)
    found = newton(np.full(7, start), reference.expected_log(truth), symmetric=True)
    assert_allclose(found, best, rtol=1e-9)


def test_newton_within_bounds_equals_scipys_optimiser(each_platform, float64):
    mean_log = reference.expected_log(np.array([0.01, 0.5, 2, 30, 1, 1, 1]))

    def loss(a):
        value = scipy.special.gammaln(a).sum() - scipy.special.gammaln(a.sum()) - a @ mean_log
        return value, reference.expected_log(a) - mean_log

    options = {"jac": True, "bounds": [(0.1, 5)] * 7, "tol": 1e-14}
    wanted = scipy.optimize.minimize(loss, np.ones(7), **options).x
    assert (wanted.min(), wanted.max()) == (0.1, 5)
    assert_allclose(newton_prior(np.ones(7), mean_log, bounds=(0.1, 5)), wanted, rtol=1e-5)


def test_newton_holds_one_entry_at_the_floor_and_still_solves_the_rest(float64):
    mean_log = reference.expected_log(np.array([1e-12, 0.5, 2, 3, 1, 1, 1]))
    assert_allclose(newton(np.ones(7), mean_log), [PRIOR_FLOOR, 0.5, 2, 3, 1, 1, 1], rtol=1e-4)


@pytest.mark.parametrize("symmetric", [False, True])
def test_minkas_fixed_point_maximises_the_evidence(symmetric, float64):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(30, rng.dirichlet([0.2, 0.5, 1.5], 200)).astype(float)
    prior = jax.lax.fori_loop(
        0, 500, lambda _, a: minka_prior(a, counts, symmetric=symmetric), np.ones(3)
    )

    def evidence(a):
        return scipy.stats.dirichlet_multinomial.logpmf(counts, a, 30).sum()

    directions = np.ones((1, 3)) if symmetric else np.eye(3)
    for nudge in np.concatenate([directions, -directions]) * 1e-3:
        assert evidence(np.asarray(prior) + nudge) < evidence(np.asarray(prior))
