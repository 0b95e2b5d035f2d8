"""The cross-check passes what is right, and rejects each planted fault for the right reason."""

import json

import jax.numpy as jnp
import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.kernels.arrays import normalise
from ppl_topics.kernels.dirichlet import divergence, expected_log
from ppl_topics.kernels.priors import newton_prior
from ppl_topics.kernels.special import digamma
from ppl_topics.kernels.sweep import sweep_from_logs
from ppl_topics.runtime.placement import Placement
from ppl_topics.verification import Check, samples
from tests.corpora import planted, small

FAULTS = {
    "none": None,
    "normalised gamma": "gradient in gamma",
    "normalised rho": "gradient in rho",
    "wrong sign on digamma of the sum of rho": "Reported bound",
    "dropped term": "Reported bound",
    "ignored counts": "Reported bound",
    "wrong gradient for alpha": "gradient in alpha",
    "ignored seed words": "gradient in rho",
    "gamma one per cent too large": "gradient in gamma",
    "negative rho": "finite",
}


def awkward():
    """An empty document, unused words and fractional weights."""
    counts = small().counts.toarray() * 0.7
    counts[3], counts[:, 5] = 0, 0
    return pt.Corpus.from_counts(counts)


def seeded_lda():
    beta = np.full((3, 30), 0.1)
    beta[1, :4] = 3
    return pt.LDA(3, beta=beta)


class Planted(pt.Method):
    """Variational EM as a user might write it. The fault is traced, so it compiles once."""

    fault: int = 0

    def has(self, name):
        return self.fault == list(FAULTS).index(name)

    def prepare(self, model, corpus, placement):
        counts = corpus.counts.sign() if self.has("ignored counts") else corpus.counts
        return Placement(counts, model.num_topics).laid_out

    def init(self, model, data, start, key):
        alpha, beta = model.priors(data.num_words)
        beta = jnp.where(self.has("ignored seed words"), beta.min(), beta)
        q = pt.MeanField(alpha + start.expected.docs, beta + start.expected.words.T, alpha, beta)
        return q, start.expected

    def step(self, model, data, state, key):
        q, expected = state
        gamma, rho = q.alpha + expected.docs, q.beta + expected.words.T
        gamma = jnp.where(self.has("normalised gamma"), normalise(gamma), gamma)
        gamma *= 1 + 0.01 * self.has("gamma one per cent too large")
        rho = jnp.where(self.has("normalised rho"), normalise(rho), rho)
        rho -= 1e3 * self.has("negative rho")
        sign = 2 * self.has("wrong sign on digamma of the sum of rho") - 1
        log_theta, log_phi = expected_log(gamma), digamma(rho) + sign * digamma(rho.sum(1))[:, None]
        mean_log = log_theta.sum(0) / (len(gamma) - self.has("wrong gradient for alpha"))
        alpha = newton_prior(q.alpha, mean_log)
        expected = sweep_from_logs(data, log_theta, log_phi.T)
        bound = expected.log_likelihood - divergence(gamma, alpha, log_theta).sum()
        bound -= divergence(rho, q.beta, log_phi).sum() * ~self.has("dropped term")
        return (pt.MeanField(gamma, rho, alpha, q.beta), expected), bound

    def posterior(self, model, data, state):
        return state[0]


def failures(result):
    return [check.name for check in result.checks if not check.passed]


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_planted_in_a_users_method_is_rejected(fault):
    method = Planted(list(FAULTS).index(fault))
    result = pt.crosscheck(seeded_lda(), awkward(), method, fit_both_ways=False)
    assert result.passed == (fault == "none"), result
    assert fault == "none" or any(FAULTS[fault] in name for name in failures(result)), result
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("seed", range(3))
def test_variational_em_passes_every_row_of_the_table(seed):
    result = pt.crosscheck(seeded_lda(), awkward(), seed=seed, fit_both_ways=False)
    assert result.passed, result
    names = " | ".join(result.to_frame()["name"])
    for row in "A step's rho", "sampled gradient", "q(z), sampled", "summed out <= log evidence":
        assert row in names


class UnweightedWords(pt.EM):
    def m_step(self, model, data, expected):
        return super().m_step(model, data, expected._replace(words=expected.words**0.99))


def test_a_wrong_m_step_of_em_is_rejected():
    result = pt.crosscheck(pt.PLSA(3), awkward(), UnweightedWords(), fit_both_ways=False)
    assert [name.split(" =")[0].split(",")[0] for name in failures(result)] == [
        "A step's topics",
        "At the fixed point",
    ]
    assert "FAILED: 4 of 6" in repr(result)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (pt.PLSA(3, "cooccurrence"), pt.EM(doc_smoothing=0.5, word_smoothing=0.1)),
        (pt.PLSA(3), pt.EM(accelerate=True)),
        (seeded_lda(), pt.TemperedEM(tau=0.9)),
    ],
)
def test_point_estimates_pass(model, method):
    result = pt.crosscheck(model, awkward(), method, fit_both_ways=False)
    assert result.passed, result
    assert result.checks[-1].name.startswith("At the fixed point")


class DoubledAlpha(pt.Gibbs):
    def step(self, model, data, state, key):
        alpha = state.samples.alpha
        state = state._replace(samples=state.samples.replace(alpha=2 * alpha))
        state, objective = super().step(model, data, state, key)
        return state._replace(samples=state.samples.replace(alpha=alpha)), objective


@pytest.mark.slow
def test_gibbs_has_the_posterior_of_enumeration_and_nuts_and_a_wrong_sampler_has_not():
    model, corpus = pt.LDA(3, 0.3, 0.3), samples.tiny(pt.LDA(3), small())[1]
    result = pt.crosscheck(model, corpus, pt.Gibbs(burn_in=20, thin=2), fit_both_ways=False)
    assert result.passed, result
    wrong = pt.crosscheck(model, corpus, DoubledAlpha(burn_in=20, thin=2), fit_both_ways=False)
    assert any("enumeration's" in name for name in failures(wrong)), wrong


def test_a_large_corpus_is_sampled_with_its_priors():
    corpus = planted(300, 3000, 3, 40).corpus
    model, sample = samples.affordable(pt.LDA(10, beta=1.0 + corpus.word_totals), corpus, seed=0)
    assert 10 * (sample.num_docs + sample.num_words) <= samples.MOST_PARAMETERS
    assert (model.beta >= 1 + sample.word_totals).all()


def test_the_command_reports_both_fits_and_its_status(run_command, tmp_path, monkeypatch):
    small().save(tmp_path / "corpus.npz")
    monkeypatch.setattr(samples, "MOST_PRODUCTS", 750)
    monkeypatch.setattr(samples, "MOST_PARAMETERS", 180)
    arguments = "crosscheck", tmp_path / "corpus.npz", "--model", "plsa", "--topics", 3
    files = "--out", tmp_path / "result.json", "--html", tmp_path / "result.html"
    status, output, _ = run_command(*arguments, "--json", *files)
    result = json.loads(output)
    assert (status, result["passed"], result["sampled"]) == (0, True, True)
    assert "Checked on a sample" in result["notes"][0]
    assert json.loads((tmp_path / "result.json").read_text()) == result
    assert "Cross-check passed" in (tmp_path / "result.html").read_text()
    by_em, by_svi = result["fits"]
    assert by_svi["objective_per_token"] == pytest.approx(by_em["objective_per_token"], abs=2e-3)
    assert by_svi["held_out_perplexity"] == pytest.approx(by_em["held_out_perplexity"], rel=0.1)

    monkeypatch.setattr("ppl_topics.posteriors.PLSAEstimate.joint_log_likelihood", lambda *_: 0)
    status, output, _ = run_command(*arguments, "--no-fit-both-ways")
    assert status == 1
    assert "FAIL  Joint log-likelihood" in output


class Unrelated(pt.Method):
    def init(self, model, data, start, key):
        return pt.PointEstimate(start.doc_topic, start.topic_word)

    def step(self, model, data, state, key):
        return state, 0.0

    def posterior(self, model, data, state):
        return state


@pytest.mark.parametrize(
    ("method", "message"), [(pt.SVI(), "NumPyro's side"), (Unrelated(), "no relation applies")]
)
def test_a_method_with_nothing_to_check_is_refused(method, message):
    with pytest.raises(pt.InputError, match=message):
        pt.crosscheck(pt.LDA(3), awkward(), method)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1.2])
def test_a_value_that_is_too_large_or_not_finite_fails(value):
    assert not Check("a bound", value, 1.0, "at most", 0.1, "a test").passed
