"""The checked method, run as a black box."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ppl_topics.data import Corpus
from ppl_topics.methods.base import Method, Traits
from ppl_topics.methods.em import EM
from ppl_topics.methods.tempered_em import TemperedEM
from ppl_topics.methods.variational_em import VariationalEM
from ppl_topics.models import Entries
from ppl_topics.results import Fit
from ppl_topics.training.fitting import fit

EARLY_STEPS = (1, 2)
MOST_PASSES = 4000
TIGHT_TOL = 1e-13


@dataclass
class Subject:
    """One run from the usual start to convergence, with the fits after its first two steps."""

    model: Any
    corpus: Corpus
    method: Method
    seed: int
    notes: list[str]
    early: list[Fit] = field(init=False, default_factory=list)
    last: Fit = field(init=False)

    def __post_init__(self) -> None:
        steps = self.traits.settles_after + int(MOST_PASSES / max(self.traits.passes_per_step, 1))
        self.last = self.fit(
            self.model,
            self.corpus,
            max_steps=max(steps, 10) if self.converges else None,
            tol=TIGHT_TOL if self.converges else 0,
            callback=self.early.append,
            callback_at=EARLY_STEPS,
        )

    def fit(self, model: Any, corpus: Corpus, **options: Any) -> Fit:
        options.setdefault("seed", self.seed)
        return fit(model, corpus, self.method, progress=False, **options)

    @cached_property
    def traits(self) -> Traits:
        return self.method.describe(self.model, self.corpus)

    @cached_property
    def entries(self) -> Entries:
        return Entries.from_counts(self.corpus.counts)

    @property
    def tokens(self) -> float:
        return float(self.corpus.num_tokens)

    @property
    def converges(self) -> bool:
        """A method whose objective is noisy has no tolerance, and no fixed point."""
        return self.traits.tol > 0

    @property
    def takes_textbook_steps(self) -> bool:
        """Whether a step is one E step and one M step. Other methods need only end right."""
        textbook = type(self.method).step in (EM.step, TemperedEM.step, VariationalEM.step)
        return textbook and not getattr(self.method, "accelerate", False)

    @property
    def stages(self) -> dict[str, Fit]:
        """Where the reported objective is checked: some faults vanish at a fixed point."""
        return {"after one step": self.early[0], "at the end": self.last}
