"""What a start is, what it may use, and what it gives a method."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Float
from numpy.typing import ArrayLike

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.counts import Totals
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray, Tree, float_type, normalise
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.smoothing import light_smoothing
from ppl_topics.kernels.sweep import Expected, sweep
from ppl_topics.models import Model
from ppl_topics.posteriors import MeanField
from ppl_topics.pytree import Value
from ppl_topics.runtime.clock import CHUNK_SECONDS, LOCKSTEP_CHUNK, Clock
from ppl_topics.runtime.placement import Placement
from ppl_topics.runtime.progress import ShowProgress

FLOOR = 1e-10  # A start has no zeros, since EM can never leave one.
FIRST_CHUNK_WORK = 10**9  # This many entries times topics take about a second.

Parameters = tuple[Float[Array, "D K"], Float[Array, "K V"]]


class Earlier(NamedTuple):
    """What else an earlier fit found: its posterior's ``parameters``, and its ``tuned``."""

    parameters: Mapping[str, AnyArray]
    tuned: Mapping[str, float]


class InitialPoint(NamedTuple):
    """Where a method starts: parameters, and the expected counts of an E step there.

    If the start is an earlier fit, ``q`` is its mean field if it has one, and ``earlier`` the rest.

    Attributes:
        priors: α and β, if the start has begun to learn those of the model. One is None if its
            half of the model has no Dirichlet prior.
        others: further points, made independently, for a method that runs several chains.
        prior_parameters: what that α follows from, such as DMR's coefficients.
    """

    doc_topic: Float[Array, "D K"]
    topic_word: Float[Array, "K V"]
    expected: Expected
    q: MeanField | None = None
    earlier: Earlier | None = None
    priors: tuple[Float[Array, "*D K"], Float[Array, "*K V"]] | None = None
    others: tuple["InitialPoint", ...] = ()
    prior_parameters: Mapping[str, Array] | None = None

    @property
    def parameters(self) -> Mapping[str, AnyArray]:
        """The values that the start or an earlier fit found for other sites of the program."""
        return self.prior_parameters or (self.earlier.parameters if self.earlier else {})

    @property
    def learned(self) -> dict[str, Any]:
        """Those values, with α and β only as far as the start itself has learned them."""
        pairs = zip(("alpha", "beta"), self.priors or (), strict=False)
        priors = {name: prior for name, prior in pairs if prior is not None}
        return {x: y for x, y in self.parameters.items() if x not in ("alpha", "beta")} | priors


class StartContext(NamedTuple):
    """What a start may use.

    Attributes:
        placement: the corpus, as ``counts`` on the host and ``laid_out`` on the device.
        rng: differs for each seed and restart.
        clock: ``with clock.running()`` counts work on the host in the fit's seconds.
        topic_leanings: pseudo-counts by which the model's prior sets topics apart.
        model: the model that is about to be fitted.
    """

    placement: Placement
    rng: np.random.Generator
    clock: Clock
    show_progress: ShowProgress
    topic_leanings: Float[np.ndarray, "K V"] | float
    model: Model

    @property
    def num_topics(self) -> int:
        return self.placement.num_topics

    def point(self, doc_topic: ArrayLike, topic_word: ArrayLike) -> InitialPoint:
        """The point at these weights. Rows are normalised, and zeros are raised to 1e-10."""
        placement, (num_docs, num_words) = self.placement, self.placement.counts.shape
        theta = positive_rows("doc_topic", doc_topic, (num_docs, self.num_topics))
        phi = positive_rows("topic_word", topic_word, (self.num_topics, num_words))
        return self.call(point_at, (placement.put_docs(theta), placement.put_everywhere(phi)))

    def call(self, function: Any, *arguments: Any) -> Any:
        """Compile and run a function of the laid-out corpus and these arguments, on the clock."""
        return self.clock.call(
            self.placement.program(function), self.placement.laid_out, *arguments
        )

    def repeat(
        self, label: str, count: int, step: Callable[..., Tree], state: Tree, *shared: Any
    ) -> Tree:
        """Apply ``step(index, state, *shared)`` so many times, in compiled chunks, on the clock.

        The new state takes over the memory of ``state``, whose arrays cannot be used afterwards.
        """
        placement, done = self.placement, 0
        program = placement.program(_repeated, consumes=(3,))
        length = FIRST_CHUNK_WORK // (placement.counts.nnz * self.num_topics + 1)
        while done < count:
            until = min(done + (LOCKSTEP_CHUNK if placement.lockstep else max(length, 1)), count)
            arguments, began = (Partial(step), done, until, state, shared), self.clock.seconds
            state = self.clock.call(program, *arguments)
            length = int((until - done) * CHUNK_SECONDS / max(self.clock.seconds - began, 1e-9))
            done = until
            self.show_progress(label, done, count)
        return state

    def light_smoothing(self, num_topics: int) -> tuple[float, float]:
        totals, num_docs = self.placement.word_totals, self.placement.total_docs
        return light_smoothing(float(totals.sum()), num_docs, len(totals), num_topics)


class Start(Value):
    """A recipe for a first point. Its cost counts in a fit's seconds and passes, not steps.

    Attributes:
        holds_values: False if the start may be skipped where the method would not read it.
        reads_model: False if one point serves all models that have the same K.
        share_of_budget: how much of a budget the start gets, if it was chosen by its name.
    """

    holds_values: ClassVar[bool] = True
    reads_model: ClassVar[bool] = True
    share_of_budget: ClassVar[float] = 1 / 3

    @abstractmethod
    def build(self, context: StartContext) -> tuple[InitialPoint, int]:
        """The point, and how many passes over the corpus it took."""

    def within(self, passes: int) -> "Start":
        """The start of its kind for a budget, which takes at most so many passes if it can."""
        return self

    def working_floats(self, corpus: Corpus) -> int:
        """How many numbers it holds beyond the laid-out corpus and a few K x (D + V) tables."""
        return 0

    def usable_on(self, corpus: Totals) -> "Start":
        """This start if it suits the corpus, or else the one that it falls back to."""
        return self


def _repeated(step: Any, first: int, end: int, state: Tree, shared: tuple[Any, ...]) -> Tree:
    return jax.lax.fori_loop(first, end, lambda index, state: step(index, state, *shared), state)


def point_at(data: DeviceCounts, parameters: Parameters) -> InitialPoint:
    doc_topic, topic_word = parameters
    return InitialPoint(doc_topic, topic_word, sweep(data, doc_topic, topic_word.T))


def as_floats(values: ArrayLike) -> np.ndarray:
    return np.asarray(values, float_type())


def positive_rows(name: str, given: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    rows = np.asarray(given, float)
    if rows.shape != shape:
        raise InputError(f"the start's {name} must have shape {shape}, not {rows.shape}")
    if not (np.isfinite(rows) & (rows >= 0)).all():
        raise InputError(f"the start's {name} must be finite and not negative")
    return normalise(np.maximum(normalise(rows), FLOOR))
