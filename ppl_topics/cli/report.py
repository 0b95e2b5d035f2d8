"""``ppl-topics report``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ppl_topics as pt
from ppl_topics.cli.destinations import PAGE, check_outputs
from ppl_topics.cli.model_files import load_model
from ppl_topics.cli.options import FileOptions, ModelFile
from ppl_topics.cli.output import note
from ppl_topics.errors import InputError

CORPUS_HELP = "For coherence and excerpts; by default the corpus that was fitted."


def report(
    model_file: ModelFile,
    file_options: FileOptions,
    source: Annotated[str | None, Argument(metavar="[CORPUS]", help=CORPUS_HELP)] = None,
    out: Annotated[Path, Option("--out", "-o", help="The page to write.")] = Path("report.html"),
) -> None:
    """Write one HTML page to explore a model's topics. It works offline."""
    from ppl_topics.report.source import read_for_report, reread_training_corpus

    fit, corpus = load_model(model_file), None
    inputs = model_file, source, file_options, fit.settings.get("source")
    check_outputs({"--out": (out, PAGE)}, *inputs)
    options = {name: value for name, value in vars(file_options).items() if value is not None}
    if source is not None:
        corpus = read_for_report(fit, source, options)
    else:
        try:
            corpus = reread_training_corpus(fit, options)
        except InputError as error:
            note(f"no coherence or excerpts, since {error}; to add them, give CORPUS")
    pt.report.write_page(fit, out, corpus)
    note(f"saved {out}")
