"""The code on every kind of page gives that page's conclusion, or says what it lacks."""

import ast
import html
import re
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from numpyro.optim import Adam

import ppl_topics as pt
from tests import planted
from tests.corpora import small
from tests.released import cases

RELEASED = Path(cases.__file__).parent
SHORT = {"max_steps": 3, "start": "random"}
DMR = pt.DMR(3, "party")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """The longest column of the table is not its text, and the parties are in a second table."""
    monkeypatch.chdir(tmp_path)
    table = planted.table()
    decoy = table.text.iloc[::-1].to_numpy() + " " + table.text.iloc[::-1].to_numpy()
    pd.DataFrame({"said": table.text, "text": decoy}).to_csv("texts.csv", index=False)
    table[["party", "year"]].to_csv("about.csv", index=False)
    Path("stop.txt").write_text("aaword\nbbword\n")
    planted.corpus().write("counts.uci")
    Path("words.txt").write_text("\n".join(word.upper() for word in planted.VOCABULARY))
    pt.read_corpus("texts.csv", text_column="said").save("saved.npz")


def texts(**options):
    return pt.read_corpus("texts.csv", text_column="said", metadata="about.csv", **options)


def code_on_page(result, *corpus, **options):
    pt.report.write_page(result, "page.html", *corpus, **options)
    page = Path("page.html").read_text("utf-8")
    assert str(Path.cwd()) not in page
    return html.unescape(re.search(r'<pre id="python">(.*?)</pre>', page, re.S)[1])


def run(code, **supplied):
    exec(code, supplied)
    return supplied


def repeated(result, *corpus, **options):
    code = code_on_page(result, *corpus, **options)
    assert "Missing" not in code
    return run(code)


def scores(result):
    return [(run.name, run.seed, run.perplexity) for run in result.runs]


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("texts.csv", {"text_column": "said", "max_words": 20}),
        ("texts.csv", {"text_column": "said", "extra_stop_words": "stop.txt"}),
        ("texts.csv", {"text_column": 1, "settings": pt.TextSettings(min_docs=70)}),
        ("counts.uci", {"vocabulary": "words.txt", "max_words": 20}),
        ("saved.npz", {"max_words": 20}),
    ],
)
def test_a_corpus_is_read_with_every_option(file, options):
    corpus = pt.read_corpus(file, **options)
    assert corpus.num_words < planted.WORDS
    pt.fit(pt.PLSA(3), corpus, **SHORT).save("model.npz")
    for result in pt.load("model.npz"), pt.compare(pt.PLSA(3), corpus, ["em"], 1, **SHORT):
        again = repeated(result)["corpus"]
        assert again.vocabulary == corpus.vocabulary and not (again.counts != corpus.counts).nnz


def test_a_comparison_with_dmr_is_repeated_from_its_store():
    corpus = texts(max_words=25)
    result = pt.compare([pt.LDA(3), DMR], corpus, ["variational-em"], 2, store="runs", **SHORT)
    again = repeated(pt.Comparison.load("runs"))["result"]
    assert (again.conclusion(), scores(again)) == (result.conclusion(), scores(result))


def test_a_comparison_on_its_own_test_with_a_budget_is_repeated():
    methods = {"plain": "em", "tempered": pt.TemperedEM([0.8, 0.9])}
    options = {"test": pt.read_corpus("saved.npz"), "passes": 12, "split_seed": 4}
    result = pt.compare(pt.PLSA(3), texts(), methods, [3, 5], **options)
    again = repeated(result)["result"]
    assert (again.conclusion(), scores(again)) == (result.conclusion(), scores(result))


def test_a_selection_is_repeated():
    alpha = iter([0.5, pt.Learned(symmetric=True)])
    result = pt.select(pt.LDA(2, beta=0.1), texts(), [2, 3], alpha=alpha, seeds=1, **SHORT)
    again = repeated(result)["result"]
    assert (again.conclusion(), scores(again)) == (result.conclusion(), scores(result))


def test_a_cross_check_is_repeated():
    result = pt.crosscheck(pt.PLSA(2), texts(max_words=12), pt.EM(0.1), seed=3, fit_both_ways=False)
    again = repeated(result)["result"]
    assert (again.verdict, again.checks) == (result.verdict, result.checks)


@pytest.mark.parametrize("documents", [None, texts])
def test_a_fit_and_its_effects_are_repeated(documents):
    fit = pt.fit(DMR, texts(), seed=2, restarts=2, **SHORT).named({1: "tax"})
    options = {"cluster": "year", "level": 0.8, "draws": 3, "seed": 5}
    found = pt.effects(fit, "party", documents and documents(), **options)
    again = repeated(fit, effects=found)
    assert again["result"].posterior == fit.posterior and again["result"].topic_names[1] == "tax"
    pd.testing.assert_frame_equal(again["found"].to_frame(), found.to_frame())


def test_effects_in_other_documents_are_repeated():
    planted.table().head(100).to_csv("others.csv", index=False)
    fit = pt.fit(DMR, texts(), **SHORT)
    found = pt.effects(fit, "party", pt.read_corpus("others.csv"), draws=3)
    again = repeated(fit, effects=found)["found"]
    pd.testing.assert_frame_equal(again.to_frame(), found.to_frame())


def test_a_stream_and_a_vector_prior_are_repeated():
    small().write("small.uci")
    model, parts = pt.LDA(3, [0.1, 0.2, 1 / 3], 0.1), pt.stream_corpus("small.uci", part_size=8)
    fit = pt.fit_stream(model, parts, passes=2, seed=3, start="random")
    assert repeated(fit)["result"].posterior == fit.posterior


def test_a_seeded_fit_with_a_budget_is_repeated(monkeypatch):
    monkeypatch.setattr("ppl_topics.expressions.LONGEST_LISTED", 10)
    model = pt.LDA.seeded(3, texts(), {"first": ["aaword", "abword"]})
    fit = pt.fit(model, texts(), pt.Gibbs(), passes=30)
    assert repeated(fit)["result"].posterior == fit.posterior


def test_a_fit_in_float64_says_so():
    with jax.enable_x64(True):
        fit = pt.fit(pt.PLSA(3), texts(), **SHORT)
    assert "jax.config.update('jax_enable_x64', True)" in code_on_page(fit)


def test_a_users_class_is_named_and_is_all_that_is_missing():
    fit = pt.fit(pt.PLSA(3), texts(), cases.DampedEM(damping=2), **SHORT)
    code = code_on_page(fit)
    assert re.findall("Missing here: (.*)", code) == ["the definition or import of DampedEM."]
    assert run(code, DampedEM=cases.DampedEM)["result"].posterior == fit.posterior


def in_another_folder():
    Path("private").mkdir()
    return pt.read_corpus("counts.uci", vocabulary=Path("words.txt").rename("private/words.txt"))


def fitted(corpus=None, method=None, **options):
    return pt.fit(pt.LDA(3), corpus or texts(), method, **SHORT | options)


@pytest.mark.parametrize(
    ("make", "missing"),
    [
        (lambda: fitted(planted.corpus()), "the corpus, which was made in Python"),
        (lambda: fitted(texts().subset(range(99))), "changed in Python after read_corpus("),
        (lambda: fitted(texts(tokenizer=str.split)), "your tokenizer"),
        (lambda: fitted(in_another_folder()), "the folder of words.txt"),
        (lambda: fitted(start=fitted()), "the earlier Fit("),
        (lambda: fitted(start=pt.GivenStart(np.arange(90.0).reshape(3, 30))), "array of 3 x 30"),
        (lambda: fitted(method=pt.SVI(optimizer=Adam(0.1))), "your Adam"),
        (lambda: pt.update(fitted(), texts()), "the fit that was updated"),
        (lambda: pt.Comparison.load(RELEASED / "version-1" / "comparison"), "the call, which"),
        (lambda: pt.load(RELEASED / "version-1" / "model-own-method.npz"), "import of DampedEM"),
    ],
)
def test_what_cannot_be_written_is_named_and_the_code_does_not_run(make, missing, monkeypatch):
    monkeypatch.setattr("ppl_topics.expressions.LONGEST_LISTED", 10)
    code = code_on_page(make())
    assert missing in " ".join(line[2:] for line in code.splitlines() if line.startswith("# "))
    assert "private" not in code
    ast.parse(code)
    if "result = ..." not in code:
        with pytest.raises((pt.InputError, AttributeError, NameError, TypeError)):
            run(code)
