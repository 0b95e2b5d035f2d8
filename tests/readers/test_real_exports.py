"""Copies, nested records, ids and slips of the pen, as real exports have them."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import ppl_topics as pt
from ppl_topics.corpus import TextSettings
from ppl_topics.errors import InputError, InputWarning

pytestmark = [
    pytest.mark.usefixtures("inputs"),
    pytest.mark.filterwarnings("error::ppl_topics.errors.InputWarning"),
]

NO_ABSTRACT, LONG_ID = "[No abstract available]", 1400000000000000001
PETS = ["cat", "dog", "owl"]


def test_reading_counts_the_copies(tmp_path):
    expected = pd.read_csv("duplicates.csv")["text"].duplicated()
    with pytest.warns(InputWarning, match=f"{expected.sum()} of 240 documents are copies"):
        corpus = pt.read_corpus("duplicates.csv")
    assert (corpus.originals != np.arange(240)).tolist() == expected.tolist()
    assert corpus.subset(sorted(set(corpus.originals))).num_copies == 0
    corpus.save(tmp_path / "saved.npz")
    assert f"{expected.sum()} copies" in repr(pt.read_corpus(tmp_path / "saved.npz"))


def test_a_copy_has_the_same_text_and_not_only_the_same_counts():
    corpus = pt.Corpus.from_texts(["the cat", "a cat", "The  cat", "the", "the"])
    assert corpus.originals.tolist() == [0, 1, 0, 3, 4]


def test_a_placeholder_is_named_and_can_be_dropped_also_from_new_text():
    is_placeholder = pd.read_csv("placeholders.csv")["Abstract"] == NO_ABSTRACT
    told = rf"{is_placeholder.sum()} are the same text, '\[No abstract available\]'.*placeholders="
    with pytest.warns(InputWarning, match=told):
        pt.read_corpus("placeholders.csv")
    corpus = pt.read_corpus("placeholders.csv", placeholders=NO_ABSTRACT)
    assert (corpus.doc_lengths == 0).tolist() == is_placeholder.tolist()
    assert f"{is_placeholder.sum()} texts as placeholders" in repr(corpus)
    stored = TextSettings.from_json(corpus.text_settings.to_json()).for_new_text()
    new = pt.Corpus.from_texts([NO_ABSTRACT.upper(), "abstract art"], settings=stored)
    assert new.doc_lengths.tolist() == [0, 2]
    with pytest.warns(InputWarning, match="no document is one of the placeholders="):
        pt.Corpus.from_texts(["cat"], placeholders=["dog"])


@pytest.mark.parametrize("kind", ["jsonl", "parquet", "indented", "frame"])
def test_texts_in_nested_lists(write, tmp_path, kind):
    source, pages = "nested.jsonl", pd.read_json("nested.jsonl", lines=True, dtype=False)
    if kind == "parquet":
        pages.to_parquet(source := tmp_path / "a.parquet")
    elif kind == "indented":
        source = write("a.json", json.dumps({"data": pages["data"].sum()}, indent=2))
    source = pages if kind == "frame" else source
    corpus = pt.read_corpus(source, text_column="data.text")
    assert corpus.ids == [str(LONG_ID - 1 + place) for place in range(6)]
    assert corpus.doc_lengths.tolist() == [10] * 6
    assert corpus.metadata["data.created_at"].dt.day.tolist() == [10] * 3 + [11] * 3
    with pytest.raises(InputError, match=r"text_column=.*nested fields are.*'data\.text'"):
        pt.read_corpus(source)


def test_fields_of_nested_objects(write):
    records = [{"post": {"body": "cat"}, "by": {"home": {"land": "nz"}}}, {"by": None}]
    path = write("a.jsonl", "\n".join(map(json.dumps, records)))
    corpus = pt.read_corpus(path, text_column="post.body", label_column="by.home.land")
    assert (corpus.doc_lengths.tolist(), corpus.labels) == ([1, 0], ["nz", ""])


def test_a_record_without_its_text_is_an_empty_document():
    corpus = pt.read_corpus("absent-field.jsonl", text_column="selftext")
    assert (corpus.doc_lengths > 0).tolist() == [True, True, True, False, True, True]


@pytest.mark.parametrize("name", ["id", "EID", None])
def test_sorted_metadata_is_matched_by_id(name):
    corpus, table = pt.read_corpus("sorted-metadata.csv"), pd.read_csv("sorted-metadata.csv")
    shuffled = table[["id", "group"]].sort_values("group")
    shuffled = shuffled.rename(columns={"id": name}) if name else shuffled.set_index("id")
    given = pt.Corpus.from_texts(corpus.texts, ids=corpus.ids, metadata=shuffled)
    for found in corpus.with_metadata(shuffled), given:
        assert found.metadata["group"].tolist() == table["group"].tolist()


def test_metadata_with_other_ids_is_refused_and_a_column_of_partners_is_no_id(write):
    corpus = pt.read_corpus(write("a.csv", "id,partner,text\na,b,cat\nb,a,dog\n"))
    assert corpus.with_metadata(corpus.metadata.assign(x=[1, 2])).metadata["x"].tolist() == [1, 2]
    with pytest.raises(InputError, match="1 documents have no row, such as 'a'"):
        corpus.with_metadata({"id": ["b", "c"], "x": [1, 2]})


@pytest.mark.parametrize(
    ("ids", "name", "cells"),
    [
        ([31, 17, 25], "paper", [25, 31, 17]),
        ([1, 2, 3], "PostID", [3, 1, 2]),
        (["001", "002", "003"], "id", [3, 1, 2]),
        (["09", "10", "11"], "id", ["11", "09", "10"]),
        (["p/a.txt", "p/b.txt", "q/c.txt"], "file", ["c", "a", "b"]),
    ],
)
def test_ids_are_found_under_any_name_and_in_a_shorter_spelling(ids, name, cells):
    corpus = pt.Corpus.from_texts(PETS, ids=ids).with_metadata({name: cells, "x": [2.0, 0, 1]})
    assert corpus.metadata["x"].tolist() == [0, 1, 2]


def test_a_key_of_the_documents_own_metadata_matches_rows(write):
    corpus = pt.read_corpus(
        write("a.csv", "post_id,text,x,site\n71,cat,1,a\n52,dog,1,a\n63,owl,3,a\n")
    )
    moved = corpus.metadata.assign(y=[0, 1, 2]).sort_values("post_id")
    assert corpus.with_metadata(moved).metadata["y"].tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="'post_id': it may name the documents"):
        corpus.with_metadata(moved.drop(columns="y"))


def test_a_column_that_may_not_be_the_ids_moves_no_row():
    corpus, x = pt.Corpus.from_texts(PETS, ids=[1, 2, 3]), [5, 5, 6]
    with pytest.raises(InputError, match="'rank': it may name the documents in another order"):
        corpus.with_metadata({"rank": [2, 3, 1], "x": x})
    with pytest.warns(InputWarning, match="by order, since its column 'id'"):
        assert corpus.with_metadata({"id": ["u", "u", "v"], "x": x}).metadata["x"].tolist() == x
    table = pd.DataFrame({"text": PETS, "id": [1, 2, 3], "x": x}, index=[3, 1, 2])
    assert pt.Corpus.from_texts(table["text"], metadata=table).metadata["x"].tolist() == x


def test_a_part_of_numbered_documents_takes_its_part_of_a_table():
    part, table = pt.Corpus.from_texts(PETS).subset([2, 0]), pd.DataFrame({"id": [1, 2, 3]})
    for rows in table.iloc[[0, 2]], table.iloc[[2, 0]].reset_index(drop=True):
        assert part.with_metadata(rows).metadata["id"].tolist() == [3, 1]


def test_unusable_metadata_is_reported_by_id():
    class Own(pt.LDA):
        metadata_columns = ("gap",)

    table = {"x": [1.0, 0, 2], "gap": [1, 2, None]}
    corpus = pt.Corpus.from_texts(PETS, ids=["a", "b", "c"], metadata=table)
    with pytest.raises(InputError, match=r"not a finite number.*whose id is 'b'"):
        pt.fit(pt.DMR(2, "log(x)"), corpus)
    with pytest.raises(InputError, match=r"'gap' is missing.*whose id is 'c'"):
        pt.fit(Own(2), corpus)


@pytest.mark.parametrize("indent", [None, 2])
def test_an_object_of_columns_is_a_table(write, indent):
    path = write("a.json", json.dumps({"text": ["cat dog", "owl"], "x": [1, 2]}, indent=indent))
    corpus = pt.read_corpus(path)
    assert (corpus.doc_lengths.tolist(), corpus.metadata["x"].tolist()) == ([2, 1], [1, 2])


def test_dates_above_counts_are_a_header(write):
    path = write("a.csv", "w,2020-01,2020-02\ncat,1,2\ndog,3,4\n")
    assert pt.read_corpus(path, words_in="rows").ids == ["2020-01", "2020-02"]


@pytest.mark.parametrize("cell", ["$12.5", "about 12.5"])
def test_a_cell_that_keeps_numbers_text_is_named(write, cell):
    path = write("a.csv", f"text,price\ncat,10.5\ndog,{cell}\nowl,3\n")
    with pytest.warns(InputWarning, match="row 3: .* is not a plain number") as caught:
        corpus = pt.read_corpus(path)
    assert cell in str(caught[0].message)
    with pytest.raises(InputError, match=r"'price' holds numbers as text beside '.*12\.5'"):
        pt.fit(pt.DMR(2, "price"), corpus)


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet", "frame"])
def test_long_ids_beside_nulls_are_exact(tmp_path, kind):
    table = pd.DataFrame(
        {"text": ["cat", "dog"], "reply": pd.Series([LONG_ID, None], dtype=object)}
    )
    options = {"orient": "records", "lines": True} if kind == "jsonl" else {}
    if kind != "frame":
        getattr(table, f"to_{kind.removesuffix('l')}")(table := tmp_path / f"a.{kind}", **options)
    pt.read_corpus(table).save(tmp_path / "saved.npz")
    first, second = pt.read_corpus(tmp_path / "saved.npz").metadata["reply"]
    assert (str(first), pd.isna(second)) == (str(LONG_ID), True)


@pytest.mark.parametrize(("name", "kind"), [("a.dta", "Stata"), ("a.sav", "SPSS")])
def test_the_file_of_a_statistics_program_is_named(write, name, kind):
    path = write(name, b"$FL2\x00\xff")
    for source, options in (path, {}), ("plain.txt", {"metadata": path}):
        with pytest.raises(InputError, match=f"{kind}.*export it as CSV"):
            pt.read_corpus(source, **options)


def test_rs_row_names_are_no_word(write):
    table = pd.read_csv(write("a.csv", '"","cat","dog"\n"1",3,1\n"2",1,3\n'))
    for corpus in pt.Corpus.from_counts(table), pt.read_corpus(table):
        assert corpus.vocabulary == ["cat", "dog"]
    fit = pt.Fit.from_topics(table, corpus, doc_topic=table)
    assert fit.vocabulary == ["cat", "dog"]
    np.testing.assert_allclose(fit.topic_word, [[0.75, 0.25], [0.25, 0.75]])


def test_a_model_that_tomotopy_converted_has_made_no_step_and_is_imported():
    class LDAModel(SimpleNamespace):
        def get_topic_word_dist(self, topic):
            return [[0.75, 0.25], [0.25, 0.75]][topic]

    corpus = pt.Corpus.from_texts(["cat cat dog", "dog"])
    converted = LDAModel(k=2, alpha=0.1, global_step=0, used_vocabs=["cat", "dog"])
    assert pt.Fit.from_topics(converted, corpus).top_words(1) == [["cat"], ["dog"]]
    with pytest.raises(InputError, match="not been trained"):
        pt.Fit.from_topics(LDAModel(k=2, global_step=0, used_vocabs=[]), corpus)


def test_a_wildcard_in_a_stop_entry_of_several_words_is_pointed_out():
    with pytest.warns(pt.InputWarning, match="list each form of 'tax cut"):
        pt.Corpus.from_texts(["tax cuts help banks"], extra_stop_words=["bank*", "tax cut*"])
