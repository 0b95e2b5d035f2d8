"""A prior that is a number, a vector, or left to be learned."""

from typing import Any, TypeAlias

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray, float_type
from ppl_topics.kernels.limits import PRIOR_FLOOR, WIDEST, Bounds
from ppl_topics.pytree import Value, is_traced, static

Concentration: TypeAlias = float | Float[AnyArray, "*topics n"]


class Learned(Value):
    """A prior that is estimated from the corpus.

    Args:
        symmetric: learn one number, instead of one for each topic (α) or word (β).
        initial: where learning starts; by default 0.1 for α and 0.01 for β.
        bounds: the least and the most that an entry may become; by default 1e-6 and no limit.
    """

    symmetric: bool = static(default=False)
    initial: Concentration | None = None
    bounds: Bounds = static(default=WIDEST)

    saved_as = "learned"

    def __post_init__(self) -> None:
        self.symmetric = checks.flag("symmetric", self.symmetric)
        self.bounds = _checked_bounds(self.bounds)

    @property
    def limits(self) -> dict[str, Any]:
        """The keywords that hold ``newton_prior`` or ``minka_prior`` to this declaration."""
        return {"symmetric": self.symmetric, "bounds": self.bounds}


class Chosen(Learned):
    """A prior that was left out, in a fit whose start chooses its value and whose steps hold it.

    Newton's step on mean field's bound would drive it far below the value that predicts best.
    """


def _checked_bounds(bounds: Any) -> Bounds:
    if np.shape(bounds) != (2,):
        raise InputError(f"bounds must be two numbers, such as (0.001, 1), not {bounds!r:.40}")
    low = checks.number("the lower bound", bounds[0], low=PRIOR_FLOOR)
    if bounds[1] in (None, np.inf):
        return low, np.inf
    return low, checks.number("the upper bound", bounds[1], low=low, above=True)


def checked_prior(name: str, prior: Any, most_axes: int) -> Concentration | Learned | None:
    """A traced prior cannot be refused, so where it is not positive it becomes NaN."""
    if prior is None:
        return None
    if isinstance(prior, Learned):
        initial: Any = checked_prior(name, prior.initial, most_axes)
        if np.ndim(initial) > (0 if prior.symmetric else 1):
            raise InputError(f"a learned {name} starts from one number, or a vector if it is one")
        if initial is not None and not is_traced(initial):
            low, high = prior.bounds
            if np.min(initial) < low or np.max(initial) > high:
                raise InputError(f"a learned {name} must start within its bounds {prior.bounds}")
        return prior.replace(initial=initial)
    values: Any = jnp.asarray(prior, float_type()) if is_traced(prior) else np.array(prior)
    if values.dtype.kind not in "iuf" or values.ndim > most_axes or values.size == 0:
        raise InputError(
            f"{name} must be a number, a vector, Learned(...) or None, not {prior!r:.40}"
        )
    if is_traced(values):
        return values + jnp.where(values > 0, 0, jnp.nan)
    unusable = ~(np.isfinite(values) & (values >= PRIOR_FLOOR))
    if unusable.any():
        raise InputError(
            f"{name} must be finite and positive (at least {PRIOR_FLOOR:g}), "
            f"not {values[unusable].flat[0]}"
        )
    if values.ndim == 0:
        return float(values)
    fixed = np.array(values, float)
    fixed.setflags(write=False)
    return fixed
