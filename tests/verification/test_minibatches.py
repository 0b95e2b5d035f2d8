"""A method that takes minibatches passes only by a claim that checks each of its steps."""

import jax
import jax.numpy as jnp
import pytest

import ppl_topics as pt
from tests.corpora import planted

MODEL = pt.LDA(3, 0.3, 0.1)


def normalise(rows):
    return rows / rows.sum(1, keepdims=True)


class StochasticCVB0(pt.Method):
    batch_size: int = pt.static(default=16)
    scale_error: float = 1.0
    scale_power: float = 1.0  # zero leaves the scale-up out
    rate_error: float = 1.0

    def rate(self, move):
        return (4 + move) ** -0.7

    @property
    def claim(self):
        return pt.claims.StochasticCounts(
            batch_size=self.batch_size,
            rate=self.rate,
            local_steps=2,
            doc_rate=0.8,
            scale="tokens",
            counts=lambda state: state[:2],
        )

    def prepare(self, model, corpus, placement):
        return placement.minibatches(self.batch_size)

    def init(self, model, data, start, key):
        return start.expected.docs, start.expected.words, jnp.zeros(())

    def step(self, model, data, state, key):
        alpha, beta = model.priors(data.whole.num_words)

        def update(shared, batch, docs):
            words, moves = shared
            for _ in range(2):
                expected = pt.sweep(batch, normalise(alpha + docs), normalise(beta + words.T).T)
                docs = 0.2 * docs + 0.8 * expected.docs
            scale = data.whole.doc_lengths.sum() / batch.doc_lengths.sum()
            scale = self.scale_error * scale**self.scale_power
            rate = self.rate_error * self.rate(moves + 1)
            return ((1 - rate) * words + rate * scale * expected.words, moves + 1), docs

        (words, moves), docs = data.scan(update, state[1:], state[0], key)
        point = self.posterior(model, data, (docs, words))
        likelihood = pt.sweep(data.whole, point.doc_topic, point.topic_word.T).log_likelihood
        return (docs, words, moves), likelihood

    def posterior(self, model, data, state):
        alpha, beta = model.priors(data.whole.num_words)
        return pt.PointEstimate(normalise(alpha + state[0]), normalise(beta + state[1].T))


class Stationary(StochasticCVB0):
    claim = pt.claims.FixedPoint(priors="pseudo-counts", reports="likelihood")


WRONG = [{"scale_power": 0.0}, {"scale_error": 10.0}, {"scale_error": 1.01}, {"rate_error": 0.99}]


def checked(method, num_docs=40):
    lengths = planted(num_docs, 30, 3, 40).corpus.counts.toarray()
    lengths[::4] //= 2
    return pt.crosscheck(MODEL, lengths, method, fit_both_ways=False)


@pytest.mark.parametrize("batch_size", [16, 64])  # the second holds all the documents
@pytest.mark.parametrize("fault", [{}, *WRONG], ids=str)
def test_stochastic_counts_are_checked_step_by_step(fault, batch_size):
    result = checked(StochasticCVB0(batch_size, **fault))
    assert result.verdict == ("failed" if fault else "passed"), result
    assert all("A pass's" in check.name for check in result.failures)


@pytest.mark.parametrize("batch_size", [16, 64])
@pytest.mark.parametrize("fault", [{}, *WRONG[:2]], ids=str)
def test_a_fixed_point_neither_passes_nor_fails_them(fault, batch_size):
    result = checked(Stationary(batch_size, **fault))
    assert result.verdict == "not checked", result
    assert "StochasticCounts" in result.unchecked["update"]


class Unclaimed(StochasticCVB0):
    claim = None


class Uncounted(StochasticCVB0):
    claim = pt.claims.StochasticCounts(batch_size=16, rate=lambda move: 1.0)


@pytest.mark.parametrize(("kind", "why"), [(Unclaimed, "no claim"), (Uncounted, "needs counts=")])
def test_a_right_method_is_not_failed_for_want_of_a_claim(kind, why):
    result = checked(kind())
    assert (result.verdict, why in result.unchecked["update"]) == ("not checked", True)


class Creeping(pt.Method):
    """Its steps on the whole corpus are so short that it ends far from any optimum."""

    claim = pt.claims.FixedPoint(priors="pseudo-counts", reports="likelihood")

    def init(self, model, data, start, key):
        return pt.PointEstimate(start.doc_topic, start.topic_word)

    def step(self, model, data, state, key):
        expected = pt.sweep(data, state.doc_topic, state.topic_word.T)
        best = pt.PointEstimate(normalise(0.3 + expected.docs), normalise(0.1 + expected.words.T))
        moved = jax.tree.map(lambda old, new: old + 1e-3 * (new - old), state, best)
        return moved, pt.sweep(data, moved.doc_topic, moved.topic_word.T).log_likelihood

    def posterior(self, model, data, state):
        return state


def test_a_method_that_has_not_settled_is_not_checked():
    result = checked(Creeping())
    assert (result.verdict, "had not settled" in result.unchecked["update"]) == (
        "not checked",
        True,
    )
