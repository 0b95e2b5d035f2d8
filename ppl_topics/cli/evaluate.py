"""``ppl-topics evaluate``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import ppl_topics as pt
from ppl_topics.cli.model_files import load_model
from ppl_topics.cli.options import AsJson, FileOptions, FoldIn, ModelFile, Seed, Source
from ppl_topics.cli.output import name_and_words, note, print_json

FORMATS = {
    "perplexity": ",.1f",
    "fold_in": "",
    "scored_tokens": ",.10g",
    "unknown_tokens": ",.10g",
    "npmi": ".3f",
    "umass": ".3f",
    "c_v": ".3f",
    "stability": ".3f",
    "diversity": ".3f",
    "marginal_log_likelihood": ",.1f",
    "marginal_standard_error": ",.2f",
    "marginal_perplexity": ",.1f",
}


def evaluate(
    model_file: ModelFile,
    source: Source,
    file_options: FileOptions,
    reference: Annotated[
        str | None, Option(help="The corpus for coherence; by default CORPUS.")
    ] = None,
    against: Annotated[
        list[Path] | None, Option(help="A model with another seed, for stability. Repeatable.")
    ] = None,
    c_v: Annotated[bool, Option("--c-v", help="Add the c_v coherence.")] = False,
    marginal: Annotated[bool, Option("--marginal", help="Add the marginal likelihood.")] = False,
    annealing_steps: Annotated[int, Option(min=1, help="Steps for --marginal.")] = 64,
    fold_in: FoldIn = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Score a saved model on held-out documents: perplexity, coherence and diversity."""
    from ppl_topics.experiments.held_out import has_own_fold_in
    from ppl_topics.results.training import has_all_tokens

    fit, metrics = load_model(model_file), pt.metrics
    test = file_options.read_for(fit, source)
    texts = test if reference is None else file_options.read_for(fit, reference)
    others = [load_model(path) for path in against or ()]
    scored = metrics.completion(fit, test, seed=seed, fold_in=fold_in)
    measures = ["npmi", "umass", *["c_v"] * c_v]
    by_topic = {name: metrics.coherence(fit, texts, name) for name in measures}
    if others:
        by_topic["stability"] = metrics.stability([fit, *others])[0]
    is_by_program = scored.fold_in == "em" and has_own_fold_in(fit)
    scores: dict[str, Any] = {
        "perplexity": scored.perplexity,
        "fold_in": "program" if is_by_program else scored.fold_in,
        "documents": test.num_docs,
        "scored_tokens": float(scored.tokens.sum()),
        "unknown_tokens": scored.unknown_tokens,
        "is_training_corpus": has_all_tokens(fit, test),
        **{name: float(values.mean()) for name, values in by_topic.items()},
        "diversity": metrics.diversity(fit),
    }
    if marginal:
        whole = metrics.marginal_likelihood(fit, test, steps=annealing_steps, seed=seed)
        scores["marginal_log_likelihood"] = whole.log_likelihood
        scores["marginal_standard_error"] = whole.standard_error
        scores["marginal_perplexity"] = whole.perplexity
    scores["topics"] = [
        {"topic": topic, **{name: values[topic].item() for name, values in by_topic.items()}}
        | {"name": fit.topic_names[topic], "words": words}
        for topic, words in enumerate(fit.top_words(10))
    ]
    if scores["is_training_corpus"]:
        note("these are the training documents, so the perplexity is not a held-out one")
    return print_json(scores) if as_json else _print_scores(scores)


def _print_scores(scores: dict[str, Any]) -> None:
    for name in filter(scores.__contains__, FORMATS):
        heading = name if name == "c_v" else name.replace("_", " ")
        print(f"{heading:24}{scores[name]:>14{FORMATS[name]}}")
    columns = [name for name in FORMATS if name in scores["topics"][0]]
    print("\ntopic", *(f"{name:>9}" for name in columns))
    for topic in scores["topics"]:
        figures = (f"{topic[name]:9.3f}" for name in columns)
        print(f"{topic['topic']:5d}", *figures, "", name_and_words(topic))
