import sys
from dataclasses import replace

import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.posteriors import Draws
from ppl_topics.results import convert
from tests.report.fits import made_up_fit, pets_and_sky


def sampled():
    fit, _ = pets_and_sky()
    rng = np.random.default_rng(0)
    doc_topic = rng.dirichlet([1, 1], (3, 5, 4))
    topic_word = rng.dirichlet(np.ones(len(fit.vocabulary)), (3, 5, 2))
    return replace(fit, posterior=Draws(doc_topic, topic_word, diverging=np.eye(3, 5, dtype=bool)))


def test_frames_carry_words_ids_and_labels():
    fit, _ = pets_and_sky()
    assert convert.topic_word_frame(fit).idxmax(axis=1).to_dict() == {0: "cat", 1: "light"}
    documents = convert.doc_topic_frame(fit)
    assert documents.idxmax(axis=1)["c"].to_dict() == {"sky": 1}
    assert documents.groupby("label").mean().idxmax().tolist() == ["pets", "sky"]
    assert convert.history_frame(fit)["objective"].to_dict() == {1: -9, 2: -4.5, 3: -3}


def test_frames_without_words_or_labels_are_writable_copies():
    fit = made_up_fit(pt.Corpus.from_counts([[1, 3]]), [[1, 3]], [[1]])
    words = convert.topic_word_frame(fit)
    words.loc[0, 1] = 0
    assert fit.topic_word[0, 1] == 0.75
    assert convert.doc_topic_frame(fit).index.tolist() == ["0"]
    assert convert.to_pyldavis(fit)["vocab"] == ["0", "1"]


def test_pyldavis_arguments_describe_the_corpus_in_the_models_order():
    fit, corpus = pets_and_sky()
    arguments = convert.to_pyldavis(fit)
    assert arguments["term_frequency"][arguments["vocab"].index("cat")] == 4
    assert arguments["doc_lengths"].sum() == corpus.num_tokens
    assert np.array_equal(arguments["topic_term_dists"], fit.topic_word)
    assert np.array_equal(arguments["doc_topic_dists"], fit.doc_topic)
    assert arguments["sort_topics"] is False


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_draws_go_to_arviz_by_name():
    arviz, fit = pytest.importorskip("arviz"), sampled()
    data = convert.to_arviz(fit)
    cat = fit.posterior.topic_word_draws[:, :, 1, fit.vocabulary.index("cat")]
    assert np.array_equal(data.posterior["topic_word"].sel(topic=1, word="cat"), cat)
    assert data.posterior["doc_topic"].dims == ("chain", "draw", "document", "topic")
    assert data.sample_stats["diverging"].sum() == 3
    assert np.isfinite(arviz.rhat(data)["doc_topic"].sel(document="a")).all()


def test_arviz_needs_draws_and_its_extra(monkeypatch):
    with pytest.raises(pt.InputError, match="Gibbs and NUTS"):
        convert.to_arviz(pets_and_sky()[0])
    monkeypatch.setitem(sys.modules, "arviz", None)
    with pytest.raises(pt.InputError, match="arviz extra"):
        convert.to_arviz(sampled())


def test_pyldavis_gets_no_zero_to_take_the_logarithm_of():
    corpus = pt.Corpus.from_counts([[3, 1, 0], [0, 2, 0]])
    arguments = made_up_fit(corpus, [[3, 1, 0], [0, 1, 0]], [[1, 0], [1, 0]]).to_pyldavis()
    topics = arguments["topic_term_dists"]
    uses = topics * (arguments["doc_lengths"] @ arguments["doc_topic_dists"])[:, None]
    assert np.isfinite(0 * np.log(topics / uses.sum(0)) + np.log(uses)).all()
    assert topics.sum(1).tolist() == [1, 1]
