"""Topics that differ between periods or groups: DTM, and STM's content."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import softmax

import ppl_topics as pt
from tests.corpora import CONTENT, DYNAMIC, fitted, planted, rising, small_with_metadata


def test_the_program_is_a_random_walk(float64):
    rng, corpus = np.random.default_rng(0), small_with_metadata()
    b, theta = rng.normal(size=(3, 30, 4)), rng.dirichlet(np.ones(3), 24)
    words = np.einsum("dk,kvd->dv", theta, softmax(b, 1)[..., np.arange(24) // 6])
    expected = (
        stats.norm(0, 2).logpdf(b[..., 0]).sum()
        + stats.norm(0, 0.5).logpdf(np.diff(b)).sum()
        + stats.invgamma(2, scale=0.1).logpdf(0.25)
        + stats.dirichlet([0.3] * 3).logpdf(theta.T).sum()
        + (corpus.counts.toarray() * np.log(words)).sum()
    )
    model = DYNAMIC.replace(alpha=0.3, spread=4.0)
    found = model.log_density(corpus, word_logits=b, doc_topic=theta, drift=0.25)
    assert found == pytest.approx(expected)


def test_each_simulated_document_takes_the_words_of_its_own_period():
    logits = np.broadcast_to(50 * np.eye(4), (2, 4, 4))
    model, known = pt.DTM(2, "t"), {"t": [3, 1, 0, 2]}
    drawn = model.simulate(4, 4, 5, metadata=known, word_logits=logits).corpus
    assert_array_equal(drawn.counts.toarray(), 5 * np.eye(4)[known["t"]])


@pytest.mark.slow
@pytest.mark.parametrize("drift", [0.03, 0.4])
def test_a_planted_drift_is_learned(drift):
    model, known = pt.DTM(3, "t"), {"t": np.arange(1000) % 8}
    corpus = model.replace(drift=drift, spread=4.0).simulate(1000, 300, 80, metadata=known).corpus
    assert pt.fit(model, corpus).model.drift == pytest.approx(drift, rel=0.3)


@pytest.mark.slow
@pytest.mark.parametrize("model", [pt.DTM(3, "year"), pt.STM(3, "1", "year")], ids=repr)
def test_svi_invents_no_change(model):
    corpus = planted(400, 300, 3, 60).corpus.with_metadata({"year": np.arange(400) % 10})
    fit = pt.fit(model, corpus, pt.SVI())
    assert fit.model.drift < 0.05
    assert fit.word_changes(count=1)["ratio"].between(0.5, 2).all()


@pytest.mark.parametrize("name", ["DYNAMIC", pytest.param("CONTENT", marks=pytest.mark.slow)])
def test_a_fit_goes_on_from_an_earlier_one(name):
    earlier, model = fitted(name), {"CONTENT": CONTENT, "DYNAMIC": DYNAMIC}[name]
    fit = pt.fit(model, small_with_metadata(), start=earlier, max_steps=1)
    assert fit.history.objective[0] == pytest.approx(earlier.history.objective[-1], rel=1e-4)
    assert fit.record.unlearned == ()
    with pytest.raises(pt.InputError, match="another number of periods"):
        fitted("DYNAMIC").model.replace(periods=8)


@pytest.mark.slow
def test_a_model_of_your_own_takes_these_parts(tmp_path):
    class Mine(pt.DTM):
        def topics(self):
            return pt.parts.DeviatingTopics(3, self.time, self.spread, self.drift, self.grouping)

    corpus, model = small_with_metadata(), Mine(3, "group")
    (fit := pt.fit(model, corpus)).save(tmp_path / "fit")
    reopened = pt.load(tmp_path / "fit", model=model)
    assert_array_equal(reopened.transform(corpus), fit.transform(corpus))
    for call in lambda x: x.transform(corpus), lambda x: x.word_changes():
        with pytest.raises(pt.InputError, match="model=Mine"):
            call(pt.load(tmp_path / "fit"))


def test_a_period_with_no_documents_lies_between_its_neighbours():
    corpus = small_with_metadata()
    years = np.r_[2000:2006, 2000:2006, 2012:2024]
    fit = pt.fit(DYNAMIC, corpus.with_metadata(corpus.metadata.assign(year=years)))
    centre = fit.posterior.topics.centre
    assert_allclose(centre[1], (centre[0] + centre[2]) / 2, atol=0.01)
    assert np.abs(centre[0] - centre[2]).max() > 0.1


def test_new_documents_are_read_and_scored_by_their_own_period():
    fit, corpus = fitted("DYNAMIC"), small_with_metadata()
    assert_allclose(fit.transform(corpus), fit.doc_topic, atol=0.02)
    tables = np.array([fit.topic_word_at(year=year) for year in range(2000, 2024)])
    assert_allclose(tables.mean(0), fit.topic_word, atol=1e-6)
    expected = np.einsum("dk,dkv->dv", fit.transform(corpus), tables)
    assert_allclose(fit.word_probabilities(corpus), expected)

    last, train = corpus.subset(range(18, 24)), {"train": corpus, "alpha": fit.doc_prior}
    for score in pt.metrics.perplexity, pt.metrics.marginal_likelihood:
        options = {"fold_in": "sampled"} if score is pt.metrics.perplexity else {}
        own, of_matrix = score(fit, last, **options), score(tables[-1], last, **options, **train)
        assert own == pytest.approx(of_matrix, rel=1e-3)


def test_a_time_or_a_group_that_training_did_not_see():
    corpus = small_with_metadata()
    later, last = (corpus.with_metadata(corpus.metadata.assign(year=x)) for x in (2050, 2023))
    with pytest.warns(pt.InputWarning, match=r"24 of the documents lie outside.*2018–2023"):
        assert_array_equal(fitted("DYNAMIC").transform(later), fitted("DYNAMIC").transform(last))
    with pytest.raises(pt.InputError, match="did not see the group 'z' of 'group'"):
        fitted("CONTENT").transform(corpus.with_metadata(corpus.metadata.assign(group="z")))
    with pytest.raises(pt.InputError, match=r"'year'.*no metadata"):
        fitted("DYNAMIC").transform(corpus.counts)


def test_effects_and_intervals_follow_each_periods_topics():
    corpus, theta, topics = rising()
    fit = pt.fit(pt.DTM(3, "year"), corpus)
    order = pt.metrics.match_topics(topics.mean(2), fit)[0]
    found = fit.intervals(0.9)
    is_leading, (low, high) = topics.mean(2) > 0.005, (x[order] for x in found.topic_word)
    assert 0.8 < ((low < topics.mean(2)) & (topics.mean(2) < high))[is_leading].mean() < 0.99
    low, high = (x[:, order] for x in found.doc_topic)
    assert 0.85 < ((low < theta) & (theta < high)).mean() < 0.95
    slopes = pt.effects(fit, "year", draws=5).to_frame().query("term == 'year'")["estimate"]
    assert_allclose(
        slopes.to_numpy()[order], np.polyfit(corpus.metadata["year"], theta, 1)[0], atol=0.003
    )


def test_draws_of_the_topics_have_the_spread_of_q():
    q = fitted("DYNAMIC").posterior.topics
    prior = q.spread + q.drift * np.minimum.outer(np.arange(4), np.arange(4))
    covariances = np.linalg.inv(np.linalg.inv(prior) + q.information.T[..., None] * np.eye(4))
    noise = np.random.default_rng(0).normal(size=(500, 3, 30, 4, 1))
    exact = softmax(q.centre.T + (np.linalg.cholesky(covariances) @ noise)[..., 0], 2).mean(3)
    found = fitted("DYNAMIC").posterior.draw(500).topic_word
    assert_allclose(np.log(found).std(0), np.log(exact).std(0), rtol=0.2)


@pytest.mark.parametrize("model", [pt.CTM(3), CONTENT, DYNAMIC], ids=repr)
@pytest.mark.parametrize("method", [pt.Gibbs(), pt.CVB0(), pt.OnlineVB(), pt.EM()], ids=repr)
def test_a_method_that_does_not_apply_is_refused_by_name(model, method):
    with pytest.raises(pt.InputError, match=f"{type(method).__name__}.*{type(model).__name__}"):
        pt.fit(model, small_with_metadata(), method)


def test_an_accelerators_layout_gives_the_same_steps(monkeypatch):
    options = {"max_steps": 3, "tol": 0, "start": "random"}
    native = pt.fit(DYNAMIC, small_with_metadata(), **options).history.objective
    monkeypatch.setattr("ppl_topics.kernels.layouts.device_counts.platform", lambda: "gpu")
    blocked = pt.fit(DYNAMIC, small_with_metadata(), **options).history.objective
    assert_allclose(blocked, native, rtol=1e-5)


@pytest.mark.slow
def test_a_pure_run_has_the_gradient_of_its_differences(float64):
    data = pt.lay_out(small_with_metadata(), model=CONTENT)

    def bound(drift):
        return pt.run(CONTENT.replace(drift=drift), data, jax.random.key(0), 4).objective[-1]

    slope = (bound(0.1 + 1e-6) - bound(0.1 - 1e-6)) / 2e-6
    assert jax.grad(bound)(0.1) == pytest.approx(float(slope), rel=1e-4)
    with pytest.raises(pt.InputError, match="give lay_out this model"):
        pt.run(DYNAMIC, pt.lay_out(small_with_metadata(), 3), jax.random.key(0))


@pytest.mark.slow
@pytest.mark.parametrize("method", [pt.SVI(), pt.SVI(batch_size=12), pt.NUTS(20, 20)], ids=repr)
@pytest.mark.parametrize("name", ["CTM", "CONTENT", "DYNAMIC"])
def test_numpyros_methods_give_fits_that_do_all_that_ours_do(name, method, tmp_path):
    corpus, ours = small_with_metadata(), fitted(name)
    model = {"CTM": pt.CTM(3), "CONTENT": CONTENT, "DYNAMIC": DYNAMIC}[name]
    pt.fit(model, corpus, method).save(tmp_path / "fit")
    fit = pt.load(tmp_path / "fit")
    assert not fit.model.parts.proportions.leaves_open and not fit.model.parts.topics.leaves_open
    assert pt.metrics.topic_distance(fit, ours) < 0.25
    assert_allclose(fit.transform(corpus), fit.doc_topic, atol=0.2)
    scores = [pt.metrics.perplexity(one, corpus, fold_in="sampled") for one in (fit, ours)]
    assert scores[0] == pytest.approx(scores[1], rel=0.1)
    assert (np.diff(fit.intervals(corpus=corpus).topic_word, axis=0) > 0).all()
    assert np.isfinite(fit.topic_correlations()).all(axis=None)


@pytest.mark.slow
def test_compare_and_select_credit_topics_that_change():
    corpus, model = rising().corpus, pt.DTM(3, "year")
    result = pt.compare([pt.LDA(3), pt.CTM(3), model], corpus, [pt.VariationalEM()], seeds=2)
    scores = result.to_frame().set_index("name")["perplexity"]
    assert (result.setup["fold_in"], scores.idxmin()) == ("sampled", "DTM, VariationalEM")
    assert pt.select(model, corpus, [2, 3], seeds=1).model.num_topics == 3
    with pytest.raises(pt.InputError, match="with its time"):
        pt.select(pt.DTM, corpus)


def test_too_many_periods_for_the_memory_are_refused_before_any_work():
    counts = np.ones((400, 1)) @ np.eye(1, 50)
    corpus = pt.Corpus.from_counts(counts, metadata={"t": np.arange(400)})
    with pytest.raises(pt.InputError, match="fewer topics, periods or groups"):
        pt.fit(pt.DTM(10**6, "t", 400), corpus)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"periods": 1}, "periods"),
        ({"drift": 0}, "drift"),
        ({"formula": "group", "alpha": 0.1}, "alpha does not apply"),
        ({"time": None}, "name of a column"),
    ],
)
def test_a_wrong_declaration_is_refused(settings, cause):
    with pytest.raises(pt.InputError, match=cause):
        DYNAMIC.replace(**settings)
