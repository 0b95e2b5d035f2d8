"""Collapsed Gibbs sampling for LDA and DMR."""

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics.kernels.tokens import Tokens
from ppl_topics.methods.claims import GibbsSweep
from ppl_topics.methods.parts.sampling import CollapsedSampler


class Gibbs(CollapsedSampler):
    """The exact collapsed sampler. A step draws each token's topic in turn from

        P(z = k | the rest) ∝ (n[d,k] + α[k]) (n[v,k] + β[v]) / (n[k] + Σβ)

    where the counts leave that token out. The estimates are the posterior means of θ and φ,
    averaged over the kept samples; until one is kept they come from the latest. Priors that
    are left out follow Minka's fixed point during burn-in, and then stay fixed. The history
    holds log p(words, topics). The sampler is sequential, so run it on a CPU.

    Args:
        burn_in: the steps before the first sample is kept.
        thin: the steps from one kept sample to the next.
        num_draws: how many of the last kept samples to store, for intervals and diagnostics.

    Reference: Griffiths and Steyvers, Finding scientific topics, 2004.
    """

    at_once = False

    @property
    def claim(self) -> GibbsSweep:
        return self.sweep_claim(frozen_words=False)

    def uniforms(self, data: Tokens, key: PRNGKeyArray) -> Float[Array, " N"]:
        return jax.random.uniform(key, data.word.shape)
