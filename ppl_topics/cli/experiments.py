"""``ppl-topics compare`` and ``ppl-topics select``, which share most of their flags."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

import ppl_topics as pt
from ppl_topics.cli.destinations import PAGE, PICTURE, TABLE, check_outputs
from ppl_topics.cli.options import (
    MODELS_HELP,
    AsJson,
    Content,
    CorpusOptions,
    Formula,
    ModelOptions,
    Periods,
    Seed,
    Source,
    TableFile,
    Time,
    parse_method,
    parse_prior,
)
from ppl_topics.cli.output import note_saved, print_result, save_picture
from ppl_topics.errors import InputError

# A comma starts another method, unless a setting follows it.
BETWEEN_METHODS = re.compile(r",(?![^,:]*=)")
PRIORS_HELP = "to try, such as 0.1,0.5,learn,learn-symmetric."
TestShare = Annotated[float, Option(help="The share of the documents to hold out.")]
FOLD_IN_HELP = "The fold-in: em, or sampled, which is neutral and the default where priors differ."


@dataclass(frozen=True)
class RunOptions:
    """How every candidate is run."""

    seeds: Annotated[int, Option(min=1, help="Runs of each candidate.")] = 3
    seed: Seed = 0
    start: Annotated[str, Option(help="auto, sampled, annealed or random.")] = "auto"
    max_steps: Annotated[int | None, Option(min=1, help="The most steps of a run.")] = None
    passes: Annotated[float | None, Option(help="A budget of passes for each run.")] = None
    seconds: Annotated[float | None, Option(help="A budget of seconds for each run.")] = None
    tol: Annotated[float | None, Option(help="Stop at this relative change; 0 never.")] = None
    fold_in: Annotated[str | None, Option(help=FOLD_IN_HELP)] = None
    store: Annotated[
        Path | None, Option(help="A folder that keeps each run, and to go on from.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        seeds, start = range(self.seed, self.seed + self.seeds), self.start.lower()
        others = {name: value for name, value in vars(self).items() if name != "seed"}
        return others | {"seeds": seeds, "split_seed": self.seed, "start": start, "progress": True}


@dataclass(frozen=True)
class OutputOptions:
    """Where the result goes."""

    out: TableFile = None
    plot: Annotated[Path | None, Option(help="Write the picture: PNG, SVG or PDF.")] = None
    html: Annotated[Path | None, Option(help="Write a page with both.")] = None
    as_json: AsJson = False

    def check(self, *inputs: object) -> None:
        outputs = {"--out": (self.out, TABLE), "--plot": (self.plot, PICTURE)}
        check_outputs(outputs | {"--html": (self.html, PAGE)}, *inputs)

    def deliver(self, result: "pt.Comparison", corpus: "pt.Corpus") -> None:
        """Print and write the result. The status is 1 if no run finished."""
        print_result(result, self.as_json)
        if result.best is None:
            raise Exit(1)
        if self.out:
            pt.export_table(result.to_frame(), self.out)
        if self.plot:
            from ppl_topics.report.experiment_plots import plot_experiment

            save_picture(plot_experiment(result), self.plot)
        if self.html:
            pt.report.write_page(result, self.html, corpus)
        note_saved(self.out, self.plot, self.html)


def compare(
    source: Source,
    model_options: ModelOptions,
    run_options: RunOptions,
    output: OutputOptions,
    corpus_options: CorpusOptions,
    methods: Annotated[
        list[str] | None,
        Option("--methods", "--method", "-m", help="Such as em,cvb0,tempered-em:tau=0.85."),
    ] = None,
    test_share: TestShare = 0.1,
) -> None:
    """Compare inference methods on held-out documents. --model lda,dmr takes several models."""
    output.check(source, corpus_options)
    models = model_options.declare_each()
    chosen: list[Any] = [
        parse_method(name) for text in methods or () for name in BETWEEN_METHODS.split(text)
    ]
    corpus = corpus_options.read(source)
    keywords = run_options.keywords()
    result = pt.compare(models, corpus, chosen or None, test_share=test_share, **keywords)
    output.deliver(result, corpus)


def select(
    source: Source,
    run_options: RunOptions,
    output: OutputOptions,
    corpus_options: CorpusOptions,
    model: Annotated[str, Option(help=MODELS_HELP)] = "lda",
    topics: Annotated[
        str | None, Option("--topics", "-k", help="Such as 5,10,20 or 2-12; by default a search.")
    ] = None,
    alpha: Annotated[str | None, Option(help=f"Priors on proportions {PRIORS_HELP}")] = None,
    beta: Annotated[str | None, Option(help=f"Priors on topics {PRIORS_HELP}")] = None,
    method: Annotated[str | None, Option(help="A name, with any settings.")] = None,
    test_share: TestShare = 0.2,
    formula: Formula = None,
    content: Content = None,
    time: Time = None,
    periods: Periods = None,
) -> None:
    """Recommend a number of topics, and priors, by held-out perplexity."""
    output.check(source, corpus_options)
    declared = ModelOptions(
        model, formula=formula, content=content, time=time, periods=periods
    ).declare()
    choices: dict[str, Any] = {
        "num_topics": None if topics is None else _parse_numbers(topics),
        "alpha": _parse_priors("alpha", alpha),
        "beta": _parse_priors("beta", beta),
        "method": parse_method(method),
    }
    corpus = corpus_options.read(source)
    keywords = choices | run_options.keywords()
    result = pt.select(declared, corpus, test_share=test_share, **keywords)
    output.deliver(result, corpus)


def _parse_numbers(text: str) -> list[int]:
    numbers: list[int] = []
    for part in text.split(","):
        found = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", part.strip())
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else None
        if not span:
            raise InputError(f"--topics must be like 5,10,20 or 2-12, not {text!r}")
        numbers += span
    return numbers


def _parse_priors(name: str, text: str | None) -> list[Any] | None:
    return None if text is None else [parse_prior(name, part.strip()) for part in text.split(",")]
