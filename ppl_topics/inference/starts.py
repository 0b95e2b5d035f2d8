"""Where a fit starts. This decides the quality of its optimum more than anything after it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.inference.clock import Clock
from ppl_topics.inference.merging import merge_topics
from ppl_topics.inference.method import InitialPoint
from ppl_topics.inference.momentum import carry_on
from ppl_topics.inference.placement import Placement
from ppl_topics.inference.posteriors import MeanField, PointEstimate
from ppl_topics.inference.progress import Report
from ppl_topics.inference.smoothing import light_smoothing
from ppl_topics.inference.tempering import tempered_sweep
from ppl_topics.kernels.arrays import float_type, normalise
from ppl_topics.kernels.dirichlet import expected_log
from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.serial import LANES
from ppl_topics.kernels.sweep import sweep, sweep_from_logs
from ppl_topics.value import Value, static

GIVEN_FLOOR = 1e-10  # EM can never leave an exact zero
MOMENTUM = 0.9

Parameters = tuple[Float[Array, "D K"], Float[Array, "K V"]]


class Workbench(NamedTuple):
    """What a start may use."""

    placement: Placement
    rng: np.random.Generator
    clock: Clock
    report: Report
    seed_counts: Float[np.ndarray, "K V"] | float  # how far seed words' β is above the rest

    @property
    def num_topics(self) -> int:
        return self.placement.num_topics

    def call(self, function: Any, *arguments: Any) -> Any:
        """Compile and run a function of the laid-out corpus and these arguments, on the clock."""
        return self.clock.call(
            self.placement.program(function), self.placement.laid_out, *arguments
        )


class Start(Value, ABC):
    """A recipe for a first point. Its cost counts in a fit's seconds and passes, not steps."""

    @abstractmethod
    def build(self, bench: Workbench) -> tuple[InitialPoint, int]:
        """The point, and how many passes over the corpus it took."""


class RandomStart(Start):
    """Proportions and topics drawn uniformly from their simplices, as most papers use."""

    def build(self, bench: Workbench) -> tuple[InitialPoint, int]:
        return bench.call(_point_at, _random_parameters(bench, bench.num_topics)), 1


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

    def __post_init__(self) -> None:
        self._set(sweeps=checks.whole_number("sweeps", self.sweeps))
        if self.first_tau is not None:
            self._set(first_tau=checks.number("first_tau", self.first_tau, high=1, above=True))

    def build(self, bench: Workbench) -> tuple[InitialPoint, int]:
        with bench.clock.running():
            first = self.first_tau or bench.placement.critical_tau + 0.02
        # The last sweeps before τ = 1 only harden the topics, which the method does better.
        taus = np.linspace(first, first + 0.55 * (1 - first), self.sweeps).tolist()
        # Flattening documents more than words leaves sparser topics, and a higher bound.
        lean = 0.15 * (1 - first)
        smoothing = _pseudo_counts(bench)

        parameters = ahead = _random_parameters(bench, _with_spares(bench))
        for done, tau in enumerate(taus, 1):
            momentum = MOMENTUM * (done > 2)  # the first steps only leave the random point
            settings = (tau - lean, tau + lean), smoothing, momentum
            parameters, ahead = bench.call(_annealing_sweep, parameters, ahead, *settings)
            bench.report("annealing", done, self.sweeps)
        with bench.clock.running():
            placement = bench.placement
            annealed = jax.device_get(placement.collect(PointEstimate(*parameters)))
            theta, phi = merge_topics(placement, annealed.doc_topic, annealed.topic_word)
            parameters = placement.put_docs(theta), placement.put_everywhere(phi)
        return bench.call(_point_at, parameters), self.sweeps + 1


class GivenStart(Start):
    """Parameters of your own. Rows are normalised, and zeros are raised to 1e-10.

    Args:
        topic_word: K x V weights.
        doc_topic: D x K weights. Left out, the documents are folded in to the topics.
    """

    topic_word: ArrayLike
    doc_topic: ArrayLike | None = None

    def build(self, bench: Workbench) -> tuple[InitialPoint, int]:
        placement, (num_docs, num_words) = bench.placement, bench.placement.counts.shape
        topic_word = _positive_rows("topic_word", self.topic_word, (bench.num_topics, num_words))
        doc_topic, fold_in_sweeps = self.doc_topic, 0
        if doc_topic is None:
            fold_in_sweeps = 20
            with bench.clock.running():
                alpha = _light_smoothing(placement)[0]
                doc_topic = fold_in(placement.counts, topic_word, alpha, max_steps=fold_in_sweeps)
        doc_topic = _positive_rows("doc_topic", doc_topic, (num_docs, bench.num_topics))
        parameters = placement.put_docs(doc_topic), placement.put_everywhere(topic_word)
        return bench.call(_point_at, parameters), 1 + fold_in_sweeps


class MeanFieldStart(Start):
    """The γ and ρ of an earlier fit, so that variational updates go on exactly from there."""

    q: MeanField

    def build(self, bench: Workbench) -> tuple[InitialPoint, int]:
        q = jax.tree.map(_as_floats, self.q)
        return bench.call(_mean_field_point, q.replace(gamma=bench.placement.put_docs(q.gamma))), 1


def _with_spares(bench: Workbench) -> int:
    """At least four topics and a tenth more, and as many as the sweep pads to anyway."""
    num_topics = bench.num_topics
    more = -(-(num_topics + max(4, num_topics // 10)) // LANES) * LANES
    # With nearly a topic for each document, every restart would merge to the same point.
    crowded = 2 * more > min(bench.placement.total_docs, bench.placement.counts.shape[1])
    seeded = np.any(bench.seed_counts)  # those topics must keep their places
    return num_topics if num_topics == 1 or crowded or seeded else more


def _random_parameters(bench: Workbench, num_topics: int) -> Parameters:
    placement, (num_docs, num_words) = bench.placement, bench.placement.counts.shape
    with bench.clock.running():
        topic_word = bench.rng.standard_exponential((num_topics, num_words), np.float32)
        # Drawing the earlier processes' rows too makes the start independent of the mesh.
        shape = (placement.first_doc + num_docs, num_topics)
        doc_topic = bench.rng.standard_exponential(shape, np.float32)[placement.first_doc :]
        doc_topic, topic_word = (
            normalise(_as_floats(w + GIVEN_FLOOR)) for w in (doc_topic, topic_word)
        )
        return placement.put_docs(doc_topic), placement.put_everywhere(topic_word)


def _light_smoothing(placement: Placement) -> tuple[float, float]:
    totals = placement.word_totals
    return light_smoothing(
        float(totals.sum()), placement.total_docs, len(totals), placement.num_topics
    )


def _pseudo_counts(bench: Workbench) -> tuple[float, np.ndarray]:
    doc_smoothing, word_smoothing = _light_smoothing(bench.placement)
    return doc_smoothing, _as_floats(word_smoothing + bench.seed_counts)


def _as_floats(values: ArrayLike) -> np.ndarray:
    return np.asarray(values, float_type())


def _positive_rows(name: str, given: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    rows = np.asarray(given, float)
    if rows.shape != shape:
        raise InputError(f"the start's {name} must have shape {shape}, not {rows.shape}")
    if not (np.isfinite(rows) & (rows >= 0)).all():
        raise InputError(f"the start's {name} must be finite and not negative")
    return normalise(np.maximum(normalise(rows), GIVEN_FLOOR))


def _point_at(data: DeviceCounts, parameters: Parameters) -> InitialPoint:
    doc_topic, topic_word = parameters
    return InitialPoint(doc_topic, topic_word, sweep(data, doc_topic, topic_word.T))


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


def _mean_field_point(data: DeviceCounts, q: MeanField) -> InitialPoint:
    expected = sweep_from_logs(data, expected_log(q.gamma), expected_log(q.rho).T)
    return InitialPoint(jnp.asarray(q.doc_topic), jnp.asarray(q.topic_word), expected, q)
