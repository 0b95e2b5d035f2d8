"""``ppl-topics compare``."""

import re
from typing import Annotated

from typer import Option

import ppl_topics as pt
from ppl_topics.cli.experiment_options import OutputOptions, RunOptions, TestShare
from ppl_topics.cli.options import CorpusOptions, ModelOptions, Source

# A comma starts another method, unless a setting follows it.
BETWEEN_METHODS = re.compile(r",(?![^,:]*=)")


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
    from ppl_topics.methods.catalog import parse_method

    output.check(source, corpus_options)
    models = model_options.declare_each()
    chosen = [parse_method(name) for text in methods or () for name in BETWEEN_METHODS.split(text)]
    corpus = corpus_options.read(source)
    keywords = run_options.keywords()
    result = pt.compare(models, corpus, chosen or None, test_share=test_share, **keywords)
    output.deliver(result, corpus)
