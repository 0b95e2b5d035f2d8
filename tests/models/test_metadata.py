"""What is known about documents stays with them, and a model's program can read it."""

import datetime
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ppl_topics as pt
from ppl_topics.runtime.sharding import Sharded
from tests import own
from tests.corpora import small

EVERY_TYPE = pd.DataFrame(
    {
        "year": [1999, 2000, 2**40],
        "score": np.array([0.5, np.nan, np.inf], np.float32),
        "flag": [True, False, True],
        "text": ["=1+1", None, "电车"],
        "mixed": [1, "two", None],
        "party": pd.Categorical(["b", None, "b"], ["z", "b"], ordered=True),
        "band": pd.cut([1, 5, 9], [0, 4, 10]),
        "when": pd.to_datetime(["2020-01-02", None, "1790-01-08"]),
        "local": pd.date_range("2020-03-28", periods=3, tz="Europe/Paris"),
        "day": [datetime.date(2020, 1, day) for day in (1, 2, 3)],
        "month": pd.period_range("2020-01", periods=3, freq="M"),
        "wait": pd.to_timedelta([1, 2, None], "h"),
        "count": pd.array([1, None, 3], "Int64"),
    }
)


class Numbered(pt.LDA):
    metadata_columns = ("row",)


def numbered():
    """Each document's first count is its number."""
    counts = small().counts.toarray()
    counts[:, 0] = np.arange(24)
    lengths = counts.sum(1)
    return pt.Corpus.from_counts(counts, small().vocabulary, metadata={"row": lengths})


@pytest.fixture(scope="module")
def by_group():
    return pt.fit(own.ByGroup(3), own.grouped(), pt.SVI(batch_size=40), max_steps=500)


def test_every_type_of_column_survives_a_saved_corpus(tmp_path):
    pt.Corpus.from_counts(np.eye(3), metadata=EVERY_TYPE).save(tmp_path / "corpus.npz")
    pd.testing.assert_frame_equal(pt.read_corpus(tmp_path / "corpus.npz").metadata, EVERY_TYPE)


def test_it_follows_subsets_splits_and_vocabularies():
    corpus = numbered()
    chosen = corpus.subset([5, 5, 0]), corpus.subset(slice(None, None, -3))
    for part in *chosen, *pt.metrics.split(corpus), corpus.align(corpus.vocabulary[::-1], 30):
        assert_array_equal(part.metadata["row"], part.doc_lengths)
        assert part.metadata.index.tolist() == list(range(len(part)))
    assert small().metadata is None


def test_a_text_that_the_filters_empty_keeps_its_row_and_the_table_is_a_copy():
    table = pd.DataFrame({"text": ["cat dog", "the", "cat"], "n": [1, 2, 3]}, index=[2, 0, 1])
    corpus = pt.Corpus.from_texts(table["text"], metadata=table, min_docs=2)
    table["n"] = 0
    assert corpus.doc_lengths.tolist() == [1, 0, 1]
    assert corpus.metadata["n"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"x": [1, 2]}, "2 rows for 3 documents"),
        ({"x": [1, 2, 3], "y": [1]}, "one length"),
        ([1, 2, 3], "must be a DataFrame"),
        (pd.DataFrame(np.eye(3)[:, :2], columns=["x", "x"]), "more than one column named 'x'"),
        ({"tags": [[1], [2], []]}, "'tags' holds a list"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(metadata, cause):
    with pytest.raises(pt.InputError, match=cause):
        pt.Corpus.from_counts(np.eye(3), ids=list("abc"), metadata=metadata)


def test_a_program_gets_numbers_days_and_categories():
    class Reader(pt.LDA):
        metadata_columns = ("year", "flag", "day", "local", "band")

    read = Reader(2).read_metadata(EVERY_TYPE)
    assert_allclose(read["year"], [1999, 2000, 2**40])
    assert (~read["flag"]).tolist() == [False, True, False]
    assert read["day"].tolist() == [18262, 18263, 18264]
    assert read["local"][0] == pytest.approx(18349 - 1 / 24)
    assert (read["band"].tolist(), read.levels("band")) == ([0, 1, 1], ("(0, 4]", "(4, 10]"))
    with pytest.raises(pt.InputError, match=r"'text' .* metadata_columns"):
        read["text"]


@pytest.mark.parametrize(
    ("column", "cause"),
    [(["1", "2", "n/a"], "as text beside 'n/a'"), (1.7e9 + np.arange(3), "too far from zero")],
)
def test_a_column_that_would_be_misread_is_refused(column, cause):
    with pytest.raises(pt.InputError, match=f"'row'.*{cause}"):
        Numbered(2).read_metadata(pd.DataFrame({"row": column}))


def test_it_follows_minibatches_and_meshes():
    corpus = numbered()
    known = Numbered(3).read_metadata(corpus.metadata)
    mesh = jax.make_mesh((4,), ("documents",), devices=jax.devices("cpu"))
    alone, spread = pt.Placement(corpus.counts, 3, known), Sharded(corpus.counts, 3, known, mesh)
    for data in (x for where in (alone, spread) for x in where.minibatches(7)[:2]):
        parts = data.metadata["row"], data.doc_lengths, data.is_document
        row, lengths, is_document = map(np.asarray, jax.tree.leaves(parts))
        assert is_document.sum() == 24
        assert_array_equal(row[is_document], lengths[is_document])

    entries = pt.Entries.from_counts(corpus.counts, batch_size=3, metadata=known)
    docs = jnp.array([9, 2, 17])
    assert_allclose(entries.dense(docs), corpus.counts[np.asarray(docs)].toarray(), rtol=1e-6)
    assert_array_equal(entries.of(docs).metadata["row"], corpus.doc_lengths[docs])


def test_a_covariate_decides_an_empty_document_also_after_a_save(by_group, tmp_path):
    topic_of_group = by_group.topic_word.reshape(3, 3, 10).sum(2).argmax(0)
    new = pt.Corpus.from_counts(np.zeros((2, 30)), metadata={"group": ["c", "b"]})
    assert (by_group.transform(new)[[0, 1], topic_of_group[[2, 1]]] > 0.8).all()
    by_group.save(tmp_path / "fit")
    loaded = pt.load(tmp_path / "fit", model=own.ByGroup)
    assert_array_equal(loaded.transform(new), by_group.transform(new))
    pd.testing.assert_frame_equal(loaded.doc_metadata, own.grouped().metadata[["group"]])


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (None, "'group', and the documents have no metadata"),
        ({"Group": ["a"]}, "'group', and the documents have only 'Group'"),
        ({"group": [None]}, "'group' is missing"),
        ({"group": ["d"]}, "'group' holds the category 'd'"),
    ],
)
def test_new_documents_need_their_covariates(by_group, metadata, cause):
    with pytest.raises(pt.InputError, match=cause):
        by_group.transform(pt.Corpus.from_counts(np.ones((1, 30)), metadata=metadata))


def test_compare_pairs_covariates_with_their_documents(tmp_path):
    corpus, options = own.grouped(length=2), {"seeds": 1, "max_steps": 400, "test_share": 0.25}
    options["fold_in"] = "em"
    result = pt.compare(own.ByGroup(3), corpus, store=tmp_path, **options)
    assert result.summary[0]["perplexity"] < 14  # 10 with the true group, and 30 with no clue
    assert "Scored by its own program" in repr(result)
    shuffled = corpus.with_metadata(corpus.metadata.sample(frac=1, random_state=0))
    assert (
        pt.compare(own.ByGroup(3), shuffled, store=tmp_path, **options).summary[0]["perplexity"]
        > 20
    )


def test_covariates_that_a_model_holds_itself_are_refused_where_they_would_be_mispaired(by_group):
    slopes = np.random.default_rng(0).normal(size=(120, 3))

    class Closing(pt.Model):
        def program(self, entries):
            topic_word = own.topics(self, entries)
            with entries.documents() as docs:
                doc_topic = own.logistic_proportions(self, jnp.asarray(slopes)[docs])
            pt.observe_words(entries, docs, doc_topic, topic_word)

    def closing_guide(entries):
        with entries.documents() as docs:
            own.logistic_proportions(own.Product(3), jnp.asarray(slopes)[docs])

    class Centring(own.ByGroup):
        metadata_columns = ("row",)

        def program(self, entries):
            row = entries.metadata["row"]
            topic_word = own.topics(self, entries)
            with entries.documents() as docs:
                centred = (row - row.mean())[docs, None] * jnp.arange(3) / 100
                doc_topic = own.logistic_proportions(self, centred)
            pt.observe_words(entries, docs, doc_topic, topic_word)

    with pytest.raises(pt.InputError, match=r"wrong documents.*corpus\.metadata"):
        pt.compare(Closing(3), own.grouped())
    with pytest.raises(pt.InputError, match="wrong documents"):
        pt.compare(own.Product(3), own.grouped(), [pt.SVI(closing_guide)])
    with pytest.raises(pt.InputError, match="alone and among others"):
        replace(by_group, model=Centring(3)).transform(own.grouped())


def test_a_model_simulates_and_scores_with_metadata():
    means, group = 30 * np.eye(3), ["a", "b", "c"] * 2
    truth = own.ByGroup(3).simulate(6, 30, metadata={"group": group}, means=means)
    assert_allclose(truth.doc_topic, np.tile(np.eye(3), (2, 1)), atol=1e-6)
    swapped = truth.corpus.with_metadata({"group": group[::-1]})
    right, wrong = (
        own.ByGroup(3).log_density(c, **truth.parameters) for c in (truth.corpus, swapped)
    )
    assert right > wrong + 1000
