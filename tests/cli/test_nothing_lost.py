"""No command destroys its input, loses a fit, or passes off a file or a model as what it is not."""

import io
import json
import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest

import ppl_topics as pt
from tests.corpora import small
from tests.report.fits import fit_by_groups

FIT = ("fit", "counts.uci", "-k", 3, "--max-steps", 2)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("posts").mkdir()
    for name in "texts.csv", "other.csv", "words.txt", "posts/a.txt":
        Path(name).write_text("id,text\n=1+1,猫 café\nb\x07,cat dog\n", "utf-8")
    small().write("counts.uci")
    fit = fit_by_groups(pt.read_corpus("texts.csv"), [0, 1])
    fit.save("model.npz")
    fit.save("new.checkpoint")
    Path("link.csv").symlink_to("texts.csv")
    os.link("texts.csv", "hard.csv")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "fit texts.csv -o texts.csv",
        "fit texts.csv -o posts/../texts.csv",
        "fit ~/texts.csv -o link.csv",
        "fit link.csv -o hard.csv",
        "fit texts.csv --checkpoint texts.csv",
        "fit texts.csv --start model.npz -o model.npz",
        "fit texts.csv --start new.checkpoint -o new",
        "fit texts.csv --stop-words words.txt -o words.txt",
        "fit counts.uci -o counts.uci.vocab",
        "fit posts -o posts/a.txt",
        "transform model.npz other.csv -o other.csv",
        "transform model.npz other.csv -o texts.csv",
        "transform model.npz other.csv -o ./model.npz",
        "topics model.npz -o texts.csv",
        "documents model.npz -o link.csv",
        "documents model.npz other.csv -o other.csv",
        "name model.npz 0=a -o texts.csv",
        "compare texts.csv -o texts.csv",
        "compare counts.uci --metadata other.csv -o other.csv",
        "select texts.csv --html link.csv",
        "select texts.csv --out same --html ./same",
        "crosscheck texts.csv -o hard.csv",
        "report model.npz -o texts.csv",
    ],
)
def test_an_input_is_never_overwritten(command, run_command):
    before = contents()
    status, _, notes = run_command(*command.split())
    assert (status, contents()) == (2, before)
    assert "would overwrite" in notes


@pytest.mark.parametrize(
    "command",
    [
        "fit texts.csv -o model.XLSX",
        "fit texts.csv -o model.pkl",
        "transform model.npz texts.csv -o out.ods",
        "transform model.npz texts.csv -o out.csv.gz",
        "compare texts.csv -o out.feather",
        "compare texts.csv --html out.pdf",
        "crosscheck texts.csv -o out.csv",
        "report model.npz -o out.pdf",
    ],
)
def test_a_suffix_of_another_format_is_refused(command, run_command):
    status, _, notes = run_command(*command.split())
    assert status == 2 and "end its name in" in notes


def test_a_suffix_gives_a_table_its_format(run_command):
    for name in "out.xlsx", "out.json":
        assert run_command("transform", "model.npz", "texts.csv", "-o", name)[0] == 0
    records = json.loads(Path("out.json").read_text("utf-8"))
    header, first, second = openpyxl.load_workbook("out.xlsx").active.rows
    assert [cell.value for cell in header] == list(records[0]) == ["id", "topic_0", "topic_1"]
    assert [cell.value for cell in first] == pytest.approx(list(records[0].values()))
    assert [(cell.data_type, cell.value) for cell in (first[0], second[0])] == [
        ("s", "=1+1"),
        ("s", "b_x0007_"),
    ]


def test_a_fit_whose_folder_vanishes_is_kept_elsewhere(run_command, monkeypatch):
    Path("out").mkdir()
    vanish = property(lambda _: shutil.rmtree("out", ignore_errors=True))
    monkeypatch.setattr("ppl_topics.training.checkpoints.Checkpoints.due", vanish)
    status, _, notes = run_command(*FIT, "-o", "out/model.npz")
    kept = re.search(r"error: cannot write out/model.npz: .* kept in (\S+)", notes)[1]
    assert status == 2
    assert "warning: the checkpoint" in notes
    assert pt.load(kept).posterior == pt.fit(pt.LDA(3), small(), max_steps=2).posterior


@pytest.mark.parametrize("command", ["topics {}", "transform {} texts.csv", "report {}"])
def test_an_interrupted_model_is_called_unfinished(command, run_command):
    replace(pt.load("model.npz"), status=pt.Status.RUNNING).save("stopped.npz")
    assert "unfinished" in run_command(*command.format("stopped.npz").split())[2]
    assert "unfinished" not in run_command(*command.format("model.npz").split())[2]


def test_ctrl_c_during_a_stream_keeps_its_parts(run_command, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("ppl_topics.training.streams.after_a_pass", interrupt)
        status, _, notes = run_command(*FIT, "--stream", "-o", "new.npz")
    assert status == 130 and "new.npz.checkpoint holds them" in notes
    assert pt.load("new.npz").status == pt.load("new.npz.checkpoint").status == "running"
    assert run_command(*FIT, "--stream", "-o", "new.npz", "--resume")[0] == 0
    unbroken = pt.fit_stream(pt.LDA(3), pt.stream_corpus("counts.uci"), passes=2)
    assert pt.load("new.npz").posterior == unbroken.posterior
    assert not Path("new.npz.checkpoint").exists()


@pytest.mark.parametrize("as_json", [False, True])
def test_words_that_the_terminal_lacks_are_escaped(as_json, run_command, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", terminal)
    assert run_command("topics", "model.npz", *["--json"] * as_json)[0] == 0
    printed = terminal.buffer.getvalue().decode("cp1252")
    if as_json:
        assert {"猫", "café"} <= set(json.loads(printed)[0]["words"])
    else:
        assert {"\\u732b", "café"} <= set(printed.split())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664], ids=oct)
@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("model.npz", "name model.npz 0=a"),
        ("other.csv", "topics model.npz -o other.csv"),
        ("page.html", "report model.npz -o page.html"),
    ],
)
def test_a_file_that_is_rewritten_keeps_its_permissions(name, command, mode, run_command):
    Path(name).touch()
    Path(name).chmod(mode)
    before = Path(name).read_bytes()
    assert run_command(*command.split())[0] == 0
    assert Path(name).read_bytes() != before
    assert Path(name).stat().st_mode & 0o777 == mode


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_a_new_model_follows_the_umask_and_a_new_checkpoint_is_private(run_command):
    assert run_command(*FIT, "-o", "fresh.npz", "--checkpoint", "fresh.checkpoint")[0] == 0
    assert Path("fresh.npz").stat().st_mode == Path("words.txt").stat().st_mode
    assert Path("fresh.checkpoint").stat().st_mode & 0o777 == 0o600
