"""Files that the release saved open whole, and its checkpoints and its store go on."""

import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ppl_topics as pt
from tests.released import cases, release
from tests.released.release import SAVED

RESULTS = dict(np.load(SAVED / "results.npz"))
EACH_FIT = pytest.mark.parametrize("name", release.FITS)


@EACH_FIT
def test_a_model_opens_whole(name, tmp_path):
    code = {"model": release.ProdLDA} if name == "own-model" else {}
    fit = cases.open_whole(SAVED / f"model-{name}.npz", tmp_path, **code)
    assert_allclose(fit.topic_word, RESULTS[f"{name} topic_word"], rtol=1e-6)
    assert_allclose(fit.transform(cases.new_documents()), RESULTS[f"{name} transform"], atol=2e-4)


@EACH_FIT
def test_a_checkpoint_resumes_to_the_fit_of_the_release(name, tmp_path):
    path, steps = shutil.copy(SAVED / f"checkpoint-{name}.npz", tmp_path), []
    stored, unbroken = pt.load(path), pt.load(SAVED / f"model-{name}.npz")
    resumed = release.fit(
        name, cases.RESUMED_STEPS, checkpoint=path, resume=True, callback=steps.append
    )
    assert [len(fit.history) for fit in steps] == [4, 5, 6]
    assert_array_equal(resumed.history.objective[:3], stored.history.objective)
    assert_allclose(resumed.history.objective, unbroken.history.objective, rtol=1e-3)
    assert_allclose(resumed.topic_word, unbroken.topic_word, atol=2e-3)
    assert_allclose(resumed.doc_topic, unbroken.doc_topic, atol=2e-3)


def test_a_store_opens_whole():
    found = json.loads(json.dumps(pt.Comparison.load(SAVED / "comparison").to_dict()))
    wanted = json.loads((SAVED / "comparison.json").read_text())
    for key in "kind", "setup", "best", "winner":
        assert found[key] == wanted[key]
    for run, before in zip(found["runs"], wanted["runs"], strict=True):
        assert {key: run[key] for key in before} == before


def test_a_store_takes_more_seeds(tmp_path):
    store = shutil.copytree(SAVED / "comparison", tmp_path / "store")
    before, files = pt.Comparison.load(store).to_frame("runs"), set(store.iterdir())
    after = cases.compare_as_earlier(store, seeds=3).to_frame("runs")
    assert len(after) == 6
    assert_allclose(after.query("seed < 2")["perplexity"], before["perplexity"], rtol=1e-3)
    assert files <= set(store.iterdir())
