"""A comparison on several corpora or with several K: each case by itself, and their sum."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ppl_topics.errors import InputError
from ppl_topics.experiments.comparison import Comparison
from ppl_topics.experiments.differences import Difference
from ppl_topics.experiments.paper import ERRORS, table_of_cases
from ppl_topics.experiments.summary import listed, overall_table
from ppl_topics.expressions import Code
from ppl_topics.identity import digest
from ppl_topics.storage.stores import Index, Store

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Cases(Comparison):
    """Candidates are compared only within a case, since perplexities of two do not compare."""

    kind: ClassVar[str] = "comparison of several cases"

    each: tuple[Comparison, ...] = ()

    @classmethod
    def of(cls, each: list[Comparison], code: Mapping[str, Code]) -> Self:
        """Its setup is what all the cases share."""
        first = each[0].setup
        setup = {x: y for x, y in first.items() if all(case.setup.get(x) == y for case in each)}
        return cls(setup, [run for case in each for run in case.runs], tuple(each), code=code)

    @classmethod
    def _read(cls, store: Store) -> Self:
        index = store.read_index()
        if "corpora" in index.setup:
            folders = {name: store_of(store, name) for name in index.setup["corpora"]}
            each = by_corpus({name: _cases_in(x) for name, x in folders.items() if x.has_index})
        else:
            each = _cases_in(store)
        if not each:
            raise InputError(f"{store.folder} holds no run yet: repeat the call to go on")
        return cls.of(each, index.code)

    @property
    def cases(self) -> list[Comparison]:
        return list(self.each)

    @cached_property
    def summary(self) -> list[dict[str, Any]]:
        return [{**case.labels, **row} for case in self.each for row in case.summary]

    @cached_property
    def differences(self) -> list[Difference]:
        return [one for case in self.each for one in case.differences]

    @property
    def rivals(self) -> list[Difference]:
        return [one for case in self.each for one in case.rivals]

    @property
    def warnings(self) -> list[str]:
        return [f"{case.title}: {text}" for case in self.each for text in case.warnings]

    @property
    def best(self) -> str | None:
        """The name with the lowest geometric mean of perplexity; None if none finished all."""
        return next((row["name"] for row in self.overall()), None)

    @property
    def winner(self) -> str | None:
        """The name that wins every case."""
        winners = {case.winner for case in self.each}
        return winners.pop() if len(winners) == 1 and not self._missing else None

    @property
    def wants_seeds(self) -> bool:
        return any(case.wants_seeds for case in self.each)

    def conclusion(self) -> str:
        count, rows = len(self.each), self.overall()
        if self._missing:
            return (
                f"Only {count} of {self.setup['cases']} cases have begun: repeat the call to go on."
            )
        if count == 1:
            return self.each[0].conclusion()
        if len(rows) < 2:
            return "No two candidates have a score in every case, so read the cases one by one."
        (first, second, *_), every = rows, "both cases" if count == 2 else f"all {count} cases"
        margin = (1 + second["excess"]) / (1 + first["excess"]) - 1
        behind = f"the perplexity of {second['name']} is {max(margin, 0.001):.1%} higher"
        behind += " at most" * (margin < 0.001)
        if self.winner:
            return f"{self.winner} predicts best in {every}. On average, {behind}."
        wins = [f"{row['name']} wins {row['wins']}" for row in rows if row["wins"]]
        lead = f"No candidate wins {every}: {listed(wins)}" if wins else "No case has a winner"
        return f"{lead}. On average {first['name']} leads, and {behind}."

    def describe_split(self) -> str:
        return " ".join(f"{case.title}: {case.describe_split()}" for case in self.each)

    def to_dict(self) -> dict[str, Any]:
        answer = {"best": self.best, "winner": self.winner, "conclusion": self.conclusion()}
        cases = {"overall": self.overall(), "cases": [case.to_dict() for case in self.each]}
        return {"kind": self.kind, "setup": self.setup, "summary": self.summary} | answer | cases

    @property
    def _missing(self) -> int:
        return self.setup["cases"] - len(self.each)

    def _paper(self) -> "pd.DataFrame":
        table = table_of_cases({case.title: case.summary for case in self.each}, self.overall())
        return self._with_note(table, "Held-out perplexity.", ERRORS)

    def _findings(self) -> list[str]:
        lines = [line for case in self.each for line in ("", case.title, *case._findings())]
        return [*lines, "", "All cases", *overall_table(self.overall()), "", self.conclusion()]


def by_size(whole: Comparison) -> list[Comparison]:
    """The runs on one corpus, as a case for each K."""
    return [
        replace(whole, runs=[x for x in whole.runs if x.num_topics == k], labels={"num_topics": k})
        for k in sorted({run.num_topics for run in whole.runs})
    ]


def _cases_in(store: Store) -> list[Comparison]:
    """Those of one corpus that have begun."""
    whole = Comparison._read(store)
    return by_size(whole) if store.read_index().kind == Cases.kind else [whole] * bool(whole.runs)


def by_corpus(results: Mapping[str, list[Comparison]]) -> list[Comparison]:
    return [
        replace(case, labels={"corpus": name, **case.labels})
        for name, cases in results.items()
        for case in cases
    ]


def store_of(store: Store, corpus: str) -> Store:
    """Each corpus has a store of its own inside. Its name may be no name for a folder."""
    return Store(store.folder / f"corpus-{digest(corpus.encode(errors='backslashreplace'))}")


def list_corpora(store: Store, names: list[str], code: Mapping[str, Code]) -> None:
    store.write_index(Index(Cases.kind, {"corpora": names}, [], dict(code), np.empty(0)))
