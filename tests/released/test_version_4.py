"""Files of format version 4 open whole, and its checkpoints and its store go on."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ppl_topics as pt
from tests.released import cases, version_3, version_4
from tests.released.version_4 import SAVED

RESULTS = dict(np.load(SAVED / "results.npz"))


@pytest.mark.parametrize("name", version_4.FITS)
def test_a_model_opens_whole_and_its_checkpoint_resumes(name, tmp_path):
    code = {"model": cases.LogisticTopics} if name == "own-model" else {}
    fit = cases.open_whole(SAVED / f"model-{name}.npz", tmp_path, **code)
    assert_allclose(fit.transform(version_3.corpus()), RESULTS[name], atol=1e-3)

    path, steps = shutil.copy(SAVED / f"checkpoint-{name}.npz", tmp_path), []
    options = {"checkpoint": path, "resume": True, "callback": steps.append}
    resumed = version_4.fit(name, cases.RESUMED_STEPS, **options)
    assert [len(so_far.history) for so_far in steps] == [4, 5, 6]
    assert_allclose(resumed.history.objective, fit.history.objective, rtol=1e-3)


def test_a_store_opens_whole_and_takes_more_seeds(tmp_path):
    store = shutil.copytree(SAVED / "comparison", tmp_path / "store")
    assert_allclose(pt.Comparison.load(store).to_frame("runs")["perplexity"], RESULTS["perplexity"])
    after = cases.compare_as_earlier(store, seeds=3).to_frame("runs")
    assert len(after) == 6
    assert_allclose(after.query("seed < 2")["perplexity"], RESULTS["perplexity"], rtol=1e-3)
