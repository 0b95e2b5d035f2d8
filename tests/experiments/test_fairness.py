"""With no option set, methods get the same start, work and score, and enough seeds."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.training import budgets
from tests.corpora import planted, small
from tests.experiments.test_differences import Twin

LDA = pt.LDA(3, 0.3, 0.1)


@pytest.fixture(scope="module")
def default():
    return pt.compare(LDA, small(), ["variational-em", "gibbs", "online-vb"])


def test_the_default_score_is_the_neutral_one_wherever_it_applies(default):
    fit, counts = pt.fit(LDA, small()), small().counts
    score, topics = pt.metrics.perplexity, fit.topic_word
    assert score(fit, small()) == score(fit, small(), fold_in="sampled")
    assert score(fit, small()) != score(fit, small(), fold_in="em")
    assert score(topics, counts) == score(topics, counts, fold_in="sampled", alpha=0.1)
    assert score(fit, counts / 3) == score(fit, counts / 3, fold_in="em")
    assert pt.metrics.completion(fit, counts / 3).fold_in == "em"
    assert default.fold_in == pt.select(LDA, small(), [3], seeds=1).fold_in == "sampled"


def test_methods_share_a_start_that_is_no_samplers_and_do_equal_work(default):
    frame = default.to_frame()
    assert set(frame["start"]) == {"annealed"}
    assert frame["passes"].tolist() == pytest.approx([500] * 3, abs=11)
    train, test = pt.metrics.split(small())
    alone = pt.fit(LDA, train, start="annealed", passes=500)
    assert default.runs[0].perplexity == pt.metrics.perplexity(alone, test)
    assert "Model: LDA; K: 3; start: annealed; budget: 500 passes" in repr(default)
    legend = pt.report.plot_comparison(default).legends[0]
    assert "annealed start" in legend.texts[-1].get_text()


def test_starts_that_differ_are_named_in_tables_and_legends_and_so_is_unequal_work():
    methods = ["variational-em", "online-vb"]
    result = pt.compare(LDA, small(), methods, seeds=2, start="auto", max_steps=2)
    assert result.to_frame("paper")["Start"].tolist() == ["sampled", "annealed"]
    labels = [text.get_text() for text in pt.report.plot_comparison(result).legends[0].texts]
    assert labels[:2] == ["VariationalEM (sampled start)", "OnlineVB (annealed start)"]
    assert result.conditions()["budget"] == "at most 2 steps"


class Searching(pt.EM):
    """It decides for itself how many passes to make, as NUTS does."""

    def describe(self, model, corpus):
        return super().describe(model, corpus)._replace(passes_vary=True)

    def tuned(self, state):
        return {"extra_passes": 9000}


def test_a_method_that_cannot_keep_to_the_budget_runs_but_does_not_win():
    methods = [Searching(0.1, 0.1), pt.EM(50.0, 50.0)]
    result = pt.compare(pt.PLSA(5), planted().corpus, methods)
    assert result.rivals[0].verdict == "worse"
    assert (result.best, result.winner) == (result.summary[0]["name"], None)
    assert "but not at equal work" in result.conclusion()
    assert "Could not keep to the budget: Searching" in repr(result)


def test_more_work_or_failed_runs_make_no_winner_in_any_case(scripted):
    result = scripted([0, 1], {"x": planted().corpus, "y": small()}, passes=np.inf, test_share=0.5)

    def with_first(**changes):
        runs = ([replace(x.runs[0], **changes), *x.runs[1:]] for x in result.cases)
        return result.of([replace(x, runs=y) for x, y in zip(result.cases, runs, strict=True)], {})

    longer = with_first(measures=result.runs[0].measures | {"passes": 99.0})
    assert (result.winner, longer.winner, longer.overall()[0]["wins"]) == ("a", None, 0)
    failing = with_first(error="no good")
    assert failing.winner is None
    assert "Runs that failed are left out: a, 2 of 6" in failing.to_frame("paper").attrs["note"]


def test_a_budget_of_seconds_is_fitted_to_the_shared_start_once(monkeypatch):
    sweeps = iter(range(5, 99))
    monkeypatch.setattr(budgets, "_resized", lambda *_: pt.AnnealedStart(next(sweeps)))
    monkeypatch.setattr(budgets, "_costs", lambda *_: (0, 0.5))
    result = pt.compare(pt.PLSA(3), small(), ["em", "em:doc_smoothing=1"], 2, seconds=1)
    assert {run.settings["fitted_start"] for run in result.runs} == {"AnnealedStart(sweeps=5)"}


@pytest.mark.filterwarnings("ignore::ppl_topics.InputWarning")
def test_copies_do_not_make_select_choose_too_many_topics():
    corpus = pt.read_corpus(Path(__file__).parents[1] / "readers/inputs/duplicates.csv")
    choice = pt.select(pt.LDA, corpus, [2, 12])
    assert choice.num_topics == 2
    assert "140 further copies" in repr(choice)


def test_a_group_is_held_out_whole_and_counts_as_one_document(scripted):
    corpus = planted().corpus.with_metadata({"speech": np.arange(270) // 9})
    result = scripted([0, 1], corpus, split_by="speech")
    assert result.tokens == pytest.approx([900] * 3, abs=20)
    assert "27 others (split by speech)" in repr(result)
    assert "split_by='speech'" in result.code["result"].text
    train, test = pt.metrics.split(corpus, by="speech")
    assert scripted([0, 1], train, split_by="speech", test=test).differences == result.differences


def test_a_test_of_your_own_that_copies_training_documents_is_pointed_out(scripted):
    with pytest.warns(pt.InputWarning, match="4 of the 4 test documents are copies"):
        scripted([0, 1], small(), test=small().subset(slice(4)))


def test_seeds_are_added_only_while_they_may_settle_something(scripted):
    def seeds(gaps, **noise):
        return scripted(gaps, planted().corpus, **noise).setup["seeds"]

    assert seeds([0, 1]) == [0, 1, 2]
    assert seeds([0, 0]) == list(range(10))
    assert len(seeds([0, 0], of_seeds=1e-4, of_docs=0.1)) == 3
    assert seeds([0, 0], seeds=4) == [0, 1, 2, 3]


def test_six_noisy_methods_are_told_apart_where_three_seeds_fail(scripted):
    options = {"gaps": np.log([300, 380, 400, 410, 420, 440]) - 7, "of_seeds": 0.06}
    found = [scripted(corpus=small(), trial=n, test_share=0.5, **options) for n in range(10)]
    with_three = [scripted(corpus=small(), trial=n, seeds=3, **options) for n in range(10)]
    assert [result.winner for result in found] == ["a"] * 10
    assert not any(result.winner for result in with_three)


@pytest.mark.parametrize("noise", [{}, {"of_docs": 0.03}])
def test_adding_seeds_does_not_inflate_false_winners(scripted, noise):
    results = [scripted([0, 0], planted().corpus, trial=n, **noise) for n in range(100)]
    assert sum(result.winner is not None for result in results) <= 10


def test_without_a_winner_it_says_what_would_settle_it(scripted):
    corpus, options = planted().corpus, {"of_seeds": 0.02, "trial": 1}
    result = scripted([0, 0.012, 1], corpus, **options)
    assert "Clearly worse: c." in result.conclusion()
    needed = int(re.search(r"\(seeds=(\d+)\)", result.conclusion())[1])
    gap, runs = result.rivals[0].difference, result.to_frame("runs").groupby("name")["perplexity"]
    spread = np.std(runs.get_group("b").to_numpy() - runs.get_group("a").to_numpy(), ddof=1)
    assert needed == pytest.approx((2.3 * spread / gap) ** 2, rel=0.15, abs=2)

    assert "times as many test documents" in scripted([0, 0], corpus, of_docs=0.2).conclusion()
    assert "no practical study" in scripted([0, 0], corpus, of_seeds=0).conclusion()


def test_a_fit_whose_held_out_score_worsens_is_not_told_to_run_longer():
    sparse = planted(60, 200, 5, 12).corpus
    options = {"seeds": 1, "max_steps": 20, "start": "random", "test_share": 0.5}
    assert "try raising" in " ".join(
        pt.fit(pt.PLSA(5), sparse, max_steps=20, start="random").warnings
    )
    compared = pt.compare(pt.PLSA(5), sparse, "em", **options)
    for result in compared, pt.select(pt.PLSA, sparse, [5], **options):
        assert "held-out perplexity got worse" in " ".join(result.warnings)
        assert "try raising" not in " ".join(result.warnings)
    improving = pt.compare(pt.PLSA(5), planted().corpus, "em", **options | {"max_steps": 5})
    assert "try raising max_steps" in " ".join(improving.warnings)


@pytest.mark.slow
@pytest.mark.parametrize("num_methods", [2, 3])
def test_real_fits_of_equally_good_methods_seldom_have_a_winner(num_methods):
    twins, named, found = [Twin(offset=number) for number in range(num_methods)], 0, 0
    for trial in range(100):
        corpus = planted(seed=trial).corpus
        result = pt.compare(pt.PLSA(5), corpus, twins, split_seed=10 * trial)
        assert all(one.difference for one in result.rivals)
        named += result.winner is not None
        if trial < 10:
            found += pt.compare([pt.PLSA(3), pt.PLSA(5)], corpus, "em").winner is not None
    print(f"{named} winners in 100 comparisons of {num_methods}; {found} of 10 real ones found")
    assert named <= 10
    assert found >= 8
