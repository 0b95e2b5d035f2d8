"""A new model with its own variational EM, cross-checked: the correlated topic model.

    η[d] ~ Normal(μ, Σ),  θ[d] = softmax(η[d], 0),  φ[k] ~ Dirichlet(β)

Usage: python examples/new_model.py [CORPUS | --quick]
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.scipy.special import digamma, gammaln, logsumexp
from numpyro.distributions import Dirichlet, MultivariateNormal, Normal, constraints

import ppl_topics as pt


def with_zero(rows):
    """The last topic's logit is zero, so that η has K − 1 free entries."""
    return jnp.pad(rows, ((0, 0), (0, 1)))


class CTM(pt.Model):
    """The declaration. It holds no update."""

    beta: float = 0.1

    def program(self, entries):
        size = self.num_topics - 1
        mu = numpyro.param("mu", jnp.zeros(size))
        sigma = numpyro.param("sigma", jnp.eye(size), constraint=constraints.positive_definite)
        with numpyro.plate("topics", self.num_topics):
            prior = Dirichlet(jnp.full(entries.num_words, self.beta))
            topic_word = numpyro.sample("topic_word", prior)
        with entries.documents() as docs:
            eta = numpyro.sample("eta", MultivariateNormal(mu, sigma))
            doc_topic = numpyro.deterministic("doc_topic", jax.nn.softmax(with_zero(eta)))
        pt.observe_words(entries, docs, doc_topic, topic_word)


class Q(pt.Posterior):
    """q(η[d]) = Normal(mean[d], variance[d]) and q(φ[k]) = Dirichlet(ρ[k]).

    The fields ``mu`` and ``sigma`` have the names of the program's parameters, and so set them.
    """

    mean: jax.Array
    variance: jax.Array
    rho: jax.Array
    mu: jax.Array
    sigma: jax.Array

    @property
    def doc_topic(self):
        return jax.nn.softmax(with_zero(self.mean))

    @property
    def topic_word(self):
        return self.rho / self.rho.sum(1, keepdims=True)

    def guide(self, entries):
        with numpyro.plate("topics", len(self.rho)):
            numpyro.sample("topic_word", Dirichlet(self.rho))
        with entries.documents() as docs:
            scale = jnp.sqrt(self.variance[docs])
            numpyro.sample("eta", Normal(self.mean[docs], scale).to_event(1))


def log_normaliser(mean, variance):
    """log E Σ exp η, which stands in for E log Σ exp η."""
    return logsumexp(with_zero(mean + variance / 2), axis=1)


def document_terms(q, counts):
    """Each document's E log p(z | η) − KL(q(η) ‖ p(η)), given its expected topic counts."""
    precision, deviation = jnp.linalg.inv(q.sigma), q.mean - q.mu
    spread = ((deviation @ precision) * deviation + q.variance * jnp.diag(precision)).sum(1)
    log_ratio = jnp.linalg.slogdet(q.sigma)[1] - jnp.log(q.variance).sum(1)
    divergence = (spread + log_ratio - len(q.mu)) / 2
    assigned = (counts[:, :-1] * q.mean).sum(1) - counts.sum(1) * log_normaliser(q.mean, q.variance)
    return assigned - divergence


class CorrelatedEM(pt.Method):
    """The state is q, and the expected counts under the q(z) that is best for it."""

    models = (CTM,)
    claim = pt.claims.CoordinateAscent(softmax_bound={"doc_topic": "eta"})

    def init(self, model, data, start, key):
        logs, size = jnp.log(start.expected.docs + 1), model.num_topics - 1
        mean, rho = logs[:, :-1] - logs[:, -1:], model.beta + start.expected.words.T
        q = Q(mean, jnp.full_like(mean, 0.1), rho, jnp.zeros(size), jnp.eye(size))
        return q, start.expected

    def step(self, model, data, state, key):
        q, expected = state
        q = self.e_step(q, expected.docs).replace(rho=model.beta + expected.words.T)
        q = self.m_step(q, data)

        log_theta = with_zero(q.mean) - log_normaliser(q.mean, q.variance)[:, None]
        log_phi = digamma(q.rho) - digamma(q.rho.sum(1, keepdims=True))
        expected = pt.sweep_from_logs(data, log_theta, log_phi.T)
        of_docs = data.sum_over_docs(document_terms(q, 0 * expected.docs))  # minus their KL
        of_topics = gammaln(q.rho) - gammaln(model.beta) - (q.rho - model.beta) * log_phi
        of_totals = gammaln(data.num_words * model.beta) - gammaln(q.rho.sum(1))
        return (q, expected), expected.log_likelihood + of_docs + of_topics.sum() + of_totals.sum()

    def e_step(self, q, counts):
        """Newton's step on each mean, and a step towards each variance's fixed point."""
        precision, lengths = jnp.linalg.inv(q.sigma), counts.sum(1, keepdims=True)
        p = jax.nn.softmax(with_zero(q.mean + q.variance / 2))[:, :-1]
        gradient = counts[:, :-1] - lengths * p - (q.mean - q.mu) @ precision
        hessian = precision + (lengths * p)[..., None] * (jnp.eye(len(q.mu)) - p[:, None])
        to_mean = jnp.linalg.solve(hessian, gradient[..., None])[..., 0]
        to_variance = 1 / (jnp.diag(precision) + lengths * p) - q.variance

        def moved(length):
            return q.replace(
                mean=q.mean + length * to_mean, variance=q.variance + length * to_variance
            )

        # A whole step may overshoot, so each document takes the best of a few lengths.
        tried = jnp.array([1, 1 / 2, 1 / 4, 1 / 16, 0])
        gains = jax.vmap(lambda length: document_terms(moved(length), counts))(tried)
        return moved(tried[gains.argmax(0), None])

    def m_step(self, q, data):
        mu = data.mean_over_docs(q.mean)
        outer = (q.mean - mu)[:, :, None] * (q.mean - mu)[:, None]
        sigma = data.mean_over_docs(outer) + jnp.diag(data.mean_over_docs(q.variance))
        return q.replace(mu=mu, sigma=sigma)

    def posterior(self, model, data, state):
        return state[0]

    def describe(self, model, corpus):
        return pt.Traits(objective="evidence lower bound", monotone=True)


if __name__ == "__main__":
    source = sys.argv[1] if len(sys.argv) > 1 else "sotu"
    if source == "--quick":
        model, corpus = CTM(3), pt.LDA(3, 0.5, 0.1).simulate(24, 30, 40).corpus
    else:
        model, corpus = CTM(10), pt.read_corpus(source)

    print(result := pt.crosscheck(model, corpus, CorrelatedEM()))
    fit = pt.fit(model, corpus, CorrelatedEM())
    print(f"\nThe covariance of the logits:\n{np.round(fit.posterior.sigma, 2)}")
