"""What the loop asks of a method."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.inference.placement import Placement
from ppl_topics.inference.posteriors import MeanField, Posterior
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.sweep import Expected
from ppl_topics.models import Model
from ppl_topics.value import Value

ModelType = TypeVar("ModelType", bound=Model)
State = TypeVar("State")


class InitialPoint(NamedTuple):
    """Where a method starts: parameters, and the expected counts of an E step there.

    ``q`` is the mean field that they came from, if the start is an earlier fit that has one.
    """

    doc_topic: Float[Array, "D K"]
    topic_word: Float[Array, "K V"]
    expected: Expected
    q: MeanField | None = None


class Method(Value, ABC, Generic[ModelType, State]):
    """An inference method: an immutable value with pure ``init``, ``step`` and ``posterior``.

    The loop compiles those three, and supplies stopping, history, progress and restarts.
    Fields are traced unless marked ``static()``, so a grid over them compiles once.
    """

    models: ClassVar[tuple[type[Model], ...]] = (Model,)  # the models that it can fit
    needs_whole_counts: ClassVar[bool] = False
    shardable: ClassVar[bool] = False  # its sums over documents all go through `DeviceCounts`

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

    def prepare(self, model: ModelType, corpus: Corpus, placement: Placement) -> Any:
        """The ``data`` that the three functions get. Runs once, outside ``jit``."""
        return placement.laid_out

    def describe(self, model: ModelType, corpus: Corpus) -> "Traits":
        """How the loop should treat this method."""
        return Traits()

    def tuned(self, state: State) -> dict[str, Any]:
        """Numbers that the method found on the way, for ``Fit.tuned``.

        Any "extra_passes" over the corpus, made in ``init``, are added to the history's.
        """
        return {}

    def check(self, model: Model, corpus: Corpus) -> None:
        """Refuse, before any work, a model or corpus that the method cannot fit."""
        name = type(self).__name__
        if not isinstance(model, self.models):
            fitted = " and ".join(kind.__name__ for kind in self.models)
            raise InputError(f"{name} fits {fitted}, not {type(model).__name__}")
        if self.needs_whole_counts and not corpus.has_whole_counts:
            raise InputError(
                f"{name} needs whole tokens, but the corpus has fractional weights; "
                "EM, TemperedEM, VariationalEM and OnlineVB accept them"
            )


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
    """

    objective: str = "objective"
    max_steps: int = 500
    tol: float = 1e-5
    settles_after: int = 0
    monotone: bool = False
    passes_per_step: float = 1.0
    doc_smoothing: float = 0.0
    state_floats: int = 0


def affordable_tol(model: Model, corpus: Corpus) -> float:
    """1e-5, or down to 1e-6 where a sweep is so cheap that the last slow gains are worth it."""
    return round(min(max(1e-12 * corpus.counts.nnz * model.num_topics, 1e-6), 1e-5), 7)
