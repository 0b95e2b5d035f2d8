"""The annealed start's algebra against dense NumPy, on one device and on four."""

import itertools

import jax
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import ppl_topics as pt
from ppl_topics.kernels.critical_tau import power_step
from ppl_topics.kernels.extrapolation import carry_on_cheaply
from ppl_topics.runtime.clock import Clock
from ppl_topics.starts.annealed import anneal
from ppl_topics.starts.merging import cheapest_merger
from ppl_topics.training.plan import resolve
from tests.corpora import planted


def scaled(counts):
    return counts / np.sqrt(np.outer(counts.sum(1), counts.sum(0)).clip(1e-9))


def test_a_power_step_is_a_plain_product(each_platform):
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.8, (9, 70)) * rng.choice([0.5, 1], (9, 70))
    counts[1], counts[:, 1] = 0, 0
    directions, rotation = (rng.normal(size=(rows, 5)).astype("f") for rows in (70, 5))
    data = pt.Placement(sp.csr_matrix(counts), 5).laid_out
    found, products = jax.jit(power_step)(data, directions, rotation)
    wanted = scaled(counts).T @ scaled(counts) @ directions @ rotation
    assert_allclose(found, wanted, atol=1e-5)
    assert_allclose(products, wanted.T @ wanted, atol=1e-4)


@pytest.mark.parametrize("num_docs", [6, 60], ids=["of low rank", "of full rank"])
def test_the_critical_tau_follows_the_singular_value(num_docs):
    counts = planted(num_docs, 40, 4, 50).corpus.counts
    sigma = np.linalg.svd(scaled(counts.toarray()), compute_uv=False)[3]
    assert 0.61 < 1 / (1 + sigma) < 0.89  # or the range would decide
    assert pt.Placement(counts, 4).critical_tau == pytest.approx(1 / (1 + sigma), abs=0.002)


def test_cheap_momentum_is_nearly_a_power_of_the_ratio():
    ratio = np.geomspace(0.1, 10, 41)
    for weight in 0, 0.5, 0.9:
        wanted = 3 * ratio * ratio.clip(0.5, 2) ** weight
        assert_allclose(carry_on_cheaply(3 * ratio, 3.0, weight), wanted, rtol=0.02)


def test_merges_are_the_cheapest_by_the_exact_distances():
    rng = np.random.default_rng(0)
    subjects = [0, 1, 0, 2, 3, 1, 0, 4]
    docs, words = (
        rng.gamma(0.3, size=(rows, 5))[:, subjects] * rng.uniform(0.5, 1.5, (rows, 8))
        for rows in (50, 80)
    )
    words *= docs.sum(0) / words.sum(0)

    def cost(pair):
        distances = 1
        for table in docs, words:
            first, second = (table[:, group].sum(1) for group in pair)
            distances *= 1 - np.sqrt(first / first.sum() * second / second.sum()).sum()
        return distances / (1 / first.sum() + 1 / second.sum())

    groups = [[topic] for topic in range(8)]
    while len(groups) > 4:  # The last merge joins two subjects.
        first, second = min(itertools.combinations(groups, 2), key=cost)
        first += groups.pop(groups.index(second))
    merger = cheapest_merger(*(np.sqrt(x).T @ np.sqrt(x) for x in (docs, words)), 4)
    assert [list(np.flatnonzero(group)) for group in merger.T] == list(map(sorted, groups))


def test_any_number_of_topics_anneals_alike_on_a_mesh_and_shows_progress():
    truth, found = planted(45, 40, 3, 60), []
    for mesh in None, jax.make_mesh((4,), ("a",), devices=jax.devices("cpu")):
        plan, shown = resolve(pt.LDA(12), truth.corpus, mesh=mesh), []
        placement, watchers = plan.place(), (Clock(), lambda *bar, shown=shown: shown.append(bar))
        placement.watch(*watchers)
        point = anneal(plan.start_context(placement, 0, *watchers)[0], 3, sweeps=30)
        found.append((placement.get_docs(point.doc_topic), placement.read(point.topic_word)))
        assert (shown[0], shown[-1]) == (("finding the critical τ", 1, 4), ("annealing", 30, 30))
    for alone, spread in zip(*found, strict=True):
        assert_allclose(spread, alone, atol=1e-4)
        assert_allclose(alone.sum(1), 1, rtol=1e-5)
    assert pt.metrics.match_topics(truth.topic_word, found[0][1]).distance.max() < 0.2
