"""New documents are counted by the fit's rules, however they were read."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import ppl_topics as pt
from ppl_topics.results.given_documents import known_counts
from tests.report.fits import fit_by_groups

STEMS = [f"{a}{b}{c}al" for a in "bcdfg" for b in "aeiou" for c in "klmnpr"]


def texts(count, seed):
    """Many words are rare, so that a test set of 400 loses them by its own frequencies."""
    rng, chances = np.random.default_rng(seed), 1 / np.arange(1, len(STEMS) + 1) ** 1.5
    drawn = rng.choice(STEMS, (count, 6), p=chances / chances.sum())
    return [f"The {a}s of {b} {c} and {d.title()} {e} {f}" for a, b, c, d, e, f in drawn]


TEST = texts(400, seed=1)


@cache
def fitted(**options):
    return fit_by_groups(pt.Corpus.from_texts(texts(3000, 0), **options), np.arange(3000) % 3)


def counts_of(fit, documents):
    return known_counts(fit, documents).toarray()


@pytest.mark.parametrize(
    "options",
    [{}, {"stem": True}, {"stop_words": None}, {"lowercase": False}, {"bigrams": True}],
    ids=str,
)
def test_a_file_read_with_no_option_equals_its_raw_texts(options, tmp_path):
    pd.DataFrame({"text": TEST}).to_csv(tmp_path / "test.csv")
    fit, read = fitted(**options), pt.read_corpus(tmp_path / "test.csv")
    assert any("min_docs" in removal.rule for removal in read.removed)
    assert_array_equal(fit.transform(read), fit.transform(TEST))
    assert pt.metrics.perplexity(fit, read) == pt.metrics.perplexity(fit, TEST)
    assert_array_equal(pt.metrics.coherence(fit, read), pt.metrics.coherence(fit, TEST))
    for documents in read.subset(slice(50)), read.align(fit.vocabulary, len(fit.vocabulary)):
        assert_array_equal(counts_of(fit, documents)[:50], counts_of(fit, TEST[:50]))


def test_a_model_of_counts_gets_the_words_that_reading_dropped():
    corpus = pt.Corpus.from_texts(texts(3000, 0), stop_words=None)
    fit = fit_by_groups(
        pt.Corpus.from_counts(corpus.counts, corpus.vocabulary), np.arange(3000) % 3
    )
    assert_array_equal(counts_of(fit, pt.Corpus.from_texts(TEST)), counts_of(fit, TEST))
    frame, read = fit.topic_word_frame(), pt.Corpus.from_texts(TEST)
    whole = pt.Corpus.from_texts(TEST, settings=fit.new_text_settings)
    assert pt.metrics.perplexity(frame, read) == pt.metrics.perplexity(frame, whole)


def test_a_model_of_lower_case_tokens_reads_capitals():
    fit = fit_by_groups(pt.Corpus.from_texts([["cat", "dog"], ["sun"]]), [0, 1])
    for documents in ["Cat, SUN"], pt.Corpus.from_texts(["Cat, SUN"]):
        assert counts_of(fit, documents).tolist() == [[1, 0, 1]]


def test_compare_counts_its_test_set_as_its_training_set():
    train = pt.Corpus.from_texts(texts(600, 0))
    whole = pt.Corpus.from_texts(TEST, settings=train.text_settings.for_new_text())
    first, second = (
        pt.compare(pt.PLSA(3), train, ["em"], test=test, seeds=1, max_steps=1, start="random")
        for test in (pt.Corpus.from_texts(TEST), whole)
    )
    assert first.summary[0]["perplexity"] == second.summary[0]["perplexity"]


def test_counts_that_have_lost_the_models_words_are_refused(tmp_path):
    fit, pruned = fitted(), pt.Corpus.from_texts(TEST)
    whole = pt.Corpus.from_texts(TEST, settings=fit.new_text_settings)
    pruned.save(tmp_path / "pruned.npz")
    pruned.subset(slice(9)).save(tmp_path / "part.npz")
    whole.save(tmp_path / "whole.npz")
    whole.write(tmp_path / "whole.ldac")
    for name, options in ("pruned.npz", {}), ("part.npz", {}), ("whole.ldac", {"min_docs": 5}):
        with pytest.raises(pt.InputError, match="have lost words that the model has"):
            fit.transform(pt.read_corpus(tmp_path / name, **options))
    with pytest.raises(pt.InputError, match="were counted with stem=False"):
        fitted(stem=True).transform(pt.read_corpus(tmp_path / "whole.npz"))
    for name in "whole.npz", "whole.ldac":
        assert_array_equal(counts_of(fit, pt.read_corpus(tmp_path / name)), counts_of(fit, TEST))


def test_a_split_of_the_training_corpus_is_taken_as_it_is(tmp_path):
    train, test = pt.metrics.split(pt.Corpus.from_texts(TEST))
    fit = fit_by_groups(train, np.arange(len(train)) % 3)
    test.save(tmp_path / "test.npz")
    for documents in test, pt.read_corpus(tmp_path / "test.npz"):
        assert fit.as_corpus(documents) is documents
