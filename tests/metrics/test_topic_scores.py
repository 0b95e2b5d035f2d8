import re
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import rankdata

import ppl_topics as pt
from ppl_topics import metrics
from tests.corpora import planted


@pytest.mark.parametrize(
    ("ours", "theirs"), [("npmi", "c_npmi"), ("umass", "u_mass"), ("c_v", "c_v")]
)
def test_coherence_agrees_with_gensim(ours, theirs):
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    corpus, _, truth = planted(60, 80, 4, 25)
    words = np.array(corpus.vocabulary)
    # The last topic's words are rare, so some of its pairs never meet.
    topics = np.r_[truth * (corpus.word_totals > 0), [np.isin(corpus.word_totals, (2, 3, 4))]]
    top = [words[np.argsort(-topic, kind="stable")[:10]].tolist() for topic in topics]
    texts = [np.repeat(words, row).tolist() for row in corpus.counts.toarray()]
    # A window as long as any document makes gensim count documents.
    reference = CoherenceModel(
        topics=top,
        texts=texts,
        dictionary=Dictionary(texts),
        coherence=theirs,
        window_size=26,
        topn=10,
        processes=1,
    )
    found = metrics.coherence(topics, corpus, ours)
    np.testing.assert_allclose(found, reference.get_coherence_per_topic(), atol=1e-9)
    assert found[-1] < found[:-1].min() or ours == "c_v"  # which likes words that never meet


@pytest.mark.parametrize(
    ("ours", "theirs", "window"), [("c_v", "c_v", None), ("c_v", "c_v", 7), ("npmi", "c_npmi", 10)]
)
def test_coherence_in_sliding_windows_agrees_with_gensim(ours, theirs, window):
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    rng, (_, doc_topic, truth) = np.random.default_rng(0), planted(60, 80, 4, 25)
    lengths = [0, 1, 7, 10, 110, 111, *rng.integers(5, 300, 24)]
    words = [f"w{word}" for word in range(80)]
    texts = [rng.choice(words, n, p=p).tolist() for n, p in zip(lengths, doc_topic @ truth)]  # noqa: B905
    fit = pt.Fit.from_topics(truth, pt.Corpus.from_texts(texts), vocabulary=words)
    options = {"coherence": theirs, "window_size": window, "topn": 10, "processes": 1}
    reference = CoherenceModel(
        topics=fit.top_words(), texts=texts, dictionary=Dictionary(texts), **options
    )
    # Neither stop words nor words that the topics lack take a place in a window.
    prose = [" and the zebra, ".join(text).upper() for text in texts]
    for corpus in texts, pt.Corpus.from_texts(prose, language="english"):
        found = metrics.coherence(fit, corpus, ours, window=window)
        np.testing.assert_allclose(found, reference.get_coherence_per_topic(), atol=1e-6)


def test_a_window_follows_stems_and_phrases():
    texts = ["New York cats, a dog, suns, moons and a cat", "the sun and the moon in New York"]
    tokens = [["new_york", "cat", "dog", "sun", "moon", "cat"], ["sun", "moon", "new_york"]]
    corpora = (
        pt.Corpus.from_texts(texts, stem=True, phrases=["new york"]),
        pt.Corpus.from_texts(tokens),
    )
    found, wanted = (metrics.coherence([np.ones(5)], one, window=2) for one in corpora)
    assert found == wanted != metrics.coherence([np.ones(5)], corpora[1])


def test_a_window_without_the_order_of_words_is_refused():
    texts = ["cat dog " * 100, "cat sun"]
    for corpus in pt.Corpus.from_texts(texts, bigrams=True), pt.Corpus.from_counts([[99, 99]]):
        topics = [np.ones(corpus.num_words)]
        with pytest.raises(pt.InputError, match="needs their order") as refusal:
            metrics.coherence(topics, corpus, "c_v")
        whole = int(re.search(r"window=(\d+)", str(refusal.value))[1])
        assert metrics.coherence(topics, corpus, window=whole) == metrics.coherence(topics, corpus)
        with pytest.raises(pt.InputError, match="needs their order"):
            metrics.coherence(topics, corpus, window=10)


def test_coherence_is_defined_for_absent_and_ubiquitous_words():
    counts = [[1, 1, 0, 1, 1], [1, 2, 0, 0, 0]]
    topics = [[2, 1, 0, 0, 0], [2, 0, 1, 0, 0], [1, 0, 2, 0, 0], [0, 0, 0, 2, 1]]
    floor = np.log(1e-12)
    for measure, expected in ("npmi", [0, -1, -1, 1]), ("umass", [0, floor, floor, 0]):
        found = metrics.coherence(topics, counts, measure, count=2)
        np.testing.assert_allclose(found, expected, atol=1e-9)
    assert metrics.coherence([[0, 0, 1, 1]], [[1, 1, 0, 0]], "c_v", count=2).tolist() == [0]
    assert metrics.coherence([[1.0]], [[3]]).tolist() == [0]


def test_coherence_matches_the_reference_by_word():
    corpus, _, truth = planted()
    fit = SimpleNamespace(topic_word=truth, vocabulary=corpus.vocabulary)
    backwards = pt.Corpus.from_counts(corpus.counts[:, ::-1], corpus.vocabulary[::-1])
    np.testing.assert_array_equal(
        metrics.coherence(fit, backwards), metrics.coherence(truth, corpus)
    )


@pytest.mark.parametrize("seed", range(5))
def test_matching_is_the_best_of_all_assignments(seed):
    first, second = np.split(np.random.default_rng(seed).dirichlet(np.ones(6), 9), [4])

    def hellinger(order):
        return np.linalg.norm(np.sqrt(first) - np.sqrt(second[list(order)]), axis=1) / np.sqrt(2)

    best = min(permutations(range(5), 4), key=lambda order: hellinger(order).sum())
    order, distance = metrics.match_topics(first, second)
    assert tuple(order) == best
    np.testing.assert_allclose(distance, hellinger(best))
    assert metrics.topic_distance(second, first) == pytest.approx(distance.mean())


def test_fits_with_different_vocabularies_are_matched_by_word():
    first = SimpleNamespace(topic_word=[[1, 0, 0], [0, 1, 1]], vocabulary=["a", "b", "c"])
    second = SimpleNamespace(topic_word=[[1, 0, 1, 0], [0, 1, 0, 0]], vocabulary=list("bade"))
    order, distance = metrics.match_topics(first, second)
    assert order.tolist() == [1, 0]
    np.testing.assert_allclose(distance, [0, np.sqrt(0.5)])


def test_stability_finds_the_topic_that_does_not_come_back():
    runs = [np.eye(5)[rows] for rows in ([0, 1, 2], [3, 0, 1], [1, 2, 0])]
    assert metrics.stability(runs).tolist() == [[1, 1, 0.5], [0, 1, 1], [1, 0.5, 1]]


def test_diversity_is_the_share_of_distinct_top_words():
    assert metrics.diversity([[3, 2, 1, 0], [0, 2, 3, 1]], count=2) == 3 / 4
    assert metrics.diversity(np.ones((5, 3))) == 1 / 5


@pytest.mark.parametrize("weight", [0, 0.3, 1])
def test_rankings_follow_their_formulas(weight):
    rng = np.random.default_rng(0)
    phi, totals = rng.dirichlet(np.ones(40), 3), rng.integers(1, 99, 40)
    frequent, exclusive = (rankdata(part, axis=1) / 40 for part in (phi, phi / phi.sum(0)))
    formulas = {
        "relevance": weight * np.log(phi) + (1 - weight) * np.log(phi * totals.sum() / totals),
        "frex": 1 / (weight / frequent + (1 - weight) / exclusive),
    }
    for by, scores in formulas.items():
        order = metrics.rank_words(phi, totals, by, weight)
        assert (np.sort(order) == np.arange(40)).all()
        assert (np.diff(np.take_along_axis(scores, order, 1)) < 1e-12).all()
    np.testing.assert_array_equal(metrics.rank_words(phi), np.argsort(-phi))


@pytest.mark.parametrize("by", ["relevance", "frex"])
def test_a_shared_word_drops_and_an_unseen_word_comes_last(by):
    phi = [[0.5, 0.4, 0, 0.1], [0.6, 0, 0.39, 0.01]]
    order = metrics.rank_words(phi, [110, 40, 39, 0], by, 0.3)
    assert order.tolist() == [[1, 0, 2, 3], [2, 0, 1, 3]]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.coherence(np.eye(3), np.eye(3), "cv"), "npmi"),
        (lambda: metrics.coherence(np.eye(3), np.eye(3), count=1), "count"),
        (lambda: metrics.match_topics(np.eye(3), np.eye(3)[:2]), "smaller set first"),
        (lambda: metrics.match_topics(np.eye(3), np.eye(4)), "3 and 4 words"),
        (lambda: metrics.stability([np.eye(3)]), "two runs"),
        (lambda: metrics.rank_words(np.eye(3), by="lift"), "lift"),
        (lambda: metrics.rank_words(np.eye(3), by="relevance"), "word_totals"),
        (lambda: metrics.rank_words(np.eye(3), [1, 2], "frex"), "3 counts"),
        (lambda: metrics.rank_words(np.eye(3), by="frex", weight=2), "weight"),
        (lambda: metrics.rank_words(np.eye(3), weight=0.5), "not to probability"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(pt.InputError, match=cause):
        call()


@pytest.mark.parametrize("by", ["probability", "relevance", "frex"])
@pytest.mark.parametrize("count", [1, 7, 99])
def test_a_count_of_words_is_the_start_of_the_whole_ranking_even_among_ties(by, count):
    rng = np.random.default_rng(0)
    phi, totals = rng.integers(3, size=(4, 30)), rng.integers(3, size=30)
    whole = metrics.rank_words(phi, totals, by)
    np.testing.assert_array_equal(
        metrics.rank_words(phi, totals, by, count=count), whole[:, :count]
    )
