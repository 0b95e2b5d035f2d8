"""The manual's examples run as written, on a part of their corpus."""

import re
from pathlib import Path

import numpy as np
import pytest

import ppl_topics as pt
from tests.released import programs

ROOT = Path(__file__).parents[1]


def has_new_programs(page):
    """tests/released/test_programs.py runs the pages whose programs are still the release's."""
    released = programs.RELEASED / page.name
    return not released.exists() or python_and_commands(released) != python_and_commands(page)


def python_and_commands(page):
    return [
        block if language == "python" else list(programs.commands(block))
        for language, block in programs.blocks(page)
        if language == "python" or "ppl-topics" in block
    ]


# The pages of one test share what they compile.
@pytest.mark.parametrize(
    ("stride", "pages"),
    [
        (80, "README docs/tutorial docs/covariates docs/uncertainty"),
        (400, "docs/reports docs/interop docs/metrics docs/experiments docs/extending"),
        (400, "docs/new-models"),
        pytest.param(80, "docs/which-model", marks=pytest.mark.slow),
        pytest.param(80, "docs/methods", marks=pytest.mark.slow),
    ],
)
def test_the_examples_run(stride, pages, run_command, capsys, monkeypatch, tmp_path_factory):
    programs.shrink(monkeypatch, stride)
    for page in filter(has_new_programs, (ROOT / f"{name}.md" for name in pages.split())):
        monkeypatch.chdir(tmp_path_factory.mktemp("page"))
        last = programs.run(programs.blocks(page), run_command, capsys)[-1]
        assert np.allclose(last.fit.doc_topic.sum(1), 1)


def test_the_api_page_names_everything_public():
    page = (ROOT / "docs/api.md").read_text()
    assert [name for name in pt.__all__ if not re.search(rf"`(pt\.)?{name}\b", page)] == []
