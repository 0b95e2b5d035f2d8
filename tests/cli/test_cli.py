"""The commands fit, topics and transform."""

import csv
import json
import os
import subprocess
import sys

import pytest

import ppl_topics as pt
from tests.corpora import small

ROWS = [("=1+1", "cat dog pet"), ("b", "dog cat vet"), ("c", "tax bank fee"), ("d", "bank tax")]


@pytest.fixture
def table(tmp_path):
    with (tmp_path / "texts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *ROWS])
    return tmp_path / "texts.csv"


def test_fit_then_topics_then_transform(table, tmp_path, run_command):
    model = tmp_path / "model.npz"
    flags = ("--topics", 2, "--seed-words", "money=Bank,tax", "--words", 2)
    status, fitted, notes = run_command("fit", table, *flags, "--out", model)
    assert status == 0
    assert "4 documents" in notes
    assert set(fitted.splitlines()[0].split()[2:]) == {"money:", "bank", "tax"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.npz", "texts.csv"]
    assert run_command("topics", model, "--words", 2)[1] == fitted

    header, *rows = csv.reader(run_command("transform", model, table)[1].splitlines())
    assert header == ["id", "topic_money", "topic_1"]
    assert [row[0] for row in rows] == ["'=1+1", "b", "c", "d"]
    assert [round(float(row[1])) for row in rows] == [0, 0, 1, 1]

    (tmp_path / "new.txt").write_text("The DOG barks\n")
    _, out, notes = run_command("transform", model, tmp_path / "new.txt", "--json")
    assert json.loads(out)[0]["topics"][1] > 0.5
    assert "1 of 2 tokens" in notes


def test_json_reports_the_settings(table, run_command):
    flags = "--model PLSA -k 2 --method em:doc-smoothing=0.5 --max-steps 3 --tol 0 --json"
    result = json.loads(run_command("fit", table, *flags.split())[1])
    assert (result["steps"], result["status"]) == (3, "max_steps")
    assert result["settings"]["method"] == "EM(doc_smoothing=0.5)"


def test_ctrl_c_keeps_the_progress_and_resume_finishes(tmp_path, run_command, monkeypatch):
    small().save(tmp_path / "corpus.npz")
    command = ("fit", tmp_path / "corpus.npz", "-k", 3, "--out", tmp_path / "model.npz")

    def interrupt(self):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("ppl_topics.training.checkpoints.Checkpoints.due", property(interrupt))
        status, _, notes = run_command(*command)
    assert status == 130 and "--resume" in notes
    assert len(pt.load(tmp_path / "model.npz").history) == 1
    assert run_command(*command, "--resume")[0] == 0
    assert pt.load(tmp_path / "model.npz").posterior == pt.fit(pt.LDA(3), small()).posterior


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--out nowhere/model.npz", "cannot write"),
        ("--topics 0", "--topics"),
        ("--topcs 3", "--topics"),
        ("--model nmf", "stm or dtm"),
        ("--model plsa --alpha 1", "--alpha does not apply"),
        ("--alpha 0,1", "--alpha must be"),
        ("--method gibs", "unknown method"),
        ("--method em", "EM fits PLSA"),
        ("--method gibbs:thinning=2", "burn_in, thin"),
        ("--min-docs 9", "min_docs"),
        ("--resume", "--resume needs"),
        ("--stream", "only UCI and LDA-C"),
        ("--device tpu", "no TPU"),
    ],
)
def test_a_users_error_is_one_line(flags, cause, table, run_command):
    status, out, notes = run_command("fit", table, *flags.split())
    assert (status, out) == (2, "")
    assert notes.splitlines()[-1].startswith("error: ")
    assert cause in notes.splitlines()[-1]


def test_the_command_keeps_compiled_programs_and_survives_damaged_ones(table, tmp_path):
    cache = tmp_path / "cache"
    # Every program is kept here, or their number would depend on the machine's speed.
    program = (
        "import runpy, ppl_topics.cli.compilation_cache as cache; cache.LEAST_SECONDS = 0; "
        "runpy.run_module('ppl_topics', run_name='__main__')"
    )

    def topics():
        command = [sys.executable, "-c", program, "fit", table, "--topics", "2"]
        environment = os.environ | {"PPL_TOPICS_CACHE": str(cache)}
        ran = subprocess.run(command, env=environment, capture_output=True, check=True, text=True)
        assert "cache" not in ran.stderr
        return ran.stdout

    first, files = topics(), sorted(cache.glob("*-cache"))
    assert len(files) > 1
    for index, file in enumerate(files):
        file.write_bytes(file.read_bytes()[: 200 * (index % 2)])
    assert topics() == first


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "ppl_topics", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "transform" in result.stdout and "typer" in imported
    assert not imported & {"jax", "numpyro", "sklearn", "pandas", "matplotlib"}
