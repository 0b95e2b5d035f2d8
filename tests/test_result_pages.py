"""The examples on the manual's pages about results run as written, on a part of their corpus."""

import re
import shlex
from functools import cache
from pathlib import Path

import numpy as np

from ppl_topics.data import datasets
from ppl_topics.data.datasets import read_sotu
from ppl_topics.data.readers.source import Documents

DOCS = Path(__file__).parents[1] / "docs"
PAGES = "reports", "interop", "metrics", "experiments"


@cache
def part_of_sotu():
    whole, every = read_sotu(), slice(None, None, 400)
    columns = {name: column[every] for name, column in whole.columns.items()}
    return Documents(whole.texts[every], whole.ids[every], whole.labels[every], columns)


# One test, so that one process compiles what the pages share.
def test_the_examples_run(run_command, monkeypatch, tmp_path):
    monkeypatch.setattr(datasets, "read_sotu", part_of_sotu)
    for page in PAGES:
        (tmp_path / page).mkdir()
        monkeypatch.chdir(tmp_path / page)
        text, names = (DOCS / f"{page}.md").read_text("utf-8"), {}
        for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            if language == "python":
                exec(block, names)
                continue
            for program, *arguments in map(shlex.split, block.splitlines()):
                assert (program, run_command(*arguments)[0]) == ("ppl-topics", 0), arguments
        assert np.allclose(names["fit"].doc_topic.sum(1), 1)
