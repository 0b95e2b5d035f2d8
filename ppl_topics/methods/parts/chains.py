"""From the ring of a sampler's draws to a posterior whose topics are matched."""

import warnings
from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.posteriors import Draws, Posterior
from ppl_topics.pytree import static


class RecordedChains(Posterior):
    """Every site's draws, oldest first, in slots that may be unused or from the warm-up.

    Attributes:
        priors: α and β, or None for either, at each draw.
        topic_axes: of each of the ``others``; None where renumbering does not reorder the site.
    """

    draws: Draws
    priors: tuple[Any, Any]
    others: Mapping[str, Float[AnyArray, "chains draws ..."]]
    diverging: Bool[AnyArray, "chains draws"]
    steps: Int[AnyArray, ""]
    warmup: int = static()
    topic_axes: tuple[tuple[str, tuple[int, ...] | None], ...] = static()

    @property
    def doc_topic(self) -> Float[AnyArray, "D K"]:
        raise InputError("these draws are not yet matched: take posterior.on_host() outside jit")

    topic_word = doc_topic

    def on_host(self) -> Draws:  # type: ignore[override]
        steps = int(self.steps)
        if steps <= self.warmup:
            warnings.warn(
                f"NUTS is still in its {self.warmup} steps of warm-up, so its draws are not from "
                "the posterior; raise max_steps, or lower NUTS(warmup=...)",
                stacklevel=2,
            )
        kept = steps - self.warmup if steps > self.warmup else (steps + 1) // 2
        draws, (alpha, beta), others, diverging = jax.tree.map(
            lambda values: np.asarray(values)[:, -kept:],
            (self.draws, self.priors, self.others, self.diverging),
        )
        orders = draws.matching_orders()
        switched = (orders != np.arange(orders.shape[-1])).any()
        if unmatched := [name for name, axes in self.topic_axes if axes is None and switched]:
            warnings.warn(
                f"topics changed their numbers between draws, and {', '.join(unmatched)} cannot be "
                "renumbered to match, so posterior.parameters has no mean of that; declare what "
                "you need of it, such as a correlation matrix, with numpyro.deterministic",
                stacklevel=2,
            )
        matched = draws.renumbered(orders)
        alike = np.array(matched.averaged_chains or range(len(orders)))
        (alpha, beta), others, orders = jax.tree.map(
            itemgetter(alike), ((alpha, beta), others, orders)
        )
        means = {
            name: _matched_mean(others[name], orders, axes or ())
            for name, axes in self.topic_axes
            if name not in unmatched
        }
        return matched.replace(
            alpha=None if alpha is None else _matched_mean(alpha, orders, (alpha.ndim - 3,)),
            beta=None if beta is None else _matched_mean(beta, orders, (0,) * (beta.ndim - 3)),
            diverging=diverging,
            parameters=means or None,
        )


def _matched_mean(
    draws: Float[np.ndarray, "chains draws ..."],
    orders: Int[np.ndarray, "chains draws K"],
    topic_axes: tuple[int, ...],
) -> np.ndarray:
    for axis in topic_axes:
        others = [other for other in range(2, draws.ndim) if other != axis + 2]
        draws = np.take_along_axis(draws, np.expand_dims(orders, others), axis + 2)
    return np.asarray(draws.mean((0, 1)))
