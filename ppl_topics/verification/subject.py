"""What is being checked, and what its model's program declares."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from ppl_topics.corpus import Corpus
from ppl_topics.methods.base import Method, Traits
from ppl_topics.methods.claims import Bound
from ppl_topics.models import Entries, Learned
from ppl_topics.models.parts import FreeTopics
from ppl_topics.starts import RandomStart
from ppl_topics.training.plan import resolve
from ppl_topics.verification import reference, runs, tolerances
from ppl_topics.verification.elbo import Elbo, Reading
from ppl_topics.verification.guided import Guided
from ppl_topics.verification.reference import Declared, Params
from ppl_topics.verification.result import OBJECTIVE, Check
from ppl_topics.verification.runs import Arithmetic, Stage

FIRST_STEPS, LARGE_STEPS = 24, 3
LONGEST_RUN = 4000  # passes


class Trial(Enum):
    """The runs that a method is put through."""

    PRECISE = auto()  # in float64, from a random start that leaves it far to go
    AS_FITTED = auto()  # with the start, precision and device of the user's own fit
    LARGE = auto()  # a few steps in that precision, at a size at which kernels split their work


@dataclass
class Findings:
    """What the relations have to say besides their checks."""

    notes: list[str] = field(default_factory=list)
    unchecked: dict[str, str] = field(default_factory=dict)  # why, for each part
    arithmetic: set[str] = field(default_factory=set)
    posterior_distance: float | None = None

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


@dataclass
class Subject:
    """A method on a model and a corpus.

    Attributes:
        whole_docs: how many documents the user's corpus has.
    """

    model: Any
    corpus: Corpus
    method: Method
    seed: int
    arithmetic: Arithmetic
    trial: Trial
    whole_docs: int
    findings: Findings

    @property
    def is_precise(self) -> bool:
        return self.trial is Trial.PRECISE

    @property
    def is_large(self) -> bool:
        return self.trial is Trial.LARGE

    @property
    def is_conjugate(self) -> bool:
        return self.model.parts.are_conjugate

    @property
    def has_priors(self) -> bool:
        return not isinstance(self.model.parts.topics, FreeTopics)

    # The method's side.

    @cached_property
    def traits(self) -> Traits:
        return self.method.describe(self.model, self.corpus)

    @cached_property
    def beginning(self) -> runs.Beginning:
        start: Any = RandomStart()
        if self.trial is Trial.AS_FITTED:
            start = resolve(self.model, self.corpus, self.method).start
        return runs.begin(self.model, self.corpus, self.method, start, self.seed, self.arithmetic)

    @cached_property
    def first(self) -> Stage:
        return self.beginning.stage.advanced_to(1)

    @cached_property
    def settled(self) -> Stage:
        steps = max(int(LONGEST_RUN / max(self.traits.passes_per_step, 1)), 10)
        schedule = min(self.traits.settles_after, LONGEST_RUN)
        return self.first.settled(schedule + steps, schedule)

    def steps(
        self, first: int = FIRST_STEPS, also: Iterable[int] = ()
    ) -> Iterator[tuple[Stage, Stage]]:
        """The stages before and after each early step, and some as late as a fit would go."""
        last = max(min(self.traits.max_steps, LONGEST_RUN), 2 * first)
        later = np.geomspace(first, last, 6).round().astype(int).tolist()
        chosen = range(LARGE_STEPS + 1) if self.is_large else [*range(first), *later, *also]
        after = self.first
        for step in sorted(set(chosen) - {0, 1}):
            before = after if after.step == step - 1 else after.advanced_to(step - 1)
            after = before.advanced_to(step)
            yield before, after

    # The program's side.

    @cached_property
    def entries(self) -> Entries:
        metadata = self.model.read_metadata(self.corpus.metadata)
        return Entries.from_counts(self.corpus.counts, metadata=metadata)

    @cached_property
    def initial(self) -> Params:
        """The program's parameters, where learning starts. Fixed priors are not among them."""
        return jax.device_get(reference.parameters(self.model, self.entries))

    @cached_property
    def learning(self) -> dict[str, Learned]:
        """The parameters that are themselves a Dirichlet's concentration."""
        return self.model.parts.learned

    def is_held(self, name: str, values: Mapping[str, Any]) -> bool:
        """Whether this is a prior that the start chose, and that still has the start's value."""
        if name not in self.model.parts.chosen or name not in self.beginning.learned:
            return False
        now, first = (self.parameters(x)[name] for x in (values, self.beginning.learned))
        return np.array_equal(now, first)

    @property
    def regressors(self) -> list[str]:
        """The other parameters, from which α follows. They have a row for each topic."""
        return [name for name in self.initial if name not in self.learning]

    @cached_property
    def elbo(self) -> Elbo:
        """The ELBO that the method's claim names."""
        bound = claim.softmax_bound if isinstance(claim := self.method.claim, Bound) else {}
        bounds = tuple((bound(self.model) if callable(bound) else bound).items())
        return Elbo(self.guided(self.first), Reading(bounds), self.seed)

    def guided(self, stage: Stage) -> Guided:
        return Guided.of(self.model, self.entries, stage.posterior)

    def size_at(self, stage: Stage) -> float:
        """The rough size of the terms that cancel in the bound, which sets its rounding."""
        dirichlets = stage.posterior.dirichlets() or ()
        return max(self.tokens, 0.1 * sum(np.abs(gammaln(x)).sum() for x in dirichlets))

    def parameters(self, values: Mapping[str, Any]) -> Params:
        """The program's parameters, at the values that the method has for them."""
        found = {name: np.asarray(values.get(name, x), float) for name, x in self.initial.items()}
        return {
            name: value if np.ndim(self.initial[name]) else np.asarray(value.mean())
            for name, value in found.items()
        }

    def declared(self, values: Mapping[str, Any]) -> Declared:
        """The priors that the program has, given the method's values of its parameters."""
        parameters = self.parameters(values)
        return jax.device_get(reference.declared(self.model, self.entries, parameters))

    def counts_at(self, theta: Any, phi: Any, entries: Entries | None = None) -> list[Any]:
        """The log-likelihood at any weights, and each weight times its gradient."""
        weights = np.asarray(theta, float), np.asarray(phi, float)
        found = reference.likelihood_and_counts(self.model, entries or self.entries, *weights)
        return list(jax.device_get(found))

    # Comparing them.

    @property
    def place(self) -> str:
        size = f", on {self.corpus.num_docs:,} documents" if self.is_large else ""
        return self.arithmetic.name + size

    @property
    def tokens(self) -> float:
        return float(self.corpus.num_tokens)

    @property
    def rounding(self) -> float:
        return tolerances.DOUBLE if self.arithmetic.is_double else tolerances.SINGLE

    @property
    def noise(self) -> float:
        return float(np.finfo(np.float64 if self.arithmetic.is_double else np.float32).eps)

    def exact(
        self,
        part: str,
        name: str,
        value: ArrayLike,
        expected: ArrayLike,
        floor: ArrayLike,
        stage: Stage | None = None,
        *,
        relation: tolerances.Relation = "equal",
        slack: float = 1,
    ) -> Check:
        """An identity, up to the rounding of this run's precision. Sums lose less than entries."""
        rounding = slack * self.rounding / (10 if part == OBJECTIVE else 1)
        check = tolerances.exact(part, name, value, expected, floor, rounding, relation)
        return check.at(self.place).at(f"step {stage.step}" if stage else "")
