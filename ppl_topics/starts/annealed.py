"""The default start: deterministic annealing."""

import numpy as np
from jaxtyping import Array, Float

from ppl_topics import checks
from ppl_topics.kernels.arrays import normalise
from ppl_topics.kernels.extrapolation import carry_on
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.tempering import tempered_sweep
from ppl_topics.pytree import static
from ppl_topics.starts.base import (
    InitialPoint,
    Parameters,
    Start,
    StartContext,
    as_floats,
    point_at,
)
from ppl_topics.starts.merging import merge_topics
from ppl_topics.starts.random import random_parameters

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

    def __post_init__(self) -> None:
        self.sweeps = checks.whole_number("sweeps", self.sweeps)
        if self.first_tau is not None:
            self.first_tau = checks.number("first_tau", self.first_tau, high=1, above=True)

    def build(self, bench: StartContext) -> tuple[InitialPoint, int]:
        with bench.clock.running():
            first = self.first_tau or bench.placement.critical_tau + 0.02
        # The last sweeps before τ = 1 only harden the topics, which the method does better.
        taus = np.linspace(first, first + 0.55 * (1 - first), self.sweeps).tolist()
        # Flattening documents more than words leaves sparser topics, and a higher bound.
        lean = 0.15 * (1 - first)
        doc_smoothing, word_smoothing = bench.light_smoothing()
        smoothing = doc_smoothing, as_floats(word_smoothing + bench.topic_leanings)

        parameters = ahead = random_parameters(bench, _with_spares(bench))
        for done, tau in enumerate(taus, 1):
            momentum = MOMENTUM * (done > 2)  # the first steps only leave the random point
            settings = (tau - lean, tau + lean), smoothing, momentum
            parameters, ahead = bench.call(_annealing_sweep, parameters, ahead, *settings)
            bench.show_progress("annealing", done, self.sweeps)
        with bench.clock.running():
            placement = bench.placement
            theta, phi = (
                placement.get_docs(parameters[0]),
                np.asarray(placement.read(parameters[1])),
            )
            theta, phi = merge_topics(placement, theta, phi)
            parameters = placement.put_docs(theta), placement.put_everywhere(phi)
        return bench.call(point_at, parameters), self.sweeps + 1


def _with_spares(bench: StartContext) -> int:
    """At least four topics and a tenth more, and as many as the sweep pads to anyway."""
    num_topics = bench.num_topics
    more = -(-(num_topics + max(4, num_topics // 10)) // LANES) * LANES
    # With nearly a topic for each document, every restart would merge to the same point.
    crowded = 2 * more > min(bench.placement.total_docs, bench.placement.counts.shape[1])
    seeded = np.any(bench.topic_leanings)  # those topics must keep their places
    return num_topics if num_topics == 1 or crowded or seeded else more


def _annealing_sweep(
    data: DeviceCounts,
    previous: Parameters,
    ahead: Parameters,
    taus: tuple[float, float],
    smoothing: tuple[float, Float[Array, "#K #V"]],
    momentum: float,
) -> tuple[Parameters, Parameters]:
    """An EM step from ``ahead``, and the point beyond it from which to take the next."""
    expected = tempered_sweep(data, *ahead, *taus)
    theta, phi = normalise(expected.docs + smoothing[0]), normalise(expected.words.T + smoothing[1])
    beyond = carry_on(theta, previous[0], momentum), carry_on(phi, previous[1], momentum)
    return (theta, phi), (normalise(beyond[0]), normalise(beyond[1]))
