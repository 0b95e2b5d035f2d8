"""Deterministic annealing."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ppl_topics import checks
from ppl_topics.kernels.extrapolation import carry_on_logs
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.sweep import sweep_from_logs
from ppl_topics.pytree import static
from ppl_topics.starts.base import InitialPoint, Start, StartContext, as_floats, point_at
from ppl_topics.starts.merging import merge_topics
from ppl_topics.starts.random import RandomStart, random_rows

Logs = tuple[Float[Array, "D K"], Float[Array, "V K"]]

MOMENTUM = 0.9
LANES = 8


class AnnealedStart(Start):
    """Smoothed, tempered EM with momentum, from a random point, while the exponent τ rises.

    It anneals a few topics more than the model has, and then merges the most alike.

    Args:
        sweeps: how many sweeps to take.
        first_tau: by default just above the τ at which this corpus stops supporting K
            distinct topics. Below that they merge; far above, they freeze where they fell.
    """

    sweeps: int = static(default=50)
    first_tau: float | None = static(default=None)

    holds_values = False
    reads_model = False

    def __post_init__(self) -> None:
        self.sweeps = checks.whole_number("sweeps", self.sweeps)
        if self.first_tau is not None:
            self.first_tau = checks.number("first_tau", self.first_tau, high=1, above=True)

    def build(self, context: StartContext) -> tuple[InitialPoint, int]:
        with context.clock.running_algebra():
            first = self.first_tau or context.placement.critical_tau + 0.02
        # The last sweeps before τ = 1 only harden the topics, which the method does better.
        taus = np.linspace(first, first + 0.55 * (1 - first), self.sweeps)
        # Flattening documents more than words leaves sparser topics, and a higher bound.
        lean = 0.15 * (1 - first)
        doc_smoothing, word_smoothing = context.light_smoothing()
        smoothing = doc_smoothing, as_floats(word_smoothing + context.topic_leanings).T
        placement, schedule = context.placement, (as_floats(taus - lean), as_floats(taus + lean))

        theta, phi = random_rows(context, _with_spares(context))
        with context.clock.running():
            logs = placement.put_docs(np.log(theta)), placement.put_everywhere(np.log(phi.T))
        shared = placement.laid_out, schedule, smoothing
        logs, _ = context.repeat("annealing", self.sweeps, _annealing_sweep, (logs, logs), *shared)
        with context.clock.running_algebra():
            theta, phi = np.exp(placement.get_docs(logs[0])), np.exp(placement.read(logs[1])).T
            theta, phi = merge_topics(placement, theta, phi)
            parameters = placement.put_docs(theta), placement.put_everywhere(phi)
        return context.call(point_at, parameters), self.sweeps + 1

    def within(self, passes: int) -> Start:
        return self.replace(sweeps=min(self.sweeps, passes - 1)) if passes > 3 else RandomStart()


def _with_spares(context: StartContext) -> int:
    """How many topics to anneal: four or a tenth more than K, and any that the sweep pads to."""
    num_topics = context.num_topics
    more = -(-(num_topics + max(4, num_topics // 10)) // LANES) * LANES
    # With nearly a topic for each document, every restart would merge to the same point.
    crowded = 2 * more > min(context.placement.total_docs, context.placement.counts.shape[1])
    seeded = np.any(context.topic_leanings)  # Seeded topics must keep their places.
    return num_topics if num_topics == 1 or crowded or seeded else more


def _annealing_sweep(
    index: Int[Array, ""],
    state: tuple[Logs, Logs],
    data: DeviceCounts,
    taus: tuple[Float[Array, " sweeps"], Float[Array, " sweeps"]],
    smoothing: tuple[float, Float[Array, "#V #K"]],
) -> tuple[Logs, Logs]:
    """An EM step from the point ahead, and the point beyond it from which to take the next."""
    previous, ahead = state
    expected = sweep_from_logs(data, taus[0][index] * ahead[0], taus[1][index] * ahead[1])
    docs, words = expected.docs + smoothing[0], expected.words + smoothing[1]
    lengths = data.doc_lengths[:, None] + docs.shape[1] * smoothing[0]
    logs = jnp.log(docs / lengths), jnp.log(words / words.sum(0))
    momentum = MOMENTUM * (index > 1)  # The first steps only leave the random point.
    theta, phi = (
        carry_on_logs(new, old, momentum) for new, old in zip(logs, previous, strict=True)
    )
    # A document's total cancels in the E step, and a topic's does not.
    return logs, (theta, phi - jnp.log(jnp.exp(phi).sum(0)))
