"""Each benchmark runs to its table at a tiny size. No time is asserted."""

import importlib
import re
from pathlib import Path

import pytest

import ppl_topics as pt
from tests import planted

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def run_benchmark(monkeypatch, capsys):
    """Run one in this process, with its workers in this process too, and give what it printed."""
    monkeypatch.syspath_prepend(BENCHMARKS)

    def run(name, *arguments, **constants):
        module = importlib.import_module(name)
        if hasattr(module, "in_fresh_process"):
            monkeypatch.setattr(module, "in_fresh_process", lambda call, *given: call(*given))
        for constant, value in constants.items():
            monkeypatch.setattr(module, constant, value)
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        module.main()
        return capsys.readouterr().out

    return run


def test_peers(run_benchmark, tmp_path):
    flags = "--quick", "--topics", 5, "--libraries", "TemperedEM", "sklearn-nmf"
    printed = run_benchmark("peers", *flags, "--plot", tmp_path / "curves.png")
    perplexities = re.findall(r"^\| (?:TemperedEM|sklearn-nmf) \| (\d+) ", printed, re.MULTILINE)
    assert [10 < int(value) < 500 for value in perplexities] == [True, True]  # of 500 words
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_passes(run_benchmark):
    flags = "--corpora", "ap", "--topics", 5, "--repeats", 1
    printed = run_benchmark("passes", *flags, METHODS=("ParallelGibbs",), SETTLING=2, TIMED=2)
    assert re.search(r"\| simulated, 5 \| \d+\.\d ", printed)


def test_memory(run_benchmark):
    printed = run_benchmark("memory", "--methods", "EM", SHAPES={"small": (40, 30, 20, 3)})
    assert "| EM | 0.10 / " in printed  # the compiler's alone


ACCELERATOR = {
    "DOCS": 36_000,
    "WORDS": 1800,
    "MEAN_LENGTH": 20,
    "TOPICS": 3,
    "BANDWIDTH_FLOATS": 2**16,
}


@pytest.mark.parametrize("only", ["EM, PLSA", pytest.param("", marks=pytest.mark.slow)])
def test_accelerator(run_benchmark, tmp_path, only):
    flags = "--as-accelerator", "--only", only, "--minutes", 1e6, "--output", tmp_path / "found.md"
    others = {"structured": lambda size: [pt.DTM(size, "x", 2)]} if only else {}
    printed = run_benchmark("accelerator", *flags, **ACCELERATOR, **others)
    assert (tmp_path / "found.md").read_text(encoding="utf-8") == printed
    # Another layout rounds otherwise, so a distance of zero would mean that none was tried.
    assert float(re.search(r"\| EM, PLSA: five steps \| (\S+) .* passed", printed)[1]) > 0
    for phase in "layout", "compilation", "annealing", "sampling", "variational EM", "results":
        assert f"\n| {phase}" in printed
    assert "- again, in " in printed and " ms for DTM(" in printed


def test_accelerator_reports_a_layout_that_is_wrong(run_benchmark, tmp_path, monkeypatch):
    def distorted(rows, sums, gains):
        return sums.at[rows.owner].add(gains**1.1)

    monkeypatch.setattr("ppl_topics.kernels.layouts.blocked.Rows.add_to_owners", distorted)
    flags = "--as-accelerator", "--only", "EM, PLSA", "--output", tmp_path / "found.md"
    with pytest.raises(SystemExit, match="did not pass"):  # No other test compiles this K.
        run_benchmark("accelerator", *flags, CHECKED_TOPICS=7, time_all=lambda *_: True)
    assert "| FAILED |" in (tmp_path / "found.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_many_topics(run_benchmark):
    printed = run_benchmark("many_topics", "--topics", 30)
    assert re.search(r"\| simulated, 30( \| [\d.]+ s, [\d.]+ GiB){5} \|", printed)


def test_scaling(run_benchmark):
    printed = run_benchmark("scaling", SIZES=[(40, 30, 20, 3)] * 2, STREAMED=(40, 80), PART_SIZE=40)
    assert printed.count("| 40 | 30 | 800 |") == 2
    assert "change the peak memory" in printed


def test_intervals(run_benchmark, tmp_path):
    store = tmp_path / "coverage.jsonl"
    printed = run_benchmark("intervals", "--quick", "--store", store)
    found, truth = re.search(r"\| 20 \| DMR \| 2 \|.* (\S+) of (\S+) \|", printed).groups()
    assert float(found) == pytest.approx(float(truth), abs=0.1)
    assert run_benchmark("intervals", "--quick", "--store", store, "--seconds", 0) == printed


@pytest.mark.slow
def test_credible(run_benchmark):
    printed = run_benchmark("credible", "--quick")
    assert float(re.search(r"`fit.intervals` \| ([\d.]+)%", printed)[1]) > 80


@pytest.mark.slow
def test_streams(run_benchmark, tmp_path):
    planted.table().rename(columns={"party": "label"}).to_csv(tmp_path / "texts.csv")
    printed = run_benchmark("streams", tmp_path / "texts.csv", TOPICS=3, SEEDS=1, UPDATES=2)
    scores = [float(score) for score in re.findall(r"\| ([\d.]+) \|", printed)]
    assert len(scores) == 4 and max(scores) < 1.1 * min(scores)


@pytest.mark.slow
def test_covariates(run_benchmark, tmp_path):
    titles = planted.table()
    titles[["text", "party"]].to_csv(tmp_path / "titles.tsv", sep="\t", header=False, index=False)
    flags = "--topics", 3, "--runs", "ParallelGibbs"
    printed = run_benchmark("covariates", tmp_path / "titles.tsv", *flags)
    assert 10 < int(re.search(r"\| ParallelGibbs \| (\d+) ", printed)[1]) < 25  # of 30 words


@pytest.mark.slow
def test_structured(run_benchmark):
    printed = run_benchmark("structured", "--topics", 3, "--runs", "STM", "DTM-shuffled")
    scores = re.findall(r"\| simulated \| \S+ \| (\d+) ", printed)
    assert [10 < int(score) < 100 for score in scores] == [True, True]  # of 100 words


@pytest.mark.slow
def test_kills(run_benchmark):
    with pytest.raises(SystemExit) as stop:
        run_benchmark("kills", "--kills", 1)
    assert not stop.value.code
