import json

import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.experiments.selection import Selection, next_size
from ppl_topics.report.experiment_plots import plot_selection
from ppl_topics.results.scored_run import ScoredRun
from tests.corpora import planted, small


def made_up(*pairs):
    """A selection from pairs of K and the loss per token of each of 100 test documents."""
    runs = []
    for size, loss in pairs:
        losses = np.broadcast_to(loss, 100)
        scores = {"measures": {"perplexity": np.exp(losses.mean())}, "log_likelihood": -50 * losses}
        runs.append(ScoredRun(f"K = {size}", "", "", size, 0, {}, **scores))
    return Selection({"split": {"scored_tokens": 5000}}, runs)


@pytest.fixture(scope="module")
def five():
    return pt.select(pt.PLSA, planted().corpus, [2, 4, 5, 6, 40], seeds=2)


def test_perplexity_falls_until_the_planted_five_topics(five):
    two, four, right, six, forty = five.to_frame()["perplexity"]
    assert two > four > 1.03 * right
    assert min(six, forty) > 0.995 * right
    assert (five.num_topics, five.model) == (5, pt.PLSA(5))
    assert json.loads(json.dumps(five.to_dict()))["recommended"]["num_topics"] == 5
    assert "Recommended: K = 5" in repr(five)


@pytest.mark.slow
def test_it_finds_twelve_planted_topics_with_learned_priors():
    corpus = planted(400, 300, 12, 100, 0.1, 0.05).corpus
    assert pt.select(pt.LDA, corpus, [10, 12, 14], max_steps=20).num_topics == 12


def test_the_plot_marks_the_recommendation(five):
    *_, line, mark = plot_selection(five).axes[0].lines
    assert list(line.get_xdata()) == [2, 4, 5, 6, 40]
    assert mark.get_xydata().tolist() == [line.get_xydata()[2].tolist()]


def test_the_plot_has_coherence_and_stability_beside_perplexity(five):
    for axes, name in zip(plot_selection(five).axes[1:], ("coherence", "stability"), strict=True):
        assert name in axes.get_ylabel().lower()
        assert axes.lines[-2].get_ydata() == pytest.approx(five.to_frame()[name])


def test_the_rule():
    noise = np.tile([0.3, -0.3], 50)
    assert made_up((4, 4.1), (5, 4.004), (9, 4)).num_topics == 5  # a negligible gain
    assert made_up((4, 4.1), (5, 4.02), (9, 4)).num_topics == 9  # a small, certain gain
    assert made_up((4, 4.1), (5, 4.02 + noise), (9, 4)).num_topics == 5  # an uncertain one
    assert made_up((4, 4.1), (5, 4.3), (5, 4), (9, 4)).num_topics == 5  # one seed is stuck


@pytest.mark.parametrize("wanted", [1, 2, 3, 5, 8, 12, 17, 50, 128])
def test_the_search_closes_in_on_any_k(wanted):
    tried = [2]
    while True:
        losses = [(size, 4 + 0.1 * max(wanted - size, 0)) for size in tried]
        chosen = made_up(*losses).num_topics
        if (size := next_size(tried, chosen, 128)) is None:
            break
        assert size not in tried
        tried.append(size)
    assert wanted <= chosen <= (wanted if wanted < 20 else 1.1 * wanted)
    assert len(tried) <= 12


def test_without_a_grid_it_searches_and_can_be_reopened(tmp_path, monkeypatch):
    monkeypatch.setattr("ppl_topics.experiments.selection.LARGEST_SEARCHED", 6)
    found = pt.select(pt.PLSA, planted().corpus, seeds=2, store=tmp_path)
    assert found.to_frame()["num_topics"].tolist() == [2, 4, 5, 6]
    assert found.num_topics == 5
    assert pt.Comparison.load(tmp_path).to_dict() == found.to_dict()


def test_it_chooses_among_priors():
    found = pt.select(pt.LDA(9, alpha=0.3), small(), [3], beta=[50, 0.1], seeds=1, test_share=0.1)
    assert list(found.by_priors()) == ["beta = 50.0", "beta = 0.1"]
    assert found.model == pt.LDA(3, 0.3, 0.1)


def test_with_no_finished_run_there_is_no_recommendation(monkeypatch):
    monkeypatch.setattr("ppl_topics.experiments.experiment.fit", lambda *_, **__: 1 / 0)
    found = pt.select(pt.PLSA, small())
    assert found.to_dict()["recommended"] is None
    with pytest.raises(pt.InputError, match=r"no run finished.*ZeroDivisionError"):
        _ = found.num_topics


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (pt.LDA, {"num_topics": []}, "empty"),
        (pt.LDA, {"num_topics": [3, 0]}, "num_topics"),
        (pt.LDA, {"alpha": [0.1, -1]}, "alpha"),
        (pt.LDA, {"method": "em"}, "EM fits PLSA"),
        (pt.LDA(2, [1, 2]), {"num_topics": [2, 3]}, "3 topics"),
        (pt.PLSA, {"beta": [0.1]}, "no prior of PLSA"),
        ("lda", {}, "expected a model"),
    ],
)
def test_bad_input_names_its_cause(model, options, cause):
    with pytest.raises(pt.InputError, match=cause):
        pt.select(model, small(), **options)
