"""The equations in plain, dense float64 NumPy, with every responsibility written out."""

import numpy as np
from scipy.optimize import brentq, linear_sum_assignment
from scipy.special import digamma, gammaln, logsumexp, softmax, xlogy


def normalise(rows):
    return rows / rows.sum(-1, keepdims=True)


def expected_counts(counts, log_a, log_b):
    """docs, words and ℓ for weights whose logarithms are D x K and V x K."""
    logits = log_a[:, None, :] + log_b[None, :, :]
    weighted = counts[:, :, None] * softmax(logits, axis=2)
    return weighted.sum(1), weighted.sum(0), (counts * logsumexp(logits, axis=2)).sum()


def em_step(counts, theta, phi, a=0.0, b=0.0, tau=1.0):
    responsibilities = normalise((theta[:, None, :] * phi.T[None] + 1e-300) ** tau)
    weighted = counts[:, :, None] * responsibilities
    return normalise(weighted.sum(1) + a), normalise(weighted.sum(0).T + b)


def cooccurrence_step(counts, topic_prob, topic_doc, topic_word):
    joint = topic_prob * topic_doc.T[:, None, :] * topic_word.T[None] + 1e-300
    weighted = counts[:, :, None] * normalise(joint)
    topic_prob = weighted.sum((0, 1)) / counts.sum()
    return topic_prob, normalise(weighted.sum(1).T), normalise(weighted.sum(0).T)


def log_likelihood(counts, theta, phi):
    return xlogy(counts, theta @ phi).sum()


def expected_log(concentration):
    return digamma(concentration) - digamma(concentration.sum(-1, keepdims=True))


def eta(gamma, rho):
    return softmax(expected_log(gamma)[:, None, :] + expected_log(rho).T[None], axis=2)


def best_prior(mean_log, symmetric=False):
    """Where the gradient of C(a) + Σ (a − 1) mean_log vanishes, by bracketing and not Newton."""
    targets = np.full_like(mean_log, mean_log.mean()) if symmetric else mean_log

    def given_total(log_total):
        low, high = np.full_like(targets, -40), np.full_like(targets, 20)
        for _ in range(70):
            middle = (low + high) / 2
            short = digamma(np.exp(middle)) < digamma(np.exp(log_total)) + targets
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return np.exp(low)

    return given_total(brentq(lambda t: np.log(given_total(t).sum()) - t, -10, 10, xtol=1e-14))


def bound_terms(counts, gamma, rho, alpha, beta):
    gamma, rho = np.asarray(gamma, float), np.asarray(rho, float)
    log_theta, log_phi, q_z = expected_log(gamma), expected_log(rho), eta(gamma, rho)
    weighted = counts[:, :, None] * q_z

    def dirichlet(a, mean_log):
        a = np.broadcast_to(np.asarray(a, float), mean_log.shape)
        return (gammaln(a.sum(1)) - gammaln(a).sum(1) + ((a - 1) * mean_log).sum(1)).sum()

    return np.array(
        [
            dirichlet(alpha, log_theta),
            dirichlet(beta, log_phi),
            (weighted * log_theta[:, None, :]).sum(),
            (weighted * log_phi.T[None]).sum(),
            dirichlet(gamma, log_theta),
            dirichlet(rho, log_phi),
            xlogy(weighted, q_z).sum(),
        ]
    )


def bound(counts, q):
    terms = bound_terms(counts, q.gamma, q.rho, q.alpha, q.beta)
    return terms[:4].sum() - terms[4:].sum()


def log_joint(doc_counts, word_counts, alpha, beta):
    """log p(words, topics) from D x K and K x V counts."""

    def evidence(counts, prior):
        prior = np.broadcast_to(prior, counts.shape)
        totals = gammaln(prior.sum(1)) - gammaln((prior + counts).sum(1))
        return totals.sum() + (gammaln(prior + counts) - gammaln(prior)).sum()

    return evidence(doc_counts, alpha) + evidence(word_counts, beta)


def match(truth, found):
    """The order that lines ``found`` up with ``truth``, and the mean Hellinger distance."""
    distance = np.sqrt(np.clip(1 - np.sqrt(truth) @ np.sqrt(found).T, 0, None))
    rows, order = linear_sum_assignment(distance)
    return order, distance[rows, order].mean()


def random_parameters(counts, num_topics, seed=0):
    rng = np.random.default_rng(seed)
    theta = rng.dirichlet(np.ones(num_topics), len(counts))
    return theta, rng.dirichlet(np.ones(counts.shape[1]), num_topics)
