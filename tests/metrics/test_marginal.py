from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import gammaln, logsumexp

import ppl_topics as pt
from ppl_topics.metrics import marginal_likelihood

PHI = np.random.default_rng(0).dirichlet(np.full(5, 0.7), 3)
ALPHA = np.array([0.1, 0.4, 1.5])
COUNTS = np.array([[2, 0, 1, 3, 1], [0, 0, 0, 0, 0], [0, 1, 0, 0, 0], [1, 2, 2, 0, 0]])


def enumerated(counts, alpha):
    """Σ_d log Σ_z P(z | α) P(w | z), over every assignment."""
    total = 0.0
    for row in counts[counts.any(1)]:
        words = np.repeat(np.arange(len(row)), row)
        z = np.array(list(product(range(3), repeat=len(words))))
        used = (z[:, :, None] == np.arange(3)).sum(1)
        prior = (gammaln(alpha + used) - gammaln(alpha)).sum(1)
        prior += gammaln(alpha.sum()) - gammaln(alpha.sum() + len(words))
        total += logsumexp(prior + np.log(PHI[z, words]).sum(1))
    return total


@pytest.mark.parametrize("alpha", [ALPHA, np.full(3, 0.05)])
def test_it_matches_enumeration(alpha):
    found = marginal_likelihood(PHI, COUNTS, alpha=alpha, chains=3000)
    assert 0 < found.standard_error < 0.01
    assert abs(found.log_likelihood - enumerated(COUNTS, alpha)) < 3.5 * found.standard_error
    assert found.perplexity == pytest.approx(np.exp(-found.log_likelihood / 13))


def test_it_matches_quadrature_on_a_long_document():
    counts = np.random.default_rng(1).multinomial(600, [0.3, 0.7] @ PHI[:2])
    theta = np.linspace(1e-6, 1 - 1e-6, 20001)
    density = (
        stats.beta.logpdf(theta, 1.5, 1.5) + np.log(np.c_[theta, 1 - theta] @ PHI[:2]) @ counts
    )
    exact = density.max() + np.log(integrate.trapezoid(np.exp(density - density.max()), theta))
    found = marginal_likelihood(PHI[:2], [counts], alpha=1.5, steps=16, chains=64)
    assert abs(found.log_likelihood - exact) < 3.5 * found.standard_error < 0.5


def test_the_standard_error_is_the_spread_over_seeds():
    runs = [marginal_likelihood(PHI, COUNTS, alpha=ALPHA, seed=n) for n in range(100)]
    errors = np.array([run.log_likelihood for run in runs]) - enumerated(COUNTS, ALPHA)
    stated = np.sqrt(np.mean([run.standard_error**2 for run in runs]))
    assert errors.std() == pytest.approx(stated, rel=0.2)
    assert abs(errors.mean()) < 3.5 * stated / np.sqrt(100)


def test_one_topic_is_exact_and_unknown_words_are_counted():
    found = marginal_likelihood([[2, 1, 1, 4]], [[3, 1, 0, 5]], train=[[1, 1, 1, 0]])
    assert found == pytest.approx((3 * np.log(0.5) + np.log(0.25), 0, 4, 5))


def test_alpha_is_the_fits_own():
    fit = pt.Fit.from_topics(PHI, np.ones((2, PHI.shape[1])), alpha=ALPHA)
    assert marginal_likelihood(fit, COUNTS) == marginal_likelihood(PHI, COUNTS, alpha=ALPHA)
    assert marginal_likelihood(PHI, COUNTS) == marginal_likelihood(PHI, COUNTS, alpha=0.1)


@pytest.mark.parametrize(
    ("counts", "options", "cause"),
    [
        (COUNTS / 2, {}, "whole tokens"),
        (COUNTS * 10**6, {}, "limit is 100,000"),
        (COUNTS, {"alpha": [1, 2]}, "alpha"),
        (COUNTS, {"chains": 1}, "chains"),
    ],
)
def test_bad_input_names_its_cause(counts, options, cause):
    with pytest.raises(pt.InputError, match=cause):
        marginal_likelihood(PHI, counts, **options)
