import jax
import numpy as np
from scipy import special, stats

from ppl_topics.ppl.fast_dirichlet import log_gamma_draws, quantile_slope

SHAPES = np.array([0.02, 0.3, 1.0, 7.0, 3e4], np.float32)


def test_draws_are_gamma_and_their_gradient_is_unbiased():
    shapes = np.tile(SHAPES, (40_000, 1))
    draws, slopes = jax.jit(
        lambda a: jax.jvp(lambda a: log_gamma_draws(jax.random.key(0), a), (a,), (a**0,))
    )(shapes)
    for shape, column in zip(SHAPES, np.asarray(draws, float).T, strict=True):
        assert stats.kstest(column, stats.loggamma(float(shape)).cdf).pvalue > 1e-3
    np.testing.assert_allclose(np.mean(slopes, 0), special.polygamma(1, SHAPES), rtol=0.02)


def test_the_slope_is_that_of_the_quantile_function():
    shape, level = np.meshgrid([1, 1.5, 10, 1e3], [1e-7, 0.01, 0.5, 0.6, 0.999, 1 - 1e-7])
    low, middle, high = (
        np.log(special.gammaincinv(shape * factor, level)) for factor in (1 - 1e-5, 1, 1 + 1e-5)
    )
    slope = jax.jit(quantile_slope)(shape, middle)
    np.testing.assert_allclose(slope, (high - low) / (2e-5 * shape), rtol=1e-4)
