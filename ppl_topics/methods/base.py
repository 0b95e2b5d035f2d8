"""What the loop asks of a method."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from jaxtyping import PRNGKeyArray

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.expressions import is_ours
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.methods.claims import Claim
from ppl_topics.models import Model
from ppl_topics.models.base import has_program_of
from ppl_topics.posteriors import Posterior
from ppl_topics.ppl.sites import Program
from ppl_topics.pytree import Value
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts import InitialPoint

ModelType = TypeVar("ModelType", bound=Model)
State = TypeVar("State")


class Method(Value, Generic[ModelType, State]):
    """An inference method: an immutable value with pure ``init``, ``step`` and ``posterior``.

    The loop compiles those three, and supplies stopping, history, progress and restarts.
    Fields are traced unless marked ``static()``, so a grid over them compiles once.

    Attributes:
        models: the classes of model that it was derived for.
        needs_whole_counts: whether it refuses a corpus with fractional weights.
        learns_priors: False if by design it leaves a model's open priors at their first values.
        shardable: a promise that every sum over documents goes through the laid-out counts.
    """

    models: ClassVar[tuple[type[Model], ...]] = (Model,)
    needs_whole_counts: ClassVar[bool] = False
    learns_priors: ClassVar[bool] = True
    shardable: ClassVar[bool] = False

    @abstractmethod
    def init(self, model: ModelType, data: Any, start: InitialPoint, key: PRNGKeyArray) -> State:
        """The first state: any pytree of arrays."""

    @abstractmethod
    def step(
        self, model: ModelType, data: Any, state: State, key: PRNGKeyArray
    ) -> tuple[State, Scalar]:
        """The next state, and the objective there, summed over the corpus."""

    @abstractmethod
    def posterior(self, model: ModelType, data: Any, state: State) -> Posterior:
        """What the state says about the model's parameters."""

    @property
    def claim(self) -> Claim | None:
        """What it computes, as one of ``pt.claims``. Without one, no cross-check can pass."""
        return None

    def prepare(self, model: ModelType, corpus: Corpus, placement: Placement) -> Any:
        """The ``data`` that the three functions get. A fit calls this once, outside ``jit``."""
        return placement.laid_out

    def describe(self, model: ModelType, corpus: Corpus) -> "Traits":
        """How the loop should treat this method."""
        return Traits()

    def tuned(self, state: State) -> dict[str, Any]:
        """Numbers that the method found on the way, for ``Fit.tuned``.

        Any "extra_passes" over the corpus, such as those of ``init``, are added to the history's.
        """
        return {}

    def within(self, steps: int) -> Self:
        """The method with its schedule fitted to so many steps. A setting that was given stays."""
        return self

    def own_guide(self, model: ModelType) -> Program | None:
        """The guide that it fits, if a user wrote one. An amortised one encodes new documents."""
        return None

    def check(self, model: Model, corpus: Corpus) -> None:
        """Refuse, before any work, a model or corpus that the method cannot fit."""
        check_fits(self, model, whole_counts=corpus.has_whole_counts)

    def _check_settings(self, model: Model) -> None:
        """Refuse a setting of the method that makes no sense for this model."""

    def _traceable_prepare(self) -> Callable[[DeviceCounts, Scalar], Any] | None:
        """``prepare`` as a function of the laid-out counts and the critical τ, for ``run``.

        It is None if the method needs the corpus on the host.
        """
        return (lambda counts, _: counts) if type(self).prepare is Method.prepare else None


class Traits(NamedTuple):
    """Facts about a method, for one model and corpus.

    Attributes:
        objective: the name of what ``step`` reports.
        max_steps: the default limit on steps.
        tol: the default stopping tolerance; zero where the objective is noisy.
        settles_after: steps of a schedule or burn-in, in which the loop never stops early.
        monotone: whether the objective never falls after those steps.
        passes_per_step: how many times a step reads the corpus.
        doc_smoothing: the pseudo-count that fold-in adds, for a model that has no α.
        state_floats: numbers that the state holds beyond a few K x (D + V) tables.
        start: the name of its default start; None if ``init`` ignores every start.
        num_starts: how many independent points ``init`` wants, one for each of its chains.
        working_floats: numbers that it holds once, beyond those and the laid-out corpus.
        holds_chosen_priors: True if its steps hold the left-out priors that a sampled start chose.
        passes_vary: True if steps make further passes, which ``tuned`` counts afterwards.
    """

    objective: str = "objective"
    max_steps: int = 500
    tol: float = 1e-5
    settles_after: int = 0
    monotone: bool = False
    passes_per_step: float = 1.0
    doc_smoothing: float = 0.0
    state_floats: int = 0
    start: str | None = "annealed"
    num_starts: int = 1
    working_floats: int = 0
    passes_vary: bool = False
    holds_chosen_priors: bool = False


def applies_to(method: Method, model: Model) -> bool:
    """A method that was written for a class does not apply to a subclass with a new program."""
    return any(has_program_of(model, kind) for kind in method.models)


def refusal(method: Method, model: Model) -> InputError:
    """The error for a model that the method does not apply to."""
    name, fitted = type(model).__name__, " and ".join(kind.__name__ for kind in method.models)
    why = f": it would ignore {name}.program, which SVI follows" * (not is_ours(model.program))
    return InputError(f"{type(method).__name__} fits {fitted}, not {name}{why}")


def check_fits(method: Method, model: Model, *, whole_counts: bool = True) -> None:
    """Refuse what the method cannot fit, as far as that is known without the corpus."""
    if not applies_to(method, model):
        raise refusal(method, model)
    method._check_settings(model)
    if method.needs_whole_counts and not whole_counts:
        raise InputError(
            f"{type(method).__name__} needs whole tokens, but the corpus has fractional weights; "
            "EM, TemperedEM, VariationalEM and OnlineVB accept them"
        )


def affordable_tol(model: Model, corpus: Corpus) -> float:
    """The tolerance is 1e-5, or down to 1e-6 where sweeps are so cheap that slow gains pay."""
    return round(min(max(1e-12 * corpus.counts.nnz * model.num_topics, 1e-6), 1e-5), 7)
