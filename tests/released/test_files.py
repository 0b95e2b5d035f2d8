"""Files that the first release saved open whole, and its checkpoints and stores go on."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ppl_topics as pt
from tests.released import cases

SAVED = Path(__file__).parent / "version-1"
RESULTS = dict(np.load(SAVED / "results.npz"))
EACH_FIT = pytest.mark.parametrize("name", cases.FITS)


@EACH_FIT
def test_a_model_opens_whole_and_survives_another_save(name, tmp_path):
    path = SAVED / f"model-{name}.npz"
    with np.load(path) as members:
        arrays = dict(members)
    header = json.loads(arrays.pop("ppl_topics_header").tobytes())["header"]
    pt.load(path).save(tmp_path / "again.npz")
    for fit in pt.load(path), pt.load(tmp_path / "again.npz"):
        for member, array in arrays.items():
            found = fit
            for part in member.split(".", 2):
                found = found[part] if isinstance(found, dict) else getattr(found, part)
            assert_array_equal(found, array, strict=True)
        for key in "settings", "vocabulary", "doc_ids", "doc_labels", "tuned", "status":
            assert getattr(fit, key) == header[key]
        assert_allclose(fit.topic_word, RESULTS[f"{name} topic_word"], rtol=1e-6)
        assert_allclose(fit.doc_topic, RESULTS[f"{name} doc_topic"], rtol=1e-6)
        if name != "own-model":
            transformed = fit.transform(cases.new_documents())
            assert_allclose(transformed, RESULTS[f"{name} transform"], atol=2e-4)


def test_a_model_with_a_prior_of_its_own_takes_new_documents_once_it_has_its_code():
    path, documents = SAVED / "model-own-model.npz", cases.new_documents()
    with pytest.raises(pt.InputError, match="model=LogisticTopics"):
        pt.load(path).transform(documents)
    found = pt.load(path, model=cases.LogisticTopics(3)).transform(documents)
    assert_allclose(found, RESULTS["own-model transform"], atol=0.25)  # which took α = 0.1


@EACH_FIT
def test_a_checkpoint_resumes_to_the_fit_of_that_release(name, tmp_path):
    path = shutil.copy(SAVED / f"checkpoint-{name}.npz", tmp_path)
    stored, unbroken, steps = pt.load(path), pt.load(SAVED / f"model-{name}.npz"), []
    resumed = cases.fit(
        name, cases.RESUMED_STEPS, checkpoint=path, resume=True, callback=steps.append
    )
    assert [len(fit.history) for fit in steps] == [4, 5, 6]
    assert_array_equal(resumed.history.objective[:3], stored.history.objective)
    assert_allclose(resumed.history.objective, unbroken.history.objective, rtol=1e-3)
    # That release averaged chains even if they disagreed, as these short ones do.
    topics = "topic_word_draws" if isinstance(resumed.posterior, pt.Draws) else "topic_word"
    assert_allclose(*(getattr(fit.posterior, topics) for fit in (resumed, unbroken)), atol=2e-3)


def test_a_corpus_opens_whole():
    stored, wanted = pt.read_corpus(SAVED / "corpus.npz"), cases.text_corpus()
    assert (stored.counts != wanted.counts).nnz == 0
    for name in "vocabulary", "ids", "labels", "excerpts":
        assert getattr(stored, name) == getattr(wanted, name)
    assert stored.text_settings == replace(wanted.text_settings, rules=1, segment=None)


@pytest.mark.parametrize("name", ["comparison", "selection"])
def test_a_store_opens_whole(name):
    found = json.loads(json.dumps(pt.Comparison.load(SAVED / name).to_dict()))
    wanted = json.loads((SAVED / f"{name}.json").read_text())
    for key in "kind", "setup", "best":
        assert found[key] == wanted[key]
    for run, before in zip(found["runs"], wanted["runs"], strict=True):
        assert {key: run[key] for key in before} == before
    for row, before in zip(found["summary"], wanted["summary"], strict=True):
        assert {key: row[key] for key in before} == pytest.approx(before)


def test_a_store_takes_more_seeds(tmp_path):
    store = shutil.copytree(SAVED / "comparison", tmp_path / "store")
    files, as_then = set(store.iterdir()), pt.LDA(3, pt.Learned(), pt.Learned())
    train, test = cases.earlier_split()
    options = cases.COMPARISON | {"seeds": 3, "test": test, "fold_in": "em"}
    result = pt.compare(as_then, train, store=store, **options)
    # Runs of another version are fitted again, so none of them is mixed with today's.
    fresh = pt.compare(as_then, train, **options)
    assert len(result.runs) == 6
    assert_allclose(*(one.to_frame("runs")["perplexity"] for one in (result, fresh)), rtol=1e-6)
    assert files <= set(store.iterdir())
