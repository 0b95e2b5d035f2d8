"""The record of what was left out of a corpus, and by which rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Real

from ppl_topics.corpus.counts import Indices

MARKUP, PLACEHOLDERS = "markup", "placeholders"
# These rules count other things than tokens.
_UNITS = {MARKUP: "tags, addresses or mentions", PLACEHOLDERS: "texts"}
_EXAMPLES = 5


@dataclass(frozen=True, repr=False)
class Removal:
    """What one rule took out of a corpus.

    Attributes:
        rule: The option, such as "stop_words" or "min_docs=5"; or "markup" or "placeholders".
        words: The words, the most frequent first. For markup, the tags, addresses and mentions.
        num_tokens: How often they occurred in all.
    """

    rule: str
    words: list[str]
    num_tokens: float

    @property
    def in_short(self) -> str:
        if self.rule in _UNITS:
            return f"{self.num_tokens:,} {_UNITS[self.rule]} as {self.rule}"
        return f"{len(self.words):,} word{'s' * (len(self.words) != 1)} by {self.rule}"

    def __repr__(self) -> str:
        examples = ", ".join(f"{word:.30}" for word in self.words[:_EXAMPLES])
        tokens = f" ({self.num_tokens:,.0f} tokens)" * (self.rule not in _UNITS)
        return (
            f"removed {self.in_short}{tokens}: {examples}{', ...' * (len(self.words) > _EXAMPLES)}"
        )


def removal_of(
    rule: str, columns: Indices, words: Sequence[str], totals: Real[np.ndarray, " words"]
) -> list[Removal]:
    """The record of these columns, or none if none of them occurs."""
    columns = columns[totals[columns] > 0]
    ranked = columns[np.argsort(-totals[columns], kind="stable")].tolist()
    if not ranked:
        return []
    return [Removal(rule, [words[column] for column in ranked], totals[columns].sum().item())]
