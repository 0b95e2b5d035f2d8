"""A saved model gives away nothing that it did not use, and finds the rest in its corpus again."""

import dataclasses
import io
import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ppl_topics as pt
from ppl_topics.corpus.archive import read_archive, write_archive
from ppl_topics.estimators import LDAEstimator
from tests import planted

SURVEY = Path("home-of-a-user/study/survey.csv")
MODEL = Path("home-of-a-user/models/model.npz")
SECRETS = "@example.org", "Respondent", "home-of-a-user", "study", "sensitive"


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = range(planted.DOCS)
    table = planted.table().assign(
        email=[f"r{row}@example.org" for row in rows],
        name=[f"Respondent {row}" for row in rows],
        category=[f"sensitive {row % 2}" for row in rows],
    )
    for path in SURVEY, MODEL:
        path.parent.mkdir(parents=True)
    table.to_csv(SURVEY, index=False)
    return table


def assert_tells_nothing(content):
    assert [word for word in (*SECRETS, str(Path.cwd())) if word.encode() in content] == []


def table_of(printed):
    return pd.read_csv(io.StringIO(printed))


@pytest.mark.parametrize(
    ("model", "columns"), [(pt.LDA(3), None), (pt.DMR(3, planted.FORMULA), ["party", "year"])]
)
def test_a_model_and_a_checkpoint_hold_the_columns_that_were_used(model, columns, survey):
    fit = pt.fit(model, pt.read_corpus(SURVEY), checkpoint="checkpoint.npz")
    fit.save(MODEL)
    for path in MODEL, Path("checkpoint.npz"):
        assert_tells_nothing(path.read_bytes())
        loaded = pt.load(path)
        assert columns == (None if loaded.doc_metadata is None else list(loaded.doc_metadata))
        pd.testing.assert_frame_equal(loaded.documents_frame(), fit.documents_frame())
    tables = [pt.effects(one, "party", cluster="speech").to_frame() for one in (fit, loaded)]
    pd.testing.assert_frame_equal(*tables)


def test_what_a_users_method_holds_of_the_documents_is_not_saved():
    class Informed(pt.EM):
        incomes: np.ndarray | None = None
        file: str = dataclasses.field(default="", repr=False, metadata={"static": True})

    method = Informed(incomes=np.full(planted.DOCS, 31415.0), file=str(SURVEY.resolve()))
    pt.fit(pt.PLSA(3), pt.read_corpus(SURVEY), method, max_steps=1, start="random").save(MODEL)
    assert_tells_nothing(MODEL.read_bytes())
    assert b"31415.0" not in MODEL.read_bytes()


@pytest.mark.parametrize("asked", [True, ["category"], ["year"]])
def test_a_reopened_fit_saves_the_labels_that_the_first_would_have(asked):
    fit = pt.fit(pt.LDA(3), pt.read_corpus(SURVEY), max_steps=2, start="random")
    fit.save(MODEL)
    assert fit.doc_labels and pt.load(MODEL).doc_labels is None
    pt.load(MODEL).save("again.npz", metadata=asked)
    assert pt.load("again.npz").doc_labels == (None if asked == ["year"] else fit.doc_labels)


def test_other_columns_are_saved_on_request_and_stay(run_command):
    assert run_command("fit", SURVEY, "-k", 3, "-o", MODEL, "--save-metadata", "year")[0] == 0
    assert run_command("name", MODEL, "0=first")[0] == 0
    assert list(pt.load(MODEL).doc_metadata) == ["year"]
    pt.load(MODEL).save(MODEL, metadata=False)
    assert pt.load(MODEL).doc_metadata is None
    assert "year" in pt.load(MODEL).documents_frame()

    fit = pt.fit(pt.LDA(3), pt.read_corpus(SURVEY, label_column="party"))
    fit.save(MODEL)
    assert pt.load(MODEL).doc_labels == fit.doc_labels
    fit.save(MODEL, metadata=True)
    pd.testing.assert_frame_equal(pt.load(MODEL).doc_metadata, fit.doc_metadata)
    status, _, notes = run_command("fit", SURVEY, "-o", "new.npz", "--save-metadata", "yaer")
    assert status == 2 and "'yaer'" in notes and not Path("new.npz.checkpoint").exists()


def test_the_commands_find_the_corpus_from_the_model_or_ask_for_it(run_command, survey):
    status, printed, _ = run_command("fit", SURVEY.resolve(), "-k", 3, "-o", MODEL, "--json")
    assert status == 0
    assert_tells_nothing(MODEL.read_bytes() + printed.encode())

    Path("home-of-a-user").rename("elsewhere")
    model, effects = "elsewhere/models/model.npz", ("--formula", "party")
    assert table_of(run_command("documents", model)[1]).email.tolist() == survey.email.tolist()
    status, before, _ = run_command("effects", model, *effects)
    assert status == 0 and "party[right]" in before
    assert run_command("report", model) == (0, "", "saved report.html\n")

    Path("elsewhere/study").rename("away")
    assert run_command("name", model, "1=")[0] == 0
    status, _, notes = run_command("effects", model, *effects)
    assert status == 2 and "survey.csv has moved" in notes and "give CORPUS" in notes
    status, printed, notes = run_command("documents", model)
    assert status == 0 and "CORPUS" in notes and "email" not in printed
    assert "give CORPUS" in run_command("report", model)[2]
    assert run_command("effects", model, "away/survey.csv", *effects)[:2] == (0, before)
    Path("away").rename("elsewhere/study")
    assert "email" in run_command("documents", model)[1]


def test_a_part_of_a_file_is_found_again():
    train, _ = pt.metrics.split(pt.read_corpus(SURVEY))
    fit = pt.fit(pt.LDA(3), train)
    fit.save(MODEL)
    pd.testing.assert_frame_equal(pt.load(MODEL).documents_frame(), fit.documents_frame())
    np.testing.assert_array_equal(pt.load(MODEL).intervals().doc_topic, fit.intervals().doc_topic)


def test_a_shuffled_corpus_behind_a_link_is_found_again():
    SURVEY.rename("blob")
    SURVEY.symlink_to(Path("blob").resolve())
    fit = pt.fit(pt.LDA(3), pt.read_corpus(SURVEY).subset(slice(None, None, -1)))
    fit.save(MODEL)
    pd.testing.assert_frame_equal(pt.load(MODEL).documents_frame(), fit.documents_frame())
    pt.load(MODEL).save(MODEL, metadata="email")
    assert list(pt.load(MODEL).doc_metadata) == ["email"]


def test_a_renamed_corpus_is_read_as_it_was(run_command):
    assert run_command("fit", SURVEY, "-k", 3, "--skip-rows", "2,3", "-o", MODEL)[0] == 0
    before = run_command("documents", MODEL)
    assert run_command("documents", MODEL, SURVEY.rename("renamed.csv")) == before


def test_labels_are_saved_only_if_they_were_asked_for(survey):
    pt.read_corpus(SURVEY).save("corpus.npz")
    for corpus, is_saved in [
        (pt.read_corpus(SURVEY, metadata_columns=["party"]), False),
        (pt.read_corpus(SURVEY).with_metadata(None), False),
        (pt.read_corpus("corpus.npz"), False),
        (pt.Corpus.from_texts(survey), False),
        (pt.read_corpus(survey, label_column="category"), True),
        (pt.Corpus.from_texts(survey, labels=survey.category), True),
    ]:
        pt.fit(pt.LDA(3), corpus).save(MODEL)
        assert (b"sensitive" in MODEL.read_bytes()) == is_saved


def test_what_has_changed_is_not_passed_off_as_what_was_fitted(survey):
    corpus = pt.read_corpus(SURVEY)
    corpus.metadata["year"] = 2000 - corpus.metadata["year"]
    pt.fit(pt.LDA(3), corpus).save(MODEL)
    with pytest.raises(pt.InputError, match=r"column 'year'.*give the corpus"):
        pt.effects(pt.load(MODEL), "year")
    with pytest.warns(pt.InputWarning, match="does not hold 1 of the corpus's columns"):
        assert "year" not in pt.load(MODEL).documents_frame()
    survey.assign(text=survey.text[::-1].to_numpy()).to_csv(SURVEY, index=False)
    with pytest.raises(pt.InputError, match="no longer holds the documents"):
        pt.effects(pt.load(MODEL), "party")


def test_a_file_of_version_2_keeps_its_columns_and_finds_its_corpus(run_command):
    pt.fit(pt.LDA(3), pt.read_corpus(SURVEY)).save(MODEL, metadata=True)
    _, header, arrays = read_archive(MODEL, "model", 5)
    del header["source"], header["left_out"]
    header["settings"]["source"] = {"path": str(SURVEY.resolve()), "options": {}}
    write_archive("old.npz", "model", 2, header, arrays)
    (best,) = json.loads(
        run_command("documents", "old.npz", "--topic", 0, "--count", 1, "--json")[1]
    )
    assert "word" in best["text"] and "@" in best["email"]
    assert run_command("name", "old.npz", "0=first")[0] == 0
    assert "email" in pt.load("old.npz").doc_metadata
    pt.load("old.npz").save("old.npz", metadata=False)
    assert_tells_nothing(Path("old.npz").read_bytes())


def test_a_page_quotes_no_address_and_can_quote_nothing(run_command, survey):
    survey.assign(text=survey.text + " " + survey.email, id=survey.email).to_csv(
        SURVEY, index=False
    )
    assert run_command("fit", SURVEY, "-k", 3, "-o", MODEL)[0] == 0
    assert run_command("report", MODEL)[0] == 0
    page = Path("report.html").read_text()
    assert "word [address]" in page and "@example.org" not in page and "study" not in page
    assert run_command("report", MODEL, "--no-passages")[0] == 0
    assert "word [address]" not in Path("report.html").read_text()


def test_a_pickled_estimator_does_not_hold_its_training_counts():
    with warnings.catch_warnings(action="ignore"):
        pickled = pickle.dumps(LDAEstimator(3).fit(planted.corpus().counts))
    assert planted.corpus().counts.indices.tobytes() not in pickled


def test_an_updated_model_does_not_hold_the_earlier_topics():
    corpus = pt.read_corpus(SURVEY)
    fit = pt.fit(pt.LDA(3, 0.5, 0.5), corpus, start="random", max_steps=2)
    pt.update(fit, corpus.subset([0])).save(MODEL)
    assert "rho=np.array" not in json.dumps(read_archive(MODEL, "model", 5)[1])
