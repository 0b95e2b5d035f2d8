"""``ppl-topics report``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ppl_topics as pt
from ppl_topics.cli.destinations import PAGE
from ppl_topics.cli.effects import Cluster, Formula, chosen_formula
from ppl_topics.cli.model_files import corpus_of, load_model
from ppl_topics.cli.options import FileOptions, ModelFile
from ppl_topics.cli.output import note

CORPUS_HELP = "For coherence and excerpts; by default the corpus that was fitted."


def report(
    model_file: ModelFile,
    file_options: FileOptions,
    source: Annotated[str | None, Argument(metavar="[CORPUS]", help=CORPUS_HELP)] = None,
    out: Annotated[Path, Option("--out", "-o", help="The page to write.")] = Path("report.html"),
    formula: Formula = None,
    cluster: Cluster = None,
    passages: Annotated[bool, Option(help="Whether the page quotes the documents.")] = True,
) -> None:
    """Write one HTML page to explore a model's topics. It works offline."""
    fit = load_model(model_file, {"--out": (out, PAGE)}, source, file_options)
    corpus = corpus_of(fit, source, file_options, "no coherence or excerpts")
    effects = None
    if formula is not None or cluster is not None:
        effects = pt.effects(fit, chosen_formula(fit, formula), corpus, cluster=cluster)
    pt.report.write_page(fit, out, corpus, effects=effects, passages=passages)
    note(f"saved {out}")
