"""``ppl-topics transform``."""

import sys

import ppl_topics as pt
from ppl_topics.cli.destinations import TABLE
from ppl_topics.cli.model_files import load_model
from ppl_topics.cli.options import AsJson, FileOptions, ModelFile, Source, TableFile
from ppl_topics.cli.output import note, print_json
from ppl_topics.errors import InputError


def transform(
    model_file: ModelFile,
    source: Source,
    file_options: FileOptions,
    out: TableFile = None,
    as_json: AsJson = False,
) -> None:
    """Give the topic proportions of documents, as CSV. `documents` adds their metadata."""
    from ppl_topics.corpus.exports import check_exportable, write_table
    from ppl_topics.results.given_documents import known_counts

    if out and as_json:
        raise InputError("--json prints to standard output, so it cannot go with --out")
    fit = load_model(model_file, {"--out": (out, TABLE)}, source, file_options)
    corpus = file_options.read_for(fit, source)
    if out:
        check_exportable(out, corpus.num_docs, fit.model.num_topics + 2)
    known = known_counts(fit, corpus)
    if ignored := corpus.num_tokens - known.sum():
        note(f"{ignored:,.10g} of {corpus.num_tokens:,.10g} tokens are words that the model lacks")
    proportions = fit.transform(corpus).tolist()

    columns = {"id": corpus.ids} | ({"label": corpus.labels} if corpus.labels else {})
    rows = list(zip(zip(*columns.values(), strict=True), proportions, strict=True))
    if as_json:
        return print_json(
            [dict(zip(columns, name, strict=True)) | {"topics": x} for name, x in rows]
        )
    header = [*columns, *(f"topic_{name}" for name in fit.topic_names)]
    cells = ([*name, *row] for name, row in rows)
    if not out:
        return write_table(sys.stdout, header, cells)
    import pandas as pd

    return pt.export_table(pd.DataFrame(cells, columns=header), out)
