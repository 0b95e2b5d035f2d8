"""A DataFrame of topics is read by its column names."""

import numpy as np
import pandas as pd
import pytest

import ppl_topics as pt
from ppl_topics import metrics
from tests.corpora import planted, small

TOPICS = planted(24, 30, 3, 40).topic_word + np.linspace(1e-4, 2e-4, 30)
# Words that are also the names of a fit's attributes.
WORDS = ["model", "vocabulary", "topic_word", "word_totals", *small().vocabulary[4:]]
CORPUS = pt.Corpus.from_counts(small().counts, WORDS)
ORDER = np.random.default_rng(0).permutation(30)


@pytest.mark.parametrize("columns", [WORDS, None])
@pytest.mark.parametrize(
    "score",
    [
        lambda topics: metrics.perplexity(topics, CORPUS, observed=CORPUS, train=CORPUS),
        lambda topics: metrics.perplexity(topics, CORPUS),
        lambda topics: metrics.perplexity(topics, CORPUS, fold_in="sampled", alpha=0.3),
        lambda topics: metrics.marginal_likelihood(topics, CORPUS, steps=4).perplexity,
        lambda topics: metrics.coherence(topics, CORPUS),
    ],
)
def test_the_order_of_the_columns_changes_no_score(score, columns):
    shuffled = pd.DataFrame(TOPICS, columns=columns).iloc[:, ORDER]
    assert score(shuffled) == pytest.approx(score(TOPICS), rel=1e-6)


def test_topics_and_totals_are_matched_by_word():
    frame = pd.DataFrame(TOPICS, columns=WORDS)
    assert metrics.topic_distance(frame, frame.iloc[::-1, ORDER]) < 1e-6
    totals = pd.Series(CORPUS.word_totals, WORDS).iloc[ORDER]
    by_place = metrics.rank_words(TOPICS, CORPUS.word_totals, "relevance")
    assert (metrics.rank_words(frame, totals, "relevance") == by_place).all()


def test_columns_that_are_not_the_words_are_refused():
    turned = pd.DataFrame(TOPICS.T, WORDS, ["war", "tax", "art"])
    with pytest.raises(pt.InputError, match="such as 'war', are not the documents' words"):
        metrics.coherence(turned, CORPUS)


def test_the_row_names_of_a_table_from_r_are_no_word():
    topics = pd.DataFrame(planted(24, 30, 3, 40).topic_word + 1e-3, columns=small().vocabulary)
    from_r = topics.reset_index(names="Unnamed: 0").assign(**{"Unnamed: 0": [1, 2, 3]})
    assert pt.metrics.perplexity(from_r, small()) == pt.metrics.perplexity(topics, small())
    assert pt.metrics.topic_distance(from_r, topics) == pytest.approx(0, abs=1e-6)
