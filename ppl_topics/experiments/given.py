"""Candidates that are fitted already, such as another library's models."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.experiments.candidates import Candidate, as_list
from ppl_topics.results import Fit


class Given(NamedTuple):
    """One row of the table: a single fit, or one for each seed."""

    name: str
    fits: list[Fit]

    def check(self, train: Corpus, num_seeds: int) -> None:
        """Refuse a fit that may have seen the test documents, or would be scored on other words."""
        if len(self.fits) not in (1, num_seeds):
            raise InputError(
                f"{self.name} has {len(self.fits)} fits, and the others {num_seeds} seeds: "
                f"give seeds={len(self.fits)}"
            )
        for fit in self.fits:
            known = train.align(fit.vocabulary, len(fit.word_totals))
            if not np.allclose(known.word_totals, fit.word_totals):
                raise InputError(
                    f"{self.name} is not of the training documents, so it may have seen the test: "
                    "make train, test = metrics.split(corpus), fit it to train, and compare on "
                    "train with test=test"
                )
            if not np.isclose(known.num_tokens, train.num_tokens, rtol=1e-12):
                raise InputError(
                    f"{self.name} lacks some of the training words, so it would be scored on other "
                    "tokens: compare on train.align(fit.vocabulary, len(fit.vocabulary))"
                )


def set_apart(choices: Any) -> tuple[Any, list[Given]]:
    """The models or methods without any fits among them, and those fits."""
    if isinstance(choices, Mapping):
        fits = {str(name): as_list(item) for name, item in choices.items() if _are_fits(item)}
        others = {name: item for name, item in choices.items() if str(name) not in fits}
        return others, [Given(*one) for one in fits.items()]
    if choices is None:
        return None, []
    items = as_list(choices)
    groups = [as_list(item) for item in items if _are_fits(item)]
    given = [Given(group[0].record.method.removesuffix("()"), group) for group in groups]
    return [item for item in items if not _are_fits(item)], given


def named_apart(given: list[Given], candidates: list[Candidate]) -> list[Given]:
    taken, result = {candidate.name for candidate in candidates}, []
    for one in given:
        names = (one.name + f" #{number}" * (number > 1) for number in range(1, len(taken) + 2))
        result.append(one._replace(name=next(name for name in names if name not in taken)))
        taken.add(result[-1].name)
    return result


def _are_fits(item: Any) -> bool:
    items = item if isinstance(item, list | tuple) else [item]
    return bool(items) and all(isinstance(one, Fit) for one in items)
