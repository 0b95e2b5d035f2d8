"""Four devices, and two processes, give the single-device result."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ppl_topics as pt
from tests.corpora import CONTENT, DYNAMIC, planted

CORPUS = planted(25, 30, 3, 40).corpus  # 25 documents do not divide by four
CASES = [
    (pt.PLSA(3), pt.EM(0.1, 0.1)),
    (pt.PLSA(3, "cooccurrence"), pt.EM(accelerate=True)),
    (pt.PLSA(3), pt.TemperedEM()),
    (pt.LDA(3), pt.VariationalEM()),
    (pt.LDA(3, beta=0.1), pt.OnlineVB(batch_size=7, local_steps=2)),
    (pt.LDA(3, beta=0.1), pt.CVB0()),
    (pt.LDA(3), pt.ParallelGibbs(burn_in=3, thin=1)),
]


@pytest.fixture(scope="module")
def mesh():
    return jax.make_mesh((2, 2), ("a", "b"), devices=jax.devices("cpu"))


@pytest.mark.parametrize(("model", "method"), CASES, ids=repr)
def test_four_devices_equal_one(model, method, mesh):
    alone = pt.fit(model, CORPUS, method, max_steps=6, tol=0)
    spread = pt.fit(model, CORPUS, method, max_steps=6, tol=0, mesh=mesh)
    assert_allclose(spread.history.objective, alone.history.objective, rtol=1e-5)
    for ours, theirs in zip(
        *map(jax.tree.leaves, (spread.posterior, alone.posterior)), strict=True
    ):
        assert_allclose(ours, theirs, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    "model", [CONTENT, pytest.param(DYNAMIC, marks=pytest.mark.slow)], ids=repr
)
def test_four_devices_equal_one_with_gaussian_factors(model, mesh):
    corpus = CORPUS.with_metadata({"group": [*"ab" * 12, "c"], "year": np.arange(25)})
    options = {"max_steps": 6, "tol": 0, "start": "random"}
    alone, spread = (pt.fit(model, corpus, mesh=one, **options) for one in (None, mesh))
    assert_allclose(spread.history.objective, alone.history.objective, rtol=1e-5)
    assert_allclose(spread.doc_topic, alone.doc_topic, atol=1e-4)
    assert_allclose(spread.posterior.group_topics(), alone.posterior.group_topics(), atol=1e-4)


def test_fewer_documents_than_devices_in_each_layout(mesh, each_platform):
    few = CORPUS.subset([0, 1])
    alone, spread = (pt.fit(pt.PLSA(3), few, max_steps=3, mesh=m) for m in (None, mesh))
    assert_allclose(spread.doc_topic, alone.doc_topic, atol=1e-4)


def test_a_method_that_cannot_be_sharded_is_refused(mesh):
    with pytest.raises(ValueError, match="Gibbs cannot run on a mesh"):
        pt.fit(pt.LDA(3), CORPUS, pt.Gibbs(), mesh=mesh)


def test_two_processes_equal_one_and_outlive_no_peer(tmp_path):
    # Gloo picks its address from the host's name, so the processes get a network of loopback alone.
    isolate = ["unshare", "--map-root-user", "--net", "--uts"]
    if not shutil.which("unshare") or subprocess.run([*isolate, "true"]).returncode:
        assert not os.environ.get("CI"), "CI must be able to make a network namespace"
        pytest.skip("needs Linux network namespaces")
    CORPUS.save(tmp_path / "corpus.npz")
    planted(4000, 200, 5, 100).corpus.save(tmp_path / "large.npz")
    script = Path(__file__).with_name("two_processes.py")
    subprocess.run([*isolate, sys.executable, script, tmp_path], check=True, timeout=400)

    alone = pt.fit(pt.LDA(3), CORPUS, max_steps=6, tol=0)
    fits = [pt.load(tmp_path / f"fit{process}.npz") for process in range(2)]
    assert_allclose(np.vstack([fit.doc_topic for fit in fits]), alone.doc_topic, atol=1e-4)
    for fit in fits:
        assert_allclose(fit.topic_word, alone.topic_word, atol=1e-5)
        assert_allclose(fit.history.objective, alone.history.objective, rtol=1e-5)
    assert int((tmp_path / "survivor_status").read_text()) != 0

    first, second = (json.loads((tmp_path / f"found{n}.json").read_text()) for n in range(2))
    assert first["default tol"] == second["default tol"]
    assert first["default tol"][0] == "converged"
    tokens = np.add(first["own shares"], second["own shares"])
    for found in first, second:
        assert_allclose(found["shares"], tokens / tokens.sum(), atol=0.003)
        assert found["start"] == "'annealed'"
        assert "fractional weights" in found["fractions"]
        assert "different values of seed" in found["seed"]
        assert "different values of vocabulary" in found["vocabulary"]
