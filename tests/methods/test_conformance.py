"""Every method passes the public suite, the suite can fail, and every step lowers everywhere."""

import os

import jax
import pytest

import ppl_topics as pt
from ppl_topics.kernels.arrays import to_device
from ppl_topics.runtime.placement import Placement
from ppl_topics.testing import ConformanceError, check_method
from tests import reference
from tests.corpora import CONTENT, DYNAMIC, small, small_with_metadata

HAND_WRITTEN = [
    (pt.EM(), pt.PLSA(3)),
    (pt.EM(0.1, 0.1, accelerate=True), pt.PLSA(3, "cooccurrence")),
    (pt.TemperedEM(), pt.LDA(3)),
    (pt.VariationalEM(), pt.LDA(3)),
    (pt.OnlineVB(batch_size=7), pt.LDA(3)),
    (pt.CVB0(), pt.LDA(3)),
    (pt.Gibbs(burn_in=5, thin=2), pt.LDA(3)),
    (pt.ParallelGibbs(burn_in=5, thin=2), pt.LDA(3)),
]
GAUSSIAN = [(pt.VariationalEM(), CONTENT), (pt.VariationalEM(), DYNAMIC)]
NUMPYRO = [(pt.SVI(), pt.LDA(3)), (pt.NUTS(warmup=4, draws=20), pt.LDA(3, 0.5, 0.5))]


@pytest.mark.parametrize(("method", "model"), HAND_WRITTEN + NUMPYRO, ids=repr)
def test_method_conforms_and_its_fit_reopens(method, model, tmp_path):
    fit = check_method(method, model)
    fit.save(tmp_path / "fit")
    loaded = pt.load(tmp_path / "fit")
    assert (loaded.model, loaded.posterior) == (fit.model, fit.posterior)
    assert (loaded.settings, loaded.tuned) == (fit.settings, fit.tuned)


class Unnormalised(pt.EM):
    def posterior(self, model, data, state):
        return pt.PointEstimate(state.expected.docs, state.estimate.topic_word)


class Falling(pt.EM):
    def step(self, *arguments):
        state, objective = super().step(*arguments)
        return state, -objective


class Unseeded(pt.EM):
    def prepare(self, model, corpus, placement):
        noise = 1 + int.from_bytes(os.urandom(4)) / 2**32
        return Placement(corpus.counts * noise, model.num_topics).laid_out


class Recompiling(pt.EM):
    def prepare(self, model, corpus, placement):
        jax.jit(lambda x: x + 1)(1.0)
        return placement.laid_out


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (Unnormalised, "sum to one"),
        (Falling, "monotone"),
        (Unseeded, "two results"),
        (Recompiling, "compiled 1 more"),
    ],
)
def test_the_suite_catches_a_broken_method(broken, message):
    with pytest.raises(ConformanceError, match=message):
        check_method(broken(), pt.PLSA(3))


@pytest.mark.parametrize(("method", "model"), HAND_WRITTEN + GAUSSIAN, ids=repr)
def test_step_lowers_for_cuda_and_tpu_without_autodiff(method, model, monkeypatch):
    monkeypatch.setattr("ppl_topics.kernels.layouts.device_counts.platform", lambda: "gpu")
    monkeypatch.setattr("jax.default_backend", lambda: "gpu")
    known = model.read_metadata(small_with_metadata().metadata)
    placement = Placement(small().counts, 3, known)
    data, key = method.prepare(model, small(), placement), jax.random.key(0)
    theta, phi = map(to_device, reference.random_parameters(small().counts.toarray(), 3))

    def first_objective(leaves):
        data = jax.tree.unflatten(structure, leaves)
        start = pt.InitialPoint(theta, phi, pt.sweep(placement.laid_out, theta, phi.T))
        state = method.init(model, data, start, key)
        return jax.tree.leaves(method.step(model, data, state, key))

    leaves, structure = jax.tree.flatten(data)
    exported = jax.export.export(jax.jit(first_objective), platforms=["cuda", "tpu"])(leaves)
    program = exported.mlir_module()
    assert exported.platforms == ("cuda", "tpu")
    assert "jvp(" not in program
    assert "ppl_topics_kernel" not in program
    contractions = [line for line in program.splitlines() if "stablehlo.dot_general" in line]
    assert all("HIGHEST" in line for line in contractions)
    assert contractions or isinstance(method, pt.CVB0 | pt.Gibbs | pt.ParallelGibbs)  # no sweep
