"""DMR under every method, on new documents, in files and in experiments."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import digamma, gammaln, logsumexp

import ppl_topics as pt
from ppl_topics.results.given_documents import known_counts
from tests import planted
from tests.planted import FORMULA, TOPICS, corpus, fitted, order

MODEL = pt.DMR(TOPICS, FORMULA)


def covariates(frame):
    """As the docstring of DMR describes them."""
    known = corpus().metadata
    right = (frame.party == "right") - (known.party == "right").mean()
    year = (frame.year - known.year.mean()) / (2 * known.year.std(ddof=0))
    return np.column_stack([np.ones(len(frame)), right, year])


def expected_log(concentration):
    return digamma(concentration) - digamma(concentration.sum(1, keepdims=True))


def test_the_program_has_the_density_of_the_paper():
    rng = np.random.default_rng(0)
    coefficients, phi = rng.normal(size=(TOPICS, 3)), rng.dirichlet(np.ones(30), TOPICS)
    theta = rng.dirichlet(np.ones(TOPICS), planted.DOCS)
    alpha = np.exp(covariates(corpus().metadata) @ coefficients.T)
    expected = (
        stats.norm(0, 2).logpdf(coefficients).sum()
        + stats.dirichlet(np.full(30, 0.3)).logpdf(phi.T).sum()
        + sum(map(stats.dirichlet.logpdf, theta, alpha))
        + corpus().counts.multiply(np.log(theta @ phi)).sum()
    )
    model = MODEL.replace(beta=0.3, sigma=2)
    found = model.log_density(corpus(), coefficients=coefficients, topic_word=phi, doc_topic=theta)
    assert found == pytest.approx(expected, rel=1e-5)


def test_the_objective_is_the_bound_plus_the_prior_and_never_falls():
    fit = fitted()
    gamma, rho = (np.asarray(part, float) for part in (fit.posterior.gamma, fit.posterior.rho))
    alpha = np.exp(covariates(corpus().metadata) @ fit.model.coefficients.T)
    np.testing.assert_allclose(
        fit.predictor.alpha_for(fit.doc_metadata, len(fit.doc_ids)), alpha, rtol=1e-6
    )

    def divergence(q, p):
        normalisers = (gammaln(one.sum(1)).sum() - gammaln(one).sum() for one in (q, p))
        return np.subtract(*normalisers) + ((q - p) * expected_log(q)).sum()

    words = logsumexp(expected_log(gamma)[:, :, None] + expected_log(rho), axis=1)
    expected = (
        corpus().counts.multiply(words).sum()
        - divergence(gamma, alpha)
        - divergence(rho, np.broadcast_to(fit.model.beta, rho.shape))
        + stats.norm(0, 2.5).logpdf(fit.model.coefficients).sum()
    )
    assert fit.history.objective[-1] == pytest.approx(expected, rel=1e-5)
    assert np.diff(fit.history.objective).min() > -0.01


@pytest.mark.parametrize(
    "method",
    [
        None,
        pt.Gibbs(),
        pt.ParallelGibbs(),
        pytest.param(pt.SVI(), marks=pytest.mark.slow),
        pytest.param(pt.NUTS(60, 40), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_each_method_finds_the_planted_prior_and_its_fit_reopens(method, tmp_path):
    fit = fitted("dmr", method)
    alpha, is_right = (
        fit.predictor.alpha_for(fit.doc_metadata, len(fit.doc_ids))[:, order(fit)],
        corpus().metadata.party == "right",
    )
    means = alpha / alpha.sum(1, keepdims=True)
    found = means[is_right].mean(0) - means[~is_right].mean(0)
    # The corpus's own difference is 0.05 from the population's. The true topics give it by moments.
    words = corpus().counts.toarray() / planted.LENGTH
    gap = words[is_right].mean(0) - words[~is_right].mean(0)
    np.testing.assert_allclose(found, np.linalg.lstsq(planted.TOPIC_WORD.T, gap)[0], atol=0.07)
    assert 1.2 < alpha.sum(1).mean() < 4.5  # of 2.3
    fit.save(tmp_path / "model.npz")
    loaded = pt.load(tmp_path / "model.npz")
    assert loaded.model == fit.model
    assert loaded.model.terms == ["Intercept", "party[right]", "year"]
    np.testing.assert_array_equal(loaded.transform(corpus()), fit.transform(corpus()))


@pytest.mark.parametrize("method", [pt.EM(), pt.TemperedEM(), pt.OnlineVB(), pt.CVB0()], ids=str)
def test_other_methods_refuse_it_by_name(method):
    with pytest.raises(pt.InputError, match=f"{type(method).__name__} fits .*not DMR"):
        pt.fit(MODEL, corpus(), method)


def test_new_documents_are_folded_in_under_their_own_prior():
    fit, text = fitted(), "aaword abword baword caword"
    new = pd.DataFrame(
        {"text": [text, text, ""], "party": ["left", "right", "right"], "year": 1950}
    )
    alpha = np.exp(covariates(new) @ fit.model.coefficients.T)
    counts, gamma = known_counts(fit, new).toarray(), alpha + 1
    for _ in range(500):
        eta = np.exp(expected_log(gamma)[:, :, None] + expected_log(np.array(fit.posterior.rho)))
        gamma = alpha + (counts[:, None] * eta / eta.sum(1, keepdims=True)).sum(2)
    found = fit.transform(new)
    np.testing.assert_allclose(found, gamma / gamma.sum(1, keepdims=True), atol=2e-3)
    assert found[0, order(fit)[0]] > found[1, order(fit)[0]] + 0.1


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        (["aaword"], "'party'.*no metadata; give a DataFrame"),
        (pd.DataFrame({"text": ["aaword"], "party": "left"}), "'year'"),
        (pd.DataFrame({"text": ["aaword"], "party": "green", "year": 1950}), "'party'.*'green'"),
        (pd.DataFrame({"text": ["aaword"], "party": "left", "year": np.nan}), "'year' is missing"),
    ],
)
def test_new_documents_need_usable_covariates(documents, message):
    with pytest.raises(pt.InputError, match=message):
        fitted().transform(documents)


def test_labels_serve_as_a_column():
    known = corpus().metadata
    labelled = pt.Corpus.from_counts(corpus().counts, labels=known.party, metadata=known[["year"]])
    fit = pt.fit(pt.DMR(TOPICS, "label + year"), labelled)
    np.testing.assert_allclose(fit.model.coefficients, fitted().model.coefficients, atol=1e-5)
    np.testing.assert_allclose(fit.transform(labelled), fitted().transform(corpus()), atol=1e-5)
    scores = pt.metrics.perplexity(fit, labelled), pt.metrics.perplexity(fitted(), corpus())
    assert scores[0] == pytest.approx(scores[1])


def test_a_formula_in_a_file_is_never_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted().save("model.npz")
    with np.load("model.npz") as file:
        members = dict(file)
    header = members["ppl_topics_header"].tobytes().decode()
    assert json.loads(header)["header"]["model"]["kind"] == "dmr"
    changed = header.replace(FORMULA, "party + I(open('ran', 'w').write('x') + year)")
    np.savez("changed.npz", **members | {"ppl_topics_header": np.frombuffer(changed.encode(), "B")})
    with pytest.raises(pt.InputError, match="cannot hold"):
        pt.load("changed.npz")
    assert not (tmp_path / "ran").exists()


def test_a_simulation_follows_the_coefficients():
    coefficients = np.array([[0.0, 2, 0], [0, -1, 0], [1, 0, 0]])
    known = pd.concat([corpus().metadata] * 10)
    drawn = MODEL.replace(coefficients=coefficients).simulate(len(known), 30, 5, metadata=known)
    alpha = np.exp(covariates(known) @ coefficients.T)
    errors = drawn.doc_topic - alpha / alpha.sum(1, keepdims=True)
    assert pd.DataFrame(errors).groupby(known.party.to_numpy()).mean().abs().max(axis=None) < 0.02


def test_compare_puts_it_ahead_of_lda_on_short_texts():
    models, test = [pt.LDA(TOPICS), MODEL], corpus(length=4, seed=1)
    result = pt.compare(models, corpus(), [pt.VariationalEM()], seeds=1, test=test)
    scores = {row["name"][:3]: row["perplexity"] for row in result.summary}
    assert scores["DMR"] < 0.97 * scores["LDA"]


def test_select_keeps_the_formula():
    result = pt.select(MODEL, corpus(), [TOPICS], seeds=1, test=corpus(length=4, seed=1))
    assert result.model == MODEL
    with pytest.raises(pt.InputError, match="with its formula"):
        pt.select(pt.DMR, corpus(), [TOPICS])
