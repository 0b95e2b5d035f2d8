"""NumPyro distributions over the entries of a sparse corpus.

``Categorical`` would hold one probability vector for each entry. These index shared tables
instead, and weight each entry's log probability by its count. They share no code with the
hand-written sweep, so that each side can check the other.
"""

import jax
import jax.numpy as jnp
from jax.scipy.special import xlogy
from jaxtyping import Array, Float, Int, PRNGKeyArray
from numpyro.distributions import Distribution, constraints

from ppl_topics.kernels.arrays import PRECISION

GATHERED_FLOATS = 2**22  # bounds the memory of a log probability, and of its gradient


class Choice(Distribution):
    """One draw from ``probabilities`` for each entry."""

    support = constraints.nonnegative_integer
    pytree_data_fields = ("probabilities", "count")

    def __init__(self, probabilities: Float[Array, " n"], count: Float[Array, " E"]) -> None:
        self.probabilities, self.count = probabilities, count
        super().__init__(event_shape=count.shape)

    def sample(self, key: PRNGKeyArray, sample_shape: tuple[int, ...] = ()) -> Array:
        only_row = jnp.zeros(self.shape(sample_shape), int)
        return _draw_from_rows(key, self.probabilities[None], only_row)

    def log_prob(self, value: Int[Array, " E"]) -> Array:
        return _weighted_log(self.count, self.probabilities[value])


class WordGivenDocument(Distribution):
    """For each entry, a topic from its document's proportions, then a word from that topic.

    The topic is summed out: P(w | d) = Σ_z P(z | d) P(w | z). If each document has a ``group``,
    the topics have a last axis of groups.
    """

    support = constraints.nonnegative_integer
    pytree_data_fields = ("doc_topic", "topic_word", "doc", "count", "group")

    def __init__(
        self,
        doc_topic: Float[Array, "D K"],
        topic_word: Float[Array, "K V *G"],
        doc: Int[Array, " E"],
        count: Float[Array, " E"],
        group: Int[Array, " D"] | None = None,
    ) -> None:
        self.doc_topic, self.topic_word, self.doc, self.count = doc_topic, topic_word, doc, count
        self.group = group
        super().__init__(event_shape=count.shape)

    def sample(self, key: PRNGKeyArray, sample_shape: tuple[int, ...] = ()) -> Array:
        topic_key, word_key = jax.random.split(key)
        doc = jnp.broadcast_to(self.doc, self.shape(sample_shape))
        topic = _draw_from_rows(topic_key, self.doc_topic, doc)
        if self.group is None:
            return _draw_from_rows(word_key, self.topic_word, topic)
        rows = jnp.vstack(jnp.moveaxis(self.topic_word, 2, 0))
        return _draw_from_rows(word_key, rows, self.group[doc] * len(self.topic_word) + topic)

    def log_prob(self, value: Int[Array, " E"]) -> Array:
        mixed = _mix(self.doc_topic, self.columns.T, self.doc, self.column_of(value))
        return _weighted_log(self.count, mixed)

    @property
    def columns(self) -> Float[Array, "K columns"]:
        """The topics, with a column for each word in each group."""
        return self.topic_word.reshape(len(self.topic_word), -1)

    def column_of(self, word: Int[Array, " E"]) -> Int[Array, " E"]:
        """Each entry's place in ``columns``."""
        if self.group is None:
            return word
        return word * self.topic_word.shape[2] + jnp.asarray(self.group)[self.doc]

    @property
    def probs(self) -> Float[Array, "D V"]:
        if self.group is None:
            return jnp.matmul(self.doc_topic, self.topic_word, precision=PRECISION)
        is_own = jax.nn.one_hot(self.group, self.topic_word.shape[2])
        tables = self.doc_topic, is_own, self.topic_word
        return jnp.einsum("dk,dg,kvg->dv", *tables, precision=PRECISION)


class WordGivenLogits(Distribution):
    """For each entry, a word from the softmax of its document's row."""

    support = constraints.nonnegative_integer
    pytree_data_fields = ("logits", "doc", "count")

    def __init__(
        self, logits: Float[Array, "D V"], doc: Int[Array, " E"], count: Float[Array, " E"]
    ) -> None:
        self.logits, self.doc, self.count = logits, doc, count
        super().__init__(event_shape=count.shape)

    def sample(self, key: PRNGKeyArray, sample_shape: tuple[int, ...] = ()) -> Array:
        return _draw_from_rows(
            key, self.probs, jnp.broadcast_to(self.doc, self.shape(sample_shape))
        )

    def log_prob(self, value: Int[Array, " E"]) -> Array:
        logs = jax.nn.log_softmax(self.logits)[self.doc, value]
        return (self.count * jnp.where(self.count > 0, logs, 0)).sum()

    @property
    def probs(self) -> Float[Array, "D V"]:
        return jax.nn.softmax(self.logits)


class DocumentAndWord(Distribution):
    """For each entry, a topic, then independently a document and a word from that topic.

    The topic is summed out: P(d, w) = Σ_z P(z) P(d | z) P(w | z).
    """

    support = constraints.nonnegative_integer
    pytree_data_fields = ("topic_prob", "topic_doc", "topic_word", "count")

    def __init__(
        self,
        topic_prob: Float[Array, " K"],
        topic_doc: Float[Array, "K D"],
        topic_word: Float[Array, "K V"],
        count: Float[Array, " E"],
    ) -> None:
        self.topic_prob, self.topic_doc, self.topic_word = topic_prob, topic_doc, topic_word
        self.count = count
        super().__init__(event_shape=(2, len(count)))

    def sample(self, key: PRNGKeyArray, sample_shape: tuple[int, ...] = ()) -> Array:
        topic_key, doc_key, word_key = jax.random.split(key, 3)
        topic = Choice(self.topic_prob, self.count).sample(topic_key, sample_shape)
        doc = _draw_from_rows(doc_key, self.topic_doc, topic)
        return jnp.stack([doc, _draw_from_rows(word_key, self.topic_word, topic)], axis=-2)

    def log_prob(self, value: Int[Array, "2 E"]) -> Array:
        mixed = _mix(self.topic_doc.T * self.topic_prob, self.topic_word.T, value[0], value[1])
        return _weighted_log(self.count, mixed)


class TopicIndicators(Distribution):
    """For each entry, a one-hot vector that marks a topic drawn from ``probabilities``.

    The log probability is linear in that vector. Given q(z) in its place, it is therefore the
    exact expectation under q(z), with no sampling noise and no enumeration.
    """

    support = constraints.independent(constraints.simplex, 1)
    pytree_data_fields = ("probabilities", "count")

    def __init__(self, probabilities: Float[Array, "E K"], count: Float[Array, " E"]) -> None:
        self.probabilities, self.count = probabilities, count
        super().__init__(event_shape=probabilities.shape)

    def sample(self, key: PRNGKeyArray, sample_shape: tuple[int, ...] = ()) -> Array:
        logits = jnp.log(self.probabilities)
        topic = jax.random.categorical(key, logits, shape=sample_shape + self.count.shape)
        return jax.nn.one_hot(topic, logits.shape[1])

    def log_prob(self, value: Float[Array, "E K"]) -> Array:
        return (self.count[:, None] * value * jnp.log(self.probabilities)).sum()


class WordGivenTopic(Distribution):
    """For each entry, a word from the topic that ``indicators`` marks; linear in them too."""

    support = constraints.nonnegative_integer
    pytree_data_fields = ("indicators", "topic_word", "count")

    def __init__(
        self,
        indicators: Float[Array, "E K"],
        topic_word: Float[Array, "K V"],
        count: Float[Array, " E"],
    ) -> None:
        self.indicators, self.topic_word, self.count = indicators, topic_word, count
        super().__init__(event_shape=count.shape)

    def sample(self, key: PRNGKeyArray, sample_shape: tuple[int, ...] = ()) -> Array:
        topic = jnp.broadcast_to(self.indicators.argmax(1), self.shape(sample_shape))
        return _draw_from_rows(key, self.topic_word, topic)

    def log_prob(self, value: Int[Array, " E"]) -> Array:
        return (self.count[:, None] * self.indicators * jnp.log(self.topic_word.T)[value]).sum()


def _weighted_log(count: Float[Array, " E"], probability: Float[Array, " E"]) -> Array:
    return xlogy(count, jnp.where(count > 0, probability, 1)).sum()


def _mix(
    doc_weights: Float[Array, "D K"],
    word_weights: Float[Array, "V K"],
    doc: Int[Array, " E"],
    word: Int[Array, " E"],
) -> Float[Array, " E"]:
    """Σ_k doc_weights[doc, k] word_weights[word, k] for each entry."""

    def entry(pair: tuple[Array, Array]) -> Array:
        return (jnp.asarray(doc_weights)[pair[0]] * jnp.asarray(word_weights)[pair[1]]).sum()

    block = max(GATHERED_FLOATS // doc_weights.shape[1], 1)
    if len(doc) <= block:
        return jax.vmap(entry)((doc, word))
    return jax.lax.map(jax.checkpoint(entry), (doc, word), batch_size=block)


@jax.jit
def _draw_from_rows(
    key: PRNGKeyArray, table: Float[Array, "rows n"], row: Int[Array, "*draws"]
) -> Int[Array, "*draws"]:
    """Draw a column from each named row, by bisection of the row's running sums."""
    running = jnp.cumsum(table, axis=1)
    target = jax.random.uniform(key, row.shape, running.dtype) * running[row, -1]

    def halve(_: int, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bounds
        middle = (low + high) // 2
        beyond = running[row, middle] <= target
        return jnp.where(beyond, middle + 1, low), jnp.where(beyond, high, middle)

    whole_row = jnp.zeros_like(row), jnp.full_like(row, table.shape[1] - 1)
    return jax.lax.fori_loop(0, table.shape[1].bit_length(), halve, whole_row)[1]
