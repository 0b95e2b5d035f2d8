import html
import json
import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.corpus.sources import Source
from ppl_topics.results.training import Training
from ppl_topics.verification.result import Check, CrossCheck, FitSummary
from tests.corpora import small
from tests.report.fits import PETS_AND_SKY, pets_and_sky, twins


@pytest.fixture
def page_of(tmp_path):
    def write(result, corpus=None):
        pt.report.write_page(result, tmp_path / "page.html", corpus)
        return (tmp_path / "page.html").read_text("utf-8")

    return write


def topics_in(page):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page)[1])["topics"]


def best_texts(page):
    return {document["text"] for document in topics_in(page)[0]["documents"][:2]}


def test_a_page_has_the_fits_numbers_and_refers_to_nothing_outside(page_of):
    fit, corpus = pets_and_sky()
    page = page_of(fit, corpus)
    topics = topics_in(page)
    assert [topic["share"] for topic in topics] == pytest.approx(fit.topic_shares)
    coherence = pt.metrics.coherence(fit.topic_word, corpus)
    assert [topic["coherence"] for topic in topics] == pytest.approx(coherence, abs=1e-4)
    assert best_texts(page) == set(PETS_AND_SKY[:2])
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert not re.search(r"https?://|url\(|@import", page)
    assert page_of(fit, corpus) == page


def test_without_a_corpus_the_page_says_what_is_missing(page_of):
    page = page_of(pets_and_sky()[0])
    first = topics_in(page)[0]
    assert first["coherence"] is None
    assert {document["id"] for document in first["documents"][:2]} == {"a", "b"}
    assert "need the corpus" in page


def test_texts_that_moved_are_not_given_the_old_proportions(page_of):
    fit, corpus = pets_and_sky()
    page = page_of(fit, pt.Corpus.from_texts(PETS_AND_SKY[::-1], ids=corpus.ids))
    assert best_texts(page) == set(PETS_AND_SKY[:2])
    assert "not the one that was fitted" in page


def test_the_command_and_the_page_give_a_fits_warnings(page_of, tmp_path, run_command):
    twins().save(model := tmp_path / "twins.npz")
    (warning,) = twins().warnings
    assert "nearly equal" in warning and page_of(twins()).count(warning) == 1
    for command, *more in ["topics"], ["documents"], ["report", "-o", tmp_path / "twins.html"]:
        _, out, notes = run_command(command, model, *more)
        assert (out + notes).count(warning) == notes.count(f"warning: {model}: {warning}") == 1
    assert "Warning" not in page_of(pets_and_sky()[0])

    small().save(corpus := tmp_path / "corpus.npz")
    flags = "--model", "plsa", "-k", 3, "--max-steps", 1, "--json"
    _, out, notes = run_command("fit", corpus, *flags)
    (warning,) = json.loads(out)["warnings"]
    assert notes.count(warning) == notes.count(f"warning: {warning}") == 1


@pytest.mark.parametrize("command", ["compare -m em", "select"])
@pytest.mark.parametrize(("fold_in", "named"), [("em", "smoothed EM"), ("sampled", "sampling")])
def test_an_experiment_names_its_score_and_warns_once(
    command, fold_in, named, tmp_path, run_command, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    small().save("corpus.npz")
    flags = f"corpus.npz --model plsa -k 3 --max-steps 1 --test-share 0.1 --fold-in {fold_in}"
    outputs = "--out table.json --plot plot.svg --html page.html"
    _, out, notes = run_command(*f"{command} {flags} {outputs}".split())
    for text in out + notes, Path("page.html").read_text("utf-8"):
        assert text.count(f"folded in by {named}") == text.count("before it converged") == 1
    assert json.loads(Path("table.json").read_text())[0]["fold_in"] == fold_in
    assert f"fold-in: {fold_in}" in Path("plot.svg").read_text("utf-8")


def test_seeded_topics_show_their_names(page_of):
    fit, corpus = pets_and_sky()
    model = pt.LDA.seeded(2, corpus, {"animals": ["cat"]})
    topics = topics_in(page_of(replace(fit, model=model)))
    assert [topic["name"] for topic in topics] == ["animals", None]


def test_what_cannot_be_shown_is_refused(page_of):
    fit, _ = pets_and_sky()
    with pytest.raises(pt.InputError, match="none of the model's words"):
        page_of(fit, pt.Corpus.from_texts(["zebra"]))
    with pytest.raises(pt.InputError, match="must be a Corpus"):
        page_of(fit, "texts.csv")
    with pytest.raises(pt.InputError, match="the result of fit"):
        page_of(fit.model)


def test_a_failed_cross_check(page_of):
    checks = [
        Check("<b>bound</b>", -10.5, -10.25, "at most", 0.0, "Jensen"),
        Check("gradient", math.nan, 0.0, "equal", 0.1, "rounding"),
    ]
    size = {"documents": 2, "words": 3, "tokens": 9}
    fits = [FitSummary("EM()", 5, "log-likelihood", -2.5, -1.5, None)]
    page = page_of(CrossCheck("PLSA()", "EM()", 0, checks, fits, 0.25, size, size, ["A note"], 1))
    assert re.findall(r'class="verdict (\w+)"', page) == ["fail", "pass"]
    for expected in ("Cross-check failed", "1 of 2", "&lt;b&gt;bound", "-10.25", "-2.5", "A note"):
        assert expected in page


def test_a_comparison_and_a_selection(page_of):
    methods = {"<plain>": pt.EM(), "smoothed": pt.EM(0.1, 0.1)}
    options = {"seeds": 2, "max_steps": 3, "test": small()}
    comparison = pt.compare(pt.PLSA(3), small(), methods, **options)
    page = page_of(comparison)
    assert "&lt;plain&gt;" in page and "<plain>" not in page and "<img" in page
    for row in comparison.summary:
        assert f">{row['perplexity']:,.1f} " in page

    failed = [replace(run, error="out of memory") for run in comparison.runs]
    page = page_of(replace(comparison, runs=failed))
    assert "out of memory" in page and "<img" not in page

    selection = pt.select(pt.PLSA, small(), [3], **options)
    assert selection.conclusion() in html.unescape(page_of(selection))


@pytest.fixture
def fitted_table(tmp_path, run_command):
    """A model from a file that can be read only with the options that it was fitted with."""
    table, model = tmp_path / "texts.csv", tmp_path / "model.npz"
    rows = [f"{number};café {text}" for number, text in enumerate(PETS_AND_SKY)]
    table.write_text("\n".join(["group;said", *rows]), "latin-1")
    reading = ["--encoding", "latin-1", "--text-column", "said", "--label-column", "group"]
    fitting = ["--model", "plsa", "-k", 2, "--max-steps", 3, "--seed", 7, "--stop-words", "none"]
    assert run_command("fit", table, *reading, *fitting, "--out", model)[0] == 0
    return table, model, tmp_path / "report.html"


def test_the_command_rereads_the_corpus_while_it_is_there(fitted_table, run_command):
    table, model, out = fitted_table
    for corpus in ([], [table]):
        assert run_command("report", model, *corpus, "--out", out)[:2] == (0, "")
        assert "café The cat sleeps" in out.read_text("utf-8")
        assert "not the one that was fitted" not in out.read_text("utf-8")

    table.unlink()
    status, _, errors = run_command("report", model, "--out", out)
    assert status == 0 and "texts.csv has moved" in errors
    assert topics_in(out.read_text("utf-8"))[0]["coherence"] is None
    assert run_command("report", model, table, "--out", out)[0] == 2


def test_the_pages_python_repeats_the_fit(fitted_table, page_of, monkeypatch):
    monkeypatch.chdir(fitted_table[0].parent)
    fit, names = pt.load(fitted_table[1]), {}
    exec(html.unescape(re.search(r'<pre id="python">(.*?)</pre>', page_of(fit), re.S)[1]), names)
    assert np.array_equal(names["result"].topic_word, fit.topic_word)


@pytest.mark.parametrize("name", ["kos", "20newsgroups"])
def test_the_command_never_downloads(name, tmp_path, run_command, monkeypatch):
    monkeypatch.setenv("PPL_TOPICS_DATA", str(tmp_path / "empty"))
    monkeypatch.setattr("ppl_topics.results.training.read_corpus", lambda *_, **__: pytest.fail())
    fit, _ = pets_and_sky()
    model = tmp_path / "model.npz"
    replace(fit, training=Training(source=Source(name))).save(model)
    status, _, errors = run_command("report", model, "--out", tmp_path / "report.html")
    assert status == 0 and "not in the cache" in errors


def test_the_command_does_not_overwrite_its_model(tmp_path, run_command):
    pets_and_sky()[0].save(model := tmp_path / "model.npz")
    status, _, errors = run_command("report", model, "--out", model)
    assert status == 2 and "overwrite" in errors
    assert pt.load(model).model.num_topics == 2
