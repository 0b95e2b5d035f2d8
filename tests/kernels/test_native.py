"""Each native kernel equals its JAX definition, at every width, and refuses what it cannot use."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import ppl_topics as pt
from ppl_topics.kernels import dirichlet, native, special
from ppl_topics.kernels.arrays import float_type, to_device
from ppl_topics.kernels.collapsed import log_joint
from ppl_topics.kernels.draws import assign_topics, compact, resample_topics
from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.kernels.priors import newton_prior
from ppl_topics.kernels.sampled_fold_in import Sampling, sampled_proportions
from ppl_topics.methods.cvb0 import _update
from tests.corpora import small
from tests.kernels.test_draws import in_form

pytestmark = pytest.mark.skipif(
    not native.available() and not os.environ.get("CI"), reason="no native kernels were built"
)


@pytest.fixture(autouse=True)
def on_a_cpu():
    assert native.available(), "CI must build the native kernels"
    with jax.default_device(jax.devices("cpu")[0]):
        yield


def problem(num_topics):
    """An empty document, an unused word, and rows that end at every place in a block."""
    rng = np.random.default_rng(num_topics)
    counts = rng.poisson(np.linspace(0.02, 2, 41)[:, None], (41, 37))
    counts[1], counts[:, 1] = 0, 0
    a, b = (to_device(rng.gamma(0.3, 5, (n, num_topics)) + 1e-3) for n in counts.shape)
    return pt.Placement(sp.csr_matrix(counts), num_topics), a, b


def sums_of(num_topics):
    placement, a, b = problem(num_topics)

    def all_of(data, a, b):
        eta = jnp.ones((len(data.layout.doc), num_topics)) * (data.layout.entries()[2] > 0)[:, None]
        shared = b.sum(0), 1 / b.sum(0), jnp.asarray(1e-6, a.dtype)
        means, whole = dirichlet.expected_log(a), (a * (a > 2)).astype(jnp.int32)
        return [
            pt.sweep(data, a, b),
            pt.sweep_from_logs(data, -8 * a, -8 * b),  # many of its entries underflow
            pt.sweep_from_logs(data.docs_only(), means, -b),
            data.revise(_update, a, b, 1e-4 * eta, *shared, twin="cvb0"),
            means,
            dirichlet.expected_log(a, transposed=True),
            [
                dirichlet.divergence(a, prior, means, transposed=transposed)
                for prior in (b[0], a[::-1])
                for transposed in (False, True)
            ],
            dirichlet.count_gains(special.digamma, whole, b[:1]),
            dirichlet.count_gains(special.log_gamma, whole, a[::-1, :1]),
            dirichlet.count_gains(special.log_gamma, whole, a[::-1]),
            [
                newton_prior(b[0], means.mean(0), symmetric=symmetric, bounds=bounds)
                for symmetric, bounds in (
                    (False, (1e-6, np.inf)),
                    (False, (0.1, 0.15)),
                    (True, (1e-3, 9)),
                )
            ],
        ]

    return jax.tree.leaves(jax.jit(all_of)(placement.laid_out, a, b))


def draws_of(num_topics):
    placement, a, b = problem(num_topics)

    def all_of(tokens, a, b):
        first, second = map(tokens.uniforms, jax.random.split(jax.random.key(0)))
        before = assign_topics(tokens, a, b, first)
        priors = (a[0], b[:, 0]), (a, b.T), (a[0], b.T), (1e-4 * a[0], 1e-6 * b[:, 0])
        return [
            compact(tokens, before),
            resample_topics(tokens, before, *priors[0], second, at_once=False),
            [resample_topics(tokens, before, *each, second, at_once=True) for each in priors],
        ], [log_joint(tokens, before, *each) for each in priors[:2]]

    found = [jax.jit(all_of)(in_form(placement, form), a, b) for form in ("dense", "sparse")]
    return [jax.tree.leaves(part) for part in zip(*found, strict=True)]


@pytest.mark.parametrize(
    ("x64", "num_topics"),
    [
        (False, 19),
        (True, 35),
        *(
            pytest.param(x, k, marks=pytest.mark.slow)
            for x in (False, True)
            for k in (1, 2, 16, 130)
        ),
    ],
)
def test_every_width_equals_jax(x64, num_topics, monkeypatch):
    def under(kernels):
        monkeypatch.setenv(native.SETTING, kernels)
        drawn, log_joints = draws_of(num_topics)
        return sums_of(num_topics) + log_joints, drawn

    with jax.enable_x64(x64):
        (wanted, drawn), tolerance = under("jax"), 1e-11 if x64 else 1e-4
        for width in native.available():
            found, natively_drawn = under(width)
            for ours, theirs in zip(found, wanted, strict=True):
                assert ours.dtype == float_type()
                assert_allclose(ours, theirs, rtol=tolerance, atol=10 * tolerance)
            for ours, theirs in zip(natively_drawn, drawn, strict=True):
                assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("x64", "num_topics"), [(False, 19), (True, 35)])
def test_every_width_folds_in_as_jax_does(x64, num_topics, monkeypatch):
    """The longest documents have three tokens to a round, and one word's weights underflow."""

    def under(kernels):
        monkeypatch.setenv(native.SETTING, kernels)
        placement, alpha, b = problem(num_topics)
        counts, alpha, rho = placement.counts, np.asarray(alpha) / 9, np.array(b.T)
        rho[1:, 0] = alpha[:, 0] = 1e-3
        keys = np.random.default_rng(0).integers(2**32, size=len(alpha), dtype=np.uint32)
        return [
            sampled_proportions(counts, rho, alpha, Sampling(keys, 2, 3)),
            fold_in(counts, rho, alpha, variational=True, max_steps=9, tol=0),
            fold_in(counts, rho, alpha[0], variational=True, tol=0.02),
            fold_in(counts, rho, 0, tol=0.02),
        ]

    with jax.enable_x64(x64):
        wanted, tolerance = under("jax"), 1e-10 if x64 else 1e-4
        for width in native.available():
            assert_allclose(under(width), wanted, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("width", native.available())
def test_nan_is_not_lost_in_a_kernel(width, monkeypatch):
    monkeypatch.setenv(native.SETTING, width)
    placement, a, b = problem(19)
    for sweep in pt.sweep, pt.sweep_from_logs:
        found = sweep(placement.laid_out, a.at[40, 18].set(jnp.nan), b)
        assert np.isnan(found.log_likelihood)
        assert np.isnan(found.docs).any(1).tolist() == [False] * 40 + [True]


@pytest.mark.parametrize("width", native.available())
@pytest.mark.parametrize("value", [-1, 2**31 - 1])
def test_a_bad_index_anywhere_is_an_error_and_no_crash(value, width, monkeypatch):
    monkeypatch.setenv(native.SETTING, width)
    placement, a, b = problem(19)
    data, uniforms = placement.laid_out, placement.tokens.uniforms(jax.random.key(0))
    eta = jnp.zeros((len(data.layout.doc), 19))

    @jax.jit
    def on_entries(data):
        revised = data.revise(_update, a, b, eta, a[0], a[0], a[0, 0], twin="cvb0")
        return pt.sweep(data, a, b), revised

    @jax.jit
    def on_tokens(given):
        return [resample_topics(*given, a[0], b[:, 0], uniforms, at_once=x) for x in (False, True)]

    refused, cases = [], [(on_entries, data)]
    for tokens in placement.tokens, in_form(placement, "sparse"):
        bare = tokens.replace(documents=data.replace(layout=None))
        cases.append((on_tokens, (bare, assign_topics(tokens, a, b, uniforms))))
    for function, whole in cases:
        paths, structure = jax.tree.flatten_with_path(whole)
        for place, (path, leaf) in enumerate(paths):
            is_index = leaf.dtype == np.int32 and leaf.ndim == 1 and len(leaf) > 0
            if is_index and str(path[-1]) not in (".doc", ".row", ".count", ".totals"):
                leaves = [np.array(one) for _, one in paths]
                leaves[place][5] = value
                with pytest.raises(Exception, match=r"out of (range|order)"):
                    jax.block_until_ready(function(jax.tree.unflatten(structure, leaves)))
                refused.append(path)
    assert len(refused) == 21


@pytest.mark.parametrize(
    ("kernel", "inputs", "outputs", "cause"),
    [
        ("expected_log", [(3, 4)], [(3, 5)], "wrong shape"),
        ("expected_log", [(3, 4, 5)], [(3, 4)], "wrong type"),
        ("divergence", [(3, 4), (2, 4), (3, 4)], [(3,)], "prior has the wrong shape"),
        ("divergence_by_columns", [(3, 4), (3, 2), (3, 4)], [(4,)], "prior has the wrong shape"),
        ("divergence", [(3, 4)], [(3,)], "input is missing"),
        ("digamma_gains", [(3, 4), (1, 4)], [(3,), (4,)], "wrong type"),
        ("nothing", [(3, 4)], [(3, 4)], "no such kernel"),
    ],
)
def test_a_bad_shape_is_an_error_and_no_crash(kernel, inputs, outputs, cause):
    arrays, results = [jnp.ones(shape) for shape in inputs], [(s, np.float32) for s in outputs]
    with pytest.raises(Exception, match=cause):
        jax.block_until_ready(native.call(kernel, native.available()[-1], arrays, results))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_the_bits_do_not_depend_on_the_number_of_cores():
    script = """if True:
        import hashlib, os, sys
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
        import jax, numpy as np, scipy.sparse as sp, ppl_topics as pt
        from ppl_topics.kernels import dirichlet, draws as tokens
        rng = np.random.default_rng(0)
        where = pt.Placement(sp.csr_matrix(rng.poisson(0.1, (1500, 3000))), 40)
        a, b = (rng.uniform(0.1, 1, (n, 40)).astype("f") for n in (1500, 3000))
        def kernels(data, each):
            uniforms, means = each.uniforms(jax.random.key(0)), dirichlet.expected_log(b.T)
            before = tokens.assign_topics(each, a, b, uniforms)
            priors = a[0], b[:, 0]
            after = tokens.resample_topics(each, before, *priors, uniforms[::-1], at_once=True)
            divergence = dirichlet.divergence(b.T, b[:, 0], means)
            return pt.sweep_from_logs(data, a, means.T), divergence, after
        found = jax.tree.leaves(jax.jit(kernels)(where.laid_out, where.tokens))
        fit = pt.fit(pt.LDA(40), where.counts, start=pt.AnnealedStart(3), max_steps=2, tol=0)
        found += [fit.topic_word, fit.model.alpha]
        print(hashlib.sha256(b"".join(np.asarray(leaf).tobytes() for leaf in found)).hexdigest())
    """
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "1", "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-c", script]
    assert len({subprocess.check_output([*command, n], env=environment) for n in "18"}) == 1


def test_one_setting_chooses_the_kernels_and_a_fit_says_which(monkeypatch, run_command):
    fits = {}
    for setting, said in ("native", f"native ({native.available()[-1]})"), ("JAX", "jax"):
        monkeypatch.setenv(native.SETTING, setting)
        fits[setting] = pt.fit(pt.LDA(3), small(), max_steps=10, tol=0)
        assert fits[setting].settings["kernels"] == said
        assert run_command("--version")[1].endswith(f"kernels: {said}\n")
    assert_allclose(*(fit.topic_word for fit in fits.values()), atol=1e-4)

    monkeypatch.setattr(native, "available", lambda: ())
    monkeypatch.setenv(native.SETTING, "native")
    with pytest.raises(pt.InputError, match="no native kernels were built"):
        pt.fit(pt.LDA(3), small())
    monkeypatch.delenv(native.SETTING)
    assert native.chosen() == "jax"
