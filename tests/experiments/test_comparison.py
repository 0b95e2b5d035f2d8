import json
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.experiments import experiment
from ppl_topics.experiments.candidates import pair_up
from tests.corpora import small

PLSA, LDA = pt.PLSA(3), pt.LDA(3, 0.3, 0.1)
SHORT = {"seeds": 2, "max_steps": 12, "tol": 0}


class Broken(pt.EM):
    def init(self, model, data, start, key):
        raise RuntimeError("no good\nat all")


def compare(methods=("em", "variational-em"), corpus=None, **options):
    return pt.compare(LDA, corpus or small(), methods, **SHORT | options)


@pytest.fixture(scope="module")
def result():
    return compare()


@pytest.fixture
def fits(monkeypatch):
    """The seeds that are fitted; Ctrl-C comes once there are ``fits.limit`` of them."""
    record = SimpleNamespace(seeds=[], limit=None)

    def fit(*arguments, **options):
        if len(record.seeds) == record.limit:
            raise KeyboardInterrupt
        record.seeds.append(options["seed"])
        return pt.fit(*arguments, **options)

    monkeypatch.setattr(experiment, "fit", fit)
    return record


def test_the_table_equals_fits_and_scores_made_one_by_one(result):
    train, test = pt.metrics.split(small())
    frame = result.to_frame()
    assert frame["name"].tolist() == ["PLSA, EM", "LDA, VariationalEM"]
    for model, row in zip((PLSA, LDA), frame.itertuples(), strict=True):
        fits = [
            pt.fit(model, train, seed=seed, start="annealed", max_steps=12, tol=0)
            for seed in (0, 1)
        ]
        perplexities = [pt.metrics.perplexity(fit, test) for fit in fits]
        assert row.perplexity == pytest.approx(np.mean(perplexities), rel=1e-12)
        assert row.perplexity_sd == pytest.approx(np.std(perplexities, ddof=1), rel=1e-9)
        coherences = [pt.metrics.coherence(fit, train) for fit in fits]
        assert row.coherence == pytest.approx(np.mean(coherences))
        assert row.stability == pytest.approx(1 - pt.metrics.topic_distance(*fits), abs=1e-3)
        passes = np.mean([fit.history.passes[-1] for fit in fits])
        assert (row.passes, row.runs, row.failed) == (passes, 2, 0)
    assert result.best == frame["name"][frame["perplexity"].idxmin()]


def test_a_curve_point_is_the_score_of_a_fit_that_stops_there(result):
    train, test = pt.metrics.split(small())
    curve = result.to_frame("curves").query("method == 'EM' and seed == 1").set_index("steps")
    assert curve.index.tolist() == [1, 2, 5, 10, 12]
    early = pt.fit(PLSA, train, seed=1, max_steps=5, tol=0)
    assert curve["perplexity"][5] == pt.metrics.perplexity(early, test)
    assert curve["seconds"].is_monotonic_increasing


def test_scoring_is_not_training_time_and_the_start_costs_all_the_same(monkeypatch):
    # A clock that moves only while scoring, and while a start is built.
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    score = pt.metrics.completion

    def slow_score(*arguments, **options):
        now[0] += 1000
        return score(*arguments, **options)

    class SlowStart(pt.RandomStart):
        def build(self, bench):
            with bench.clock.running():
                now[0] += 7
            return super().build(bench)

    monkeypatch.setattr(pt.metrics, "completion", slow_score)
    seconds = compare(start=SlowStart()).to_frame("runs")["seconds"]
    assert seconds.tolist() == pytest.approx([7] * 4)
    assert now[0] % 1000 == 2 * 7


def test_it_prints_and_becomes_json(result):
    saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert [run["seed"] for run in saved["runs"]] == [0, 1, 0, 1]
    assert saved["runs"][2]["settings"]["model"]["alpha"] == 0.3
    assert "jax" in saved["runs"][0]["settings"]["versions"]
    assert f"{saved['summary'][0]['perplexity']:.1f} ± " in repr(result)


def test_unseen_test_words_are_reported():
    test = pt.Corpus.from_counts([[4, 3]], [f"w{small().word_totals.argmax()}", "zebra"])
    scored = compare(["em"], pt.metrics.split(small()).train, test=test)
    assert scored.setup["split"]["unknown_tokens"] == 3
    assert "leaving out 3 of unseen words" in repr(scored)


def test_a_failed_run_is_recorded_and_tried_again(result, tmp_path, fits):
    options = {"methods": [Broken(), "em"], "store": tmp_path}
    frame = compare(**options).to_frame()
    assert frame["failed"].tolist() == [2, 0]
    assert np.isnan(frame["perplexity"][0])
    assert frame["perplexity"][1] == result.summary[0]["perplexity"]
    assert "Broken, seed 1: failed: RuntimeError: no good\n" in repr(pt.Comparison.load(tmp_path))
    assert compare(**options).best == "EM"
    assert len(fits.seeds) == 4 + 2


def test_an_interrupted_comparison_goes_on(result, tmp_path, fits):
    fits.limit = 3
    with pytest.raises(KeyboardInterrupt):
        compare(store=tmp_path)
    assert pt.Comparison.load(tmp_path).to_frame()["runs"].tolist() == [2, 1]
    fits.limit = None
    resumed = compare(store=tmp_path)
    assert fits.seeds == [0, 0, 1, 1]
    scores = ["name", "perplexity", "perplexity_sd", "coherence", "stability"]
    assert resumed.to_frame()[scores].equals(result.to_frame()[scores])
    assert pt.Comparison.load(tmp_path).to_dict() == resumed.to_dict()


def test_a_store_repeats_only_what_changed_or_is_damaged(tmp_path, fits):
    compare(["em"], store=tmp_path, seeds=1)
    compare(["em"], store=tmp_path, seeds=2)
    assert fits.seeds == [0, 1]
    next(tmp_path.glob("run-*")).write_bytes(b"half a file")
    with pytest.raises(pt.InputError, match="damaged"):
        pt.Comparison.load(tmp_path)
    compare(["em"], store=tmp_path)
    assert len(fits.seeds) == 3
    compare(["em:doc_smoothing=0.1"], store=tmp_path)
    compare(["em"], store=tmp_path, max_steps=3)
    assert len(fits.seeds) == 7


def test_a_store_of_another_corpus_or_split_is_refused_and_kept(tmp_path):
    compare(["em"], store=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    reordered = pt.Corpus.from_counts(small().counts[:, ::-1])
    for change in {"corpus": reordered}, {"split_seed": 1}, {"test_share": 0.3}:
        with pytest.raises(pt.InputError, match="another corpus or split"):
            compare(["em"], store=tmp_path, **change)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_format_version_1_reopens():
    stored = pt.Comparison.load(Path(__file__).parent / "store-version-1")
    assert stored.to_frame()[["name", "runs"]].to_numpy().tolist() == [["EM", 2]]
    assert stored.runs[0].topic_word.shape == (3, 30)
    assert 1 < stored.summary[0]["perplexity"] < 30


@pytest.mark.parametrize(
    ("models", "methods", "names"),
    [
        (PLSA, None, ["EM", "TemperedEM"]),
        (LDA, "cvb0", ["CVB0"]),
        (LDA, ["cvb0", pt.CVB0()], ["CVB0", "CVB0 #2"]),
        (
            [PLSA, LDA],
            ["tempered-em", "cvb0"],
            ["PLSA, TemperedEM", "LDA, TemperedEM", "LDA, CVB0"],
        ),
        (LDA, {"mine": "cvb0", "other": (PLSA, "em")}, ["mine", "other"]),
        ([PLSA, pt.PLSA(4)], "em", ["PLSA(num_topics=3), EM", "PLSA(num_topics=4), EM"]),
    ],
)
def test_methods_are_paired_with_the_models_that_they_fit(models, methods, names):
    candidates = pair_up(models, methods, whole_counts=True)
    assert [candidate.name for candidate in candidates] == names
    assert all(isinstance(model, method.models) for _, model, method in candidates)


def test_the_defaults_suit_fractional_weights():
    whole, fractional = ({one.name for one in pair_up(LDA, None, flag)} for flag in (True, False))
    assert "Gibbs" in whole - fractional
    assert "VariationalEM" in fractional


def test_priors_that_print_alike_are_different_runs():
    models = [pt.LDA(3, alpha, 0.1) for alpha in ([0.1, 1, 9], [9, 1, 0.1])]
    first, second = pt.compare(models, small(), "variational-em", **SHORT).summary
    assert first["name"] != second["name"]
    assert first["perplexity"] != second["perplexity"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"methods": []}, "at least one method"),
        ({"methods": [pt.EM]}, "expected a method"),
        ({"methods": ["lsa"]}, "unknown method"),
        ({"methods": [(LDA, "em")]}, "EM fits PLSA, not LDA"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": [1, 1]}, "different seeds"),
        ({"max_steps": 0}, "max_steps"),
        ({"start": "warm"}, "start"),
        ({"store": __file__}, "as a folder"),
        ({"test": np.zeros((2, 30))}, "nothing to score"),
    ],
)
def test_bad_input_is_refused_before_any_fit(options, cause, fits):
    with pytest.raises(pt.InputError, match=cause):
        compare(**options)
    assert not fits.seeds
