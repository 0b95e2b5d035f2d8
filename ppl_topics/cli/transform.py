"""``ppl-topics transform``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import ppl_topics as pt
from ppl_topics.cli.options import AsJson, FileOptions, ModelFile, Source
from ppl_topics.cli.output import note, print_json
from ppl_topics.errors import InputError
from ppl_topics.files import check_writable


def transform(
    model_file: ModelFile,
    source: Source,
    file_options: FileOptions,
    out: Annotated[Path | None, Option("--out", "-o", help="Write a CSV or TSV file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Give the topic proportions of documents, as CSV."""
    from ppl_topics.data.tables import write_table

    if out is not None:
        if as_json:
            raise InputError("--json prints to standard output, so it cannot go with --out")
        check_writable(out)
    fit = pt.load(model_file)
    corpus = file_options.read_for(fit, source)
    known = fit.known_counts(corpus)
    if ignored := corpus.num_tokens - known.sum():
        note(f"{ignored:,.10g} of {corpus.num_tokens:,.10g} tokens are words that the model lacks")
    proportions = fit.transform(corpus).tolist()

    columns = {"id": corpus.ids} | ({"label": corpus.labels} if corpus.labels else {})
    names = list(zip(*columns.values(), strict=True))
    if as_json:
        return print_json(
            [
                dict(zip(columns, name, strict=True)) | {"topics": row}
                for name, row in zip(names, proportions, strict=True)
            ]
        )
    header = [*columns, *(f"topic_{name}" for name in fit.topic_names)]
    rows = ([*name, *row] for name, row in zip(names, proportions, strict=True))
    return write_table(out or sys.stdout, header, rows)
