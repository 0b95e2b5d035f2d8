import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError

COUNTS = [[2, 1], [0, 0], [0, 3]]


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.float32,
        pd.DataFrame,
        lambda rows: pd.DataFrame.sparse.from_spmatrix(sparse.csr_matrix(rows)),
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.coo_matrix,
        sparse.lil_matrix,
        sparse.dok_array,
        sparse.bsr_matrix,
        sparse.dia_matrix,
    ],
)
def test_every_matrix_form_gives_the_same_corpus(form):
    corpus = Corpus.from_counts(form(COUNTS))
    assert isinstance(corpus.counts, sparse.csr_matrix)
    assert corpus.counts.dtype == np.int64
    assert corpus.counts.toarray().tolist() == COUNTS
    assert (len(corpus), corpus.num_words, corpus.num_tokens) == (3, 2, 6)
    assert (corpus.doc_lengths.tolist(), corpus.word_totals.tolist()) == ([3, 0, 3], [2, 4])
    assert (corpus.ids, corpus.vocabulary, corpus.labels) == (["0", "1", "2"], None, None)
    assert repr(corpus) == "Corpus(3 documents, 2 words, 6 tokens)"


def test_counts_become_canonical_and_the_callers_matrix_is_untouched():
    matrix = sparse.csr_matrix((np.uint8([200, 0, 1, 200]), [2, 1, 0, 2], [0, 4]), shape=(1, 3))
    counts = Corpus.from_counts(matrix).counts
    assert (counts.indices.tolist(), counts.data.tolist()) == ([0, 2], [1, 400])
    assert matrix.indices.tolist() == [2, 1, 0, 2]
    again = Corpus.from_counts(counts).counts
    for part in ("data", "indices", "indptr"):
        assert not np.shares_memory(getattr(again, part), getattr(counts, part))


def test_a_corpus_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Corpus.from_counts(COUNTS).labels = ["a", "b", "c"]


def test_fractional_weights_are_kept():
    corpus = Corpus.from_counts([[0.5, 2]])
    assert (corpus.has_whole_counts, corpus.num_tokens) == (False, 2.5)


def test_a_data_frame_gives_words_and_ids():
    corpus = Corpus.from_counts(pd.DataFrame(COUNTS, columns=["x", "y"], index=list("abc")))
    assert (corpus.vocabulary, corpus.ids) == (["x", "y"], ["a", "b", "c"])


@pytest.mark.parametrize("mapping", [{"y": 1, "x": 0}, {1: "y", 0: "x"}])
def test_a_vocabulary_mapping_is_put_in_column_order(mapping):
    assert Corpus.from_counts(COUNTS, mapping).vocabulary == ["x", "y"]


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("count", "cause"), [(-1, "negative"), (np.nan, "NaN"), (np.inf, "infinite"), (1e30, "limit")]
)
def test_bad_counts_are_refused_with_their_place(form, count, cause):
    with pytest.raises(InputError, match=f"document 1, word 0: .*{cause}"):
        Corpus.from_counts(form([[1, 2], [count, 1]]))


@pytest.mark.parametrize("word", [2, -1])
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_matrix])
def test_word_ids_out_of_range_are_refused(form, word):
    matrix = form(COUNTS)
    (matrix.indices if matrix.format == "csr" else matrix.col)[-1] = word
    with pytest.raises(InputError, match=f"document 2, word {word}: word id {word} is outside"):
        Corpus.from_counts(matrix)


@pytest.mark.parametrize(
    ("matrix", "options", "cause"),
    [
        ([], {}, "no documents"),
        ([[]], {}, "no words"),
        ([1, 2], {}, "documents x words"),
        ([[1], [1, 2]], {}, "equal length"),
        ([["a"]], {}, "from_texts"),
        ([[1j]], {}, "real numbers"),
        (COUNTS, {"vocabulary": ["a"]}, "1 entries for 2"),
        (COUNTS, {"vocabulary": ["a", "a"]}, "'a' 2 times"),
        (COUNTS, {"vocabulary": {"a", "b"}}, "not a set"),
        (COUNTS, {"ids": range(2)}, "ids"),
        (COUNTS, {"labels": "abc"}, "labels"),
    ],
)
def test_unusable_input_names_the_cause(matrix, options, cause):
    with pytest.raises(InputError, match=cause):
        Corpus.from_counts(matrix, **options)


@pytest.mark.parametrize("choice", [[1, 2], slice(1, None), [False, True, True], range(-2, 0)])
def test_a_subset_keeps_ids_labels_and_columns(choice):
    part = Corpus.from_counts(COUNTS, ["x", "y"], labels=["a", "b", "c"]).subset(choice)
    assert part.counts.toarray().tolist() == COUNTS[1:]
    assert (part.ids, part.labels, part.vocabulary) == (["1", "2"], ["b", "c"], ["x", "y"])


@pytest.mark.parametrize("choice", [[3], [], [0.5], [False] * 3])
def test_an_impossible_subset_is_refused(choice):
    with pytest.raises(InputError, match="documents"):
        Corpus.from_counts(COUNTS).subset(choice)


def test_new_documents_are_matched_by_word():
    aligned = Corpus.from_counts([[1, 2, 3]], ["c", "new", "a"], ids=["d"]).align(list("abc"), 3)
    assert aligned.counts.toarray().tolist() == [[3, 0, 1]]
    assert (aligned.vocabulary, aligned.ids) == (["a", "b", "c"], ["d"])


@pytest.mark.parametrize(("own", "models"), [(None, ["a", "b", "c"]), (["a", "b"], None)])
def test_without_words_the_widths_must_agree(own, models):
    corpus = Corpus.from_counts(COUNTS, own)
    with pytest.raises(InputError, match="no vocabulary"):
        corpus.align(models, 3)
    assert corpus.align(models and models[:2], 2).counts.toarray().tolist() == COUNTS
