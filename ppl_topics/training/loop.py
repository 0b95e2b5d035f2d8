"""The one loop that drives every method, in compiled chunks of steps."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt32

from ppl_topics.errors import NonFiniteError
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.methods.base import Method
from ppl_topics.models import Model
from ppl_topics.posteriors import Posterior
from ppl_topics.results import Status
from ppl_topics.runtime.clock import LOCKSTEP_CHUNK, Clock, chunk_seconds
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts import InitialPoint
from ppl_topics.starts.base import point_at
from ppl_topics.storage.checkpoints import Snapshot, is_key

PATIENCE = 5  # This many small changes in a row count as convergence.
LONGEST_CHUNK = 256

KeyData = UInt32[np.ndarray, " 2"]


class Stopping(NamedTuple):
    """Stop after ``PATIENCE`` steps whose relative change is at most ``tol``, if it is not 0."""

    max_steps: int
    tol: float
    settles_after: int
    seconds: float = math.inf


class Problem(NamedTuple):
    """The arguments that a method's three functions share."""

    method: Method
    model: Model
    data: Any


class Position(NamedTuple):
    state: Any
    steps: Int[Array, ""]
    objective: Scalar
    calm_steps: Int[Array, ""]


class DocumentAxes(NamedTuple):
    """The axis of documents in each leaf of the state and of the posterior; None off a mesh."""

    state: list[int] | None
    posterior: list[int] | None


class Restart(NamedTuple):
    """One run from one start. Advancing gives a new one, so Ctrl-C never finds it half changed.

    The result does not depend on where the chunks end.
    """

    problem: Problem
    placement: Placement
    axes: DocumentAxes
    stopping: Stopping
    clock: Clock
    key: KeyData
    position: Position
    start_passes: float
    start_seconds: float
    objective: tuple[float, ...] = ()
    seconds: tuple[float, ...] = ()
    chunk_length: int = 1

    @property
    def steps(self) -> int:
        return len(self.objective)

    @property
    def status(self) -> Status:
        if int(self.placement.read(self.position.calm_steps)) >= PATIENCE:
            return Status.CONVERGED
        is_spent = self.steps >= self.stopping.max_steps or self.chunk_length == 0
        return Status.MAX_STEPS if is_spent else Status.RUNNING

    def advance(self, limit: int) -> Self:
        """Run one chunk, which ends at step ``limit`` at the latest."""
        until = min(self.steps + self.chunk_length, limit, self.stopping.max_steps)
        began = self.clock.seconds
        position, objectives, finite = self._run_until(self.position, until)
        if not finite:
            raise self._non_finite(self._first_bad_step(until))
        taken = int(self.placement.read(position.steps)) - self.steps
        step_seconds = max(self.clock.seconds - began, 1e-9) / taken
        so_far = self.seconds[-1] if self.seconds else self.start_seconds
        fitting_chunk = int(np.clip(chunk_seconds(position) / step_seconds, 1, LONGEST_CHUNK))
        # A chunk takes at most half of the time that is left, in case its steps slow down.
        steps_left = (self.stopping.seconds - so_far) / step_seconds - taken
        fitting_chunk = math.ceil(np.clip((steps_left - 0.5) / 2, 0, fitting_chunk))
        return self._replace(
            position=position,
            objective=(*self.objective, *objectives[:taken].tolist()),
            seconds=(*self.seconds, *(so_far + step_seconds * np.arange(1, taken + 1)).tolist()),
            chunk_length=LOCKSTEP_CHUNK if self.placement.lockstep else fitting_chunk,
        )

    def posterior(self) -> Posterior:
        """The posterior, on the host. It is not timed, since a callback may ask at any step."""
        arguments = (self.problem, self.position.state)
        compiled = self.clock.compile(self.placement.program(_posterior), *arguments, timed=False)
        posterior = jax.device_get(
            self.placement.collect(compiled(*arguments), self.axes.posterior, strict=True)
        )
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(posterior)):
            raise self._non_finite(self.steps)
        return posterior.on_host().with_seed(int(self.key[0]))

    def tuned(self) -> dict[str, float]:
        state = self.placement.collect(self.position.state, self.axes.state, strict=False)
        found = self.problem.method.tuned(state)
        return {name: float(value) for name, value in found.items()}

    def snapshot(self) -> Snapshot:
        history = list(self.objective), list(self.seconds), self.start_passes
        return Snapshot.of(self.position, self.key.tolist(), *history)

    def restored(self, snapshot: Snapshot, call: Callable[..., Any]) -> Self:
        """A stored run of the same problem. This run gives the structure of its state."""
        return self._replace(
            key=np.array(snapshot.key, np.uint32),
            position=snapshot.position(self.position, call),
            start_passes=snapshot.start_passes,
            objective=tuple(snapshot.objective),
            seconds=tuple(snapshot.seconds),
        )

    def _run_until(self, position: Position, until: int) -> tuple[Position, np.ndarray, bool]:
        arguments = (self.problem, position, self.key, self.stopping, until)
        position, *outputs = self.clock.call(self.placement.program(_chunk), *arguments)
        objectives, finite = map(np.asarray, self.placement.read(outputs))
        return position, objectives, not self.placement.sum_over_processes(int(not finite))

    def _first_bad_step(self, until: int) -> int:
        # The state is checked once a chunk, which is cheap, so the chunk is replayed by steps.
        position = self.position
        for step in range(self.steps + 1, until):
            position, _, finite = self._run_until(position, step)
            if not finite:
                return step
        return until

    def _non_finite(self, step: int) -> NonFiniteError:
        return NonFiniteError(f"{self.problem.method!r} gave NaN or infinity at step {step}")


def _step_key(key: KeyData, step: int | Array) -> Array:
    return jax.random.fold_in(jax.random.wrap_key_data(jnp.asarray(key), impl="threefry2x32"), step)


def firmly_typed(state: Any) -> Any:
    """The state without weak types, which would make the second chunk compile again."""
    return jax.tree.map(
        lambda leaf: leaf if is_key(leaf) else jax.lax.convert_element_type(leaf, leaf.dtype),
        jax.tree.map(jnp.asarray, state),
    )


def first_position(problem: Problem, start: InitialPoint, key: KeyData) -> Position:
    state = problem.method.init(problem.model, problem.data, start, _step_key(key, 0))
    return Position(firmly_typed(state), jnp.int32(0), jnp.zeros(()), jnp.int32(0))


def example_state(problem: Problem, data: DeviceCounts) -> Any:
    """The state at an arbitrary point, for tracing the method without building a start."""
    method, model, own = problem
    shapes = (data.num_docs, model.num_topics), (model.num_topics, data.num_words)
    point = point_at(data, (jnp.ones(shapes[0]), jnp.ones(shapes[1])))
    return firmly_typed(method.init(model, own, point, jax.random.key(0)))


def _posterior(problem: Problem, state: Any) -> Posterior:
    return problem.method.posterior(problem.model, problem.data, state)


def _chunk(
    problem: Problem, first: Position, key: KeyData, stopping: Stopping, until: int
) -> tuple[Position, Float[Array, " chunk"], Bool[Array, ""]]:
    """Take steps up to ``until``; also give their objectives, and whether all stayed finite."""
    method, model, data = problem

    def unfinished(carry: tuple[Position, Array]) -> Bool[Array, ""]:
        position, _ = carry
        going = (position.steps < until) & (position.calm_steps < PATIENCE)
        return going & jnp.isfinite(position.objective)

    def take_step(carry: tuple[Position, Array]) -> tuple[Position, Array]:
        before, objectives = carry
        steps = before.steps + 1
        state, objective = method.step(model, data, before.state, _step_key(key, steps))
        objective = jnp.asarray(objective, objectives.dtype)
        small = jnp.abs(objective - before.objective) <= stopping.tol * jnp.abs(objective)
        calm = small & (stopping.tol > 0) & (steps > stopping.settles_after + 1)
        after = Position(state, steps, objective, jnp.where(calm, before.calm_steps + 1, 0))
        return after, objectives.at[before.steps - first.steps].set(objective)

    last, objectives = jax.lax.while_loop(unfinished, take_step, (first, jnp.zeros(LONGEST_CHUNK)))
    floats = [leaf for leaf in jax.tree.leaves(last) if jnp.issubdtype(leaf.dtype, jnp.floating)]
    # Any NaN or infinity reaches a sum, which is cheaper than a test of each entry.
    return firmly_typed(last), objectives, jnp.isfinite(sum(leaf.sum() for leaf in floats))
