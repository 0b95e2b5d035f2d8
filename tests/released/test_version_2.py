"""Files of format version 2 open whole, and its checkpoints go on."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import ppl_topics as pt
from tests.released import cases, version_2
from tests.released.version_2 import SAVED

RESULTS = dict(np.load(SAVED / "results.npz"))


@pytest.mark.parametrize("name", version_2.FITS)
def test_a_model_opens_whole_and_its_checkpoint_resumes(name, tmp_path):
    fit, corpus = cases.open_whole(SAVED / f"model-{name}.npz", tmp_path), version_2.corpus()
    assert fit.topic_names == version_2.NAMES
    assert_frame_equal(fit.doc_metadata, corpus.metadata)
    assert_allclose(fit.topic_word, RESULTS[f"{name} topic_word"], rtol=1e-6)
    assert_allclose(fit.transform(corpus.subset([2, 1])), RESULTS[f"{name} transform"], atol=2e-4)

    path, steps = shutil.copy(SAVED / f"checkpoint-{name}.npz", tmp_path), []
    options = {"checkpoint": path, "resume": True, "callback": steps.append}
    resumed = version_2.fit(name, cases.RESUMED_STEPS, **options)
    assert [len(so_far.history) for so_far in steps] == [4, 5, 6]
    if name != "chains":
        assert_allclose(resumed.history.objective, fit.history.objective, rtol=1e-3)
        return
    # That version's parallel pass had no rounds, so only the samples from before are the same.
    assert_allclose(resumed.history.objective[:3], fit.history.objective[:3], rtol=1e-6)
    stored, later = pt.load(SAVED / "checkpoint-chains.npz").posterior, steps[0].posterior
    for before, after in (
        (stored.doc_counts, later.doc_counts),
        (stored.word_counts, later.word_counts),
    ):
        kept = after.reshape(2, 3, *after.shape[1:])[:, :2].reshape(before.shape)
        assert_allclose(np.sort(before), np.sort(kept))  # The chains' topics are matched anew.
    assert resumed.posterior.num_kept == fit.posterior.num_kept


@pytest.mark.parametrize("make", [version_2.corpus, version_2.text_corpus])
def test_a_corpus_opens_whole(make):
    stored, wanted = pt.read_corpus(SAVED / f"{make.__name__.replace('_', '-')}.npz"), make()
    assert (stored.counts != wanted.counts).nnz == 0
    assert_frame_equal(stored.metadata, wanted.metadata)
    for name in "vocabulary", "ids", "labels", "excerpts", "text_settings", "removed":
        assert getattr(stored, name) == getattr(wanted, name)


def test_a_streams_checkpoint_goes_on_from_its_topics(tmp_path):
    """It is of `LDA(3)` with two passes, and was stopped after the first."""
    path, parts = shutil.copy(SAVED / "checkpoint-stream.npz", tmp_path), [cases.corpus()]
    stored, options = pt.load(path), {"passes": 2, "checkpoint": path, "resume": True}
    with pytest.raises(pt.InputError, match="another seed"):
        pt.fit_stream(pt.LDA(3), parts, seed=1, **options)
    with pytest.raises(pt.InputError, match="another corpus"):
        pt.fit_stream(pt.LDA(3), [cases.corpus().subset([0] * 24)], **options)
    resumed = pt.fit_stream(pt.LDA(3), parts, **options)
    assert resumed.posterior == pt.fit_stream(pt.LDA(3), parts, passes=2, start=stored).posterior
