"""The one loop that drives every method, in compiled chunks of steps."""

from enum import StrEnum
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt32

from ppl_topics.errors import NonFiniteError
from ppl_topics.inference.clock import Clock
from ppl_topics.inference.method import InitialPoint, Method
from ppl_topics.inference.posteriors import Posterior
from ppl_topics.kernels.arrays import Scalar, float_type
from ppl_topics.models import Model

PATIENCE = 5  # small changes in a row that count as convergence
LONGEST_CHUNK = 256
CHUNK_SECONDS = 0.5  # how often the host gets to show progress, or to see Ctrl-C

KeyData = UInt32[np.ndarray | Array, " 2"]


class Status(StrEnum):
    """Why a fit stopped."""

    CONVERGED = "converged"
    MAX_STEPS = "max_steps"
    RUNNING = "running"


class Stopping(NamedTuple):
    """Stop after ``PATIENCE`` steps whose relative change is at most ``tol``, if it is not 0."""

    max_steps: int
    tol: float
    settles_after: int


class Position(NamedTuple):
    state: Any
    steps: Int[Array | np.ndarray, ""]
    objective: Float[Array | np.ndarray, ""]
    calm_steps: Int[Array | np.ndarray, ""]


class Run:
    """One run of a method from one start. The result does not depend on how it is chunked."""

    def __init__(
        self,
        method: Method,
        model: Model,
        data: Any,
        start: InitialPoint,
        key: KeyData,
        stopping: Stopping,
        clock: Clock,
    ) -> None:
        self.objective: list[float] = []
        self.seconds: list[float] = []
        self._problem = (method, model, data)
        self._key, self._stopping, self._clock = key, stopping, clock
        state = clock.call(_init, *self._problem, start, key)
        zero = np.zeros((), np.int32)
        self._position = Position(state, zero, np.zeros((), float_type()), zero)
        self._chunk = clock.compile(_chunk, *self._problem, self._position, key, stopping, 0)
        self._chunk_length = 1

    @property
    def steps(self) -> int:
        return len(self.objective)

    @property
    def status(self) -> Status:
        if int(self._position.calm_steps) >= PATIENCE:
            return Status.CONVERGED
        return Status.MAX_STEPS if self.steps >= self._stopping.max_steps else Status.RUNNING

    def advance(self, limit: int) -> None:
        """Run one chunk, which ends at step ``limit`` at the latest."""
        began = self._clock.seconds
        until = min(self.steps + self._chunk_length, limit, self._stopping.max_steps)
        position, objectives, finite = self._run_until(self._position, until)
        if not finite:
            self._raise_at_first_bad_step(until)
        taken = int(position.steps) - self.steps
        self._position = position
        self.objective += np.asarray(objectives)[:taken].tolist()
        self.seconds += np.linspace(began, self._clock.seconds, taken + 1)[1:].tolist()
        steps_per_second = taken / max(self._clock.seconds - began, 1e-6)
        self._chunk_length = int(np.clip(CHUNK_SECONDS * steps_per_second, 1, LONGEST_CHUNK))

    def posterior(self) -> Posterior:
        """The current posterior, on the host."""
        arguments = (*self._problem, self._position.state)
        # Not timed: a callback may ask for it at every step, and that is not training.
        posterior = jax.device_get(
            self._clock.compile(_posterior, *arguments, timed=False)(*arguments)
        )
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(posterior)):
            raise self._non_finite(self.steps)
        return posterior.on_host()

    def tuned(self) -> dict[str, float]:
        found = self._problem[0].tuned(self._position.state)
        return {name: float(value) for name, value in found.items()}

    def _run_until(self, position: Position, until: int) -> tuple[Position, Array, Array]:
        return self._chunk(*self._problem, position, self._key, self._stopping, until)

    def _raise_at_first_bad_step(self, until: int) -> None:
        # The state is checked once a chunk, which is cheap, so the chunk is replayed by steps.
        position = self._position
        for step in range(self.steps + 1, until):
            position, _, finite = self._run_until(position, step)
            if not finite:
                raise self._non_finite(step)
        raise self._non_finite(until)

    def _non_finite(self, step: int) -> NonFiniteError:
        return NonFiniteError(f"{self._problem[0]!r} gave NaN or infinity at step {step}")


def _step_key(key: KeyData, step: int | Array | np.ndarray) -> Array:
    return jax.random.fold_in(jax.random.wrap_key_data(jnp.asarray(key), impl="threefry2x32"), step)


@jax.jit
def _init(method: Method, model: Model, data: Any, start: InitialPoint, key: KeyData) -> Any:
    return method.init(model, data, start, _step_key(key, 0))


@jax.jit
def _posterior(method: Method, model: Model, data: Any, state: Any) -> Posterior:
    return method.posterior(model, data, state)


@jax.jit
def _chunk(
    method: Method,
    model: Model,
    data: Any,
    first: Position,
    key: KeyData,
    stopping: Stopping,
    until: int,
) -> tuple[Position, Float[Array, " chunk"], Bool[Array, ""]]:
    """Take steps up to ``until``; also give their objectives, and whether all stayed finite."""

    def unfinished(carry: tuple[Position, Array]) -> Bool[Array, ""]:
        position, _ = carry
        going = (position.steps < until) & (position.calm_steps < PATIENCE)
        return jnp.asarray(going & jnp.isfinite(position.objective))

    def take_step(carry: tuple[Position, Array]) -> tuple[Position, Array]:
        before, objectives = carry
        steps = before.steps + 1
        state, objective = method.step(model, data, before.state, _step_key(key, steps))
        objective = jnp.asarray(objective, objectives.dtype)
        calm = _is_calm(before.objective, objective, steps, stopping)
        after = Position(state, steps, objective, jnp.where(calm, before.calm_steps + 1, 0))
        return after, objectives.at[before.steps - first.steps].set(objective)

    last, objectives = jax.lax.while_loop(unfinished, take_step, (first, jnp.zeros(LONGEST_CHUNK)))
    floats = [leaf for leaf in jax.tree.leaves(last) if jnp.issubdtype(leaf.dtype, jnp.floating)]
    return last, objectives, jnp.stack([jnp.isfinite(leaf).all() for leaf in floats]).all()


def _is_calm(before: Any, after: Scalar, steps: Any, stopping: Stopping) -> Bool[Array, ""]:
    small = jnp.abs(after - before) <= stopping.tol * jnp.abs(after)
    return small & (stopping.tol > 0) & (steps > stopping.settles_after + 1)
