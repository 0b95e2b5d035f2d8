"""Every example gives the right result at a small size."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import ppl_topics as pt
from tests.corpora import small

ROOT = Path(__file__).parents[1]


EXAMPLES = {
    "asuncion",
    "correlated_topics",
    "crosscheck",
    "new_method",
    "new_model",
    "paper",
    "prodlda",
    "pure_functions",
}


@pytest.fixture
def run_example(monkeypatch, tmp_path, capsys):
    """Run one as a script. Give its variables, and what it printed."""

    def run(name):
        script = str(ROOT / "examples" / f"{name}.py")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", [script, "--quick"])
        variables = runpy.run_path(script, run_name="__main__")
        printed = capsys.readouterr().out
        assert re.search(r"\d", printed)
        assert not re.search(r"\b(nan|inf)\b", printed)
        return SimpleNamespace(**variables), printed

    return run


def test_every_example_is_tested_and_imports_only_the_package():
    assert {path.stem for path in ROOT.glob("examples/*.py")} == EXAMPLES
    for name in EXAMPLES:
        assert f"def test_{name}_" in Path(__file__).read_text()
        source = (ROOT / "examples" / f"{name}.py").read_text()
        assert re.findall(r".*import.* ppl_topics.*|.*ppl_topics.* import.*", source) == [
            "import ppl_topics as pt"
        ]
        assert set(re.findall(r"\bpt\.(\w+)", source)) <= set(pt.__all__)


def test_asuncion_prints_a_table_of_scores_that_beat_chance(run_example):
    printed = run_example("asuncion")[1]
    cells = np.array(re.findall(r"(\d+) ± ", printed), float).reshape(4, 3)
    assert (cells > 2).all() and (cells < 15).all()  # of 30 words
    assert np.ptp(cells) <= 0.2 * cells.min()


def test_correlated_topics_finds_its_topics_and_their_pairs(run_example):
    found = run_example("correlated_topics")[0]
    correlation = found.fit.posterior.parameters["correlation"][np.ix_(found.order, found.order)]
    assert found.distance.mean() < 0.15
    assert min(correlation[0, 1], correlation[2, 3]) > correlation[:2, 2:].max() + 0.3


def test_crosscheck_passes(run_example):
    assert run_example("crosscheck")[1].startswith("PASSED")


def test_paper_writes_a_table_and_a_figure_in_under_25_lines(monkeypatch, tmp_path):
    script = ROOT / "examples" / "paper.py"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [str(script), "a.npz", "b.npz"])
    for name in "a.npz", "b.npz":
        small().save(name)
    result = runpy.run_path(str(script), run_name="__main__")["result"]
    assert len(script.read_text().splitlines()) < 25
    assert not result.failures and len(result.summary) == 2 * 4
    assert Path("table.tex").read_text().count(r"\textbf") == 2
    assert Path("curves.pdf").read_bytes().startswith(b"%PDF")


def test_new_method_is_about_as_good_as_tempered_em(run_example):
    sparse, tempered = run_example("new_method")[0].comparison.summary
    assert (sparse["name"], sparse["runs"]) == ("SparseEM", 2)
    assert sparse["perplexity"] == pytest.approx(tempered["perplexity"], rel=0.03)


def test_new_model_passes_the_crosscheck_and_agrees_with_svi(run_example):
    result = run_example("new_model")[0].result
    own, by_svi = result.fits
    assert result.passed, result
    assert own.held_out_perplexity == pytest.approx(by_svi.held_out_perplexity, rel=0.05)


def test_prodlda_reopens_encodes_and_beats_lda_by_its_own_likelihood(run_example):
    found = run_example("prodlda")[0]
    assert found.loaded.model == found.model
    assert found.loaded.prediction.encoder_name == "ProdLDA.guide"
    np.testing.assert_array_equal(found.proportions, found.fit.transform(found.test))
    np.testing.assert_allclose(found.loaded.transform(found.train), found.fit.doc_topic, atol=0.03)
    own, lda = (row["perplexity"] for row in found.comparison.summary)
    assert own == pytest.approx(pt.metrics.perplexity(found.loaded, found.test))
    assert own < lda < pt.metrics.perplexity(found.fit.topic_word, found.test)  # as a mixture


def test_pure_functions_climbs_to_the_true_alpha(run_example):
    found = run_example("pure_functions")[0]
    assert np.exp(found.log_alpha) == pytest.approx(found.TRUE_ALPHA, rel=0.2)
    assert found.value > found.bounds.max() > found.bounds.min()
