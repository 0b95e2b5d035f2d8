import json
import shutil

import jax
import numpy as np
import pytest
from scipy import stats

import ppl_topics as pt
from ppl_topics.results.scored_run import MEASURES, ScoredRun
from tests.corpora import small
from tests.released import cases
from tests.released.test_files import SAVED

SHORT = {"max_steps": 12, "tol": 0}


def simulated(rng, gaps, seeds=3, docs=60, of_seeds=0.003, of_docs=0.02, kind=pt.Comparison):
    """Candidates whose true losses per token are ``gaps`` apart, with both kinds of noise."""
    tokens = np.ceil(rng.lognormal(3.5, 0.8, docs))
    difficulty, runs = rng.normal(7, 0.5, docs), []
    for size, gap in enumerate(gaps, 2):
        num_topics = size if kind is pt.Selection else 2
        liking = rng.normal(gap, of_docs, docs)
        for seed in range(seeds):
            noise = rng.normal(0, of_seeds) + rng.normal(0, 0.05, docs) / np.sqrt(tokens)
            losses = tokens * (difficulty + liking + noise)
            measures = dict.fromkeys(MEASURES, 1.0)
            measures["perplexity"] = np.exp(losses.sum() / tokens.sum())
            found = {"measures": measures, "log_likelihood": -losses, "topic_word": np.eye(2)}
            runs.append(ScoredRun(f"K = {size}", "", "", num_topics, seed, {}, **found))
    return kind({"split": {"scored_tokens": tokens.sum()}}, runs, tokens=tokens)


@pytest.mark.parametrize(
    "noise",
    [
        {},
        {"seeds": 2},
        {"of_docs": 0},
        {"of_seeds": 0},
        {"of_seeds": 0, "seeds": 6, "docs": 8},
        {"of_docs": 0, "kind": pt.Selection},
    ],
)
@pytest.mark.parametrize("num_methods", [pytest.param(2, marks=pytest.mark.slow), 4])
def test_equally_good_candidates_seldom_have_a_winner(num_methods, noise):
    rng = np.random.default_rng(0)
    named = sum(bool(simulated(rng, [0] * num_methods, **noise).winner) for _ in range(200))
    assert named <= 20


def test_a_real_difference_is_found_and_its_interval_covers_it():
    rng = np.random.default_rng(0)
    results = [simulated(rng, [0.03, 0]) for _ in range(100)]
    assert sum(result.winner == "K = 3" for result in results) >= 90
    truths = [np.expm1(0.03) * result.summary[1]["perplexity"] for result in results]
    gaps = [result.differences[0] for result in results]
    assert sum(gap.low < truth < gap.high for gap, truth in zip(gaps, truths, strict=True)) >= 93
    assert results[0].conclusion().startswith("K = 3 predicts best, clearly ahead of K = 2 (+")


def test_the_margin_is_student_s_where_one_noise_rules():
    result = simulated(
        np.random.default_rng(0), [1, 0], seeds=5, of_seeds=0.2, of_docs=0, docs=9999
    )
    ours, theirs = result.to_frame("runs")["perplexity"].to_numpy().reshape(2, 5)
    wanted = stats.ttest_rel(ours, theirs).confidence_interval()
    assert result.differences[0][2:] == pytest.approx(wanted, rel=1e-2)

    rng = np.random.default_rng(0)
    result = simulated(rng, [0.3, 0], seeds=5, of_seeds=0, of_docs=0.3, docs=500)
    scores = np.array([run.log_likelihood for run in result.runs])
    weights = rng.multinomial(500, np.full(500, 1 / 500), 2000).T
    redrawn = np.exp(-scores @ weights / (result.tokens @ weights)).reshape(2, 5, -1).mean(1)
    _, _, low, high = result.differences[0]
    assert high - low == pytest.approx(2 * 1.96 * (redrawn[0] - redrawn[1]).std(), rel=0.1)


def test_runs_with_different_k_are_not_paired_by_seed():
    noise = {"seeds": 5, "of_seeds": 0.2, "of_docs": 0, "docs": 9999}
    result = simulated(np.random.default_rng(0), [1, 0], kind=pt.Selection, **noise)
    ours, theirs = result.to_frame("runs")["perplexity"].to_numpy().reshape(2, 5)
    wanted = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    assert result.differences[0][2:] == pytest.approx(wanted, rel=1e-2)


def test_more_candidates_widen_the_interval():
    two, four = (simulated(np.random.default_rng(0), gaps) for gaps in ([0, 1], [0, 1, 1, 1]))
    assert two.differences[1].difference == four.differences[1].difference
    assert four.differences[1].low < two.differences[1].low


@pytest.mark.parametrize(
    ("sizes", "unknown"), [({"seeds": 1}, "between seeds"), ({"docs": 1}, "between documents")]
)
def test_unknown_noise_names_no_winner_and_says_so(sizes, unknown):
    result = simulated(np.random.default_rng(0), [1, 0], **sizes)
    assert (result.best, result.winner) == ("K = 3", None)
    assert f"the noise {unknown} is unknown" in result.conclusion()
    assert result.to_frame("differences").loc[0, ["low", "high"]].tolist() == [-np.inf, np.inf]
    json.dumps(result.to_dict(), allow_nan=False)


def test_only_the_seeds_that_both_finished_are_paired():
    whole = simulated(np.random.default_rng(0), [1, 0], seeds=4)
    lacking = pt.Comparison(whole.setup, whole.runs[1:], tokens=whole.tokens)
    paired = pt.Comparison(whole.setup, whole.runs[1:4] + whole.runs[5:], tokens=whole.tokens)
    assert lacking.differences == paired.differences != whole.differences


def test_select_judges_the_neighbours_of_its_choice():
    result = simulated(np.random.default_rng(0), [0.9, 0.3, 0, 0, 0.1], kind=pt.Selection)
    conclusion = result.conclusion()
    assert (result.num_topics, result.winner) == (4, None)
    assert f"{result.differences[1]} is clearly worse" in conclusion
    assert "no clear difference from K = 5 (" in conclusion
    assert "K = 2" not in conclusion
    of_best, of_means = conclusion.split("In the mean over all runs")
    assert "judged by its best run" in of_best and "interval" not in of_best
    assert "best run" not in of_means


def test_two_copies_of_one_method_tie(tmp_path):
    result = pt.compare(pt.PLSA(3), small(), ["em", "em"], seeds=2, store=tmp_path, **SHORT)
    frame = result.to_frame("differences")
    assert list(frame) == ["name", "difference", "low", "high"]
    assert frame["difference"].tolist() == [0, 0]
    assert frame["low"][1] < 0 < frame["high"][1]
    assert result.winner is None
    assert "No clear difference between EM and EM #2" in repr(result)
    assert pt.Comparison.load(tmp_path).differences == result.differences


def test_the_score_is_chosen_named_and_stored_apart(tmp_path):
    lda, options = pt.LDA(3, 0.3, 0.1), SHORT | {"seeds": 1, "store": tmp_path}
    by_em = pt.compare(lda, small(), ["em", "variational-em"], fold_in="em", **options)
    result = pt.compare(lda, small(), ["em", "variational-em"], **options)
    train, test = pt.metrics.split(small())
    wanted = [
        pt.metrics.perplexity(pt.fit(model, train, start="annealed", **SHORT), test, alpha=alpha)
        for model, alpha in ((pt.PLSA(3), 0.1), (lda, 0.3))
    ]
    assert result.to_frame()["perplexity"].tolist() == pytest.approx(wanted)
    assert "folded in by smoothed EM" in repr(by_em)
    assert "folded in by sampling" in repr(result)
    assert "for want of its own: PLSA, EM.\n" in repr(result)


def test_an_old_store_says_what_it_cannot_tell_until_it_is_run_again(tmp_path):
    store = shutil.copytree(SAVED / "comparison", tmp_path / "store")
    assert pt.Comparison.load(store).winner is None
    assert "this store lacks their lengths" in repr(pt.Comparison.load(store))
    train, test = cases.earlier_split()
    pt.compare(pt.LDA(3), train, test=test, store=store, **cases.COMPARISON)
    assert all(one.is_bounded for one in pt.Comparison.load(store).differences)


class Twin(pt.EM):
    """EM from another random start than the one that it is given."""

    offset: int = pt.static(default=0)

    def init(self, model, data, start, key):
        keys = jax.random.split(jax.random.fold_in(key, self.offset))
        doc_topic, word_topic = (
            jax.random.dirichlet(one, np.ones(model.num_topics), (size,))
            for one, size in zip(keys, (data.num_docs, data.num_words), strict=True)
        )
        expected = pt.sweep(data, doc_topic, word_topic)
        return super().init(model, data, start._replace(expected=expected), key)
