"""The sampled start: when it stops, and the priors that it chooses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ppl_topics as pt
from tests.corpora import planted, small

OPEN = pt.Learned(bounds=(1e-4, 100)), pt.Learned(symmetric=True, bounds=(1e-3, 10))


def hard():
    """Short texts on overlapping topics, where mean field's own α is far too low."""
    return planted(1500, 300, 12, 12, alpha=0.1, beta=0.1)


def passes_of_start(corpus, num_topics, start="auto"):
    return pt.fit(pt.LDA(num_topics), corpus, start=start, max_steps=1).history.passes[0] - 204


def test_it_stops_once_the_chain_has_settled():
    assert passes_of_start(small(), 3) < passes_of_start(hard().corpus, 12) <= 960
    assert passes_of_start(small(), 3, pt.SampledStart(passes=77)) == 77


def test_left_out_priors_are_chosen_once_and_predict_better_than_newton_s():
    train, test = pt.metrics.split(hard().corpus, 0.3)
    seen = []
    fit = pt.fit(pt.LDA(12), train, callback=seen.append, callback_at=[1])
    assert_array_equal(seen[0].model.alpha, fit.model.alpha)
    assert_array_equal(seen[0].model.beta, fit.model.beta)
    assert fit.settings["chosen"] == ["alpha", "beta"]
    assert 0.07 < fit.model.alpha.mean() < 0.2

    newton = pt.fit(pt.LDA(12, *OPEN), train)
    assert "chosen" not in newton.settings
    ours, theirs = (pt.metrics.perplexity(x, test, fold_in="sampled") for x in (fit, newton))
    assert ours < theirs


def test_alpha_gains_the_counts_that_are_under_half_a_token():
    class Peek(pt.SampledStart):
        def build(self, context):
            point, passes = super().build(context)
            points.append(point)
            return point, passes

    points, corpus = [], small()
    for model in pt.LDA(3, OPEN[0]), pt.LDA(3):
        pt.fit(model, corpus, start=Peek(30), max_steps=1)
    alpha, chosen = (np.asarray(point.priors[0], float) for point in points)
    counts = np.asarray(points[0].doc_topic) * (corpus.doc_lengths[:, None] + alpha.sum()) - alpha
    assert (chosen > alpha + 0.01).any()
    assert_allclose(chosen - alpha, (counts * (counts < 0.5)).mean(0), atol=1e-4)


def test_chosen_priors_outlast_more_steps_an_update_and_a_file(tmp_path):
    fit = pt.fit(pt.LDA(3), small())
    fit.save(tmp_path / "model.npz")
    opened = pt.load(tmp_path / "model.npz")
    for later in pt.fit(pt.LDA(3), small(), start=opened), pt.update(opened, small()):
        assert_allclose(later.model.alpha, fit.model.alpha, rtol=1e-6)
        assert_allclose(later.model.beta, fit.model.beta, rtol=1e-6)


@pytest.mark.parametrize("options", [{"start": "annealed"}, {"passes": 12}])
def test_without_a_sampler_left_out_priors_take_newton_s_step(options):
    fit = pt.fit(pt.LDA(3), small(), **options)
    assert "chosen" not in fit.settings
    assert fit.settings["learned"] == {"alpha": "vector", "beta": "symmetric"}
