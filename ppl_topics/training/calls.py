"""A call that fits, as the statements that repeat it. Experiments and cross-checks keep these."""

from typing import Any

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.sources import code_of_corpus
from ppl_topics.expressions import Code, call, precision
from ppl_topics.kernels.arrays import float_type


def code_of_call(
    function: str, model: Any, corpus: Corpus, *arguments: Any, **options: Any
) -> dict[str, Code]:
    """The statements, by the name that each assigns. Options that are None are left out."""
    read = {name: code_of_corpus(one) for name, one in options.items() if isinstance(one, Corpus)}
    given = {
        name: Code(name) if name in read else x for name, x in options.items() if x is not None
    }
    result = call(function, model, Code("corpus"), *arguments, **given)
    return precision(float_type().name) | {
        "corpus": code_of_corpus(corpus),
        **read,
        "result": result,
    }
