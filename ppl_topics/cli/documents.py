"""``ppl-topics documents``."""

from typing import Annotated

from typer import Argument, Option

from ppl_topics.cli.destinations import TABLE
from ppl_topics.cli.model_files import corpus_of, load_model
from ppl_topics.cli.options import AsJson, FileOptions, ModelFile, TableFile
from ppl_topics.cli.output import deliver_table
from ppl_topics.errors import InputError

CORPUS_HELP = "By default the documents that were fitted; others are folded in."


def documents(
    model_file: ModelFile,
    file_options: FileOptions,
    source: Annotated[str | None, Argument(metavar="[CORPUS]", help=CORPUS_HELP)] = None,
    topic: Annotated[
        str | None, Option(help="Only those with most of this topic, with their texts.")
    ] = None,
    count: Annotated[int | None, Option(min=1, help="How many for --topic; by default 5.")] = None,
    out: TableFile = None,
    as_json: AsJson = False,
) -> None:
    """Give each document's topic proportions beside its metadata, as CSV."""
    if count and topic is None:
        raise InputError("--count applies only with --topic")
    fit = load_model(model_file, {"--out": (out, TABLE)}, source, file_options)
    if topic is not None:
        number, corpus = fit.topic_number(topic), corpus_of(fit, source, file_options, "no texts")
        frame = fit.top_documents(number, count or 5, corpus=corpus)
    elif source is None and not file_options.given():
        frame = fit.documents_frame()
    else:
        frame = fit.documents_frame(corpus_of(fit, source, file_options))
    deliver_table(frame, out, as_json)
