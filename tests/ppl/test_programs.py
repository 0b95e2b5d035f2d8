"""The declared densities against NumPy, on the whole corpus and in minibatches."""

from itertools import combinations

import jax
import numpy as np
import pytest
from numpyro import handlers
from numpyro.infer.util import log_density
from scipy import special, stats

import ppl_topics as pt
from ppl_topics.ppl import reparam, sites

COUNTS = np.array([[2, 0, 1.5, 0], [0, 0, 0, 0], [0, 0, 0, 0], [1, 3, 4, 0], [0, 1, 0, 0]])
CORPUS = pt.Corpus.from_counts(COUNTS)
RNG = np.random.default_rng(0)
THETA, PHI = RNG.dirichlet(np.ones(2), 5), RNG.dirichlet(np.ones(4), 2)
ALPHA, BETA = np.array([0.3, 0.8]), RNG.uniform(0.1, 2, (2, 4))
DOC_PROB = COUNTS.sum(1) / COUNTS.sum()
CONDITIONAL = special.xlogy(COUNTS, THETA @ PHI).sum()
JOINT = CONDITIONAL + special.xlogy(COUNTS.sum(1), DOC_PROB).sum()
PRIORS = stats.dirichlet(ALPHA).logpdf(THETA.T).sum() + sum(map(stats.dirichlet.logpdf, PHI, BETA))
ETA = np.array([0.25, 0.75])
EXPLICIT = COUNTS.sum(1) @ np.log(THETA) @ ETA + ETA @ np.log(PHI) @ COUNTS.sum(0)
LDA = pt.LDA(2, ALPHA, BETA)


@pytest.mark.parametrize("batch_size", [2, 5])
@pytest.mark.parametrize(
    ("model", "explicit", "expected"),
    [
        (pt.PLSA(2), False, JOINT),
        (pt.PLSA(2, "cooccurrence"), False, JOINT),
        (LDA, False, CONDITIONAL + PRIORS),
        (LDA, True, EXPLICIT + PRIORS),
    ],
)
def test_minibatches_average_to_the_whole_density(float64, model, explicit, expected, batch_size):
    entries = pt.Entries.from_counts(CORPUS.counts, batch_size=batch_size, explicit_topics=explicit)
    topic_prob = DOC_PROB @ THETA
    values = {"topic_word": PHI, "topic_prob": topic_prob}
    values["topic_doc"] = THETA.T * DOC_PROB / topic_prob[:, None]
    values["topic"] = np.tile(ETA, (entries.batch_entries or len(entries.count), 1))

    def density(docs):
        program = handlers.substitute(model.program, {"documents": docs})
        given = jax.tree.map(jax.numpy.asarray, values | {"doc_topic": THETA})
        return log_density(
            program, (entries,), {}, given | {"doc_topic": given["doc_topic"][docs]}
        )[0]

    batches = np.array(list(combinations(range(5), batch_size)))
    assert np.mean(jax.jit(jax.vmap(density))(batches)) == pytest.approx(expected, rel=1e-12)


@sites.unvalidated()  # as NUTS runs it
def test_the_samplers_coordinates_stay_finite_where_probabilities_underflow():
    entries = pt.Entries.from_counts(CORPUS.counts)
    position = {
        "doc_topic": np.tile([-9.0, 1.0], (5, 1)),
        "topic_word": np.tile([1.0, 0, 0, -9], (2, 1)),
    }
    density = jax.jit(jax.value_and_grad(lambda z: reparam.log_posterior(LDA, entries, z)[0]))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(density(position)))
