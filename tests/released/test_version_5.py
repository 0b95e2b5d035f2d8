"""Files of format version 5 open whole, and its checkpoints go on."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.released import cases, version_3, version_5
from tests.released.version_5 import SAVED


@pytest.mark.parametrize("name", version_5.MODELS)
def test_a_model_opens_whole_and_its_checkpoint_resumes(name, tmp_path):
    fit = cases.open_whole(SAVED / f"model-{name}.npz", tmp_path)
    expected = np.load(SAVED / "results.npz")[name]
    assert_allclose(fit.transform(version_3.corpus()), expected, atol=1e-3)

    path, steps = shutil.copy(SAVED / f"checkpoint-{name}.npz", tmp_path), []
    options = {"checkpoint": path, "resume": True, "callback": steps.append}
    resumed = version_5.fit(name, cases.RESUMED_STEPS, **options)
    assert [len(so_far.history) for so_far in steps] == [4, 5, 6]
    assert_allclose(resumed.history.objective, fit.history.objective, rtol=1e-3)
