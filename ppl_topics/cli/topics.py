"""``ppl-topics topics``."""

from typing import Annotated

from typer import Option

import ppl_topics as pt
from ppl_topics.cli.destinations import TABLE
from ppl_topics.cli.model_files import load_model
from ppl_topics.cli.options import AsJson, ModelFile, NumWords, TableFile
from ppl_topics.cli.output import note, print_json, print_topics, topic_records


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
    fit = load_model(model_file, {"--out": (out, TABLE)})
    if out:
        pt.export_table(fit.top_words_frame(words, by=by.lower(), weight=weight), out)
        note(f"saved {out}")
    records = topic_records(fit, words, by=by.lower(), weight=weight)
    return print_json(records) if as_json else print_topics(records)
