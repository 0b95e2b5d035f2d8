"""A user's own model and method are held to the ELBO of the guide that their posterior states."""

import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from jax.scipy.special import betaln, digamma, gammaln
from numpyro.distributions import Beta, Dirichlet, Gamma, MultivariateNormal, Normal
from scipy import stats

import ppl_topics as pt
from ppl_topics.verification.elbo import Elbo, Reading
from ppl_topics.verification.guided import Guided
from tests import own
from tests.corpora import planted, small

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "new_model.py"))
CTM, CorrelatedEM, Q = (EXAMPLE[name] for name in ("CTM", "CorrelatedEM", "Q"))
FAULTS = {
    "none": None,
    "sigma leaves out the variances' mean, in part": "gradient in sigma",
    "mu is never learned": "gradient in mu",
    "the variances are 2% too large": "gradient in variance",
    "the means ignore the prior's mean": "gradient in mean",
    "rho has half of beta": "gradient in rho",
    "the bound lacks a constant": "Reported bound",
    "every tenth step undoes some of the last": "No step lowers",
}


def checked(model, method):
    return pt.crosscheck(model, small(), method, fit_both_ways=False)


def failed_names(result):
    return " | ".join(check.name for check in result.failures)


class Faulty(CorrelatedEM):
    """All but one of its faults leave the reported bound true. They are traced, to compile once."""

    fault: int = 0

    def has(self, name):
        return self.fault == list(FAULTS).index(name)

    def init(self, *arguments):
        return super().init(*arguments), 0

    def step(self, model, data, state, key):
        (q, expected), steps = state
        words = expected.words - model.beta / 2 * self.has("rho has half of beta")
        undoes = self.has("every tenth step undoes some of the last") & (steps % 10 == 9)
        words = jnp.where(undoes & (steps < 50), words * 0.7, words)
        state, bound = super().step(model, data, (q, expected._replace(words=words)), key)
        return (state, steps + 1), bound + 0.5 * self.has("the bound lacks a constant")

    def e_step(self, q, counts):
        mu = jnp.where(self.has("the means ignore the prior's mean"), 0, q.mu)
        factor = 1 + 0.02 * self.has("the variances are 2% too large")
        moved = super().e_step(q.replace(mu=mu, variance=q.variance / factor), counts)
        return moved.replace(mu=q.mu, variance=moved.variance * factor)

    def m_step(self, q, data):
        share = 1 - 0.1 * self.has("sigma leaves out the variances' mean, in part")
        best = super().m_step(q.replace(variance=share * q.variance), data)
        mu = jnp.where(self.has("mu is never learned"), q.mu, best.mu)
        return best.replace(mu=mu, variance=q.variance)

    def posterior(self, model, data, state):
        return state[0][0]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_example_passes_and_each_fault_planted_in_it_fails(fault):
    result = checked(CTM(3), Faulty(list(FAULTS).index(fault)))
    assert result.verdict == ("passed" if fault == "none" else "failed"), result
    assert fault == "none" or FAULTS[fault] in failed_names(result), result


def test_a_softmax_bound_that_is_not_claimed_fails_with_that_advice():
    class Silent(CorrelatedEM):
        claim = pt.claims.CoordinateAscent()

    result = checked(CTM(3), Silent())
    assert "Reported bound" in failed_names(result)
    assert "softmax_bound=" in repr(result)


class Sticks(pt.Model):
    """Proportions are broken from a stick, so no closed form of the check's gives E log θ."""

    def program(self, entries):
        topic_word = own.topics(self, entries)
        with entries.documents() as docs:
            prior = Beta(jnp.ones(self.num_topics - 1), 2.0).to_event(1)
            doc_topic = numpyro.deterministic("doc_topic", broken(numpyro.sample("sticks", prior)))
        pt.observe_words(entries, docs, doc_topic, topic_word)


def broken(sticks):
    left = jnp.cumprod(jnp.pad(1 - sticks, ((0, 0), (1, 0)), constant_values=1), 1)
    return left * jnp.pad(sticks, ((0, 0), (0, 1)), constant_values=1)


class SticksQ(pt.Posterior):
    a: jax.Array
    b: jax.Array
    rho: jax.Array

    @property
    def doc_topic(self):
        return broken(self.a / (self.a + self.b))

    @property
    def topic_word(self):
        return self.rho / self.rho.sum(1, keepdims=True)

    def guide(self, entries):
        numpyro.sample("topic_word", Dirichlet(self.rho).to_event(1))
        with entries.documents() as docs:
            numpyro.sample("sticks", Beta(self.a[docs], self.b[docs]).to_event(1))


class SticksEM(pt.Method):
    prior_error: float = 0.0
    bound_error: float = 0.0

    claim = pt.claims.CoordinateAscent()

    def init(self, model, data, start, key):
        return self.step(model, data, (None, start.expected), key)[0]

    def step(self, model, data, state, key):
        docs, rho = state[1].docs, 0.1 + state[1].words.T
        later = jnp.cumsum(docs[:, :0:-1], 1)[:, ::-1]
        a, b = 1 + docs[:, :-1], 2 + self.prior_error + later
        taken, left = digamma(a) - digamma(a + b), digamma(b) - digamma(a + b)
        log_theta = jnp.pad(taken, ((0, 0), (0, 1))) + jnp.pad(left, ((0, 0), (1, 0))).cumsum(1)
        log_phi = digamma(rho) - digamma(rho.sum(1, keepdims=True))
        expected = pt.sweep_from_logs(data, log_theta, log_phi.T)
        of_sticks = betaln(a, b) - betaln(1.0, 2.0) - (a - 1) * taken - (b - 2) * left
        of_topics = (gammaln(rho) - gammaln(0.1) - (rho - 0.1) * log_phi).sum(1)
        of_topics += gammaln(0.1 * data.num_words) - gammaln(rho.sum(1))
        bound = expected.log_likelihood + of_sticks.sum() + of_topics.sum()
        return (SticksQ(a, b, rho), expected), bound + self.bound_error

    def posterior(self, model, data, state):
        return state[0]


@pytest.mark.parametrize(
    ("method", "failure"),
    [
        (SticksEM(), ""),
        pytest.param(SticksEM(prior_error=0.1), "gradient in b", marks=pytest.mark.slow),
        (SticksEM(bound_error=1.0), "Reported bound"),
    ],
    ids=repr,
)
def test_a_model_that_needs_draws_is_checked_by_them(method, failure):
    result = checked(Sticks(3), method)
    assert result.verdict == ("failed" if failure else "passed"), result
    assert failure in failed_names(result)
    assert "Monte Carlo" in next(x for x in result.checks if "Reported" in x.name).tolerance_source


class Mode(pt.Method):
    """EM for the mode of a model of one's own, whose posterior is a point and needs no guide."""

    claim = pt.claims.FixedPoint()
    pseudo_count: float = 499.0

    def init(self, model, data, start, key):
        return pt.PointEstimate(start.doc_topic, start.topic_word), start.expected

    def step(self, model, data, state, key):
        weights = state[1].docs + self.pseudo_count, state[1].words.T + 0.5
        theta, phi = (rows / rows.sum(1, keepdims=True) for rows in weights)
        expected = pt.sweep(data, theta, phi.T)
        priors = Dirichlet(jnp.full(3, 500.0)).log_prob(theta).sum()
        priors += Dirichlet(jnp.full(30, 1.5)).log_prob(phi).sum()
        return (pt.PointEstimate(theta, phi), expected), expected.log_likelihood + priors

    def posterior(self, model, data, state):
        return state[0]


class Even(pt.Model):
    def program(self, entries):
        topic_word = own.topics(self, entries, 1.5)
        with entries.documents() as docs:
            doc_topic = numpyro.sample("doc_topic", Dirichlet(jnp.full(3, 500.0)))
        pt.observe_words(entries, docs, doc_topic, topic_word)


def test_a_point_is_held_to_the_programs_density():
    with jax.enable_x64(True):
        assert checked(Even(3), Mode()).verdict == "passed"
        assert "gradient in doc_topic" in failed_names(checked(Even(3), Mode(5.0)))


class Unstated(SticksQ):
    guide = pt.Posterior.guide


class WithoutGuide(SticksEM):
    def posterior(self, model, data, state):
        return Unstated(state[0].a, state[0].b, state[0].rho)


class Sampling(SticksEM):
    claim = pt.claims.EMStep()


@pytest.mark.parametrize(
    ("method", "why"), [(WithoutGuide(), "has no guide"), (Sampling(), "suit any program")]
)
def test_a_claim_that_does_not_reach_the_model_is_not_checked(method, why):
    result = checked(Sticks(3), method)
    assert (result.verdict, why in result.unchecked["update"]) == ("not checked", True)


def stating(guide):
    posterior = type("Stated", (SticksQ,), {"guide": guide})
    return posterior(*np.ones((2, 24, 2)), np.ones((3, 30)))


@pytest.mark.parametrize(
    ("guide", "cause"),
    [
        (lambda q, entries: None, "must sample the program's site 'sticks'"),
        (lambda q, entries: numpyro.sample("stick", Beta(q.a, q.b)), "no latent site"),
        (lambda q, entries: numpyro.sample("sticks", Beta(q.a[0], 1)), r"has shape \(24, 2\)"),
    ],
)
def test_a_guide_that_does_not_suit_the_program_is_refused_by_its_cause(guide, cause):
    with pytest.raises(pt.InputError, match=cause):
        Guided.of(Sticks(3), pt.Entries.from_counts(small().counts), stating(guide))


@pytest.mark.parametrize("is_full", [False, True])
def test_the_elbo_of_a_gaussian_guide_is_that_of_plain_numpy(is_full, float64):
    rng, counts = np.random.default_rng(0), small().counts.toarray()
    mean, variance = rng.normal(size=(24, 2)), rng.uniform(0.1, 0.5, (24, 2))
    rho, mu, sigma = rng.uniform(1, 9, (3, 30)), np.array([0.3, -1]), np.array([[2, 1], [1, 3.0]])

    class Full(Q):
        def guide(self, entries):
            numpyro.sample("topic_word", Dirichlet(self.rho).to_event(1))
            numpyro.sample(
                "eta", MultivariateNormal(self.mean, self.variance[..., None] * np.eye(2))
            )

    eta = mean + np.sqrt(variance) * rng.normal(size=(40_000, 24, 2))
    log_phi = digamma(rho) - digamma(rho.sum(1, keepdims=True))
    others = MultivariateNormal(mu, sigma).log_prob(eta).sum(1).mean()
    others += Normal(0, np.sqrt(variance)).entropy().sum() + Dirichlet(rho).entropy().sum()
    others += 3 * (gammaln(3.0) - 30 * gammaln(0.1)) - 0.9 * log_phi.sum()
    logits = np.pad(eta, ((0, 0), (0, 0), (0, 1)))
    totals = np.exp(logits).sum(2, keepdims=True)
    posterior = (Full if is_full else Q)(mean, variance, rho, mu, sigma)
    guided = Guided.of(CTM(3), pt.Entries.from_counts(small().counts), posterior)
    for bounds, normaliser in (
        ((), np.log(totals).mean(0)),
        ((("doc_topic", "eta"),), np.log(totals.mean(0))),
    ):
        wanted = (
            others + (counts * np.log(np.exp(logits.mean(0) - normaliser) @ np.exp(log_phi))).sum()
        )
        found = Elbo(guided, Reading(bounds), seed=0).estimates(guided)
        assert found.mean() == pytest.approx(wanted, abs=1.0)
        assert (found.std() == 0) == bool(bounds)


class Weights(pt.Model):
    def program(self, entries):
        topic_word = own.topics(self, entries)
        with entries.documents() as docs:
            g = numpyro.sample("g", Gamma(jnp.full(3, 0.5), 1).to_event(1))
            doc_topic = numpyro.deterministic("doc_topic", g / g.sum(1, keepdims=True))
        pt.observe_words(entries, docs, doc_topic, topic_word)


def test_the_bound_on_normalised_gammas_has_its_closed_form(float64):
    rng, counts = np.random.default_rng(0), small().counts.toarray()
    (a, b), phi = rng.uniform(1, 5, (2, 24, 3)), rng.dirichlet(np.ones(30), 3)

    class Stated(pt.PointEstimate):
        def guide(self, entries):
            numpyro.sample("g", Gamma(a, b))

    guided = Guided.of(Weights(3), pt.Entries.from_counts(small().counts), Stated(a, phi))
    log_g = digamma(a) - np.log(b)
    wanted = (counts * np.log(np.exp(log_g) / (a / b).sum(1, keepdims=True) @ phi)).sum()
    wanted += (-0.5 * log_g - a / b - gammaln(0.5) + stats.gamma(a, scale=1 / b).entropy()).sum()
    wanted += Dirichlet(np.full(30, 0.1)).log_prob(phi).sum()
    found = Elbo(guided, Reading((("doc_topic", "g"),)), seed=0).estimates(guided)
    assert found.tolist() == [pytest.approx(float(wanted), rel=1e-10)] * 2


def test_a_small_fault_does_not_pass_while_the_method_is_still_climbing(monkeypatch):
    monkeypatch.setattr("ppl_topics.verification.subject.LONGEST_RUN", 150)
    corpus, fault = planted(270, 30, 3, 40).corpus, "the variances are 2% too large"
    verdicts = [
        pt.crosscheck(CTM(3), corpus, Faulty(list(FAULTS).index(name)), fit_both_ways=False).verdict
        for name in ("none", fault)
    ]
    assert verdicts[0] == "passed"
    assert verdicts[1] != "passed"
