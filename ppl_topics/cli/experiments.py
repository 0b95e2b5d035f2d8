"""``ppl-topics compare``, ``select`` and ``calibrate``, which share most of their flags."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import ppl_topics as pt
from ppl_topics.cli.destinations import PAGE, PICTURE, TABLE, check_outputs
from ppl_topics.cli.options import (
    MODELS_HELP,
    AsJson,
    Content,
    CorpusOptions,
    FoldIn,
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
Methods = Annotated[
    list[str] | None,
    Option("--methods", "--method", "-m", help="Such as em,cvb0,tempered-em:tau=0.85."),
]
K_HELP = "The number of topics, or several, such as 10,20."
SEEDS_HELP = "Runs of each candidate. By default 3, and compare adds more until it has a winner."
START_HELP = "annealed (compare's default), sampled, random, or auto for each method's own."
PASSES_HELP = "A budget of passes for each run; compare's default is 500."


@dataclass(frozen=True)
class ComparedModels(ModelOptions):
    """Which models to declare, with one K or several."""

    topics: Annotated[Any, Option("--topics", "-k", parser=str, metavar="K", help=K_HELP)] = "20"

    def declare_all(self) -> "list[pt.Model]":
        each = (replace(self, topics=k) for k in _parse_numbers(self.topics))
        return [model for options in each for model in options.declare_each()]


@dataclass(frozen=True)
class SimulatedModel(ModelOptions):
    """A model that is small enough for an exact chain."""

    topics: Annotated[int, Option("--topics", "-k", min=1, help="The number of topics.")] = 3


@dataclass(frozen=True)
class RunOptions:
    """How every candidate is run."""

    seeds: Annotated[int | None, Option(min=1, help=SEEDS_HELP)] = None
    seed: Seed = 0
    split_by: Annotated[str | None, Option(help="A column whose groups stay on one side.")] = None
    start: Annotated[str | None, Option(help=START_HELP)] = None
    max_steps: Annotated[int | None, Option(min=1, help="The most steps of a run.")] = None
    passes: Annotated[float | None, Option(help=PASSES_HELP)] = None
    seconds: Annotated[float | None, Option(help="A budget of seconds for each run.")] = None
    tol: Annotated[float | None, Option(help="Stop at this relative change; 0 never.")] = None
    fold_in: FoldIn = None
    store: Annotated[
        Path | None, Option(help="A folder that keeps each run, and to go on from.")
    ] = None

    def keywords(self, usual_seeds: int | None = None) -> dict[str, Any]:
        given = {name: x for name, x in vars(self).items() if x is not None and name != "seed"}
        if count := self.seeds or usual_seeds:
            given["seeds"] = range(self.seed, self.seed + count)
        if self.start is not None:
            given["start"] = self.start.lower()
        return given | {"split_seed": self.seed, "progress": True}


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

    def deliver(self, result: "pt.Comparison | pt.Calibration", corpus: "pt.Corpus | None") -> None:
        """Print and write the result. The status is 1 if no run finished."""
        print_result(result, self.as_json)
        if not any(row.get("runs") or row.get("simulations") for row in result.summary):
            raise Exit(1)
        if self.out:
            is_for_print = self.out.suffix.lower() in (".tex", ".md")
            pt.export_table(result.to_frame("paper" if is_for_print else "summary"), self.out)
        if self.html:
            pt.report.write_page(result, self.html, corpus)
        if self.plot:
            from ppl_topics.report.experiment_plots import plot_experiment

            save_picture(plot_experiment(result), self.plot)
        note_saved(self.out, self.plot, self.html)


def compare(
    sources: Annotated[
        list[str], Argument(metavar="CORPUS...", help="Files, folders, or a name such as sotu.")
    ],
    models: ComparedModels,
    run_options: RunOptions,
    output: OutputOptions,
    corpus_options: CorpusOptions,
    methods: Methods = None,
    test_share: TestShare = 0.1,
) -> None:
    """Compare inference methods on held-out documents. --model lda,dmr takes several models."""
    output.check(sources, corpus_options)
    declared, chosen = models.declare_all(), _parse_methods(methods)
    read = {name: corpus_options.read(source) for name, source in _named(sources).items()}
    only = next(iter(read.values())) if len(read) == 1 else None
    keywords: dict[str, Any] = run_options.keywords() | {"test_share": test_share}
    output.deliver(pt.compare(declared, read if only is None else only, chosen, **keywords), only)


def calibrate(
    model: SimulatedModel,
    output: OutputOptions,
    corpus_options: CorpusOptions,
    like: Annotated[
        str | None,
        Argument(metavar="[CORPUS]", help="Simulate with this corpus's sizes and metadata."),
    ] = None,
    methods: Methods = None,
    num_docs: Annotated[int | None, Option(min=1, help="Documents; by default 40.")] = None,
    num_words: Annotated[int | None, Option(min=1, help="Different words; by default 30.")] = None,
    doc_length: Annotated[
        int | None, Option(min=1, help="Tokens a document; by default 30.")
    ] = None,
    simulations: Annotated[int, Option(min=2, help="How many corpora to simulate.")] = 20,
    level: Annotated[float, Option(help="That of the intervals.")] = 0.9,
    seed: Seed = 0,
) -> None:
    """Simulate corpora, and count how often each method's intervals hold the truth."""
    from ppl_topics.corpus import as_corpus

    output.check(like, corpus_options)
    declared, chosen = model.declare(), _parse_methods(methods)
    sizes: dict[str, Any] = {}
    if like is not None:
        corpus = as_corpus(corpus_options.read(like), declared)
        count = num_docs or len(corpus)
        corpus = corpus.subset([doc * len(corpus) // count for doc in range(count)])
        sizes = {
            "num_words": corpus.num_words,
            "doc_length": corpus.doc_lengths.round().astype(int),
        }
        sizes["metadata"] = corpus.metadata
    elif declared.metadata_columns:
        raise InputError("this model reads metadata, so name a corpus to take that from")
    given = {"num_docs": num_docs, "num_words": num_words, "doc_length": doc_length}
    sizes |= {name: size for name, size in given.items() if size is not None}
    study: dict[str, Any] = {
        "simulations": simulations,
        "level": level,
        "seed": seed,
        "progress": True,
    }
    output.deliver(pt.calibrate(declared, chosen, **sizes | study), None)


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
    keywords = choices | run_options.keywords(usual_seeds=3)
    result = pt.select(declared, corpus, test_share=test_share, **keywords)
    output.deliver(result, corpus)


def _named(sources: list[str]) -> dict[str, str]:
    """Each corpus goes by its file's name, with any folders that tell it from the rest."""
    paths = [Path(source).resolve().parts for source in sources]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["/".join(parts[-depth:]) for parts in paths]
        if len(set(names)) == len(names):
            return dict(zip(names, sources, strict=True))
    raise InputError("a corpus is given twice")


def _parse_methods(texts: list[str] | None) -> list[Any] | None:
    return [parse_method(x) for text in texts or () for x in BETWEEN_METHODS.split(text)] or None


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
