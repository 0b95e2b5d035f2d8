"""Every program in the manual of the release runs as written, and gives what its page says."""

import re
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ppl_topics as pt
from tests.released import cases, programs
from tests.released.programs import RELEASED, blocks

pytestmark = pytest.mark.filterwarnings("ignore:there is no interval for party")


@pytest.fixture
def run_page(run_command, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(page, *, stride=400, only=slice(None), **names):
        programs.shrink(monkeypatch, stride)
        return programs.run(blocks(RELEASED / f"{page}.md")[only], run_command, capsys, **names)

    return run


def assert_distributions(rows, shape):
    assert np.shape(rows) == shape
    assert np.min(rows) >= 0
    assert_allclose(np.sum(rows, 1), 1, atol=1e-4)


def assert_learned(fit, corpus):
    """The fit must predict its own documents clearly better than the words' frequencies do."""
    assert_distributions(fit.doc_topic, (corpus.num_docs, fit.model.num_topics))
    assert_distributions(fit.topic_word, (fit.model.num_topics, corpus.num_words))
    docs, words = corpus.counts.nonzero()
    chances = (fit.doc_topic @ fit.topic_word)[docs, words]
    frequencies = corpus.word_totals[words] / corpus.num_tokens
    assert np.average(np.log(chances / frequencies), weights=corpus.counts.data) > 0.1


def assert_shows_topics(text, fit):
    assert [words for words in fit.top_words(3) if not all(w in text for w in words)] == []


def assert_pictures(*names):
    for name in names:
        content = Path(name).read_bytes()
        assert content.startswith(b"%PDF" if name.endswith(".pdf") else b"\x89PNG")
        assert len(content) > 3000


def test_every_page_has_a_test():
    tested = {name.split("_page")[0] for name in globals() if name.startswith("test_")}
    pages = {f"test_{page.stem.lower().replace('-', '_')}" for page in RELEASED.iterdir()}
    assert pages <= tested


def test_readme_page_prints_the_same_topics_from_the_command_and_from_python(run_page):
    command, python = run_page("README", stride=80)
    assert_learned(python.fit, python.corpus)
    assert_shows_topics(command.printed[0], python.fit)
    assert_shows_topics(python.printed, python.fit)
    assert_shows_topics(Path("report.html").read_text("utf-8"), python.fit)


def test_tutorial_page_names_saves_steers_and_compares(run_page):
    dmr, commands, lda, saved, seeded, compared = run_page("tutorial", stride=80)
    assert_learned(dmr.fit, dmr.corpus)
    assert dmr.fit.topic_number("families") == dmr.words["children"].argmax()
    assert_shows_topics(commands.printed[0], dmr.fit)
    assert all(name in commands.printed[2] for name in dmr.names.values())
    assert_pictures("trends.png", "parties.png")

    assert_learned(lda.fit, lda.train)
    assert lda.test.num_docs == round(lda.corpus.num_docs / 10)
    texts = ["Taxes and spending must fall.", "Our army won the war."]
    assert_array_equal(saved.model.transform(texts), lda.fit.transform(texts))
    assert seeded.steered.topic_names[:2] == ["war", "money"]
    war, money = seeded.steered.top_words(8)[:2]
    assert {"war", "peace"} & set(war) and {"tax", "revenue"} & set(money)
    assert re.search("VariationalEM.*ParallelGibbs", compared.printed, re.DOTALL)


def test_covariates_page_gives_effects_that_add_up(run_page):
    first, second = run_page("covariates", stride=80)
    contrast = first.found.contrast("party", "Republican", "Democratic")
    assert str(contrast) in first.printed
    assert (contrast.low < contrast.estimate).all() and (contrast.estimate < contrast.high).all()
    table = second.found.to_frame()
    assert list(table) == ["topic", "term", "estimate", "std_error", "low", "high"]
    assert_allclose(table.groupby("term").estimate.sum(), 0, atol=1e-5)  # one gains, another loses
    prevalence = second.found.prevalence("year", [1860, 1960])
    assert_distributions(prevalence.estimate.to_numpy().reshape(2, -1), (2, 20))
    assert_pictures("trends.pdf", "parties.pdf")
    assert "s(year)" in Path("report.html").read_text("utf-8")


def test_reports_page_names_topics_and_draws_them(run_page):
    fitted, _, named, commands, _ = run_page("reports")
    assert_shows_topics(Path("report.html").read_text("utf-8"), fitted.fit)
    top = fitted.fit.top_documents(0, count=5, corpus=fitted.corpus)
    assert_allclose(top.proportion, np.sort(fitted.fit.doc_topic[:, 0])[:-6:-1], rtol=1e-6)
    assert top.id.iloc[0] in commands.printed[0]
    assert named.fit.topic_names[:6] == ["navy", "1", "2", "3", "4", "foreign trade"]
    assert pt.load("model.npz").topic_names == named.fit.topic_names
    assert_pictures("words.pdf", "parties.pdf")


def test_interop_page_writes_tables_and_takes_other_models(run_page):
    tables, _, imported, piped = run_page("interop")
    documents, words = pd.read_excel("documents.xlsx"), pd.read_csv("words.csv")
    assert list(documents) == list(tables.documents)
    assert_allclose(documents.topic_0, tables.fit.doc_topic[:, 0], atol=1e-4)
    assert words.word.tolist() == [word for topic in tables.fit.top_words(20) for word in topic]
    weights = imported.model.components_
    assert_allclose(imported.theirs.topic_word, weights / weights.sum(1, keepdims=True), rtol=1e-4)
    assert imported.theirs.status == "imported"
    assert_distributions(piped.proportions, (tables.corpus.num_docs, 20))


def test_metrics_page_prints_scores_in_their_ranges(run_page):
    first, neutral, marginal, c_v, ranked, commands = run_page("metrics")
    perplexity, coherence = first.printed.split("\n", 1)
    assert 1 < float(perplexity) < 10 * first.corpus.num_words
    assert float(neutral.printed) == float(perplexity)  # which is now the default
    npmi = np.array(coherence.strip("[]\n").split(), float)
    assert len(npmi) == 20 and (np.abs(npmi) <= 1).all()
    assert re.search(r"log_likelihood=-\d", marginal.printed)
    assert 0 < float(c_v.printed) <= 1
    assert ranked.printed != f"{first.fit.top_words(10)}\n"
    saved = pt.load("model.npz")
    assert saved.top_words(1, by="frex", weight=0.7)[0][0] in commands.printed[1]
    assert re.search("perplexity.*diversity", commands.printed[2], re.DOTALL | re.IGNORECASE)


def test_experiments_page_concludes_alike_from_the_command_and_from_python(run_page):
    compared, command, judged, chosen, selected = run_page("experiments")
    table = compared.result.to_frame()
    assert table.name.tolist() == ["VariationalEM", "CVB0"]
    assert table.runs.tolist() == [3, 3]
    assert (table.passes <= 200).all() and (table.fold_in == "sampled").all()
    assert compared.result.conclusion() in " ".join(command.printed[0].split())
    differences = judged.result.to_frame("differences")
    assert list(differences) == ["name", "difference", "low", "high"]
    assert judged.result.winner in (None, judged.result.best)
    assert chosen.fit.model.num_topics == chosen.choice.num_topics in (10, 20)
    assert chosen.choice.conclusion() in " ".join(selected.printed[0].split())
    assert_pictures("curves.png", "k.png")


def test_extending_page_has_a_model_a_method_a_start_and_a_gradient(run_page):
    model, _, start, pure = run_page("extending")  # its method's block raises unless it passes
    assert_learned(model.fit, model.corpus)
    assert model.fit.posterior.parameters["means"].shape == (2, 3)
    assert_learned(start.fit, start.corpus)
    assert "FromDocuments" in start.fit.settings["start"]
    below, above = (pure.bound(alpha, pure.data, jax.random.key(0)) for alpha in (0.49, 0.51))
    assert float(pure.slope) == pytest.approx(float(above - below) / 0.02, rel=0.05)


def test_methods_page_fits_by_each_sampler(run_page):
    parallel, chains = run_page("methods")
    assert_learned(parallel.fit, parallel.corpus)
    assert chains.r_hat.shape == chains.fit.topic_word.shape
    assert np.nanmedian(chains.r_hat) > 0.9
    assert chains.printed == f"{chains.fit.posterior.diagnostics()}\n"


def test_models_page_prints_the_warnings_of_a_fit(run_page):
    cut_short = pt.fit(pt.LDA(3), cases.corpus(), start="random", max_steps=2)
    printed = run_page("models", pt=pt, fit=cut_short)[1].printed
    assert "max_steps" in printed


@pytest.mark.filterwarnings("error::ppl_topics.errors.InputWarning")
def test_input_page_prints_what_it_shows(run_page, write):
    page = blocks(RELEASED / "input.md")
    write("reviews.csv", page[0][1])
    write("blogs.ldac", "1 0:2\n1 1:1\n")
    write("blogs.csv", "party\nleft\nright\n")
    results = run_page("input")
    shown = [block for language, block in page if language == "text"]
    assert [one.printed for one in results if one.printed] == shown
    last = results[-1]
    assert last.test.vocabulary == last.tuned.vocabulary
    assert last.blogs.metadata["party"].tolist() == ["left", "right"]
    for name in "reviews.npz", "reviews.ldac":
        again = pt.read_corpus(name)
        assert again.vocabulary == last.corpus.vocabulary
        assert (again.counts != last.corpus.counts).nnz == 0


def test_saved_format_page_resumes_to_the_same_model_and_leaves_no_checkpoint(run_page):
    Path("big.txt").write_text("\n".join(programs.part_of_sotu(400).texts), "utf-8")
    [commands] = run_page("saved-format")
    assert_shows_topics(commands.printed[0], pt.load("model.npz"))
    assert_shows_topics(commands.printed[1], pt.load("model.npz"))
    assert not Path("model.npz.checkpoint").exists()


def test_crosscheck_page_passes_gibbs(run_page):
    cases.corpus().write("docword.kos.txt.gz")
    python, command = run_page("crosscheck", only=slice(2), pt=pt, corpus=cases.corpus())
    assert python.result.verdict == "passed"
    assert set(python.result.parts.values()) == {"passed"}
    assert len(python.result.to_frame()) > 3
    assert command.printed[0].startswith("PASSED")
    assert "Gibbs" in Path("result.html").read_text("utf-8")


def test_crosscheck_page_fits_by_svi_and_nuts(run_page):
    model, corpus = pt.LDA(3, 0.5, 0.5), cases.corpus()
    earlier = pt.fit(model, corpus)
    given = {"model": model, "corpus": corpus, "small_corpus": corpus, "earlier_fit": earlier}
    [nuts] = run_page("crosscheck", only=slice(2, None), pt=pt, **given)
    assert pt.metrics.topic_distance(nuts.fit, earlier) < 0.1
    assert (nuts.low < nuts.fit.topic_word).all() and (nuts.fit.topic_word < nuts.high).all()


def test_scale_page_insists_on_a_device(run_command, write, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write("corpus.txt", "cat dog\ndog owl\n")
    [arguments] = programs.commands(blocks(RELEASED / "scale.md")[0][1])
    status, _, errors = run_command(*arguments)
    if jax.default_backend() == "gpu":
        assert status == 0
    else:
        assert status == 2 and "no gpu" in errors.lower()


def test_scale_page_fits_on_a_mesh(run_page, monkeypatch):
    """One process stands in for the hosts. The tests of the runtime start two real ones."""
    monkeypatch.setattr(jax.distributed, "initialize", lambda *arguments: None)
    corpus = cases.corpus()
    corpus.write("docword.part0.txt")
    Path("vocab.txt").write_text("\n".join(corpus.vocabulary))
    hosts = {"coordinator_address": None, "num_processes": 1, "process_id": 0}
    devices, processes = run_page("scale", only=slice(1, 3), pt=pt, jax=jax, corpus=corpus, **hosts)
    assert_learned(devices.fit, corpus)
    assert_array_equal(processes.fit.topic_word, devices.fit.topic_word)


def test_scale_page_fits_a_stream_and_updates_it(run_page):
    corpus = cases.corpus()
    corpus.write("docword.nytimes.txt.gz")
    python, command = run_page("scale", only=slice(3, None), pt=pt, later_documents=corpus)
    assert_learned(python.fit, corpus)
    assert len(re.findall(r"^\s*\d+\b.* w\d+", command.printed[0], re.MULTILINE)) == 100
