"""``ppl-topics evaluate``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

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
    fold_in: FoldIn = "em",
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Score a saved model on held-out documents: perplexity, coherence and diversity."""
    from ppl_topics.experiments import evaluation

    fit = load_model(model_file)
    scores = evaluation.evaluate(
        fit,
        file_options.read_for(fit, source),
        reference=None if reference is None else file_options.read_for(fit, reference),
        others=[load_model(path) for path in against or ()],
        annealing_steps=annealing_steps if marginal else None,
        seed=seed,
        fold_in=fold_in,
        with_c_v=c_v,
    )
    if scores["is_training_corpus"]:
        note("these are the training documents, so the perplexity is not a held-out one")
    if as_json:
        print_json(scores)
    else:
        _print_scores(scores)


def _print_scores(scores: dict[str, Any]) -> None:
    for name in filter(scores.__contains__, FORMATS):
        heading = name if name == "c_v" else name.replace("_", " ")
        print(f"{heading:24}{scores[name]:>14{FORMATS[name]}}")
    columns = [name for name in FORMATS if name in scores["topics"][0]]
    print("\ntopic", *(f"{name:>9}" for name in columns))
    for topic in scores["topics"]:
        figures = (f"{topic[name]:9.3f}" for name in columns)
        print(f"{topic['topic']:5d}", *figures, "", name_and_words(topic))
