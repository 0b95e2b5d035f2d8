"""The manual's examples run as written, on a part of their corpus."""

import re
import shlex
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.corpus.tables.texts import Documents
from ppl_topics.experiments import experiment
from ppl_topics.readers import datasets
from ppl_topics.readers.datasets import read_sotu

ROOT = Path(__file__).parents[1]


@cache
def part_of_sotu(stride):
    whole, every = read_sotu(), slice(None, None, stride)
    columns = {name: column[every] for name, column in whole.columns.items()}
    texts = [text[:500] for text in whole.texts[every]]
    return Documents(texts, whole.ids[every], whole.labels[every], columns)


# The pages of one test share what they compile.
@pytest.mark.parametrize(
    ("stride", "pages"),
    [
        (80, "README docs/tutorial docs/covariates docs/uncertainty"),
        (400, "docs/reports docs/interop docs/metrics docs/experiments docs/extending"),
        pytest.param(80, "docs/methods", marks=pytest.mark.slow),
    ],
)
def test_the_examples_run(stride, pages, run_command, monkeypatch, tmp_path_factory):
    monkeypatch.setattr(datasets, "read_sotu", lambda: part_of_sotu(stride))
    monkeypatch.setattr(experiment, "CURVE_STEPS", [1])  # scoring is slow without the optimiser
    for page in pages.split():
        monkeypatch.chdir(tmp_path_factory.mktemp("page"))
        text, names = (ROOT / f"{page}.md").read_text("utf-8"), {}
        for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            if language == "python":
                exec(block, names)
            elif not block.startswith("python3 -m venv"):  # the README's lines that install
                lines = block.replace("\\\n", "").splitlines()
                for program, *arguments in map(shlex.split, lines):
                    assert (program, run_command(*arguments)[0]) == ("ppl-topics", 0), arguments
        assert np.allclose(names["fit"].doc_topic.sum(1), 1)


def test_the_api_page_names_everything_public():
    page = (ROOT / "docs/api.md").read_text()
    assert [name for name in pt.__all__ if not re.search(rf"`(pt\.)?{name}\b", page)] == []
