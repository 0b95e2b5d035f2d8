"""A call that fits, as the statements that repeat it. Experiments and cross-checks keep these."""

from collections.abc import Mapping
from typing import Any

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.sources import code_of_corpus
from ppl_topics.expressions import Code, call, precision
from ppl_topics.identity import digest_of_counts
from ppl_topics.kernels.arrays import float_type


def code_of_call(function: str, *arguments: Any, **options: Any) -> dict[str, Code]:
    """The statements, by the name that each assigns. Options that are None are left out.

    Each corpus, alone or in a mapping, is read by a statement of its own.
    """
    read: dict[str, Code] = {}
    by_code: dict[Code, str] = {}

    def named(name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            numbered = enumerate(value.items(), 1)
            return {key: named(f"{name}_{number}", one) for number, (key, one) in numbered}
        if isinstance(value, Corpus):
            code = code_of_corpus(value)
            # The code names no folder, so it cannot tell two files of one name apart.
            counts = digest_of_counts(value.counts)
            is_ambiguous = by_code.setdefault(code, counts) != counts and not code.missing
            read[name] = Code.gap(f"another corpus than {code.text}") if is_ambiguous else code
            return Code(name)
        return value

    placed = [named("corpus", value) for value in arguments]
    given = {name: named(name, value) for name, value in options.items() if value is not None}
    return precision(float_type().name) | read | {"result": call(function, *placed, **given)}
