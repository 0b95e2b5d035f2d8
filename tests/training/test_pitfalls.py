"""Small inputs that break topic-model libraries, each with its right result."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import ppl_topics as pt
from ppl_topics.runtime.clock import Clock
from tests import reference
from tests.corpora import small

BOTH = pytest.mark.parametrize("declare", [pt.LDA, pt.PLSA])


def assert_valid(fit):
    assert np.isfinite(fit.history.objective).all()
    for rows in fit.posterior.doc_topic, fit.posterior.topic_word:
        assert (rows >= 0).all()
        assert_allclose(rows.sum(1), 1, atol=1e-5)


@pytest.mark.parametrize("num_topics", [100, 1000])
def test_tiny_priors_and_three_token_documents_in_float32(num_topics):
    counts = np.random.default_rng(0).multinomial(3, np.ones(12) / 12, 10)
    model = pt.LDA(num_topics, 1 / num_topics, 1 / num_topics)
    single = pt.fit(model, counts, start="random", max_steps=6, tol=0)
    assert_valid(single)
    assert_allclose(single.transform(counts).sum(1), 1)
    with jax.enable_x64(True):
        double = pt.fit(model, counts, start="random", max_steps=6, tol=0)
    assert_allclose(single.history.objective, double.history.objective, rtol=1e-3)
    assert_allclose(single.doc_topic, double.doc_topic, atol=1e-3)


def test_learned_beta_of_an_absent_and_a_single_word():
    counts = small().counts.toarray()
    counts[:, :2], counts[0, 1] = 0, 1
    fit = pt.fit(pt.LDA(3, beta=pt.Learned()), counts, max_steps=2000, tol=0)
    assert_valid(fit)
    assert 0 < fit.model.beta[0] < fit.model.beta[1] < np.inf
    assert fit.history.objective[-1] == pytest.approx(reference.bound(counts, fit.posterior), 1e-5)


def test_as_many_topics_as_words_with_vector_priors():
    counts = np.random.default_rng(0).poisson(2, (6, 4))
    alpha, beta = np.array([0.1, 0.2, 0.5, 2]), np.array([3, 0.05, 1, 0.3])
    fit = pt.fit(pt.LDA(4, alpha, beta), counts, start="random", max_steps=50, tol=0)
    q = fit.posterior
    assert_allclose(q.rho.sum(0) - 4 * beta, counts.sum(0), rtol=1e-5)
    assert_allclose(q.gamma.sum(0) - 6 * alpha, q.rho.sum(1) - beta.sum(), atol=1e-4)
    assert np.diff(fit.history.objective).min() > -1e-4
    wanted = reference.bound(counts, q.replace(alpha=alpha, beta=beta))
    assert fit.history.objective[-1] == pytest.approx(wanted, rel=1e-5)


@BOTH
@pytest.mark.parametrize(
    ("counts", "num_topics"),
    [
        pytest.param([[2, 1], [1, 0], [0, 3]], 1, id="one topic"),
        pytest.param([[2, 1], [1, 0], [0, 3]], 4, id="more topics than documents or words"),
        pytest.param([[10**6, 1], [1, 0], [0, 3]], 4, id="a count of a million"),
        pytest.param([[0.02, 0.01], [1e-4, 0], [0, 0.3]], 4, id="small fractional weights"),
        pytest.param([[2, 1, 4]], 2, id="one document"),
        pytest.param([[2], [1], [4]], 2, id="one word"),
    ],
)
def test_degenerate_sizes_give_a_finite_fit(declare, counts, num_topics):
    assert_valid(pt.fit(declare(num_topics), counts))


@pytest.mark.parametrize(
    ("model", "wanted"),
    [(pt.LDA(4, [1, 1, 2, 4], 0.1), [1 / 8, 1 / 8, 1 / 4, 1 / 2]), (pt.PLSA(4), [1 / 4] * 4)],
)
def test_an_empty_document_keeps_its_row(model, wanted):
    counts = [[2, 1], [0, 0], [0, 3]]
    fit = pt.fit(model, counts)
    assert fit.doc_topic.shape == (3, 4)
    assert_allclose(fit.doc_topic[1], wanted, rtol=1e-6)
    assert_allclose(fit.transform(counts)[1], wanted, rtol=1e-6)


def test_em_leaves_the_zeros_of_a_given_start():
    topics = np.kron(np.eye(3), np.ones(10))
    topics[:, small().word_totals.argmax()] = 0
    fit = pt.fit(pt.PLSA(3), small(), start=pt.GivenStart(topics, np.eye(3)[np.arange(24) % 3]))
    assert_valid(fit)
    assert fit.topic_word[topics == 0].max() > 0.05


def test_two_processes_give_the_same_bits():
    """As a user runs it: with the compiler's own settings, and no JAX option set on import."""
    script = """if True:
        import hashlib, sys, jax
        before = dict(jax.config.values)
        import ppl_topics as pt
        words = "ant bee cat dog eel fox gnu hen".split()
        corpus = pt.Corpus.from_texts([words[i % 5 : i % 5 + 4] for i in range(20)])
        fit = pt.fit(pt.LDA(3, beta=0.1), corpus, seed=7)
        assert all(jax.config.values[name] == value for name, value in before.items())
        assert not {"pandas", "matplotlib"} & set(sys.modules) or "sklearn" in sys.modules
        print(hashlib.sha256(fit.topic_word.tobytes() + fit.doc_topic.tobytes()).hexdigest())
    """
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            env=os.environ | {"XLA_FLAGS": "", "PYTHONHASHSEED": seed},
        )
        for seed in "12"
    }
    assert len(outputs) == 1


def test_memory_follows_the_non_zeros(monkeypatch, each_platform):
    """20,000 documents, 50,000 words and one huge document, by XLA's own accounting."""
    rng = np.random.default_rng(0)
    docs = np.append(rng.integers(20_000, size=1_800_000), np.zeros(50_000, int))
    words = np.append(rng.integers(50_000, size=1_800_000), np.arange(50_000))
    counts = sp.csr_matrix((np.ones(len(docs)), (docs, words)))
    monkeypatch.setattr("ppl_topics.kernels.layouts.blocked.BLOCK_FLOATS", 2**20)
    sizes, compile_and_time = [], Clock.compile

    class Measured(Exception):
        pass

    def measure(self, jitted, *arguments, **options):
        memory = jitted.lower(*arguments).compile().memory_analysis()
        sizes.append(memory.temp_size_in_bytes + memory.argument_size_in_bytes)
        if jitted.function.__name__ == "_chunk":
            raise Measured
        return compile_and_time(self, jitted, *arguments, **options)

    monkeypatch.setattr(Clock, "compile", measure)
    with pytest.raises(Measured):
        pt.fit(pt.LDA(64, 0.1, 0.01), counts, start="random")
    assert max(sizes) < 4 * 64 * counts.nnz  # one array of non-zeros x K; D x V is 16 times that


class Breaking(pt.EM):
    """Turns a number that the objective does not use into NaN, at step 7."""

    def init(self, *arguments):
        return super().init(*arguments), jnp.float32(6)

    def step(self, model, data, state, key):
        inner, objective = super().step(model, data, state[0], key)
        return (inner, jnp.where(state[1] > 0, state[1] - 1, jnp.nan)), objective


def test_a_non_finite_state_names_its_step():
    with pytest.raises(pt.NonFiniteError, match=r"Breaking.* at step 7$"):
        pt.fit(pt.PLSA(3), small(), Breaking(), max_steps=50, tol=0)


@pytest.mark.parametrize("word", [2, -1])
def test_a_word_id_out_of_range_is_refused_before_jit(word):
    counts = sp.csr_matrix([[1, 2]])
    counts.indices[1] = word
    with pytest.raises(ValueError, match="word"):
        pt.fit(pt.LDA(2), counts)


@pytest.mark.parametrize("count", [-1, np.nan, np.inf])
def test_unusable_counts_are_refused_before_jit(count):
    with pytest.raises(ValueError, match=r"negative|NaN|not a number|infinite"):
        pt.fit(pt.LDA(2), [[1, count]])


@pytest.mark.parametrize("method", [pt.CVB0(), pt.Gibbs()], ids=repr)
def test_fractional_weights_are_refused_where_tokens_are_needed(method):
    with pytest.raises(ValueError, match=f"{type(method).__name__} needs whole tokens"):
        pt.fit(pt.LDA(2), [[1, 0.5]], method)


@BOTH
def test_new_documents_are_matched_by_word(declare):
    fit = pt.fit(declare(3), small())
    counts = small().counts.toarray()
    larger = np.column_stack([np.full(24, 9), counts[:, ::-1]])
    shuffled = pt.Corpus.from_counts(larger, ["new", *reversed(small().vocabulary)])
    assert_allclose(fit.transform(shuffled), fit.transform(small()))
    with pytest.raises(ValueError, match="no vocabulary to match"):
        fit.transform(larger)
