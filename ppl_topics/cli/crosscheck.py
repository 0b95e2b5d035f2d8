"""``ppl-topics crosscheck``."""

import json
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import ppl_topics as pt
from ppl_topics.cli.destinations import JSON, PAGE, check_outputs
from ppl_topics.cli.options import AsJson, CorpusOptions, ModelOptions, Seed, Source, parse_method
from ppl_topics.cli.output import note, note_saved, print_result
from ppl_topics.files import atomic_write

STATUS = {"passed": 0, "failed": 1, "not checked": 3}  # A mistake in the input gives 2.


def crosscheck(
    source: Source,
    model_options: ModelOptions,
    corpus_options: CorpusOptions,
    method: Annotated[
        str | None, Option(help="The method to check: gibbs, or em:doc_smoothing=0.1.")
    ] = None,
    fit_both_ways: Annotated[bool, Option(help="Also fit by SVI, and compare the fits.")] = True,
    out: Annotated[Path | None, Option("--out", "-o", help="Write the result as JSON.")] = None,
    html: Annotated[Path | None, Option(help="Write the result as a page.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Check a method against NumPyro. The status is 1 if it failed, and 3 if not checked."""
    check_outputs({"--out": (out, JSON), "--html": (html, PAGE)}, source, corpus_options)
    model, chosen_method = model_options.declare(), parse_method(method)
    corpus = corpus_options.read(source)
    note("checking; most of the time goes to compiling")
    result = pt.crosscheck(model, corpus, chosen_method, seed=seed, fit_both_ways=fit_both_ways)
    print_result(result, as_json)
    if out:
        with atomic_write(out) as file:
            file.write(f"{json.dumps(result.to_dict(), indent=2)}\n".encode())
    if html:
        pt.report.write_page(result, html, corpus)
    note_saved(out, html)
    raise Exit(STATUS[result.verdict])
