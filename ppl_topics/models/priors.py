"""A Dirichlet's concentration as a setting gives it: fixed, to be learned, or left out."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, Float
from numpyro.distributions import constraints

from ppl_topics.kernels.arrays import to_device
from ppl_topics.kernels.limits import WIDEST
from ppl_topics.models.learned import Concentration, Learned
from ppl_topics.pytree import is_traced

INITIAL_PRIOR = {"alpha": 0.1, "beta": 0.01}
# A free vector β has V numbers and only K rows to learn from, so on little text it swells until
# all topics are equal. These bounds are far from what any healthy corpus has been seen to give.
DEFAULT_LEARNING = {
    "alpha": Learned(bounds=(1e-4, 100)),
    "beta": Learned(symmetric=True, bounds=(1e-3, 10)),
}

Setting = Concentration | Learned | None


class Prior(NamedTuple):
    """α or β, by that name, and the setting that was given for it."""

    name: str
    given: Any

    @property
    def learned(self) -> Learned | None:
        """How it is learned, or None if it is fixed."""
        how = DEFAULT_LEARNING[self.name] if self.given is None else self.given
        return how if isinstance(how, Learned) else None

    @property
    def value(self) -> Concentration:
        """The fixed value, or the one that learning starts from."""
        if (learned := self.learned) is None:
            return self.given
        # It never starts at a bound, where a prior that stays would seem not to have been learned.
        (low, high), usual = learned.bounds, INITIAL_PRIOR[self.name]
        usual = usual if low < usual < high else float(np.sqrt(low * min(high, 4 * low + usual)))
        return usual if learned.initial is None else learned.initial

    def vector(self, size: int) -> Float[Array, "*K size"]:
        """The value with an entry for each topic or word."""
        if is_traced(value := self.value):
            return jnp.ones(size) * value
        return to_device(np.ones(size) * np.asarray(value))  # NumPy's product compiles nothing

    def declared(self, size: int) -> Float[Array, "*K size"]:
        """The vector within a program, where a prior that is learned is a ``param``."""
        vector = self.vector(size)
        if not (learned := self.learned):
            return vector
        initial = vector[0] if learned.symmetric else vector
        value = numpyro.param(self.name, initial, constraint=constraints.positive)
        value = value if learned.bounds == WIDEST else _within(value, *learned.bounds)
        return jnp.ones_like(vector) * value

    def at(self, values: Mapping[str, Array], size: int) -> Float[Array, "*K size"]:
        """The vector at these values of a program's sites."""
        vector, bounds = self.vector(size), self.learned.bounds if self.learned else WIDEST
        return _within(jnp.broadcast_to(values.get(self.name, vector), vector.shape), *bounds)

    def set_to(self, found: Any, *, fixed: bool) -> Setting:
        """The setting that fixes a learned prior at what was found, or goes on learning from it."""
        if (learned := self.learned) is None:
            return self.given
        bounds = WIDEST if fixed else learned.bounds
        vector = np.clip(np.asarray(found, float), *bounds)
        value = float(np.clip(vector.mean(), *bounds)) if learned.symmetric else vector
        if not fixed:
            return learned.replace(initial=value)
        # A prior that was left out comes back with a number for each topic or word.
        return vector if self.given is None and vector.ndim else value

    def cut(self, num_topics: int, columns: Any) -> Setting:
        """The setting for the first topics, and for these of its columns."""
        given = self.given
        if isinstance(given, Learned):
            return given.replace(
                initial=self._replace(given=given.initial).cut(num_topics, columns)
            )
        if np.ndim(given) == 2:
            return given[:num_topics, columns]
        return given[columns] if np.ndim(given) else given


def _within(value: Array, low: float, high: float) -> Array:
    """Unlike ``clip``, it has the whole gradient at a bound."""
    return jnp.where(value < low, low, jnp.where(value > high, high, value))
