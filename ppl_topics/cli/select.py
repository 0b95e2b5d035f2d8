"""``ppl-topics select``."""

import re
from typing import Annotated, Any

from typer import Option

import ppl_topics as pt
from ppl_topics.cli.experiment_options import OutputOptions, RunOptions, TestShare
from ppl_topics.cli.options import CorpusOptions, Formula, ModelOptions, Source, parse_prior
from ppl_topics.errors import InputError

PRIORS_HELP = "to try, such as 0.1,0.5,learn,learn-symmetric."


def select(
    source: Source,
    run_options: RunOptions,
    output: OutputOptions,
    corpus_options: CorpusOptions,
    model: Annotated[str, Option(help="lda, plsa or dmr.")] = "lda",
    topics: Annotated[
        str | None, Option("--topics", "-k", help="Such as 5,10,20 or 2-12; by default a search.")
    ] = None,
    alpha: Annotated[str | None, Option(help=f"Priors on proportions {PRIORS_HELP}")] = None,
    beta: Annotated[str | None, Option(help=f"Priors on topics {PRIORS_HELP}")] = None,
    method: Annotated[str | None, Option(help="A name, with any settings.")] = None,
    test_share: TestShare = 0.2,
    formula: Formula = None,
) -> None:
    """Recommend a number of topics, and priors, by held-out perplexity."""
    from ppl_topics.methods.catalog import parse_method

    output.check(source, corpus_options)
    declared = ModelOptions(model, formula=formula).declare()
    choices: dict[str, Any] = {
        "num_topics": None if topics is None else _parse_numbers(topics),
        "alpha": _parse_priors("alpha", alpha),
        "beta": _parse_priors("beta", beta),
        "method": None if method is None else parse_method(method),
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
