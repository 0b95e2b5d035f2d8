from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp

import ppl_topics as pt
from ppl_topics.metrics import completion, perplexity, split
from ppl_topics.metrics.splitting import halve
from tests.corpora import planted, small


def plain_perplexity(phi, observed, scored, alpha, steps):
    total = 0.0
    for seen, unseen in zip(observed, scored, strict=True):
        theta = np.full(len(phi), 1 / len(phi))
        for _ in range(steps):
            theta = alpha + theta * (phi @ (seen / (theta @ phi)))
            theta /= theta.sum()
        total += unseen @ np.log(theta @ phi)
    return np.exp(-total / scored.sum())


@pytest.fixture(scope="module")
def truth():
    return planted(24, 30, 3, 40).topic_word + 1e-4


@pytest.fixture(scope="module")
def plsa():
    """Unsmoothed PLSA. Its vocabulary has words that its training documents lack."""
    fit = pt.fit(pt.PLSA(3), small())
    assert (fit.word_totals == 0).any()
    return fit


@pytest.mark.parametrize(("options"), [{}, {"alpha": 0.7, "steps": 2}])
def test_given_halves_agree_with_plain_numpy(truth, options):
    counts = small().counts.toarray()
    observed = np.random.default_rng(0).binomial(counts, 0.5)
    observed[0] = 0
    phi = truth / truth.sum(1, keepdims=True)
    settings = {"alpha": 0.1, "steps": 100} | options
    expected = plain_perplexity(phi, observed, counts - observed, **settings)
    found = perplexity(
        truth * [[1], [7], [90]], counts - observed, observed=observed, fold_in="em", **options
    )
    assert type(found) is float
    assert found == pytest.approx(expected, rel=1e-6)


def test_each_half_is_predicted_from_the_other(truth):
    first, second = (half.toarray() for half in halve(small().counts, 4))
    phi = truth / truth.sum(1, keepdims=True)
    expected = plain_perplexity(phi, np.r_[first, second], np.r_[second, first], 0.1, 100)
    assert perplexity(truth, small(), seed=4, fold_in="em") == pytest.approx(expected, rel=1e-6)
    assert perplexity(truth, small(), seed=5) != perplexity(truth, small(), seed=4)


def test_uniform_topics_over_100_words_have_perplexity_100():
    counts = np.random.default_rng(0).poisson(0.3, (12, 100))
    assert perplexity(np.ones((4, 100)), counts) == pytest.approx(100, rel=1e-12)


def test_perplexity_does_not_depend_on_the_size_or_order_of_the_test_set(truth):
    counts = small().counts
    twice = sp.vstack([counts, counts[::-1]])
    assert perplexity(truth, twice) == pytest.approx(perplexity(truth, counts), rel=1e-6)


def test_unseen_words_are_left_out_and_counted(plsa):
    counts = small().counts.toarray()
    counts[:5, plsa.word_totals.argmin()] = 2
    words = [*small().vocabulary, "new"]
    test = pt.Corpus.from_counts(np.c_[counts, np.ones(24)][:, ::-1], words[::-1])
    scored = completion(plsa, test)
    assert scored.unknown_tokens == 10 + 24
    assert scored.tokens.sum() == small().num_tokens
    assert scored.perplexity == perplexity(plsa, small()) < 30
    assert "34 unknown tokens" in repr(scored)


def test_mass_on_unseen_words_neither_costs_nor_gains(plsa):
    smoothed = plsa.topic_word + np.outer([0.1, 0.2, 0.3], plsa.word_totals == 0)
    test = small().counts.toarray() + (plsa.word_totals == 0)
    assert perplexity(smoothed, test, train=small()) == pytest.approx(perplexity(plsa, test))


def test_a_bare_matrix_warns_of_the_tokens_that_it_cannot_produce(plsa):
    test = small().counts.toarray()
    test[0, plsa.word_totals.argmin()] = 3
    with pytest.warns(UserWarning, match="3 test tokens"):
        assert perplexity(plsa.topic_word, test) == perplexity(plsa, test)


def test_dropping_a_word_that_training_saw_gives_no_advantage(plsa):
    truncated = plsa.topic_word.copy()
    truncated[:, plsa.word_totals.argmax()] = 0
    with pytest.raises(pt.InputError, match=f"{plsa.word_totals.max()} test tokens .* no topic"):
        perplexity(truncated, small(), train=small())


def test_probabilities_below_float32_stay_finite(truth):
    tiny = truth.copy()
    tiny[:, small().word_totals.argmax()] = 1e-60
    assert 1e3 < perplexity(tiny, small()) < np.inf


def test_raw_texts_are_counted_as_the_fit_counts_them(plsa):
    words = np.array(small().vocabulary)
    texts = [" ".join(np.repeat(words, row)) + " zebra" for row in small().counts.toarray()]
    scored = completion(plsa, texts)
    assert (scored.perplexity, scored.unknown_tokens) == (perplexity(plsa, small()), 24)


def test_anything_with_topic_word_is_scored(truth):
    assert perplexity(SimpleNamespace(topic_word=truth), small()) == perplexity(truth, small())


def test_halves_add_up_and_are_fair_to_fractions():
    weights = sp.csr_matrix(np.random.default_rng(0).choice([0, 0.4, 1, 2.5], (200, 50)))
    first, second = halve(weights, 0)
    np.testing.assert_allclose((first + second).toarray(), weights.toarray())
    assert min(first.data.min(), second.data.min()) > 0.39
    assert first.sum() / weights.sum() == pytest.approx(0.5, abs=0.02)


def test_split_partitions_the_documents_and_holds_out_no_empty_one():
    counts = np.r_[small().counts.toarray(), np.zeros((76, 30))]
    corpus = pt.Corpus.from_counts(counts, small().vocabulary)
    train, test = split(corpus, 0.25, seed=1)
    assert sorted(train.ids + test.ids) == sorted(corpus.ids)
    assert (len(test), test.doc_lengths.min(), test.vocabulary) == (6, 40, corpus.vocabulary)
    assert split(corpus, 0.25, seed=1).test.ids == test.ids != split(corpus, 0.25).test.ids
    assert [len(part) for part in split(counts[:2])] == [1, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: perplexity(np.ones((2, 29)), small()), "30 word columns"),
        (lambda: perplexity(-np.ones((2, 30)), small()), "not negative"),
        (lambda: perplexity(np.ones(30), small()), "shape"),
        (lambda: perplexity("model.npz", small()), "expected a fit"),
        (lambda: perplexity(np.zeros((2, 30)), small()), "no weight"),
        (lambda: perplexity(np.ones((2, 30)), "test.txt"), "read_corpus"),
        (lambda: perplexity(np.ones((2, 30)), np.zeros((2, 30))), "nothing to score"),
        (lambda: perplexity(np.ones((2, 30)), small(), alpha=0), "alpha"),
        (lambda: perplexity(np.ones((2, 30)), small(), observed=np.ones((2, 30))), "2 observed"),
        (lambda: split(small(), 1), "test_share"),
        (lambda: split([[1, 2], [0, 0]]), "two different documents"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(pt.InputError, match=cause):
        call()
