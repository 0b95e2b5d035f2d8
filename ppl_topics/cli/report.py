"""``ppl-topics report``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ppl_topics as pt
from ppl_topics.cli.options import FileOptions, ModelFile
from ppl_topics.cli.output import note
from ppl_topics.errors import InputError
from ppl_topics.files import check_writable

CORPUS_HELP = "For coherence and excerpts; by default the corpus that was fitted."


def report(
    model_file: ModelFile,
    file_options: FileOptions,
    source: Annotated[str | None, Argument(metavar="[CORPUS]", help=CORPUS_HELP)] = None,
    out: Annotated[Path, Option("--out", "-o", help="The page to write.")] = Path("report.html"),
) -> None:
    """Write one HTML page to explore a model's topics. It works offline."""
    from ppl_topics.report.source import read_for_report, reread_training_corpus

    check_writable(out)
    if out.resolve() in (model_file.resolve(), source and Path(source).resolve()):
        raise InputError(f"--out would overwrite the input {out}")
    fit, corpus = pt.load(model_file), None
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
