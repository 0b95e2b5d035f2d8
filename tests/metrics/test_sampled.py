import re
from dataclasses import replace
from functools import partial
from itertools import product

import jax
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import gammaln, softmax

import ppl_topics as pt
from ppl_topics import kernels
from ppl_topics.kernels.arrays import blocks_of
from ppl_topics.kernels.sampled_fold_in import (
    ROUNDS,
    Block,
    Sampling,
    mean_counts,
    sampled_proportions,
)
from ppl_topics.metrics import completion, held_out, perplexity
from tests.corpora import planted, small

PHI = np.random.default_rng(0).dirichlet(np.full(30, 0.5), 3)


def exact_proportions(words, alpha):
    """The posterior mean, by summing over every assignment of topics."""
    assignments = np.array(list(product(range(3), repeat=len(words))), int)
    counts = (assignments[:, :, None] == np.arange(3)).sum(1)
    weights = softmax(np.log(PHI[assignments, words]).sum(1) + gammaln(counts + alpha).sum(1))
    return (weights @ counts + alpha) / (len(words) + alpha.sum())


def sampled(topics, documents, **options):
    return completion(topics, documents, fold_in="sampled", **options)


@pytest.fixture(scope="module")
def lda():
    return pt.fit(pt.LDA(3, [0.2, 0.5, 2.0], 0.1), small(), max_steps=5, start="random")


@pytest.mark.optimised
def test_it_is_the_exact_posterior_mean_under_each_document_s_alpha():
    rng = np.random.default_rng(1)
    documents = [rng.integers(30, size=length) for length in rng.integers(0, 7, 40)]
    observed = np.array([np.bincount(words, minlength=30) for words in documents])
    alpha, scored = rng.uniform(0.1, 1.5, (40, 3)), rng.poisson(0.2, (40, 30))
    theta = np.array([exact_proportions(*pair) for pair in zip(documents, alpha, strict=True)])
    exact = (scored * np.log(theta @ PHI)).sum(1)
    found = sampled(PHI, scored, observed=observed, alpha=alpha, steps=5000).log_likelihood
    np.testing.assert_allclose(found, exact, rtol=5e-3)
    by_em = completion(PHI, scored, observed=observed).log_likelihood
    assert not np.allclose(by_em, exact, rtol=5e-2)


@pytest.mark.optimised
def test_a_long_document_whose_tokens_are_drawn_in_rounds_has_nearly_the_exact_mean():
    """The posterior of two topics' proportion is a curve, which is integrated on a grid."""
    rng, alpha, grid = np.random.default_rng(2), 1.0, (np.arange(4000) + 0.5) / 4000
    counts = rng.multinomial(5 * ROUNDS, rng.dirichlet([0.3, 0.3], 20) @ PHI[:2])
    exact = softmax(counts @ np.log(np.c_[grid, 1 - grid] @ PHI[:2]).T, 1) @ grid
    chains = Sampling(np.arange(20, dtype=np.uint32), 50, 2000)
    found = sampled_proportions(sp.csr_matrix(counts), PHI[:2], np.full((20, 2), alpha), chains)
    np.testing.assert_allclose(found[:, 0], exact, atol=0.004)


def test_under_jax_no_loop_s_length_depends_on_the_documents():
    def lengths_of_loops(counts):
        block = Block.of(counts, np.arange(counts.shape[0], dtype=np.uint32))
        kernel = partial(mean_counts, burn_in=3, draws=4, kernels="jax")
        program = str(jax.make_jaxpr(kernel)(block, PHI.T, np.ones((len(block.keys), 3))))
        assert "while[" not in program
        return sorted(map(int, re.findall(r"\blength=(\d+)", program)))

    counts = small().counts
    book = sp.vstack([counts[0] * 500, *[counts] * 9], "csr")
    assert lengths_of_loops(counts) == lengths_of_loops(book) == [7, ROUNDS]


@pytest.mark.parametrize("fold_in", ["em", "sampled"])
def test_blocks_of_documents_change_no_score(fold_in, monkeypatch):
    def scores():
        alpha = np.random.default_rng(0).uniform(0.1, 9, (24, 3)) if fold_in == "sampled" else 0.3
        return completion(PHI, small().counts, alpha=alpha, fold_in=fold_in).log_likelihood

    whole = scores()
    for module, most in (held_out, 50), (kernels.fold_in, 20), (kernels.sampled_fold_in, 20):
        monkeypatch.setattr(module, "blocks_of", partial(blocks_of, most=most))
    np.testing.assert_allclose(scores(), whole, rtol=1e-6)


def test_a_fit_is_scored_under_its_own_alpha_unless_one_is_given(lda):
    own = perplexity(lda, small(), fold_in="sampled")
    assert own == sampled(lda.topic_word, small(), train=small(), alpha=[0.2, 0.5, 2.0]).perplexity
    given = sampled(lda, small(), alpha=0.1).perplexity
    assert given == sampled(lda.topic_word, small(), train=small(), alpha=0.1).perplexity != own


def test_the_true_alpha_scores_best():
    corpus, _, topics = planted(300, 30, 3, 12, alpha=0.3)
    low, true, high = (sampled(topics, corpus, alpha=one).perplexity for one in (0.01, 0.3, 5))
    assert true < min(low, high)


def test_both_halves_take_their_document_s_row_whatever_the_others_are():
    counts = sp.vstack([small().counts, small().counts[:20] * 3]).tocsr()
    alpha = np.random.default_rng(0).uniform(0.1, 9, (44, 3))
    together = sampled(PHI, counts, alpha=alpha).log_likelihood
    alone = [sampled(PHI, counts[doc], alpha=alpha[doc]).log_likelihood[0] for doc in (0, 7, 43)]
    np.testing.assert_allclose(together[[0, 7, 43]], alone, rtol=1e-6)


def test_the_seed_changes_the_draws():
    halves = {"documents": small().counts, "observed": small().counts[::-1], "alpha": 0.3}
    first, second = (sampled(PHI, seed=seed, **halves).perplexity for seed in (0, 1))
    assert first != second
    assert first == pytest.approx(second, rel=0.01)


def test_a_model_that_is_no_mixture_is_refused(lda):
    other = replace(lda, prediction=replace(lda.prediction, is_mixture=False, needs_program=True))
    with pytest.raises(pt.InputError, match="no mixture of its topics"):
        sampled(other, small(), alpha=0.1)


def test_plsa_needs_an_alpha():
    plsa = pt.fit(pt.PLSA(3), small())
    with pytest.raises(pt.InputError, match=r"PLSA has none.*give alpha="):
        sampled(plsa, small())
    assert sampled(plsa, small(), alpha=0.3).perplexity < 30


@pytest.mark.parametrize(
    ("documents", "options", "cause"),
    [
        (small(), {}, "a matrix of topics has none"),
        (small(), {"alpha": np.ones((23, 3))}, "each of the 24 documents"),
        (small(), {"alpha": [1, 0, 1]}, "positive"),
        (small().counts * 0.5, {"alpha": 1}, "whole tokens"),
        (small().counts * 10**7, {"alpha": 1}, "for fold_in='sampled' the limit is 100,000"),
        (small(), {"fold_in": "gibbs"}, "'em' or 'sampled'"),
    ],
)
def test_it_is_refused_where_it_cannot_apply(documents, options, cause):
    with pytest.raises(pt.InputError, match=cause):
        perplexity(PHI, documents, **{"fold_in": "sampled"} | options)
