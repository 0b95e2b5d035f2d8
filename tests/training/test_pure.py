"""``jit``, ``vmap`` and ``grad`` go through a sweep and through a whole run."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ppl_topics as pt
from tests import reference
from tests.corpora import small


def awkward():
    """With an empty document and an unused word, where a gradient would meet 0 / 0."""
    counts = small().counts.toarray()
    counts[3], counts[:, 5] = 0, 0
    return counts


def central_difference(function, point, direction, step=1e-5):
    return (function(point + step * direction) - function(point - step * direction)) / (2 * step)


@pytest.mark.parametrize("from_logs", [False, True])
def test_a_sweeps_gradient_is_that_of_the_dense_equations(from_logs, each_layout, float64):
    counts, rng = awkward(), np.random.default_rng(0)
    data = pt.lay_out(counts, num_topics=3)
    logs, turns, mixes = ([rng.normal(size=(n, 3)) for n in counts.shape] for _ in range(3))

    def mixed(docs, words, likelihood):
        return (mixes[0] * docs).sum() + (mixes[1] * words).sum() + likelihood

    def ours(a, b):
        return mixed(
            *pt.sweep_from_logs(data, a, b) if from_logs else pt.sweep(data, jnp.exp(a), jnp.exp(b))
        )

    def dense(at):
        return mixed(
            *reference.expected_counts(counts, logs[0] + at * turns[0], logs[1] + at * turns[1])
        )

    gradients = jax.jit(jax.grad(ours, (0, 1)))(*logs)
    slope = sum((gradient * turn).sum() for gradient, turn in zip(gradients, turns, strict=True))
    assert slope == pytest.approx(central_difference(dense, 0, 1), rel=1e-7)


@pytest.mark.optimised
def test_a_sweep_takes_a_batch_and_may_be_read_in_part(each_layout):
    data, (theta, phi) = pt.lay_out(awkward(), 3), reference.random_parameters(awkward(), 3)
    batch = np.stack([theta, theta[::-1]])
    found = jax.jit(jax.vmap(lambda a: pt.sweep(data, a, phi.T).docs))(batch)
    wanted = [reference.expected_counts(awkward(), np.log(a), np.log(phi.T))[0] for a in batch]
    assert_allclose(found, wanted, rtol=1e-4, atol=1e-6)
    with pytest.raises(pt.InputError, match="words x topics"):
        pt.sweep(data, theta, phi)


# For each method, a point and what to run there.
SETTINGS = {
    "variational EM": ([0.3, 0.5, 0.2], lambda x: (pt.LDA(3, x), None)),
    "a learned alpha": (0.2, lambda x: (pt.LDA(3, pt.Learned(symmetric=True), x), None)),
    "EM": (0.4, lambda x: (pt.PLSA(3), pt.EM(doc_smoothing=x))),
    "accelerated EM": (0.4, lambda x: (pt.PLSA(3, "cooccurrence"), pt.EM(x, accelerate=True))),
    "tempered EM": (0.9, lambda x: (pt.PLSA(3), pt.TemperedEM(tau=x))),
    "CVB0": (0.3, lambda x: (pt.LDA(3, x), pt.CVB0())),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_vmap_equals_a_loop_and_the_gradient_a_finite_difference(name, float64):
    point, declare = np.array(SETTINGS[name][0]), SETTINGS[name][1]
    data, keys = pt.lay_out(awkward(), num_topics=3), jax.random.split(jax.random.key(0), 3)

    @jax.jit
    def run(x, key):
        model, method = declare(x)
        return pt.run(model, data, key, num_steps=6, method=method)

    mapped = jax.vmap(run, (None, 0))(point, keys)
    for member, key in enumerate(keys):
        for ours, looped in zip(*map(jax.tree.leaves, (mapped, run(point, key))), strict=True):
            assert_allclose(ours[member], looped, rtol=1e-9, atol=1e-12)
    assert len(set(mapped.objective[:, -1].tolist())) == 3

    def last(x):
        return run(x, keys[0]).objective[-1]

    differences = [
        central_difference(last, point, e.reshape(point.shape)) for e in np.eye(point.size)
    ]
    assert_allclose(np.ravel(jax.grad(last)(point)), differences, rtol=1e-6)


def test_a_run_climbs_the_bound_of_its_posterior():
    run = pt.run(pt.LDA(3), pt.lay_out(small(), num_topics=3), jax.random.PRNGKey(0), num_steps=30)
    assert run.objective.shape == (30,)
    assert np.diff(run.objective).min() > -1e-2
    wanted = reference.bound(small().counts.toarray(), jax.device_get(run.posterior))
    assert run.objective[-1] == pytest.approx(wanted, rel=1e-5)


def test_the_default_tau_is_that_of_fit():
    run = pt.run(pt.PLSA(3), pt.lay_out(small(), 3), jax.random.key(0), 5, pt.TemperedEM())
    tau = pt.fit(pt.PLSA(3), small(), pt.TemperedEM(), max_steps=1).tuned["tau"]
    tempered = (
        np.asarray(run.posterior.doc_topic, float) ** tau,
        np.asarray(run.posterior.topic_word, float) ** tau,
    )
    likelihood = reference.log_likelihood(small().counts.toarray(), *tempered)
    assert run.objective[-1] == pytest.approx(likelihood / tau, rel=1e-5)


@pytest.mark.parametrize("method", [pt.OnlineVB(batch_size=7), pt.Gibbs(burn_in=2)], ids=repr)
def test_a_method_with_data_of_its_own_runs_once_it_is_laid_out_for(method):
    model, key = pt.LDA(3, 0.3, 0.1), jax.random.key(0)
    with pytest.raises(pt.InputError, match=r"lay_out\(corpus, model=model, method=method\)"):
        pt.run(model, pt.lay_out(small(), 3), key, 8, method)
    data = pt.lay_out(small(), model=model, method=method)
    objective = jax.vmap(lambda key: pt.run(model, data, key, 8, method).objective)(
        jax.random.split(key)
    )
    assert (objective[:, -1] > objective[:, 0]).all()


def test_a_traced_setting_out_of_range_gives_nan():
    data, key = pt.lay_out(small(), 3), jax.random.key(0)
    bounds = jax.vmap(lambda alpha: pt.run(pt.LDA(3, alpha, 0.1), data, key, 1).objective[0])
    assert np.isnan(bounds(jnp.array([0.5, -0.5]))).tolist() == [False, True]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": small()}, "what pt.lay_out returns"),
        ({"key": 0}, "jax.random.key"),
        ({"num_steps": 0}, "num_steps"),
        ({"model": pt.LDA(4)}, "num_topics=3"),
        ({"method": pt.EM()}, "EM fits PLSA"),
        ({"method": pt.CVB0()}, "whole tokens"),
    ],
)
def test_bad_arguments_name_the_cause(change, cause):
    data = pt.lay_out(small().counts / 2, 3)
    with pytest.raises(pt.InputError, match=cause):
        pt.run(**{"model": pt.LDA(3), "data": data, "key": jax.random.key(0)} | change)
