"""A parallel pass against plain NumPy, in dense and sparse tables, with loops of fixed length."""

import re

import jax
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import ppl_topics as pt
from ppl_topics.kernels.arrays import to_device
from ppl_topics.kernels.draws import assign_topics, resample_topics
from ppl_topics.kernels.sparse_counts import SparseCounts
from ppl_topics.posteriors import GibbsSamples
from tests import reference
from tests.conftest import use_layout
from tests.corpora import planted

TOPICS = 37


def in_form(placement, form):
    sides = (np.ravel(placement.counts.sum(axis)) for axis in (1, 0))
    empty = tuple(SparseCounts.empty(lengths, placement.num_topics) for lengths in sides)
    return placement.tokens.replace(empty=jax.device_put(empty), is_sparse=form == "sparse")


def tables(doc, word, topic, shape):
    docs, words = (np.zeros((rows, TOPICS), int) for rows in shape)
    np.add.at(docs, (doc, topic), 1)
    np.add.at(words, (word, topic), 1)
    return docs, words


def four_rounds(counts, topic, alpha, beta, uniforms):
    doc, word = (np.repeat(ids, counts[counts > 0]) for ids in np.nonzero(counts))
    place, topic = np.arange(len(doc)) - np.searchsorted(doc, doc), np.array(topic)
    words = tables(doc, word, topic, counts.shape)[1]
    order = sorted(range(TOPICS), key=lambda k: k % 16)
    for number in range(4):
        docs = tables(doc, word, topic, counts.shape)[0]
        for token in np.flatnonzero(place % 4 == number):
            own = np.eye(TOPICS)[topic[token]]
            weights = (docs[doc[token]] - own + alpha) * (
                words[word[token]] - own + beta[word[token]]
            )
            running = np.cumsum((weights / (words.sum(0) - own + beta.sum()))[order])
            topic[token] = order[np.searchsorted(running, uniforms[token] * running[-1])]
    return topic, *tables(doc, word, topic, counts.shape)


@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_a_pass_is_four_rounds_of_the_conditional(form, each_layout, float64, monkeypatch):
    for name in "BLOCK_FLOATS", "CPU_BLOCK_FLOATS":
        monkeypatch.setattr(f"ppl_topics.kernels.tokens.{name}", 50 * TOPICS)
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.linspace(0, 2, 30)[:, None] ** 2, (30, 25))
    counts[:, 3] = 0
    a, b = (to_device(rng.gamma(0.2, 1, (rows, TOPICS)) + 1e-3) for rows in counts.shape)
    alpha, beta = rng.uniform(0.01, 0.3, TOPICS), rng.uniform(1e-6, 0.1, 25)
    tokens = in_form(pt.Placement(sp.csr_matrix(counts), TOPICS), form)
    first, second = rng.random((2, counts.sum()))

    @jax.jit
    def both(tokens, alpha, beta):
        before = assign_topics(tokens, a, b, to_device(first))
        return before, resample_topics(tokens, before, alpha, beta, to_device(second), at_once=True)

    before, after = both(tokens, alpha, beta)
    wanted = four_rounds(counts, before.topic, alpha, beta, second)
    assert (wanted[0] != before.topic).mean() > 0.2
    for found, right in zip(after, (*wanted, wanted[2].sum(0)), strict=True):
        assert_array_equal(np.asarray(found), right)


@pytest.mark.parametrize("num_topics", [3, 300])
def test_under_jax_no_loop_s_length_depends_on_the_documents(num_topics, monkeypatch):
    use_layout("blocked", monkeypatch)

    def lengths_of_loops(counts):
        def first_pass(tokens, a, b):
            uniforms = tokens.uniforms(jax.random.key(0))
            drawn = assign_topics(tokens, a, b, uniforms)
            return resample_topics(tokens, drawn, a[0], b[:, 0], uniforms, at_once=True)

        tokens = pt.Placement(sp.csr_matrix(counts), num_topics).tokens
        weights = (np.ones((rows, num_topics), np.float32) for rows in counts.shape)
        program = str(jax.make_jaxpr(first_pass)(tokens, *weights))
        assert "while[" not in program
        return sorted(map(int, re.findall(r"\blength=(\d+)", program)))

    titles = np.eye(40, dtype=int)
    assert lengths_of_loops(titles) == lengths_of_loops(np.r_[titles, 99 * titles[:1] + 99])
    assert max(lengths_of_loops(titles)) == 4


def titles():
    return planted(200, 60, 5, 5).corpus


def test_the_samples_of_many_topics_follow_the_tokens_and_survive_a_file(tmp_path):
    method, corpus = pt.ParallelGibbs(burn_in=2, thin=1, num_draws=30), titles()
    fit = pt.fit(pt.LDA(200), corpus, method)
    assert fit.settings["start"] == "'random'"
    stored = jax.tree.leaves((fit.posterior.doc_counts, fit.posterior.word_counts))
    assert sum(array.nbytes for array in stored) < 11 * 30 * corpus.num_tokens

    fit.save(tmp_path / "model.npz")
    gamma, rho = pt.load(tmp_path / "model.npz").posterior.dirichlets()
    assert_allclose(fit.doc_topic, reference.normalise(gamma).mean(0), rtol=1e-4)
    assert_allclose(fit.topic_word, reference.normalise(rho).mean(0), rtol=1e-4)
    counts = gamma[-1] - fit.model.alpha, rho[-1] - fit.model.beta
    wanted = reference.log_joint(*counts, fit.model.alpha, fit.model.beta)
    assert fit.history.objective[-1] == pytest.approx(wanted, rel=1e-5)


def test_repeated_titles_do_not_drive_the_alpha_of_many_topics_to_zero():
    copies, method = sp.vstack([titles().counts[:60]] * 8), pt.ParallelGibbs(num_draws=1)
    left_out, free = (
        pt.fit(pt.LDA(500, x), copies, method) for x in (None, pt.Learned(initial=0.005))
    )
    assert left_out.model.alpha.sum() > 0.49 > 2 * free.model.alpha.sum()


def test_sparse_tables_give_the_fit_of_dense_ones(float64, monkeypatch):
    def fitted():
        method = pt.ParallelGibbs(burn_in=3, thin=1, num_draws=4, chains=2)
        return pt.fit(pt.LDA(60), titles(), method, start="random", max_steps=9)

    sparse = fitted()
    monkeypatch.setattr("ppl_topics.kernels.tokens.STORED_SPARSELY", np.inf)
    dense = fitted()
    assert isinstance(sparse.posterior.doc_counts, SparseCounts)
    assert isinstance(dense.posterior.doc_counts, np.ndarray)
    assert sparse.posterior.averaged_chains == dense.posterior.averaged_chains
    assert_allclose(sparse.topic_word, dense.topic_word)
    for read in GibbsSamples.dirichlets, lambda posterior: posterior.draw(2):
        for ours, theirs in zip(read(sparse.posterior), read(dense.posterior), strict=True):
            assert_allclose(ours, theirs)
