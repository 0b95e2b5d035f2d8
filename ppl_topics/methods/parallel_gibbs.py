"""Approximate collapsed Gibbs sampling for LDA and DMR, with all documents at once."""

from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics.kernels.limits import ROUNDS
from ppl_topics.kernels.tokens import Tokens
from ppl_topics.methods.claims import GibbsSweep
from ppl_topics.methods.parts.sampling import CollapsedSampler


class ParallelGibbs(CollapsedSampler):
    """``Gibbs`` in four rounds a pass, each of which draws a quarter of all the tokens at once.

        P(z = k) ∝ (n[d,k] + α[k]) (n[v,k] + β[v]) / (n[k] + Σβ)

    The counts leave the token out. Round r draws every token whose place in its document is r
    modulo four. n[d,k] follows each round, while n[v,k] and n[k] are those from before the pass.
    So it runs on all cores, on a mesh and on an accelerator, but its chain is only approximately
    that of the posterior. Its arguments, its estimates and its learning of priors are those of
    ``Gibbs``.

    Reference: Newman, Asuncion, Smyth and Welling, Distributed Algorithms for Topic Models, 2009.
    """

    at_once = True
    shardable = True

    @property
    def claim(self) -> GibbsSweep:
        return self.sweep_claim(frozen_words=True, rounds=ROUNDS)

    def uniforms(self, data: Tokens, key: PRNGKeyArray) -> Float[Array, " N"]:
        return data.uniforms(key)
