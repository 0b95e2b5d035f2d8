"""Runs the fenced blocks of a page of the manual, on a part of their corpus.

`manual/` holds the blocks of each page at the release, commit 62ba2ea, and `examples/` holds its
examples that define classes. Both are verbatim. Never edit them: if a program must change, give
the step in CHANGELOG.md, and take that step in the program's test.
"""

import re
import shlex
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from ppl_topics.corpus.tables.texts import Documents
from ppl_topics.experiments import comparing, curves
from ppl_topics.readers import datasets
from ppl_topics.readers.datasets import read_sotu

RELEASED = Path(__file__).parent / "manual"
SETTING_UP = ("python3", "python", "pip", "pytest")  # these install, test or run a benchmark


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(block):
    """The arguments of each call of `ppl-topics` in a block of shell."""
    for line in re.split("\n|&&", block.replace("\\\n", "").strip()):
        program, *arguments = shlex.split(line, comments=True)
        if Path(program).name not in SETTING_UP:
            assert Path(program).name == "ppl-topics", line
            yield arguments


@cache
def part_of_sotu(stride):
    whole, every = _whole_sotu(), slice(None, None, stride)
    columns = {name: column[every] for name, column in whole.columns.items()}
    texts = [text[:500] for text in whole.texts[every]]
    return Documents(texts, whole.ids[every], whole.labels[every], columns)


_whole_sotu = cache(read_sotu)


def shrink(monkeypatch, stride):
    """Let "sotu" name only every so many paragraphs. Pages of one stride share compilations."""
    monkeypatch.setattr(datasets, "read_sotu", lambda: part_of_sotu(stride))
    monkeypatch.setattr(curves, "STEPS", [1])  # scoring is slow without the optimiser
    monkeypatch.setattr(comparing, "USUAL_PASSES", 100.0)
    monkeypatch.setattr(comparing, "LOOKS", {3: 0.05})


def run(page_blocks, run_command, capsys, **names):
    """Run the blocks in order, with the ``names`` that the page assumes.

    Each block of Python or shell gives the variables as they are after it. It also gives what it
    ``printed``, which for shell is a list with the output of each command.
    """
    results = []
    for language, block in page_blocks:
        if language == "python":
            exec(block, names)
            results.append(SimpleNamespace(**names, printed=capsys.readouterr().out))
        elif language == "sh":
            printed = []
            for arguments in commands(block):
                status, output, errors = run_command(*arguments)
                assert status == 0, (arguments, errors)
                printed.append(output)
            results.append(SimpleNamespace(**names, printed=printed))
    return results
