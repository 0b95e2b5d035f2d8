"""How a fit was made: its plan without any code, in a form that can be saved."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, Self

from ppl_topics.expressions import Code

BESIDE_SETTINGS = ("code", "unlearned", "method_learns_priors")


class Budget(NamedTuple):
    """What one restart may spend, its start included.

    A fit uses all of its budget, and ``tol`` then judges whether it had converged.
    """

    unit: Literal["passes", "seconds"]
    amount: float
    tol: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Record:
    """A field is None where it does not apply, or where an earlier release did not record it.

    Attributes:
        model, method, start: as they print.
        code: the Python that makes each of those three.
        settles_after: the steps of the method's schedule or burn-in.
        environment: the device, the kernels and the libraries' versions.
        learned: the priors that the fit moved, and whether each is one number or a vector.
        bounds: the least and the most that those could become. None is no limit.
        unlearned: the priors that the model left open, and that kept their first values.
        method_learns_priors: False if the method declares that it learns none.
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
    learned: Mapping[str, Literal["symmetric", "vector"]] | None = None
    bounds: Mapping[str, Any] | None = None
    unlearned: tuple[str, ...] = ()
    method_learns_priors: bool = True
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
