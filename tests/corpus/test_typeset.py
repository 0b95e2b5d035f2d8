import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from openpyxl.utils.escape import unescape

import ppl_topics as pt
from ppl_topics.corpus.typeset import estimates

TEXTS = [
    r"\input{/etc/passwd} 100% & $5 #1_a",
    "[x] ~^ <b>|</b> `code` *stars* ![a](b) &amp;",
    '*first -- "α=0.1, Σ, café"',
    "two\nlines",
]


@pytest.fixture
def written(tmp_path):
    def write(frame, name):
        pt.export_table(frame, tmp_path / name)
        return (tmp_path / name).read_text("utf-8")

    return write


def test_text_stays_text_in_markdown(written):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse(written(pd.DataFrame({TEXTS[1]: TEXTS}), "table.md"))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert [cell[0].content for cell in cells] == [TEXTS[1], *TEXTS[:3], "two lines"]


def test_text_stays_text_in_latex(written):
    rows = written(pd.DataFrame({"a_b": TEXTS}), "table.tex").splitlines()[6:12]
    assert rows == [
        r"a\_b \\",
        r"\midrule",
        r"\textbackslash{}input\{/etc/passwd\} 100\% \& \$5 \#1\_a \\",
        r"{[}x] \textasciitilde{}\textasciicircum{} \textless{}b\textgreater{}\textbar{}"
        r"\textless{}/b\textgreater{} \textasciigrave{}code\textasciigrave{} {*}stars{*} "
        r"!{[}a](b) \&amp; \\",
        r"{*}first -{}- \texttt{\char34}$\alpha$=0.1, $\Sigma$, café\texttt{\char34} \\",
        r"two lines \\",
    ]


def test_a_script_that_pdflatex_lacks_is_kept_and_pointed_out(written):
    with pytest.warns(UserWarning, match="XeLaTeX"):
        assert "吉布斯" in written(pd.DataFrame({"name": ["吉布斯"]}), "table.tex")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("preamble", ["", r"\usepackage{booktabs}"])
def test_the_latex_compiles(written, tmp_path, preamble):
    greek = "".join(map(chr, [*range(0x391, 0x3A2), *range(0x3A3, 0x3AA), *range(0x3B1, 0x3CA)]))
    cells = estimates([-1.5, 2, None, 3, 4], [0.1, None, None, 1, 1], ["*", "†", "", "", ""])
    frame = pd.DataFrame({"text": [*TEXTS, greek], "score": cells})
    frame.attrs["note"] = TEXTS[0]
    written(frame, "table.tex")
    document = (
        rf"\documentclass{{article}}{preamble}\begin{{document}}\input{{table}}\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_numbers_are_rounded_and_a_deviation_joins_its_mean(written):
    frame = pd.DataFrame({"year": [1990, 2001], "x": [1234.567, 98.7654], "x_sd": [4.44, np.nan]})
    frame["share"] = [-0.000123456, np.nan]
    assert written(frame, "table.md").splitlines() == [
        "| year | x ± sd | share |",
        "| ---: | ---: | ---: |",
        "| 1990 | 1,235 ± 4 | −0.0001235 |",
        "| 2001 | 99 | – |",
    ]


@pytest.mark.parametrize(
    ("mean", "error", "shown"),
    [
        (503.21, 1.26, "503.2 ± 1.3"),
        (0.1234, 0.0042, "0.123 ± 0.004"),
        (7.12345, 1e-9, "7.1235 ± 0.0000"),
    ],
)
def test_the_error_sets_the_digits(mean, error, shown):
    assert str(estimates([mean], [error])[0]) == shown


def test_a_workbook_holds_any_text(tmp_path):
    texts = ["a\uffffb", "a_x0041_b", "_x005F_x0041_", "bell\x07"]
    pt.export_table(pd.DataFrame({"text": texts}), tmp_path / "table.xlsx")
    _, *rows = openpyxl.load_workbook(tmp_path / "table.xlsx").active.values
    assert [unescape(text) for (text,) in rows] == texts
