"""A method in the loop that ``fit`` uses, stopped wherever a relation wants to look."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from numpyro.ops.provenance import eval_provenance

from ppl_topics.corpus import Corpus
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.layouts.minibatches import Minibatches
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.kernels.platforms import kernels_in_use
from ppl_topics.methods.base import Method
from ppl_topics.models import Model
from ppl_topics.results import Status
from ppl_topics.runtime.clock import Clock
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts import Start, StartContext
from ppl_topics.training.loop import DocumentAxes, Problem, Restart, Stopping, first_position

ENDLESS = Stopping(2**31 - 1, 0.0, 0)
CONCENTRATIONS = ("alpha", "beta")
TIGHT_TOL = 1e-13
COMPILED_PACKAGES = ("ppl_topics.kernels", "ppl_topics.methods", "ppl_topics.posteriors")

_code_last_seen: dict[tuple[int, str], Any] = {}


class Arithmetic(NamedTuple):
    """A precision and a device, which together choose the kernels."""

    is_double: bool
    device: Any
    name: str

    @classmethod
    def current(cls) -> Self:
        name = f"{float_type().name}, {kernels_in_use()} kernels"
        return cls(float_type() == np.float64, jax.default_device.value, name)

    @contextmanager
    def entered(self) -> Iterator[None]:
        with jax.enable_x64(self.is_double), jax.default_device(self.device):
            yield


class Stage:
    """A run after some steps."""

    def __init__(self, restart: Restart, arithmetic: Arithmetic) -> None:
        self.restart, self.arithmetic = restart, arithmetic
        self.step, self.objectives = restart.steps, restart.objective

    @property
    def objective(self) -> float:
        return self.objectives[-1]

    @property
    def has_settled(self) -> bool:
        return self.restart.status is Status.CONVERGED

    @cached_property
    def posterior(self) -> Any:
        with self.arithmetic.entered():
            return self.restart.posterior()

    @cached_property
    def tuned(self) -> dict[str, float]:
        with self.arithmetic.entered():
            return self.restart.tuned()

    def read(self, view: Any, *, with_data: bool = False) -> Any:
        """What a function of a claim sees in the state, on the host."""
        data = [self.restart.problem.data] if with_data else []
        with self.arithmetic.entered():
            return jax.device_get(view(*data, self.restart.position.state))

    def takes_random_steps(self) -> bool:
        """Whether a step reads its key, or minibatches."""
        method, model, data = self.restart.problem
        parts = jax.tree.leaves(data, is_leaf=lambda part: isinstance(part, Minibatches))
        with self.arithmetic.entered():
            step = partial(method.step, model, data, self.restart.position.state)
            sources = eval_provenance(lambda key: step(key), key=jax.random.key(0))
        return any(jax.tree.leaves(sources)) or any(isinstance(x, Minibatches) for x in parts)

    def advanced_to(self, step: int) -> "Stage":
        return self._advanced(ENDLESS._replace(max_steps=step))

    def with_key(self, seed: int) -> "Stage":
        """The same state, whose next steps get other keys."""
        key = np.random.default_rng(seed).integers(2**32, size=2, dtype=np.uint32)
        return Stage(self.restart._replace(key=key), self.arithmetic)

    def settled(self, most_steps: int, settles_after: int) -> "Stage":
        """Where its objective stops changing, whatever tolerance the method has."""
        return self._advanced(Stopping(self.step + most_steps, TIGHT_TOL, settles_after))

    def _advanced(self, stopping: Stopping) -> "Stage":
        restart = self.restart._replace(stopping=stopping)
        with self.arithmetic.entered():
            while restart.status is Status.RUNNING:
                restart = restart.advance(stopping.max_steps)
        return Stage(restart, self.arithmetic)


class Beginning(NamedTuple):
    """The stage after ``init``, the start's θ and φ, and what it had learned of the priors."""

    stage: Stage
    point: tuple[np.ndarray, np.ndarray]
    learned: dict[str, Any]


def problem_of(
    model: Model, corpus: Corpus, method: Method, metadata: Metadata
) -> tuple[Problem, Placement]:
    placement = Placement(corpus.counts, model.num_topics, metadata)
    return Problem(method, model, method.prepare(model, corpus, placement)), placement


def begin(
    model: Model, corpus: Corpus, method: Method, start: Start, seed: int, arithmetic: Arithmetic
) -> Beginning:
    rng, clock = np.random.default_rng(seed), Clock()
    key = rng.integers(2**32, size=2, dtype=np.uint32)
    with arithmetic.entered():
        problem, placement = problem_of(model, corpus, method, model.read_metadata(corpus.metadata))
        context = StartContext(placement, rng, clock, _silent, model.parts.topics.leanings, model)
        count = method.describe(model, corpus).num_starts
        first, *others = (start.build(context)[0] for _ in range(count))
        point = first._replace(others=tuple(others))
        position = clock.call(placement.program(first_position), problem, point, key)
    axes = DocumentAxes(None, None)
    restart = Restart(problem, placement, axes, ENDLESS, clock, key, position, 0, 0)
    learned = first.learned | {**first.parameters}
    theta, phi = (np.asarray(rows, float) for rows in (first.doc_topic, first.topic_word))
    return Beginning(Stage(restart, arithmetic), (theta, phi), jax.device_get(learned))


def forget_replaced_code() -> None:
    """Compile anew if a function or a constant of the methods was replaced since the last check.

    JAX would go on running the programs that it made from the old one.
    """
    modules = [m for name, m in list(sys.modules.items()) if name.startswith(COMPILED_PACKAGES)]
    classes = [kind for m in modules for kind in vars(m).values() if isinstance(kind, type)]
    now = {
        (id(owner), name): value
        for owner in modules + classes
        for name, value in vars(owner).items()
        if not name.startswith("__")
    }
    known = {owner for owner, _ in _code_last_seen}
    added = any(
        place[0] in known and callable(now[place]) for place in now.keys() - _code_last_seen
    )
    if added or any(now.get(place) is not old for place, old in _code_last_seen.items()):
        jax.clear_caches()
    _code_last_seen.clear()
    _code_last_seen.update(now)


def _silent(*_: Any) -> None:
    pass
