"""A table as LaTeX or Markdown, with sensible digits. Text stays text in both."""

import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

BEST, TIED = "*", "†"
DIGITS, MOST_DIGITS = 4, 5  # of a plain number, and of one whose error is tiny
MISSING = "–"

_LATEX = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # At the start of a row, this and the star would belong to the \\ before it.
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≈": r"$\approx$",
    "ς": r"$\varsigma$",
    "†": r"\dag{}",
    "–": "--",
}
_BEYOND_PDFLATEX = re.compile(r"[^\x00-\u017f\u2013\u2014\u2018\u2019\u201c\u201d\u2026]")
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
_GREEK_LIKE_LATIN = dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ", "oABEZHIKMNOPTX", strict=True))


@dataclass(frozen=True)
class Estimate:
    """A cell that holds a mean, its error if that is known, and a mark such as ``BEST``."""

    mean: float
    error: float | None
    decimals: int
    mark: str = ""

    @property
    def figures(self) -> str:
        shown = (x for x in (self.mean, self.error) if x is not None)
        return " ± ".join(f"{x:z,.{self.decimals}f}" for x in shown)

    def __repr__(self) -> str:
        return f"{self.figures} {self.mark}".rstrip()


def estimates(
    means: Sequence[float | None], errors: Sequence[float | None], marks: Sequence[str] = ()
) -> list[Estimate | None]:
    """A column of them, all with the decimals at which its usual error is from 2 to 19."""
    largest = max((abs(mean) for mean in means if mean and math.isfinite(mean)), default=1)
    whole_digits = math.floor(math.log10(largest)) + 1
    decimals = DIGITS - whole_digits
    if known := [error for error in errors if error and 0 < error < math.inf]:
        decimals = min(
            -math.floor(math.log10(median(known) / 2)), MOST_DIGITS - max(whole_digits, 1)
        )
    return [
        None if mean is None else Estimate(mean, error, max(decimals, 0), mark)
        for mean, error, mark in zip(means, errors, marks or [""] * len(means), strict=True)
    ]


def for_reading(columns: dict[str, list[Any]], declared: Mapping[Any, Any]) -> dict[str, list[Any]]:
    """The columns, with each ``x_sd`` joined to its ``x``.

    A frame's ``attrs`` may declare ``main`` columns, to be shown while it still has ``all`` that it
    was made with, and ``marks``: for a column, another column and the mark for each of its values.
    """
    shown = {}
    for name in declared["main"] if declared.get("all") == list(columns) else columns:
        cells, spread = columns[name], columns.get(f"{name}_sd")
        if name.endswith("_sd") and f"{name[:-3]} ± sd" in shown:
            continue
        if spread is None or not all(isinstance(x, int | float | None) for x in cells + spread):
            shown[name] = cells
            continue
        by, marks = declared.get("marks", {}).get(name, (None, {}))
        shown[f"{name} ± sd"] = estimates(
            cells, spread, [marks.get(x, "") for x in columns.get(by, ())]
        )
    return shown


def latex(columns: dict[str, list[Any]], note: str) -> str:
    """A ``tabular`` that needs no package, and has the rules of booktabs if that is loaded."""
    sides = "".join("r" if _are_figures(cells) else "l" for cells in columns.values())
    head, *rows = (
        " & ".join(row) + r" \\" for row in _lines(columns, _latex_text, _latex_estimate)
    )
    lines = [
        *(rf"\providecommand{{\{rule}rule}}{{\hline}}%" for rule in ("top", "mid", "bottom")),
        r"\begingroup\small\setlength{\tabcolsep}{4pt}%",
        *(rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule", *rows),
        *(r"\bottomrule", r"\end{tabular}\endgroup"),
        *[rf"\par\smallskip\noindent{{\footnotesize {_latex_text(note)}\par}}"] * bool(note),
    ]
    text = "\n".join(lines) + "\n"
    if other := _BEYOND_PDFLATEX.search(text):
        warnings.warn(
            f"the table holds {other[0]!r}, so compile it with XeLaTeX or LuaLaTeX, and a font "
            "that has its characters",
            stacklevel=4,
        )
    return text


def markdown(columns: dict[str, list[Any]], note: str) -> str:
    sides = ["---:" if _are_figures(cells) else "---" for cells in columns.values()]
    head, *rows = _lines(columns, _markdown_text, _markdown_estimate)
    lines = [f"| {' | '.join(row)} |" for row in (head, sides, *rows)]
    return "\n".join(lines + ["", _markdown_text(note)] * bool(note)) + "\n"


def _lines(
    columns: dict[str, list[Any]], of_text: Callable[[str], str], of_estimate: Callable[..., str]
) -> list[list[str]]:
    def shown(cell: Any) -> str:
        if isinstance(cell, Estimate):
            return of_estimate(of_text(cell.figures.replace("-", "−")), cell.mark)
        return of_text(MISSING if cell is None else _plain(cell))

    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return [[shown(cell) for cell in row] for row in rows]


def _plain(cell: Any) -> str:
    """Whole digits are never rounded away, and have no commas, since they may be a year."""
    if not isinstance(cell, float):
        return str(cell)
    return format(cell, ".0f" if abs(cell) >= 999.5 else f".{DIGITS}g").replace("-", "−", cell < 0)


def _are_figures(cells: list[Any]) -> bool:
    return all(isinstance(cell, Estimate | int | float | None) for cell in cells)


def _on_one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", unicodedata.normalize("NFC", text))


def _latex_text(text: str) -> str:
    # TeX would join two hyphens into a dash, and two apostrophes into a quotation mark.
    parts = re.split(r"(?<=-)(?=-)|(?<=')(?=')", _on_one_line(text))
    return "{}".join("".join(map(_latex_sign, part)) for part in parts)


def _latex_sign(sign: str) -> str:
    """pdfLaTeX knows accented Latin letters, but Greek ones only as mathematics."""
    greek = _GREEK.fullmatch(unicodedata.name(sign, ""))
    if not greek or sign in _GREEK_LIKE_LATIN:
        return _LATEX.get(sign) or _GREEK_LIKE_LATIN.get(sign, sign)
    name = greek[2].lower().replace("lamda", "lambda")
    return f"$\\{name if greek[1] == 'SMALL' else name.capitalize()}$"


def _latex_estimate(figures: str, mark: str) -> str:
    if mark == BEST:
        return rf"\textbf{{{figures}}}\rlap{{*}}"
    return figures + r"\rlap{\textsuperscript{\dag}}" * (mark == TIED)


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~$&#])", r"\\\1", _on_one_line(text))


def _markdown_estimate(figures: str, mark: str) -> str:
    return rf"**{figures}** \*" if mark == BEST else f"{figures} {mark}".rstrip()
