"""Files of format version 3 open whole and find their corpus, and its checkpoint goes on."""

import shutil

import numpy as np
from numpy.testing import assert_allclose

from tests.released import cases, version_3
from tests.released.version_3 import SAVED


def test_a_model_opens_whole_and_its_checkpoint_resumes(tmp_path):
    fit = cases.open_whole(SAVED / "model.npz", tmp_path)
    assert_allclose(fit.topic_word, np.load(SAVED / "results.npz")["topic_word"], rtol=1e-6)
    assert list(fit.doc_metadata) == ["party"]
    assert fit.documents_frame().stars.tolist() == list(range(24))

    path, steps = shutil.copy(SAVED / "checkpoint.npz", tmp_path), []
    resumed = version_3.fit(
        cases.RESUMED_STEPS, checkpoint=path, resume=True, callback=steps.append
    )
    assert [len(so_far.history) for so_far in steps] == [4, 5, 6]
    assert_allclose(resumed.history.objective, fit.history.objective, rtol=1e-3)
