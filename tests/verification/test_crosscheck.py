"""The three verdicts, for a user's own method, in Python and from the command."""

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
from tests.verification import faulty

FAULTS = {
    "none": None,
    "normalised gamma": "A step's gamma",
    "normalised rho": "A step's rho",
    "wrong sign on digamma of the sum of rho": "Reported bound",
    "dropped term": "Reported bound",
    "ignored counts": "Reported bound",
    "wrong gradient for alpha": "gradient in alpha",
    "ignored seed words": "The method's beta",
    "gamma one per cent too large": "A step's gamma",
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

    claim = pt.claims.CoordinateAscent()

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
    if result.passed:
        names = " | ".join(result.to_frame()["name"])
        for row in (
            "A step's rho",
            "no move along the gradient in gamma",
            "q(z), sampled",
            "summed out <= log evidence",
        ):
            assert row in names


class Unclaimed(Planted):
    claim = None


class Stationary(Planted):
    claim = pt.claims.FixedPoint()


def test_without_a_claim_a_right_method_is_not_checked_and_a_wrong_one_still_fails():
    result = pt.crosscheck(seeded_lda(), awkward(), Unclaimed(), fit_both_ways=False)
    assert (result.verdict, result.passed, bool(result)) == ("not checked", False, False)
    assert result.checked == ["reported objective", "returned posterior"]
    assert set(result.unchecked) == {"update", "learning of priors"}
    assert "The update: not checked (the method states no claim)" in repr(result)
    with pytest.raises(pt.testing.ConformanceError, match=r"^NOT CHECKED"):
        pt.testing.check_claim(Unclaimed(), seeded_lda(), awkward())
    with pytest.raises(pt.testing.ConformanceError, match=r"(?s)^FAILED.*in gamma.*off by"):
        pt.testing.check_claim(
            Unclaimed(list(FAULTS).index("normalised gamma")), seeded_lda(), awkward()
        )


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_claim_of_a_fixed_point_alone_shows_those_faults(fault):
    method = Stationary(list(FAULTS).index(fault))
    result = pt.crosscheck(seeded_lda(), awkward(), method, fit_both_ways=False)
    assert result.verdict == ("passed" if fault == "none" else "failed"), result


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

    wrong = faulty.EM().having("a power of the counts")
    monkeypatch.setattr("ppl_topics.methods.catalog.parse_method", lambda _: wrong)
    status, output, _ = run_command(*arguments, "--method", "em", "--no-fit-both-ways")
    assert status == 1
    assert "FAIL  A step's topics" in output


def test_the_command_and_its_page_tell_not_checked_apart(run_command, tmp_path, monkeypatch):
    class Silent(pt.EM):
        claim = None

    small().save(tmp_path / "corpus.npz")
    monkeypatch.setattr("ppl_topics.methods.catalog.parse_method", lambda _: Silent())
    flags = "--model", "plsa", "-k", 3, "--method", "em", "--no-fit-both-ways", "--json"
    page = tmp_path / "page.html"
    status, output, _ = run_command("crosscheck", tmp_path / "corpus.npz", *flags, "--html", page)
    result = json.loads(output)
    assert (status, result["verdict"], result["passed"]) == (3, "not checked", False)
    assert result["parts"]["update"] == "not checked"
    assert "Cross-check: not checked" in page.read_text()


class Idle(pt.Method):
    def init(self, model, data, start, key):
        return pt.PointEstimate(start.doc_topic, start.topic_word)

    def step(self, model, data, state, key):
        return state, 0.0

    def posterior(self, model, data, state):
        return state


class Misclaimed(Idle):
    claim = "an EM step"


def test_a_step_that_does_nothing_fails():
    result = pt.crosscheck(pt.LDA(3), awkward(), Idle(), fit_both_ways=False)
    assert failures(result) == ["Steps change the posterior"]


@pytest.mark.parametrize(
    ("method", "message"), [(pt.SVI(), "NumPyro's side"), (Misclaimed(), "must be a value")]
)
def test_a_method_that_cannot_be_checked_is_refused(method, message):
    with pytest.raises(pt.InputError, match=message):
        pt.crosscheck(pt.LDA(3), awkward(), method)


def test_a_claim_refuses_an_unknown_choice():
    with pytest.raises(pt.InputError, match="'mode' or 'pseudo-counts', not 'map'"):
        pt.claims.EMStep(priors="map")


@pytest.mark.slow
def test_a_kernel_that_is_replaced_after_it_was_compiled_is_the_one_checked(monkeypatch):
    pt.testing.check_claim(pt.TemperedEM(), pt.LDA(3))
    monkeypatch.setattr("ppl_topics.kernels.tempering._power", lambda x, tau: x)
    with pytest.raises(pt.testing.ConformanceError, match="FAILED"):
        pt.testing.check_claim(pt.TemperedEM(), pt.LDA(3))


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1.2])
def test_a_value_that_is_too_large_or_not_finite_fails(value):
    assert not Check("a bound", value, 1.0, "at most", 0.1, "a test").passed
