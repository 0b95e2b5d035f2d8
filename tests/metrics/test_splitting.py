import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.metrics import split
from tests.corpora import planted, small


def bags(corpus):
    return {row.tobytes() for row in corpus.counts.toarray()}


def speeches(repeated):
    """27 speeches of ten paragraphs. The first of the speeches ``repeated`` is one stock phrase."""
    counts = planted().corpus.counts.toarray()
    counts[10 * np.array(repeated)] = counts[0]
    return pt.Corpus.from_counts(counts, metadata={"speech": np.arange(270) // 10})


@pytest.mark.parametrize("seed", range(5))
def test_copies_stay_on_one_side(seed):
    copied = np.random.default_rng(seed).integers(100, size=400)
    train, test = split(pt.Corpus.from_counts(planted().corpus.counts[copied]), 0.2, seed=seed)
    assert bags(train).isdisjoint(bags(test))
    assert len(train) + len(test) == 400
    assert len(test) == pytest.approx(80, abs=4)


def test_without_copies_a_seed_holds_out_what_it_always_has():
    wanted = np.sort(np.random.default_rng(3).permutation(270)[:27])
    assert split(planted().corpus, seed=3).test.ids == [str(doc) for doc in wanted]


def test_a_placeholder_that_fills_half_the_corpus_does_not_become_the_test():
    corpus = pt.Corpus.from_counts(planted().corpus.counts[np.r_[:100, [0] * 100]])
    assert {len(split(corpus, seed=seed).test) for seed in range(40)} == {20}


@pytest.mark.parametrize("seed", range(5))
def test_groups_stay_whole_and_a_copy_joins_two(seed):
    corpus = speeches(repeated=range(6))
    train, test = split(corpus, 0.4, seed=seed, by="speech")
    assert set(train.metadata["speech"]).isdisjoint(test.metadata["speech"])
    assert bags(train).isdisjoint(bags(test))
    assert (len(train) + len(test), len(test)) == (270, pytest.approx(108, abs=30))
    assert split(corpus, 0.4, seed=seed, by=np.arange(270) // 10).test.ids == test.ids


def test_a_phrase_in_every_group_is_left_out_of_the_test_and_said_to_be():
    with pytest.warns(pt.InputWarning, match="3 documents of the held-out groups are copies"):
        train, test = split(speeches(repeated=range(27)), by="speech")
    assert (len(train), len(test)) == (240, 27)
    assert bags(train).isdisjoint(bags(test))


def test_labels_are_groups_and_a_missing_value_is_none():
    labelled = pt.Corpus.from_counts(small().counts, labels=list("abc") * 8)
    assert len(set(split(labelled, by="label").test.labels)) == 1
    assert len(split(small(), 0.25, by=[None] * 24).test) == 6


@pytest.mark.parametrize(
    ("by", "cause"),
    [("year", "the columns are id, speech"), ([1, 2], "270 values"), ([0] * 270, "two groups")],
)
def test_groups_that_cannot_be_used_are_refused(by, cause):
    with pytest.raises(pt.InputError, match=cause):
        split(speeches([0]), by=by)
