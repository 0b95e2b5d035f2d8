"""A topic's documents, and the tables that leave the package."""

import datetime
import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import ppl_topics as pt
from ppl_topics.results.training import Training
from tests.report.fits import PETS_AND_SKY, fit_by_groups, made_up_fit

KNOWN = {"year": [1790, 1791, 1990, 1991], "tokens": [*"wxyz"]}
READERS = {
    "csv": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "xlsx": pd.read_excel,
    "parquet": pd.read_parquet,
    "json": pd.read_json,
}


def pets_and_sky():
    corpus = pt.Corpus.from_texts(PETS_AND_SKY, ids=[*"abcd"], metadata=KNOWN)
    return fit_by_groups(corpus, [0, 0, 1, 1]).named({1: "sky"}), corpus


def test_top_documents_are_ranked_and_never_empty():
    corpus = pt.Corpus.from_counts([[1], [80], [100], [0], [2]])
    fit = made_up_fit(corpus, [[1], [1]], [[1, 0], [0.9, 0.1], [0.2, 0.8], [1, 0], [1, 0]])
    found = fit.top_documents(0)
    assert (found.index.tolist(), found["proportion"].tolist()) == ([4, 0, 1, 2], [1, 1, 0.9, 0.2])
    assert fit.top_documents(0, 2, by="typicality").index.tolist() == [1, 2]
    assert fit.top_documents(1)["id"].tolist() == ["2", "1"]
    for wrong in {"topic": 2}, {"topic": 0, "count": 0}, {"topic": 0, "by": "length"}:
        with pytest.raises(pt.InputError):
            fit.top_documents(**wrong)


def test_texts_and_metadata_stay_with_their_documents():
    fit, corpus = pets_and_sky()
    for given in corpus, corpus.subset([2, 3, 1, 0]):
        found = fit.top_documents("sky", 2, corpus=given).sort_values("id")
        assert found[["id", "year", "metadata_tokens", "text"]].to_numpy().tolist() == [
            ["c", 1990, "y", PETS_AND_SKY[2]],
            ["d", 1991, "z", PETS_AND_SKY[3]],
        ]
    new = fit.documents_frame(["The sun and the moon."])
    assert list(new) == ["id", "tokens", "topic_0", "topic_sky"] and new["topic_sky"][0] > 0.9


def test_a_fit_that_keeps_only_its_last_documents_says_so():
    fit, corpus = pets_and_sky()
    updated = replace(fit, word_totals=2 * fit.word_totals)
    with pytest.warns(pt.InputWarning, match="only its last 4 documents"):
        updated.documents_frame()
    assert len(updated.documents_frame(corpus.subset([0, 1, 2]))) == 3


@pytest.mark.parametrize("suffix", READERS)
def test_each_table_is_read_back_as_it_was(suffix, tmp_path):
    fit, path = pets_and_sky()[0], tmp_path / f"table.{suffix.upper()}"

    def exported(frame):
        pt.export_table(frame, path)
        return READERS[suffix](path)

    documents, words = exported(fit.documents_frame()), exported(fit.top_words_frame(3))
    assert list(documents) == ["id", "year", "metadata_tokens", "tokens", "topic_0", "topic_sky"]
    assert documents["year"].tolist() == KNOWN["year"]
    np.testing.assert_allclose(documents.filter(like="topic_"), fit.doc_topic)
    assert words.groupby("topic")["word"].agg(list).tolist() == fit.top_words(3)
    assert words.iloc[3].tolist() == pytest.approx(
        [1, "sky", fit.topic_shares[1], 1, "light", fit.topic_word[1].max()]
    )
    assert exported(fit.topic_word_frame())["topic"].astype(str).tolist() == ["0", "sky"]


def test_odd_cells_keep_their_meaning(tmp_path):
    columns = {
        "=text": ["=1+1", None],
        "date": pd.to_datetime(["1790-01-08", "2020-02-04"]),
        "time": pd.to_datetime(["2020-02-04 10:00+01:00", None]),
        "post": pd.array([2**62 + 1, None], "Int64"),
        "low": [-np.inf, -1.5],
        "band": pd.cut([1, 3], [0, 2, 4]),
    }
    for suffix in READERS:
        pt.export_table(pd.DataFrame(columns), tmp_path / f"odd.{suffix}")
    assert (tmp_path / "odd.csv").read_text().splitlines() == [
        "'=text,date,time,post,low,band",
        f'\'=1+1,1790-01-08,2020-02-04 10:00:00+01:00,{2**62 + 1},-inf,"(0, 2]"',
        ',2020-02-04,,,-1.5,"(2, 4]"',
    ]
    header, first, second = openpyxl.load_workbook(tmp_path / "odd.xlsx").active.rows
    assert {cell.data_type for cell in header + first} == {"s"}
    assert (first[3].value, second[1].value) == (str(2**62 + 1), datetime.datetime(2020, 2, 4))
    record = json.loads((tmp_path / "odd.json").read_text())[0]
    assert (record["date"], record["post"], record["low"]) == ("1790-01-08", 2**62 + 1, None)
    assert pd.read_parquet(tmp_path / "odd.parquet")["post"][0] == 2**62 + 1


@pytest.mark.parametrize(
    ("frame", "name", "cause"),
    [
        (pd.DataFrame({"a": [1]}), "out.ods", "end its name in"),
        (pd.DataFrame({"a": [1]}), "out.parquet", "parquet extra"),
        (pd.DataFrame({"a": ["x" * 40_000]}), "out.xlsx", "'a' has a longer text"),
        (pd.DataFrame(np.zeros((1, 17_000))), "out.xlsx", "a sheet holds"),
        (pd.DataFrame({"a": [1]}).rename_axis("a"), "out.json", "two columns"),
        ([[1]], "out.csv", "takes a DataFrame"),
    ],
)
def test_a_table_that_would_be_spoiled_is_refused(frame, name, cause, tmp_path, monkeypatch):
    monkeypatch.setattr("ppl_topics.corpus.exports.find_spec", lambda _: None)
    with pytest.raises(pt.InputError, match=cause):
        pt.export_table(frame, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_the_commands_write_the_same_tables(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit, _ = pets_and_sky()
    pd.DataFrame({"id": [*"abcd"], "text": PETS_AND_SKY} | KNOWN).to_csv("texts.csv", index=False)
    fit = replace(fit, training=Training.of(pt.read_corpus("texts.csv")))
    fit.save("model.npz", metadata=True)
    assert run_command("topics", "model.npz", "--by", "frex", "-o", "words.parquet")[0] == 0
    assert pd.read_parquet("words.parquet").equals(fit.top_words_frame(by="frex"))
    top = "documents model.npz --topic sky --count 1 --json"
    (best,) = json.loads(run_command(*top.split())[1])
    assert (best["year"], best["text"]) == (1990, PETS_AND_SKY[2])

    Path("texts.csv").unlink()  # the model holds all but the texts
    _, printed, notes = run_command(*top.split())
    assert json.loads(printed)[0]["year"] == 1990 and "no texts" in notes
    printed = pd.read_csv(io.StringIO(run_command("documents", "model.npz")[1]))
    pd.testing.assert_frame_equal(printed, fit.documents_frame(), check_dtype=False)
    for flags in "--count 2", "--label-column year", "--topic war":
        assert run_command("documents", "model.npz", *flags.split())[0] == 2
