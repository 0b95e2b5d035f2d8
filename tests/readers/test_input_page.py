"""The manual's page on input runs, and prints what it shows."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest

import ppl_topics as pt
from ppl_topics.corpus.file_names import FORMATS

PAGE = (Path(__file__).parents[2] / "docs/input.md").read_text(encoding="utf-8")


def blocks(kind):
    return "".join(re.findall(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL))


@pytest.mark.filterwarnings("error::ppl_topics.errors.InputWarning")
def test_its_code_prints_what_it_shows(tmp_path, monkeypatch, write, capsys):
    monkeypatch.chdir(tmp_path)
    write("reviews.csv", blocks("csv"))
    write("page.jsonl", blocks("json"))
    write("blogs.ldac", "1 0:2\n1 1:1\n")
    write("blogs.csv", "party\nleft\nright\n")
    exec(blocks("python"), {})
    assert capsys.readouterr().out == blocks("text")


def test_it_names_every_option_and_format():
    recorded = {"needs_tokenizer", "allow_no_words", "found_phrases", "source", "text_options"}
    settings = [field.name for field in dataclasses.fields(pt.TextSettings)]
    names = {*settings, *inspect.signature(pt.read_corpus).parameters, *FORMATS} - recorded
    assert [name for name in names if not re.search(rf"`{name}\b|{name}=", PAGE)] == []
