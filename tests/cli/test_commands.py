import csv
import json

import pytest

import ppl_topics as pt
from tests.corpora import planted, small


@pytest.fixture(autouse=True)
def corpus_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small().save("corpus.npz")


@pytest.fixture
def saved():
    """Two models of one training set, and its test set."""
    train, test = pt.metrics.split(small())
    train.save("train.npz")
    test.save("test.npz")
    fits = [pt.fit(pt.PLSA(3), train, seed=seed) for seed in (0, 1)]
    for seed, fit in enumerate(fits):
        fit.save(f"model{seed}.npz")
    return fits, train, test


def test_compare_writes_its_table_picture_and_page(run_command, tmp_path):
    command = "compare corpus.npz -k 3 --alpha 0.3 --beta 0.1 --seeds 2 --store runs --methods"
    command += " em:doc_smoothing=0.1,word_smoothing=0.01,variational-em"
    files = "--out table.csv --plot curves.png --html page.html"
    status, out, err = run_command(*command.split(), *files.split(), "--json")
    summary = json.loads(out)["summary"]
    assert (status, "[4/4]" in err) == (0, True)
    methods = ["EM(doc_smoothing=0.1, word_smoothing=0.01)", "VariationalEM"]
    assert [row["method"] for row in summary] == methods
    table = csv.DictReader((tmp_path / "table.csv").read_text().splitlines())
    assert [float(row["perplexity"]) for row in table] == [row["perplexity"] for row in summary]
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert "VariationalEM" in (tmp_path / "page.html").read_text()

    status, out, err = run_command(*command.split())
    assert (status, err.count("(stored)")) == (0, 4)
    assert out.strip() == repr(pt.Comparison.load("runs"))


def test_compare_takes_both_models_and_fails_if_every_run_does(run_command, monkeypatch):
    monkeypatch.setattr("ppl_topics.experiments.experiment.fit", lambda *_, **__: 1 / 0)
    command = "compare corpus.npz --model plsa,lda --alpha 0.3 -m tempered-em --seeds 1"
    status, out, _ = run_command(*command.split())
    assert status == 1
    assert "PLSA, TemperedEM, seed 0: failed" in out
    assert "LDA, TemperedEM, seed 0: failed" in out


def test_select_recommends(run_command, tmp_path):
    planted().corpus.save("corpus.npz")
    command = "select corpus.npz --model plsa -k 4-5,6 --seeds 2 --plot k.svg --html k.html --json"
    status, out, _ = run_command(*command.split())
    found = json.loads(out)
    assert [row["num_topics"] for row in found["summary"]] == [4, 5, 6]
    assert (status, found["recommended"]["num_topics"]) == (0, 5)
    assert "<svg" in (tmp_path / "k.svg").read_text()
    assert "Recommended: K = 5" in (tmp_path / "k.html").read_text()


def test_evaluate_gives_the_library_s_scores(run_command, saved):
    fits, train, test = saved
    command = "evaluate model0.npz test.npz --reference train.npz --against model1.npz --marginal"
    status, out, err = run_command(*command.split(), "--json")
    scores = json.loads(out)
    assert (status, err) == (0, "")
    assert scores["perplexity"] == pt.metrics.perplexity(fits[0], test)
    assert scores["umass"] == pt.metrics.coherence(fits[0], train, "umass").mean()
    assert [row["stability"] for row in scores["topics"]] == list(pt.metrics.stability(fits)[0])
    assert scores["marginal_perplexity"] == pt.metrics.marginal_likelihood(fits[0], test).perplexity
    assert f"{scores['marginal_log_likelihood']:.1f}" in run_command(*command.split())[1]
    assert "not a held-out one" in run_command("evaluate", "model0.npz", "train.npz")[2]


def test_evaluate_says_which_perplexity_it_gives(run_command):
    fit = pt.fit(pt.LDA(3, 0.3, 0.1), small(), max_steps=2, start="random")
    fit.save("model.npz")
    _, out, _ = run_command("evaluate", "model.npz", "corpus.npz", "--fold-in", "sampled")
    wanted = pt.metrics.perplexity(fit, small(), fold_in="sampled")
    assert out.split()[:5] == ["perplexity", f"{wanted:.1f}", "fold", "in", "sampled"]


def test_topics_ranks_words_as_asked(run_command, saved):
    fit = saved[0][0]
    _, out, _ = run_command("topics", "model0.npz", "--by", "frex", "--weight", 0.1, "--json")
    ranked = pt.metrics.rank_words(fit, by="frex", weight=0.1)[:, :10]
    words = [topic["words"] for topic in json.loads(out)]
    assert words == [[f"w{word}" for word in topic] for topic in ranked] != fit.top_words(10)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("compare corpus.npz --plot curves.doc", ".png"),
        ("compare corpus.npz --out absent/table.csv", "cannot write"),
        ("compare corpus.npz --methods em,lsa", "unknown method 'lsa'"),
        ("select corpus.npz -k 9-3", "--topics"),
        ("select corpus.npz --alpha 0.1,big", "--alpha"),
        ("evaluate corpus.npz corpus.npz", "not a saved"),
    ],
)
def test_a_mistake_is_one_line(run_command, command, cause):
    status, out, err = run_command(*command.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
