"""Other libraries' models, as fits. The files in mallet/ were written by MALLET 2.0.8."""

import ast
import gzip
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ppl_topics as pt
from ppl_topics.report.reproduction import python_for_fit, python_for_result
from tests.corpora import planted, small, small_with_metadata
from tests.report.fits import PETS_AND_SKY

MALLET = Path(__file__).parent / "mallet"
_, THETA, PHI = planted(24, 30, 3, 40)
pytestmark = pytest.mark.filterwarnings("error::ppl_topics.errors.InputWarning")


def tokens():
    return [np.repeat(small().vocabulary, row).tolist() for row in small().counts.toarray()]


def test_gensim_s_model_keeps_its_words_prior_and_proportions():
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    words = Dictionary(tokens())
    bags = [words.doc2bow(text) for text in tokens()]
    model = LdaModel(bags, 3, words, alpha="auto", passes=5, random_state=0)
    wanted = [[word for word, _ in model.show_topic(topic, 5)] for topic in range(3)]
    for corpus in small(), bags, tokens():
        fit = pt.Fit.from_topics(model, corpus)
        assert fit.top_words(5) == wanted
        assert_allclose(fit.doc_prior, model.alpha)
    given = pt.Fit.from_topics(model, small(), model[bags])
    assert 0 < np.abs(given.doc_topic - fit.doc_topic).mean() < 0.05
    by_matrix = pt.Fit.from_topics(model.get_topics(), small(), vocabulary=words)
    assert by_matrix.top_words(5) == wanted


def test_scikit_learn_s_model_and_pipeline():
    from sklearn.decomposition import NMF, LatentDirichletAllocation
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.pipeline import make_pipeline

    model = LatentDirichletAllocation(3, random_state=0).fit(small().counts)
    fit = pt.Fit.from_topics(model, small())
    assert np.abs(fit.doc_topic - model.transform(small().counts)).mean() < 0.05
    assert_allclose(fit.doc_prior, 1 / 3)
    pipeline = make_pipeline(CountVectorizer(), NMF(3, random_state=0)).fit(map(" ".join, tokens()))
    fit = pt.Fit.from_topics(pipeline, small())
    best = pipeline[0].get_feature_names_out()[pipeline[1].components_.argmax(1)]
    assert (np.ravel(fit.top_words(1)).tolist(), fit.doc_prior) == (best.tolist(), None)
    with pytest.raises(pt.InputError, match="give a fitted topic model"):
        pt.Fit.from_topics(NMF(3), small())


def test_tomotopy_s_model_keeps_its_own_order_of_words():
    model = pytest.importorskip("tomotopy").LDAModel(k=3, seed=0)
    for text in tokens():
        model.add_doc(text)
    with pytest.raises(pt.InputError, match="not been trained"):
        pt.Fit.from_topics(model, small())
    model.train(50, workers=1)
    fit = pt.Fit.from_topics(model, small(), [doc.get_topic_dist() for doc in model.docs])
    assert_allclose(fit.doc_prior, model.alpha)
    for word, probability in model.get_topic_words(2):
        assert fit.topic_word_frame().loc[2, word] == pytest.approx(probability, rel=1e-5)


def test_mallet_s_state_gives_the_weights_that_it_writes_itself(tmp_path):
    corpus = pt.Corpus.from_texts(PETS_AND_SKY, extra_stop_words=["says"])
    table = pd.read_csv(MALLET / "weights.txt", sep="\t", names=["topic", "word", "weight"])
    wanted = table.pivot(index="topic", columns="word", values="weight")[corpus.vocabulary]
    state = gzip.decompress((MALLET / "state.gz").read_bytes()).decode()
    (tmp_path / "state").write_text(state.replace(" NA ", " my 2 3 texts/a.txt "), newline="\r\n")
    for path in MALLET / "weights.txt", str(MALLET / "state.gz"), tmp_path / "state":
        fit = pt.Fit.from_topics(path, corpus)
        assert_allclose(fit.topic_word, wanted.div(wanted.sum(axis=1), axis=0))
    assert (fit.doc_prior.tolist(), fit.doc_topic.argmax(1).tolist()) == ([0.2, 0.2], [0, 0, 1, 1])
    for text, cause in (
        ("0\t0.2\tcat dog\n", "line 1: .* --output-state"),
        ((MALLET / "weights.txt").read_text().rsplit("\n", 2)[0], "cut short"),
        (state + "3 NA 8 0 cat 2", "names topic 2"),
        (state.replace("#beta", "beta"), "lines 2 and 3"),
        ("", "no words"),
    ):
        (tmp_path / "other").write_text(text)
        with pytest.raises(pt.InputError, match=cause):
            pt.Fit.from_topics(tmp_path / "other", corpus)


def test_it_scores_as_its_matrix_does_in_any_order_of_words():
    frame = pd.DataFrame(7 * PHI, columns=small().vocabulary).sample(frac=1, axis=1, random_state=0)
    fit = pt.Fit.from_topics(frame, small(), alpha=0.3)
    assert np.abs(fit.doc_topic - THETA).mean() < 0.07
    assert_allclose(fit.transform(small()), fit.doc_topic, atol=1e-5)
    wanted = pt.metrics.perplexity(PHI, small(), train=small(), alpha=0.3, fold_in="sampled")
    assert pt.metrics.perplexity(fit, small(), fold_in="sampled") == pytest.approx(wanted)
    with pytest.raises(pt.InputError, match="a matrix of topics has none"):
        pt.metrics.perplexity(pt.Fit.from_topics(PHI, small()), small(), fold_in="sampled")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"topic_word": PHI.T}, "transpose"),
        ({"topic_word": PHI[:, 1:]}, "29 columns and the corpus has 30"),
        ({"topic_word": np.log(PHI + 1e-9)}, "not their logs"),
        ({"vocabulary": range(30)}, "not the corpus's"),
        ({"vocabulary": ["a"]}, "1 entries for 30"),
        ({"doc_topic": THETA[1:]}, "24 documents"),
        ({"doc_topic": -THETA}, "not negative"),
        ({"doc_topic": pd.DataFrame(THETA)[::-1]}, "another order"),
        ({"alpha": [1, 1]}, "or 3 of them"),
    ],
)
def test_parts_that_do_not_belong_together_are_refused(given, cause):
    with pytest.raises(pt.InputError, match=cause):
        pt.Fit.from_topics(**{"topic_word": PHI, "corpus": small()} | given)


def test_topics_that_do_not_suit_the_corpus_say_so():
    with pytest.warns(pt.InputWarning, match="another order"):
        pt.Fit.from_topics(PHI[:, ::-1], small())
    common = small().word_totals.argmax().item()
    words = [word + "s" * (at == common) for at, word in enumerate(small().vocabulary)]
    with pytest.warns(pt.InputWarning) as said:
        pt.Fit.from_topics(PHI, small(), vocabulary=words)
    assert f"lack their words, such as 'w{common}'" in str(said[0].message)
    assert f"top words, such as 'w{common}s'" in str(said[1].message)
    with pytest.warns(pt.FitWarning, match="nearly equal"):
        pt.Fit.from_topics(PHI[[0, 0, 1, 2]], small())


def test_it_is_saved_and_opened_by_every_command(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small().save("corpus.npz")
    pt.Fit.from_topics(PHI, small(), THETA, 0.3).named({0: "first"}).save("model.npz")
    for command in "report", "transform", "documents", "evaluate --c-v":
        assert run_command(*command.split(), "model.npz", "corpus.npz")[0] == 0
    fit = pt.load("model.npz")
    assert (fit.status, fit.warnings, repr(fit.history)) == ("imported", [], "History(no steps)")
    assert "Convergence" not in Path("report.html").read_text("utf-8")
    assert "Fit.from_topics(" in ast.unparse(ast.parse(python_for_fit(fit)))
    with pytest.raises(pt.InputError, match="no history"):
        pt.report.plot_convergence(fit)
    refitted = pt.fit(pt.LDA(3), small(), start=fit, max_steps=2)
    assert pt.metrics.match_topics(fit, refitted).order.tolist() == [0, 1, 2]


def test_it_takes_part_in_a_comparison(tmp_path):
    train, test = pt.metrics.split(small(), 0.3)
    true, blurred = (pt.Fit.from_topics(PHI + more, train) for more in (1e-4, 0.1))
    several = [pt.Fit.from_topics(PHI + more, train) for more in (0.05, 0.06, 0.08)]
    rows = {"EM": "em", "true": true, "blurred": blurred, "several": several}
    result = pt.compare(pt.PLSA(3), train, rows, test=test, max_steps=2, store=tmp_path)
    table = result.to_frame().set_index("name")
    assert table.loc["true", "perplexity"] == pt.metrics.perplexity(true, test)
    assert table["runs"].tolist() == [3, 1, 1, 3]
    assert table["seconds"].isna().tolist() == [False, True, True, True]
    assert [one.verdict for one in result.differences[2:]] == ["worse", "worse"]
    assert "Given already fitted, with no start, budget or cost here: true;" in repr(result)
    assert repr(pt.Comparison.load(tmp_path)) == repr(result)
    json.dumps(result.to_dict(), allow_nan=False)
    assert "Missing here: the fitted model of 'true'" in python_for_result(result)

    alone = pt.compare([true, blurred], train, test=test)
    assert (alone.winner, alone.runs[1].name) == ("a matrix", "a matrix #2")
    for one in result, alone:
        pt.report.write_page(one, tmp_path / "page.html")


def test_a_comparison_refuses_a_fit_that_would_have_an_advantage():
    train, test = pt.metrics.split(small())
    with pytest.raises(pt.InputError, match="may have seen the test"):
        pt.compare(pt.LDA(3), small(), [pt.Fit.from_topics(PHI, small())])
    with warnings.catch_warnings(action="ignore"):
        fewer = pt.Fit.from_topics(PHI[:, 9:], train, vocabulary=train.vocabulary[9:])
    with pytest.raises(pt.InputError, match="scored on other tokens"):
        pt.compare(pt.LDA(3), train, [fewer], test=test)
    with pytest.raises(pt.InputError, match="give seeds=2"):
        pt.compare(pt.LDA(3), train, {"two": [fewer, fewer]}, seeds=3, test=test)


def test_topics_that_cannot_produce_a_word_still_know_their_corpus():
    corpus, topics = small().with_metadata({"side": np.arange(24) % 2}), PHI.copy()
    topics[:, np.where(corpus.word_totals, corpus.word_totals, np.inf).argmin()] = 0
    fit = pt.Fit.from_topics(topics, corpus, THETA)
    assert_allclose(fit.documents_frame(corpus).filter(like="topic_"), fit.doc_topic)
    assert pt.effects(fit, "side", draws=2).notes == []


class TopicaLike:
    """What topica's STM shows of itself, for three topics and the formula "group + year"."""

    topic_covariance = np.array([[2.0, 0.5], [0.5, 1.0]])
    feature_names = ("intercept", "group[T.b]", "group[T.c]", "year")
    topic_word, vocabulary = planted(24, 30, 3, 40).topic_word, small().vocabulary
    logs = np.log(planted(24, 30, 3, 40).doc_topic + 0.01)
    eta_mean = logs[:, :2] - logs[:, 2:]

    @property
    def groups(self):
        raise RuntimeError("model was fit without content covariates")


def test_a_structural_model_brings_its_prior(tmp_path):
    corpus, less_the_last = small_with_metadata(), np.c_[np.eye(2), -np.ones(2)]
    pt.Fit.from_topics(TopicaLike(), corpus).save(tmp_path / "fit")
    fit = pt.load(tmp_path / "fit")
    x = np.c_[np.eye(3)[np.arange(24) % 3], np.arange(24)]
    expected = x @ np.linalg.lstsq(x, TopicaLike.eta_mean)[0]
    assert_allclose(fit.model.prior_mean(corpus) @ less_the_last.T, expected, atol=1e-9)
    assert_allclose(less_the_last @ fit.model.covariance @ less_the_last.T, [[2, 0.5], [0.5, 1]])
    assert_allclose(fit.transform(corpus), fit.doc_topic, atol=1e-6)

    unnamed = type("STM", (TopicaLike,), {"feature_names": ["intercept", *"xyz"]})()
    assert pt.Fit.from_topics(unnamed, corpus, formula="group + year").model == fit.model
    for model, documents, formula, cause in (
        (unnamed, corpus, None, "follows x, y, z.*formula="),
        (unnamed, corpus, "year", "3 covariates"),
        (TopicaLike(), corpus.subset(range(9)), None, "same documents"),
        (TopicaLike(), corpus.subset(range(23, -1, -1)), None, "same order"),
        (type("STM", (TopicaLike,), {"groups": ["a", "b"]})(), corpus, None, "content="),
        (TopicaLike.topic_word, corpus, "year", "formula= does not apply"),
    ):
        with pytest.raises(pt.InputError, match=cause):
            pt.Fit.from_topics(model, documents, formula=formula)


@pytest.mark.slow
def test_topica_s_own_structural_model():
    model, corpus = pytest.importorskip("topica").STM(3), small_with_metadata()
    x = (corpus.metadata["group"] == "b").to_numpy(float)[:, None]
    model.fit(tokens(), x, progress=False)
    fit = pt.Fit.from_topics(model, corpus.with_metadata({"b": x[:, 0]}), formula="b")
    mean = fit.model.prior_mean(pd.DataFrame({"b": [0, 1]}))
    assert mean[:, :2].mean(0) == pytest.approx([1, 0.5] @ model.prevalence_effects, abs=0.3)
    assert_allclose(fit.doc_topic, model.doc_topic, atol=0.1)


@pytest.mark.slow
def test_tomotopy_s_correlated_model_brings_its_prior():
    model = pytest.importorskip("tomotopy").CTModel(k=3, seed=0)
    for text in tokens():
        model.add_doc(text)
    model.train(50, workers=1)
    fit = pt.Fit.from_topics(model, small())
    assert_allclose(fit.model.covariance, model.prior_cov, atol=1e-5)
    assert_allclose(fit.model.prior_mean(small())[0], model.prior_mean)
