"""Zero-order collapsed variational Bayes for LDA."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics.corpus import Corpus
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.layouts import DeviceCounts, footprint
from ppl_topics.kernels.layouts.base import Revised
from ppl_topics.kernels.limits import PRIOR_FLOOR
from ppl_topics.kernels.priors import minka_prior
from ppl_topics.methods.base import Method, Traits
from ppl_topics.methods.claims import ExpectedConditional
from ppl_topics.models import LDA
from ppl_topics.posteriors.collapsed import CollapsedMeanField
from ppl_topics.starts import InitialPoint


class CVB0State(NamedTuple):
    q: CollapsedMeanField
    revised: Revised  # This holds η after one more update from ``q``, and the counts of that η.


class CVB0(Method[LDA, CVB0State]):
    """Mean field on the topic assignments alone, with θ and φ integrated out.

        η[d,v,k] ∝ (n[d,k] − η + α[k]) (n[v,k] − η + β[v]) / (n[k] − η + Σβ)

    The n are expected counts, less the token's own share η. All entries are updated at once.
    Priors that are left out follow Minka's fixed point. There is no bound: the history holds
    the log-likelihood at the posterior means, which may fall. η takes non-zeros x K floats.

    Reference: Asuncion, Welling, Smyth and Teh, On Smoothing and Inference for Topic Models, 2009.
    """

    models = (LDA,)
    shardable = True
    needs_whole_counts = True
    claim = ExpectedConditional(
        shares=lambda data, state: (*data.layout.entries(), state.revised.responsibilities),
        ahead=True,
    )

    def init(
        self, model: LDA, data: DeviceCounts, start: InitialPoint, key: PRNGKeyArray
    ) -> CVB0State:
        def from_start(theta: Array, phi: Array, _: Array) -> tuple[Array, Scalar]:
            total = (theta * phi).sum()
            return theta * phi / total, total

        revised = data.revise(from_start, start.doc_topic, start.topic_word.T, None)
        alpha, beta = start.priors or model.priors(data.num_words)
        q = CollapsedMeanField(alpha + revised.docs, beta + revised.words.T, alpha, beta)
        return CVB0State(q, revised)

    def step(
        self, model: LDA, data: DeviceCounts, state: CVB0State, key: PRNGKeyArray
    ) -> tuple[CVB0State, Scalar]:
        docs, words = state.revised.docs, state.revised.words
        alpha, beta = jnp.asarray(state.q.alpha), jnp.asarray(state.q.beta)
        if learned := model.parts.learned.get("alpha"):
            alpha = minka_prior(
                alpha, docs, expected=True, sum_rows=data.sum_over_docs, **learned.limits
            )
        if learned := model.parts.learned.get("beta"):
            beta = minka_prior(beta, words.T, expected=True, **learned.limits)
        gamma, rho = alpha + docs, beta + words.T
        totals, floor = rho.sum(1), jnp.asarray(PRIOR_FLOOR, rho.dtype)
        eta = state.revised.responsibilities
        revised = data.revise(_update, gamma, rho.T, eta, totals, 1 / totals, floor, twin="cvb0")
        log_likelihood = revised.score - data.sum_over_docs(
            data.doc_lengths * jnp.log(gamma.sum(1))
        )
        return CVB0State(CollapsedMeanField(gamma, rho, alpha, beta), revised), log_likelihood

    def posterior(self, model: LDA, data: DeviceCounts, state: CVB0State) -> CollapsedMeanField:
        return state.q

    def describe(self, model: LDA, corpus: Corpus) -> Traits:
        return Traits(
            objective="log-likelihood at the posterior means",
            state_floats=footprint(corpus.counts, model.num_topics).slots * model.num_topics,
        )


def _update(
    doc: Float[Array, " K"],
    word: Float[Array, " K"],
    eta: Float[Array, " K"],
    totals: Float[Array, " K"],
    inverse_totals: Float[Array, " K"],
    floor: Scalar,
) -> tuple[Float[Array, " K"], Scalar]:
    """One entry's new η, and its likelihood but for the document's total."""
    # At least the prior remains, whatever rounding does.
    in_doc, of_word, in_all = (jnp.maximum(counts - eta, floor) for counts in (doc, word, totals))
    weights = in_doc * of_word / in_all
    return weights / weights.sum(), (doc * word * inverse_totals).sum()
