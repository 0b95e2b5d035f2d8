import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import ppl_topics as pt
from ppl_topics.estimators import LDAEstimator, PLSAEstimator
from tests.corpora import planted, small


# The checks fit fourteen shapes, and each is compiled. What is compiled least goes first.
@pytest.mark.parametrize(
    "estimator",
    [
        PLSAEstimator(init="random"),
        pytest.param(PLSAEstimator(), marks=pytest.mark.slow),
        pytest.param(LDAEstimator(), marks=pytest.mark.slow),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_all_of_scikit_learns_checks(estimator):
    results = check_estimator(estimator)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("kind", [PLSAEstimator, LDAEstimator])
def test_fit_transform_equals_fit_then_transform_after_three_steps(kind):
    counts, estimator = small().counts, kind(3, max_iter=3, tol=0, random_state=0)
    together = estimator.fit_transform(counts)
    assert estimator.n_iter_ == 3
    assert np.array_equal(together, estimator.fit(counts).transform(counts))
    assert np.allclose(together.sum(1), 1)


@pytest.mark.parametrize(
    ("estimator", "model", "method"),
    [
        (PLSAEstimator(3, method="em:word_smoothing=0.5"), pt.PLSA(3), pt.EM(0, 0.5)),
        (
            LDAEstimator(3, doc_topic_prior=0.3, topic_word_prior=0.2, method=pt.CVB0()),
            pt.LDA(3, 0.3, 0.2),
            pt.CVB0(),
        ),
    ],
)
def test_the_result_is_that_of_fit(estimator, model, method):
    estimator.set_params(max_iter=5, random_state=4).fit(small().counts)
    fit = pt.fit(model, small(), method, seed=4, max_steps=5)
    assert np.array_equal(estimator.components_, fit.topic_word)


def test_a_grid_search_over_a_pipeline_is_scored_on_held_out_text():
    corpus = planted(48, 30, 3, 40).corpus
    counts = corpus.counts.toarray()
    texts = [" ".join(np.repeat(corpus.vocabulary, row)) for row in counts]
    pipeline = make_pipeline(
        CountVectorizer(vocabulary=corpus.vocabulary), PLSAEstimator(random_state=0)
    )
    grid, split = {"plsaestimator__n_components": [1, 3]}, (np.arange(24), np.arange(24, 48))
    search = GridSearchCV(pipeline, grid, cv=[split], refit=False).fit(texts)
    assert search.best_params_ == {"plsaestimator__n_components": 3}

    train, test = counts[:24].sum(0), counts[24:].sum(0)
    unigram = np.average(np.log(train[train > 0] / train.sum()), weights=test[train > 0])
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(unigram, rel=1e-5)


def test_a_data_frames_columns_are_the_words():
    frame = pd.DataFrame(small().counts.toarray(), columns=small().vocabulary)
    estimator = PLSAEstimator(3, max_iter=3).fit(frame)
    assert estimator.result_.vocabulary == small().vocabulary
    names = estimator.set_output(transform="pandas").transform(frame).columns
    assert names.tolist() == ["plsaestimator0", "plsaestimator1", "plsaestimator2"]


def test_partial_fit_learns_from_a_stream():
    corpus, _, topic_word = planted()
    options = {"doc_topic_prior": 0.3, "topic_word_prior": 0.1, "total_samples": 270}
    distances = {}
    for kind in (LDAEstimator, LatentDirichletAllocation):
        estimator = kind(5, random_state=0, **options)
        distances[kind] = [
            pt.metrics.topic_distance(estimator.partial_fit(batch).components_, topic_word)
            for batch in np.split(corpus.counts.toarray(), 18)
        ]
    ours, theirs = distances.values()
    assert ours[-1] < min(0.7 * ours[0], theirs[-1])


def test_a_bad_setting_is_named_and_leaves_the_estimator_unfitted():
    estimator = LDAEstimator(max_iter=0)
    with pytest.raises(ValueError, match="max_iter"):
        estimator.fit(small().counts)
    with pytest.raises(NotFittedError):
        estimator.transform(small().counts)


@pytest.mark.parametrize("refused", [np.full((4, 7), -1), np.zeros((4, 7))])
def test_a_refused_refit_leaves_the_estimator_as_it_was(refused):
    counts = pd.DataFrame(small().counts.toarray(), columns=small().vocabulary)
    estimator = PLSAEstimator(3, max_iter=2, random_state=0).fit(counts)
    before = estimator.transform(counts)
    with pytest.raises(ValueError, match=r"Negative|no tokens"):
        estimator.fit(refused)
    assert estimator.n_features_in_ == len(estimator.feature_names_in_) == 30
    assert (estimator.transform(counts) == before).all()


def test_the_first_partial_fit_warns_as_any_fit_does():
    alike = np.ones((20, 6), int)
    with pytest.warns(pt.FitWarning, match="topics"):
        LDAEstimator(3, doc_topic_prior=50, topic_word_prior=50, random_state=0).partial_fit(alike)
