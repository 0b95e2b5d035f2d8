"""Deterministic annealing."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from ppl_topics import checks
from ppl_topics.kernels.arrays import PRECISION, float_type
from ppl_topics.kernels.extrapolation import carry_on_cheaply
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.sweep import sweep_from_logs
from ppl_topics.kernels.tokens import SAMPLED_SPARSELY, mixed
from ppl_topics.pytree import Value, static
from ppl_topics.starts.base import InitialPoint, Start, StartContext, as_floats, point_at
from ppl_topics.starts.merging import cheapest_merger
from ppl_topics.starts.random import RandomStart

# The documents' table is flat, since XLA's CPU compiler does not vectorise its short rows.
Tables = tuple[Float[Array, " D*K"], Float[Array, "V K"]]
Smoothing = tuple[float, Float[Array, "#V #K"]]

MOMENTUM = 0.9
LANES = 8
MANY_TOPICS = 100
SPREAD = 3.0  # The first point's logarithms are uniform over so wide a range.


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
        return anneal(context, context.num_topics, self.sweeps, self.first_tau), self.sweeps + 1

    def within(self, passes: int) -> Start:
        return self.replace(sweeps=min(self.sweeps, passes - 1)) if passes > 3 else RandomStart()


class State(NamedTuple):
    """The latest sweep's counts, and the tempered logarithms of the point ahead of them."""

    counts: Tables
    logs: Tables


class Size(Value):
    """A number of topics, as an argument that sets the shapes of a program."""

    num_topics: int = static()


def anneal(
    context: StartContext, num_topics: int, sweeps: int, first_tau: float | None = None
) -> InitialPoint:
    """The annealed point, on the device, with any number of topics. It takes a sweep more.

    The prior sets topics apart, as seed words do, only if there are as many as the model has.
    """
    placement, is_whole = context.placement, num_topics == context.num_topics
    if first_tau is None:
        with context.clock.running():
            critical = placement.critical_tau if is_whole else placement.critical_tau_of(num_topics)
        first_tau = critical + 0.02
    # The last sweeps before τ = 1 only harden the topics, which the method does better.
    taus = np.linspace(first_tau, first_tau + 0.55 * (1 - first_tau), sweeps)
    taus = np.roll(taus, -1)  # A sweep tempers the point for the next one.
    # Flattening documents more than words leaves sparser topics, and a higher bound.
    lean = 0.15 * (1 - first_tau)
    schedule = as_floats(taus - lean), as_floats(taus + lean)
    leanings = context.topic_leanings if is_whole else 0.0
    doc_smoothing, word_smoothing = context.light_smoothing(num_topics)
    smoothing = doc_smoothing, as_floats(word_smoothing + leanings).T

    # Seeded topics must keep their places, so they get no spares.
    more = num_topics if np.any(leanings) else _with_spares(context, num_topics)
    keys = context.rng.integers(2**32, size=2, dtype=np.uint32)
    state = context.call(_random_state, Size(more), placement.first_docs, keys)
    shared = placement.laid_out, schedule, smoothing
    counts = context.repeat("annealing", sweeps, _annealing_sweep, state, *shared).counts

    by_doc, by_word = placement.read(context.call(_products_of_roots, counts, smoothing))
    with context.clock.running():
        merger = cheapest_merger(np.asarray(by_doc), np.asarray(by_word), num_topics)
    return context.call(_merged_point, counts, smoothing, merger)


def is_worth_annealing(shape: tuple[int, int], num_tokens: float, num_topics: int) -> bool:
    """Whether a sampler should begin with annealing, whose cost follows the tables of counts.

    Where very many topics leave those nearly empty, its own passes are cheaper and do better.
    """
    return num_topics < MANY_TOPICS or sum(shape) * num_topics <= SAMPLED_SPARSELY * num_tokens


def _with_spares(context: StartContext, num_topics: int) -> int:
    """How many topics to anneal: four or a tenth more than K, and any that the sweep pads to."""
    more = -(-(num_topics + max(4, num_topics // 10)) // LANES) * LANES
    # With nearly a topic for each document, every restart would merge to the same point.
    crowded = 2 * more > min(context.placement.total_docs, context.placement.counts.shape[1])
    return num_topics if num_topics == 1 or crowded else more


def _random_state(
    data: DeviceCounts, size: Size, first_doc: Int[Array, ""], keys: UInt32[Array, " 2"]
) -> State:
    """Each number is a hash of its place in the whole corpus, so that any mesh draws alike."""

    def drawn(num_rows: int, offset: UInt32[Array, ""]) -> Float[Array, " cells"]:
        places = jax.lax.iota(np.uint32, num_rows * size.num_topics) + offset
        return mixed(places).astype(float_type()) * (SPREAD / 2**32)

    earlier = first_doc.astype(np.uint32) * size.num_topics
    docs, words = drawn(data.num_docs, keys[0] + earlier), drawn(data.num_words, keys[1])
    tables = docs, words.reshape(data.num_words, -1)
    return State(counts=tables, logs=tables)  # Without momentum, the first counts have no effect.


def _annealing_sweep(
    index: Int[Array, ""],
    state: State,
    data: DeviceCounts,
    next_taus: tuple[Float[Array, " sweeps"], Float[Array, " sweeps"]],
    smoothing: Smoothing,
) -> State:
    expected = sweep_from_logs(data, state.logs[0].reshape(data.num_docs, -1), state.logs[1])
    counts = expected.docs.ravel(), expected.words
    momentum = MOMENTUM * (index > 1)  # The first steps only leave the random point.
    docs = carry_on_cheaply(counts[0] + smoothing[0], state.counts[0] + smoothing[0], momentum)
    words = carry_on_cheaply(counts[1] + smoothing[1], state.counts[1] + smoothing[1], momentum)
    # A document's total cancels in the E step, and a topic's does not.
    logs = next_taus[0][index] * jnp.log(docs), next_taus[1][index] * jnp.log(words / words.sum(0))
    return State(counts, logs)


def _smoothed(
    data: DeviceCounts, counts: Tables, smoothing: Smoothing
) -> tuple[Float[Array, "D K"], Float[Array, "V K"]]:
    return counts[0].reshape(data.num_docs, -1) + smoothing[0], counts[1] + smoothing[1]


def _products_of_roots(
    data: DeviceCounts, counts: Tables, smoothing: Smoothing
) -> tuple[Float[Array, "more more"], Float[Array, "more more"]]:
    docs, words = _smoothed(data, counts, smoothing)
    roots = jnp.sqrt(docs * data.is_document[:, None]), jnp.sqrt(words)
    by_doc, by_word = (jnp.matmul(table.T, table, precision=PRECISION) for table in roots)
    return data.across_devices(by_doc), by_word


def _merged_point(
    data: DeviceCounts, counts: Tables, smoothing: Smoothing, merger: Float[Array, "more K"]
) -> InitialPoint:
    docs, words = _smoothed(data, counts, smoothing)
    lengths = data.doc_lengths[:, None] + docs.shape[1] * smoothing[0]
    doc_topic = jnp.matmul(docs / lengths, merger, precision=PRECISION)
    word_topic = jnp.matmul(words, merger, precision=PRECISION)
    return point_at(data, (doc_topic, (word_topic / word_topic.sum(0)).T))
