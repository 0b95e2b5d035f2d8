import json
from pathlib import Path

import jax
import numpy as np
import numpyro
import pytest
from numpyro.distributions import Dirichlet

import ppl_topics as pt
from ppl_topics.experiments import calibrating
from ppl_topics.posteriors.stated import draws_of
from tests.experiments.test_comparison import Broken


class DoubledAlpha(pt.Gibbs):
    def init(self, model, *rest):
        return super().init(model.replace(alpha=2 * model.alpha), *rest)

    def step(self, model, *rest):
        return super().step(model.replace(alpha=2 * model.alpha), *rest)


class Stated(pt.Posterior):
    """A mean field that has nothing but its means and its guide."""

    gamma: jax.Array
    rho: jax.Array

    doc_topic = property(lambda self: self.gamma / self.gamma.sum(1, keepdims=True))
    topic_word = property(lambda self: self.rho / self.rho.sum(1, keepdims=True))

    def guide(self, entries):
        with numpyro.plate("topics", len(self.rho)):
            numpyro.sample("topic_word", Dirichlet(self.rho))
        with entries.documents() as docs:
            numpyro.sample("doc_topic", Dirichlet(self.gamma[docs]))


class Stating(pt.VariationalEM):
    def posterior(self, model, data, state):
        q = super().posterior(model, data, state)
        return Stated(q.gamma, q.rho)


@pytest.fixture(scope="module")
def result():
    methods = {"exact": "gibbs", "mean field": "variational-em", "<doubled>": DoubledAlpha()}
    methods |= {"stated": Stating(), "point": "em", "broken": Broken()}
    return pt.calibrate(pt.LDA(3), methods)


@pytest.fixture(scope="module")
def table(result):
    return result.to_frame().set_index(["name", "quantity"]).sort_index()


def test_an_exact_sampler_covers_and_a_mean_field_does_not(result, table):
    assert table["coverage"]["exact"].tolist() == pytest.approx([0.9, 0.9], abs=0.025)
    assert (table["coverage"]["mean field"] < 0.8).all()
    assert set(table["verdict"]["mean field"]) == {"too narrow"}
    assert (table["distance"]["mean field"] > 1.5 * table["distance"]["exact"]).all()
    assert (table["distance"]["exact"] < 2 * result.setup["noise"]).all()
    assert "No fault was found in exact." in result.conclusion()


def test_a_sampler_whose_alpha_is_doubled_is_flagged(result, table):
    assert result.flagged == ["mean field", "<doubled>", "stated"]
    assert table["error"]["<doubled>", "doc_topic"] > table["error"]["exact", "doc_topic"]
    ranks = result.to_frame("ranks").query("quantity == 'doc_topic'").set_index(["name", "bin"])
    assert ranks["share"]["<doubled>", 0] > 0.15 > ranks["share"]["exact"].max()


def test_a_posterior_that_only_states_its_guide_is_drawn_from(table):
    wanted = table["coverage"]["mean field"].tolist()
    assert table["coverage"]["stated"].tolist() == pytest.approx(wanted, abs=0.02)


def test_a_posterior_with_its_own_draw_is_asked_for_it():
    class Drawing(pt.PointEstimate):
        def draw(self, count, seed=0):
            return count, seed

    assert draws_of(Drawing(np.eye(2), np.eye(2)), None, None, 7, 3) == (7, 3)


def test_a_point_has_only_errors_and_a_failure_stops_nothing(result, table):
    assert table["coverage"]["point"].isna().all()
    assert (table["distance"]["point"] > table["distance"]["mean field"]).all()
    assert table["failed"]["broken"].tolist() == [20, 20]
    assert "broken failed on 20 of the corpora" in result.conclusion()
    assert "broken, corpus 0: failed: RuntimeError: no good" in repr(result)
    json.dumps(result.to_dict(), allow_nan=False)


def test_coverage_agrees_with_the_intervals_of_fits_made_one_by_one(result, table):
    model, covered, errors = pt.LDA(3, 0.3, 0.3), [], []
    sizes = {"num_docs": 40, "num_words": 30, "doc_length": 30}
    for seed, truth in enumerate(calibrating._simulated(model, 20, 0, **sizes)):
        fit = pt.fit(model, truth.corpus, seed=seed)
        order = pt.metrics.match_topics(truth.topic_word, fit).order
        low, high = (end[:, order] for end in fit.posterior.intervals(0.9).doc_topic)
        covered.append(np.mean((low <= truth.doc_topic) & (truth.doc_topic <= high)))
        errors.append(np.abs(fit.doc_topic[:, order] - truth.doc_topic).sum(1).mean() / 2)
    row = table.loc["mean field", "doc_topic"]
    assert row["coverage"] == pytest.approx(np.mean(covered), abs=0.01)
    assert row["std_error"] == pytest.approx(np.std(covered, ddof=1) / 20**0.5, rel=0.2)
    assert row["error"] == pytest.approx(np.mean(errors), rel=1e-5)


def test_ranks_are_uniform_even_where_float32_underflows():
    rng = np.random.default_rng(0)
    draws = rng.dirichlet(np.full(50, 0.005), (200, 40))
    ranks = calibrating._ranks(draws[0].clip(1e-38), draws[1:], rng)
    assert np.histogram(ranks, 5, (0, 1))[0] / 2000 == pytest.approx([0.2] * 5, abs=0.03)


def test_the_plot_and_the_page_show_each_posterior(result, tmp_path):
    figure = pt.report.plot_calibration(result)
    assert len(figure.axes) == 4 * 2
    shares = result.to_frame("ranks").query("name == 'exact' and quantity == 'doc_topic'")["share"]
    assert [bar.get_height() for bar in figure.axes[0].patches] == pytest.approx(shares)
    pt.report.write_page(result, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.count("<img") == 4 and "<doubled>" not in page
    assert page.index('id="answer"') < page.index('class="notice"')


def test_the_command(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = "-m gibbs --simulations 2 --level 0.5 --out table.tex --plot ranks.pdf --json"
    status, out, _ = run_command("calibrate", *flags.split())
    assert (status, json.loads(out)["summary"][0]["coverage"]) == (0, pytest.approx(0.5, abs=0.15))
    assert json.loads(out)["summary"][0]["verdict"] == "cannot be told"
    assert "Coverage should be 50\\%" in Path("table.tex").read_text()
    assert "name a corpus" in run_command("calibrate", "--model", "dtm", "--time", "year")[2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"simulations": 1}, "simulations"),
        ({"level": 90}, "level"),
        ({"methods": [(pt.LDA(4), "gibbs")]}, "3 topics"),
        ({"methods": "nuts", "num_docs": 4000, "simulations": 2}, "NUTS is for small corpora"),
    ],
)
def test_bad_input_is_refused_before_any_fit(options, cause, monkeypatch):
    monkeypatch.setattr(calibrating, "fit", None)
    monkeypatch.setattr(calibrating, "POOL", 1)
    with pytest.raises(pt.InputError, match=cause):
        pt.calibrate(pt.LDA(3), **options)


@pytest.mark.slow
def test_nuts_covers():
    result = pt.calibrate(pt.LDA(3), "nuts")
    assert result.to_frame()["coverage"].tolist() == pytest.approx([0.9, 0.9], abs=0.02)
    assert not result.flagged


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [pt.PLSA(3), pt.CTM(3), pt.DMR(3, "x"), pt.DTM(3, "x", periods=3)]
)
def test_any_model_can_be_calibrated(model):
    known = {"x": np.linspace(-1, 1, 40)}
    result = pt.calibrate(model, simulations=2, metadata=known)
    assert not result.failures
    assert (result.to_frame()["error"] < 0.5).all()
    assert result.to_frame()["distance"].notna().all()
