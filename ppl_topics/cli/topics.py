"""``ppl-topics topics``."""

from typing import Annotated

from typer import Option

import ppl_topics as pt
from ppl_topics.cli.destinations import TABLE, check_outputs
from ppl_topics.cli.model_files import corpus_files, load_model
from ppl_topics.cli.options import AsJson, ModelFile, NumWords
from ppl_topics.cli.output import note, print_json, print_topics, topic_records
from ppl_topics.cli.tables import TableFile


def topics(
    model_file: ModelFile,
    words: NumWords = 10,
    by: Annotated[str, Option(help="Rank by probability, relevance or frex.")] = "probability",
    weight: Annotated[
        float | None, Option(help="From 0 (exclusive words) to 1 (probable words).")
    ] = None,
    out: TableFile = None,
    as_json: AsJson = False,
) -> None:
    """Print a saved model's topics: number, share of the tokens, and top words."""
    fit = load_model(model_file)
    check_outputs({"--out": (out, TABLE)}, model_file, corpus_files(fit))
    if out:
        pt.export_table(fit.top_words_frame(words, by=by.lower(), weight=weight), out)
        note(f"saved {out}")
    records = topic_records(fit, fit.top_words(words, by=by.lower(), weight=weight))
    if as_json:
        print_json(records)
    else:
        print_topics(records)
