"""A collapsed Gibbs chain that begins at a fit, for the uncertainty that the fit itself lacks.

It draws one token after another, so it belongs on a CPU. With the counts of words frozen for a
pass, as in ``ParallelGibbs``, it would drift to flatter topics and a larger β than the posterior's.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import jax
import numpy as np
import scipy.sparse as sp
from jax.tree_util import Partial
from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics.errors import InputError
from ppl_topics.host_memory import check_room
from ppl_topics.kernels.arrays import AnyArray, to_device
from ppl_topics.kernels.collapsed import learn_priors
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.doc_priors import DocPrior, RegressedPrior
from ppl_topics.kernels.draws import Assignments, assign_topics, resample_topics
from ppl_topics.kernels.layouts import lay_out
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.kernels.tokens import FLOATS_PER_TOKEN, MOST_TOKENS, Tokens
from ppl_topics.models import Learned

PASSES_A_CALL = 20  # so that Ctrl-C is seen soon
HELD_FIXED, LEAST_BETA = 1e4, 1e-10


class Chain(NamedTuple):
    """Each token's topic, and the priors. ``learning`` says how β is learned, if it is."""

    drawn: Assignments
    prior: DocPrior
    beta: Float[Array, "*K V"]
    learning: Learned | None
    key: PRNGKeyArray

    @classmethod
    def at(
        cls,
        tokens: Tokens,
        doc_topic: Float[np.ndarray, "D K"],
        topic_word: Float[np.ndarray, "K V"],
        priors: tuple[DocPrior, Float[AnyArray, "*K V"], Learned | None],
        rng: np.random.Generator,
    ) -> Self:
        first, later = (jax.random.key(rng.integers(2**31)) for _ in range(2))
        drawn = TunedJit(_first)(tokens, to_device(doc_topic), to_device(topic_word.T), first)
        return cls(drawn, priors[0], to_device(priors[1]), priors[2], later)

    def burnt_in(self, tokens: Tokens, passes: int) -> "Chain":
        """After passes in which the priors that are learned move to their optimum."""
        return _repeated(_learning_pass, passes, self, tokens)

    def samples(self, tokens: Tokens, count: int, thin: int) -> Iterator["Chain"]:
        """Coefficients are drawn too. Held at one value, every sample would lean towards it."""
        chain, is_regressed = self, isinstance(self.prior, RegressedPrior)
        scale = TunedJit(RegressedPrior.step_scale)(self.prior, tokens) if is_regressed else None
        for _ in range(count):
            yield (chain := _repeated(_sampling_pass, thin, chain, tokens, scale))


def tokens_of(
    counts: sp.csr_matrix,
    num_topics: int,
    rng: np.random.Generator,
    metadata: Metadata | None = None,
) -> Tokens:
    """A fraction of a count becomes one token with that probability."""
    if (total := counts.sum()) > MOST_TOKENS:
        raise InputError(f"a sampler takes at most {MOST_TOKENS:,} tokens, not {total:,.0f}")
    check_room("a sampler", 4 * (FLOATS_PER_TOKEN + 2) * total, "use a part of the corpus")
    whole = counts.astype(np.int64)
    if counts.dtype.kind == "f":
        whole.data += rng.random(counts.nnz) < counts.data % 1
    if not whole.sum():
        raise InputError(f"a sampler needs tokens, and these weights sum to only {total:.3g}")
    return Tokens.of(whole, lay_out(whole, num_topics, metadata=metadata), num_topics)


def holding(counts: Float[np.ndarray, "K V"]) -> Float[np.ndarray, "K V"]:
    """A β that holds a chain's topics at those of these expected counts."""
    return HELD_FIXED * counts + LEAST_BETA


def _repeated(one_pass: Callable[..., Chain], passes: int, chain: Chain, *shared: Any) -> Chain:
    for done in range(0, passes, PASSES_A_CALL):
        count = min(passes - done, PASSES_A_CALL)
        chain = jax.block_until_ready(TunedJit(_loop)(Partial(one_pass), count, chain, shared))
    return chain


def _loop(one_pass: Callable[..., Chain], count: int, chain: Chain, shared: tuple) -> Chain:
    return jax.lax.fori_loop(0, count, lambda _, chain: one_pass(chain, *shared), chain)


def _first(
    tokens: Tokens, theta: Float[Array, "D K"], phi: Float[Array, "V K"], key: PRNGKeyArray
) -> Assignments:
    return assign_topics(tokens, theta, phi, tokens.uniforms(key))


def _resampled(chain: Chain, tokens: Tokens) -> Chain:
    own, later = jax.random.split(chain.key)
    prior = chain.prior.given(chain.drawn.docs, jax.random.fold_in(own, 1))
    given = chain.drawn, prior.alpha, chain.beta, tokens.uniforms(own)
    drawn = resample_topics(tokens, *given, at_once=False)
    return chain._replace(drawn=drawn, prior=prior, key=later)


def _learning_pass(chain: Chain, tokens: Tokens) -> Chain:
    chain = _resampled(chain, tokens)
    limits = chain.learning.limits if chain.learning else None
    prior, beta = learn_priors(tokens, chain.drawn, chain.prior, chain.beta, limits)
    return chain._replace(prior=prior, beta=beta)


def _sampling_pass(chain: Chain, tokens: Tokens, scale: Float[Array, "K P P"] | None) -> Chain:
    chain = _resampled(chain, tokens)
    if scale is None or not isinstance(chain.prior, RegressedPrior):
        return chain
    own, later = jax.random.split(chain.key)
    return chain._replace(
        prior=chain.prior.redrawn(tokens, chain.drawn.docs, scale, own), key=later
    )
