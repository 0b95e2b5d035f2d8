"""``ppl-topics fit``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import ppl_topics as pt
from ppl_topics.cli.options import AsJson, CorpusOptions, ModelOptions, NumWords, Seed, Source
from ppl_topics.cli.output import note, print_json, print_topics, topic_records
from ppl_topics.files import check_writable


def fit(
    source: Source,
    model_options: ModelOptions,
    corpus_options: CorpusOptions,
    out: Annotated[Path | None, Option("--out", "-o", help="Save the model here.")] = None,
    method: Annotated[
        str | None, Option(help="A name, with any settings: cvb0, or em:doc_smoothing=0.1.")
    ] = None,
    start: Annotated[str, Option(help="annealed, random, or a saved model.")] = "annealed",
    max_steps: Annotated[int | None, Option(min=1, help="The most steps.")] = None,
    tol: Annotated[float | None, Option(help="Stop at this relative change; 0 never.")] = None,
    restarts: Annotated[int, Option(min=1, help="Keep the best of this many runs.")] = 1,
    seed: Seed = 0,
    words: NumWords = 10,
    as_json: AsJson = False,
) -> None:
    """Fit a topic model, and print its topics."""
    from ppl_topics.inference.catalog import parse_method

    if out is not None:
        check_writable(out)
    model = model_options.declare()
    chosen_method = None if method is None else parse_method(method)
    chosen_start = pt.load(start) if Path(start).is_file() else start.lower()
    corpus = corpus_options.read(source)
    note(corpus)
    result = pt.fit(
        model,
        corpus,
        chosen_method,
        seed=seed,
        max_steps=max_steps,
        tol=tol,
        restarts=restarts,
        start=chosen_start,
    )
    result.settings["source"] = corpus_options.describe(source)
    note(f"{result.status}: {result.history}")
    if out is not None:
        result.save(out)
        note(f"saved {out}")

    topics = topic_records(result, result.top_words(words))
    if not as_json:
        return print_topics(topics)
    history = result.history
    return print_json(
        {
            "status": result.status,
            "steps": len(history),
            "objective_name": history.objective_name,
            "objective": history.objective[-1],
            "seconds": history.total_seconds,
            "compile_seconds": history.compile_seconds,
            "settings": result.settings,
            "topics": topics,
        }
    )
