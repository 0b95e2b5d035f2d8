"""Writing a result as one HTML file that needs no network."""

import base64
import io
from functools import cache
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ppl_topics.analysis import Effects
from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.experiments.calibration import Calibration
from ppl_topics.experiments.comparison import Comparison
from ppl_topics.experiments.summary import OVERALL, PRINTED
from ppl_topics.files import PathLike, atomic_write, check_writable
from ppl_topics.report.experiment_plots import narrow_figures
from ppl_topics.report.fit_page import fit_content
from ppl_topics.report.reproduction import python_for_result, shown
from ppl_topics.results import Fit
from ppl_topics.verification.result import CrossCheck

TEMPLATES = {
    CrossCheck: "crosscheck.html",
    Comparison: "comparison.html",
    Calibration: "calibration.html",
}


def write_page(
    result: Fit | CrossCheck | Comparison | Calibration,
    path: PathLike,
    corpus: Corpus | None = None,
    *,
    effects: Effects | None = None,
    passages: bool = True,
) -> None:
    """Write a self-contained page about a fit, a cross-check or an experiment.

    Args:
        result: what ``fit``, ``crosscheck``, ``compare``, ``select`` or ``calibrate`` returned.
        path: the HTML file.
        corpus: for a fit, the documents that give its coherence and the excerpts. Documents
            other than the training corpus are folded in. For another result, the corpus that it
            is of, whose file the title then names.
        effects: what ``pt.effects`` returned for this fit, for a section of their own. A model
            that has a formula has those of that formula by default.
        passages: whether the page quotes the corpus. E-mail addresses are never quoted.

    Example:
        >>> write_page(fit(LDA(20), corpus), "report.html", corpus)
    """
    check_writable(path)
    if not isinstance(corpus, Corpus | None):
        raise InputError(f"corpus must be a Corpus, as read_corpus gives, not {corpus!r:.60}")
    if effects is not None and not (isinstance(effects, Effects) and _is_of(effects, result)):
        raise InputError("effects must be what pt.effects returned for the fit that the page shows")
    content: dict[str, Any]
    if isinstance(result, Fit):
        corpus = None if corpus is None else result.as_corpus(corpus)
        template, content = "fit.html", fit_content(result, corpus, passages, effects)
    elif template := next((x for kind, x in TEMPLATES.items() if isinstance(result, kind)), ""):
        source = None if corpus is None else shown(corpus.source)
        content = {"result": result, "source": source, "python": python_for_result(result)}
    else:
        raise InputError(
            "a page shows the result of fit, crosscheck, compare, select or calibrate, "
            f"not {result!r:.60}"
        )
    page = _environment().get_template(template).render(content)
    with atomic_write(path) as file:
        file.write(page.encode(errors="backslashreplace"))  # A file's name need not be Unicode.


def _is_of(effects: Effects, result: object) -> bool:
    return isinstance(result, Fit) and np.array_equal(effects.fit.topic_word, result.topic_word)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ppl_topics.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {
        "ensure_ascii": False,
        "allow_nan": False,
        "separators": (",", ":"),
    }
    environment.filters |= {"number": _number, "data_url": _data_url, "figures": narrow_figures}
    environment.globals |= {"columns": PRINTED, "overall": OVERALL}
    return environment


def _number(value: float | None, style: str = ",.10g") -> str:
    return "–" if value is None else format(value, style)


def _data_url(figure: Figure) -> str:
    """The figure as SVG. The browser draws its text, and the same figure gives the same bytes."""
    picture = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ppl-topics"}):
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
