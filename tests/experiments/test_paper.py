"""Several corpora and K, and the table and figure that a paper prints."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import ppl_topics as pt
from tests.corpora import planted, small

CORPORA = {"first": small(), "second & co": planted(24, 30, 3, 40, seed=1).corpus}
SHORT = {"seeds": 2, "passes": 20}


@pytest.fixture
def cases(scripted):
    corpora = {"news": planted().corpus, "blogs": planted(seed=1).corpus}
    return scripted([0.5, 0, 0], corpora, model=[pt.LDA(3), pt.LDA(5)], seeds=4)


def test_each_corpus_is_compared_as_it_would_be_alone_and_is_stored(tmp_path, monkeypatch):
    methods = ["em", "em:doc_smoothing=9"]
    result = pt.compare(pt.PLSA(3), CORPORA, methods, store=tmp_path, **SHORT)
    frame = result.to_frame()
    for name, corpus in CORPORA.items():
        alone = pt.compare(pt.PLSA(3), corpus, methods, **SHORT).to_frame()
        assert frame["perplexity"][frame["corpus"] == name].tolist() == list(alone["perplexity"])
    for rows in "differences", "runs", "curves":
        assert set(result.to_frame(rows)["corpus"]) == set(CORPORA)

    saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert json.loads(json.dumps(pt.Comparison.load(tmp_path).to_dict())) == saved
    monkeypatch.setattr("ppl_topics.experiments.experiment.fit", None)
    assert not pt.compare(pt.PLSA(3), CORPORA, methods, store=tmp_path, **SHORT).failures
    with pytest.raises(pt.InputError, match="another corpus or split"):
        pt.compare(pt.PLSA(3), small(), methods, store=tmp_path, **SHORT)


def test_methods_are_compared_within_each_k_and_summed_up(cases):
    titles = [f"{corpus}, K = {k}" for corpus in ("news", "blogs") for k in (3, 5)]
    assert [case.title for case in cases.cases] == titles
    scores = cases.to_frame().pivot(index=["corpus", "num_topics"], columns="name")["perplexity"]
    overall = cases.to_frame("overall").set_index("name").loc[list("abc")]
    ratios = scores.div(scores.min(axis=1), axis=0)
    assert overall["excess"].tolist() == pytest.approx(np.exp(np.log(ratios).mean()) - 1)
    assert overall["mean_rank"].tolist() == scores.rank(axis=1).mean().tolist()
    assert overall[["wins", "ties", "losses"]].loc["a"].tolist() == [0, 0, 4]
    assert cases.winner is None
    assert "No case has a winner" in cases.conclusion()


def test_several_k_on_one_corpus_reopen_as_cases_and_a_lone_method_compares_them(
    scripted, tmp_path
):
    models = [pt.LDA(3), pt.LDA(5)]
    result = scripted([0, 1], planted().corpus, model=models, store=tmp_path)
    assert result.winner == "a"
    assert "predicts best in both cases" in result.conclusion()
    assert repr(pt.Comparison.load(tmp_path)) == repr(result)
    assert len(scripted([0], planted().corpus, model=models).cases) == 1


def test_an_interrupted_store_says_what_is_missing(scripted, tmp_path):
    scripted([0, 1], CORPORA, model=[pt.LDA(3), pt.LDA(5)], store=tmp_path, test_share=0.5)
    first, second = tmp_path.glob("corpus-*")
    shutil.rmtree(first)
    half = pt.Comparison.load(tmp_path)
    assert (half.winner, half.conclusion()[:17]) == (None, "Only 2 of 4 cases")
    for run in second.glob("run-*"):
        run.unlink()
    with pytest.raises(pt.InputError, match="no run yet"):
        pt.Comparison.load(tmp_path)


def test_a_store_takes_another_k_and_repeats_no_run(tmp_path):
    methods, options = ["em", "em:doc_smoothing=9"], SHORT | {"store": tmp_path}
    before = pt.compare(pt.PLSA(3), small(), methods, **options)
    after = pt.compare([pt.PLSA(2), pt.PLSA(3)], small(), methods, **options)
    assert after.cases[1].summary == before.summary  # with its seconds


def test_the_table_has_errors_sensible_digits_and_marks(cases, tmp_path):
    table, case = cases.to_frame("paper"), cases.cases[0]
    assert list(table) == ["Candidate", *(one.title for one in cases.cases), "Mean rank"]
    runs = case.to_frame("runs").groupby("name")["perplexity"]
    marks = {"a": ""} | dict.fromkeys("bc", " †") | {case.best: " *"}
    wanted = [f"{runs.mean()[x]:,.0f} ± {runs.sem()[x]:.0f}{marks[x]}" for x in "abc"]
    assert [str(cell) for cell in table[case.title]] == wanted
    pt.export_table(table, tmp_path / "table.tex")
    text = (tmp_path / "table.tex").read_text()
    assert (text.count(r"\textbf"), text.count(r"\textsuperscript{\dag}")) == (4, 4)
    assert "start: annealed; budget: 500 passes; seeds: 4" in text


def test_the_summary_is_typeset_with_its_main_columns_unless_others_are_chosen(cases, tmp_path):
    def lines(frame):
        pt.export_table(frame, tmp_path / "table.md")
        return (tmp_path / "table.md").read_text("utf-8").replace("\\", "").splitlines()

    summary = cases.to_frame()
    head, _, *rows = lines(summary[summary["corpus"] == "news"])
    assert head.startswith("| corpus | num_topics | name | perplexity ± sd | coherence ± sd |")
    assert [sum(mark in row for row in rows[:6]) for mark in ("**", "†")] == [2, 2]
    assert lines(summary[["name", "failed"]])[0] == "| name | failed |"
    summary.to_parquet(tmp_path / "summary.parquet")


def test_the_figure_has_a_mean_and_a_band_for_each_method_in_each_panel(cases):
    figure = pt.report.plot_comparison(cases)
    assert len(figure.axes) == 4 * 2
    case, axes = cases.cases[1], figure.axes[3]
    assert (axes.get_title("left"), axes.get_xlabel()) == (case.title, "Passes over the corpus")
    by_step = case.to_frame("curves").groupby(["name", "passes"])["perplexity"]
    for name, line, band in zip("abc", axes.lines, axes.collections, strict=True):
        mean, spread = by_step.mean()[name], by_step.std()[name]
        assert line.get_ydata() == pytest.approx(mean)
        assert band.get_paths()[0].vertices[:, 1].max() == pytest.approx((mean + spread).max())
    with pytest.raises(pt.InputError, match="cannot hold 4 cases"):
        pt.report.plot_comparison(cases, ax=axes)


@pytest.mark.parametrize("against", [None, "passes"])
def test_a_long_name_is_whole_and_inside_the_figure(scripted, against):
    names = [f"Variant {n}(" + "a_long_setting=0.123456, " * 6 + ")" for n in range(5)]
    figure = pt.report.plot_comparison(scripted([0, 1, 2, 3, 4], small(), names=names), against)
    FigureCanvasAgg(figure).draw()
    texts = figure.legends[0].texts[:-1]
    assert ["".join(text.get_text().split()) for text in texts] == [
        x.replace(" ", "") for x in names
    ]
    box = figure.legends[0].get_window_extent()
    assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
    assert figure.axes[0].get_window_extent().height > 2 * figure.dpi


@pytest.mark.parametrize(
    ("corpus", "options", "cause"),
    [
        ([small(), small()], {}, "by name"),
        ({}, {}, "at least one corpus"),
        (CORPORA, {"test": small()}, "for each of the names"),
        (CORPORA | {"tiny": [[1, 2]]}, {}, "tiny: a split needs"),
    ],
)
def test_bad_corpora_are_refused_before_any_fit(corpus, options, cause, monkeypatch):
    monkeypatch.setattr("ppl_topics.experiments.experiment.Experiment.run", None)
    with pytest.raises(pt.InputError, match=cause):
        pt.compare(pt.PLSA(3), corpus, **options)


def test_the_command_takes_several_corpora_and_k(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, corpus in zip("ab", CORPORA.values(), strict=True):
        Path(folder).mkdir()
        corpus.save(f"{folder}/corpus.npz")
    flags = "--model plsa -k 2,3 -m em,em:doc_smoothing=9 --seeds 2 --passes 20"
    flags += " --out table.md --html p.html"
    assert run_command("compare", "a/corpus.npz", "b/corpus.npz", *flags.split())[0] == 0
    assert (
        "| Candidate | a/corpus.npz, K = 2 | a/corpus.npz, K = 3 |" in Path("table.md").read_text()
    )
    assert "Missing here: another corpus than read_corpus" in Path("p.html").read_text("utf-8")
