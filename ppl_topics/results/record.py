"""How a fit was made, how it went and why it stopped, in forms that can be saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from jaxtyping import Float

from ppl_topics.expressions import Code

BESIDE_SETTINGS = ("code", "unlearned", "method_learns_priors", "doc_smoothing", "given_names")


class Status(StrEnum):
    """Why a fit stopped. It is ``RUNNING`` in a callback, in a checkpoint, or after Ctrl-C."""

    CONVERGED = "converged"
    MAX_STEPS = "max_steps"
    RUNNING = "running"
    IMPORTED = "imported"  # ``Fit.from_topics`` made the fit, so it has no history.


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """The steps of the best restart.

    Attributes:
        objective_name: what the method reports, such as "evidence lower bound".
        objective: its value after each step, summed over the corpus.
        seconds: running time up to each step. It includes laying out the corpus and the
            start, and leaves out compilation.
        passes: passes over the corpus up to each step, including the start's.
        compile_seconds: time spent compiling.
        total_seconds: running time of all restarts together.
        restart_objectives: the last objective of each restart.
    """

    objective_name: str
    objective: Float[np.ndarray, " steps"]
    seconds: Float[np.ndarray, " steps"]
    passes: Float[np.ndarray, " steps"]
    compile_seconds: float
    total_seconds: float
    restart_objectives: Float[np.ndarray, " restarts"]

    saved_as = "history"

    def __len__(self) -> int:
        return len(self.objective)

    def __repr__(self) -> str:
        if not self:
            return "History(no steps)"
        return (
            f"History({len(self)} steps, {self.objective_name} {self.objective[-1]:,.3f}, "
            f"{self.total_seconds:.1f} s and {self.compile_seconds:.1f} s compiling)"
        )


class Budget(NamedTuple):
    """What one restart may spend, its start included.

    A fit uses all of its budget, and ``tol`` then judges whether it had converged.
    """

    unit: Literal["passes", "seconds"]
    amount: float
    tol: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Record:
    """A fit's plan without any code. A field is None if it does not apply, or was not recorded.

    Attributes:
        model, method, start: as they print.
        code: the Python that makes each of those three.
        settles_after: the steps of the method's schedule or burn-in.
        environment: the device, the kernels and the libraries' versions.
        learned: the priors that the fit moved, and whether each is one number, a vector, or the
            point of a site.
        bounds: the least and the most that those could become. None is no limit.
        chosen: those of them that the start chose, and the steps held.
        unlearned: the priors that the model left open, and that kept their first values.
        method_learns_priors: False if the method declares that it learns none.
        doc_smoothing: the pseudo-count of fold-in, for a model that has no α.
        given_names: every topic's name, once ``Fit.named`` has given any.
        stream, passes: whether ``fit_stream`` made the fit, and how often it read the parts.
        part_size: the documents in each part, if ``stream_corpus`` made the parts.
        updated: whether ``update`` made the fit from an earlier one.
        proportions: where those of imported topics came from.
    """

    model: str
    method: str
    start: str | None = None
    code: Mapping[str, Code] = field(default_factory=dict)
    seed: int | None = None
    restarts: int | None = None
    max_steps: int | None = None
    tol: float | None = None
    settles_after: int | None = None
    budget: Budget | None = None
    dtype: str | None = None
    environment: Mapping[str, Any] = field(default_factory=dict)
    learned: Mapping[str, Literal["symmetric", "vector", "point"]] | None = None
    bounds: Mapping[str, Any] | None = None
    chosen: Sequence[str] | None = None
    unlearned: tuple[str, ...] = ()
    method_learns_priors: bool = True
    doc_smoothing: float = 0.0
    given_names: tuple[str, ...] = ()
    stream: bool = False
    passes: int | None = None
    part_size: int | None = None
    updated: bool = False
    proportions: Literal["given", "folded in"] | None = None

    def to_settings(self) -> dict[str, Any]:
        """The dictionary that ``Fit.settings`` shows, and that a saved file holds."""
        values = {name: getattr(self, name) for name in _SETTINGS}
        values["budget"] = self.budget and self.budget._asdict()
        shown = {name: x for name, x in values.items() if x is not None and x is not False}
        return shown | dict(self.environment)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], **beside: Any) -> Self:
        """Undo :meth:`to_settings`. The keywords are the fields of ``BESIDE_SETTINGS``."""
        known = {name: value for name, value in settings.items() if name in _SETTINGS}
        if "budget" in known:
            known["budget"] = Budget(**known["budget"])
        environment = {name: value for name, value in settings.items() if name not in known}
        return cls(**known, environment=environment, **beside)


_SETTINGS = [f.name for f in fields(Record) if f.name not in (*BESIDE_SETTINGS, "environment")]
