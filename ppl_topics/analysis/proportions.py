"""Draws of documents' topic proportions, under any fit, that do not shrink a formula's effects."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Float

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import to_device
from ppl_topics.kernels.doc_priors import DocPrior, RegressedPrior
from ppl_topics.kernels.logit_prior import RegressedLogitPrior
from ppl_topics.kernels.platforms import on_cpu
from ppl_topics.kernels.pooled_prior import PooledPrior
from ppl_topics.models import Learned
from ppl_topics.models.parts import LogisticNormalProportions
from ppl_topics.models.parts.base import declares_as
from ppl_topics.models.parts.formula import SIGMA
from ppl_topics.models.priors import INITIAL_PRIOR
from ppl_topics.posteriors.chain import Chain, holding, tokens_of
from ppl_topics.results import Fit
from ppl_topics.results.documents import Documents
from ppl_topics.results.given_documents import known_counts
from ppl_topics.results.training import has_all_tokens, learning_again

# The chain makes as many passes as these tokens allow, within limits. A third are its burn-in,
# and the draws are spread over the rest, however few they are.
SAMPLED_TOKENS, PASSES = 1.5e8, (150, 450)
LONGEST_SAMPLED = 2000  # tokens of a document, which tell its proportions to about 1%
LEAST_CONCENTRATION = 1e-10
NEGLIGIBLE_SHRINKAGE = 0.02
# The share of a topic's tokens that anchors it, and their least number. With fewer, the topics of a
# small corpus wander off, and the effects would be those of other topics than the fit's.
ANCHOR, LEAST_ANCHOR = 0.01, 30


class Draw(NamedTuple):
    """θ[d] is Dirichlet(``weights[d]``) if it ``is_dirichlet``, and else those weights themselves.

    A regression needs only a Dirichlet's mean and variance, which cost far less than a draw.
    """

    weights: Float[np.ndarray, "D K"]
    is_dirichlet: bool


class Proportions(NamedTuple):
    """The draws, which can be walked through once, and where they come from."""

    draws: Iterator[Draw]
    source: str


def sampled(
    fit: Fit,
    corpus: Corpus,
    documents: Documents,
    x: Float[np.ndarray, "D P"],
    count: int,
    rng: np.random.Generator,
) -> Proportions:
    """From a chain in which the prior on proportions is regressed on ``x``, as DMR's or STM's is.

    A prior that all documents share would pull their proportions together, and shrink every effect.
    The draws, like ``x``, have a row for each document that has tokens.
    """
    used = documents.lengths > 0
    frame = documents.metadata if documents.folded_in else fit.doc_metadata
    counts, topics = fit.predictor.by_group(known_counts(fit, corpus), frame)

    def draws() -> Iterator[Draw]:
        with on_cpu():
            tokens = tokens_of(_shortened(counts[used]), fit.model.num_topics, rng)
            beta, learning, anchor = _prior_on_topics(fit, corpus, topics)
            priors = _regressed_prior(fit, x, documents.doc_topic[used]), beta, learning
            burn_in = int(np.clip(SAMPLED_TOKENS / len(tokens.word), *PASSES)) // 3
            chain = Chain.at(tokens, documents.doc_topic[used], topics, priors, rng)
            chain = chain.burnt_in(tokens, burn_in)
            chain = chain._replace(beta=to_device(np.asarray(chain.beta) + anchor))
            for sample in chain.samples(tokens, count, -(-2 * burn_in // count)):
                alpha = np.asarray(sample.prior.alpha)
                yield Draw(np.add(np.asarray(sample.drawn.docs), alpha, dtype=alpha.dtype), True)

    return Proportions(draws(), "a sampler whose prior follows the formula")


def of_the_fit(fit: Fit, documents: Documents, count: int, rng: np.random.Generator) -> Proportions:
    """The fit's own draws for the documents that have tokens, or else Dirichlets at its means."""
    used = documents.lengths > 0
    if not documents.folded_in:
        with suppress(InputError):  # it is a point estimate
            draws = fit.posterior.draw(count, int(rng.integers(2**31))).doc_topic
            return Proportions((Draw(one[used], False) for one in draws), "the fit's posterior")
    gamma = np.maximum(documents.doc_topic * documents.lengths[:, None], LEAST_CONCENTRATION)[used]
    return Proportions(repeat(Draw(gamma, True), count), "Dirichlets around the proportions")


def prior_is_negligible(fit: Fit) -> bool:
    """The prior's share of a document's posterior mean is the share of an effect that is lost."""
    if (alpha := fit.predictor.alpha_for(fit.doc_metadata, len(fit.doc_lengths))) is None:
        return False
    weight, lengths = alpha.sum(-1), fit.doc_lengths
    return bool((weight / (weight + lengths))[lengths > 0].mean() < NEGLIGIBLE_SHRINKAGE)


def _shortened(counts: sp.csr_matrix) -> sp.csr_matrix:
    """The fractions that scaling leaves are then rounded at random, which keeps their means."""
    lengths = np.ravel(counts.sum(1))
    if lengths.max() <= LONGEST_SAMPLED:
        return counts
    return sp.csr_matrix(counts.multiply(np.minimum(LONGEST_SAMPLED / lengths, 1)[:, None]))


def _regressed_prior(
    fit: Fit, x: Float[np.ndarray, "D P"], doc_topic: Float[np.ndarray, "D K"]
) -> DocPrior:
    """It is of the fit's own family, and begins at the fit's Σ, or at its α if it has just one."""
    x = x if (np.ptp(x, axis=0) == 0).any() else np.column_stack([np.ones(len(x)), x])
    part: Any = fit.model.parts.proportions
    if declares_as(part, LogisticNormalProportions) and not part.leaves_open:
        logs = np.log(doc_topic + LEAST_CONCENTRATION)
        mean = x @ np.linalg.lstsq(x, logs - logs.mean(1, keepdims=True))[0]
        return RegressedLogitPrior.at(doc_topic, mean, part.covariance, x, SIGMA, part.prior_docs)
    usual = np.full(fit.model.num_topics, INITIAL_PRIOR["alpha"])
    alpha = usual if fit.doc_prior is None else fit.doc_prior
    coefficients = np.outer(np.log(alpha), np.ptp(x, axis=0) == 0)
    given = to_device(x), to_device(coefficients), jnp.asarray(SIGMA, float)
    return PooledPrior.of(RegressedPrior.at(*given))


def _prior_on_topics(
    fit: Fit, corpus: Corpus, topics: Float[np.ndarray, "K V"]
) -> tuple[Float[np.ndarray, "*K V"], Learned | None, Float[np.ndarray, "K V"] | float]:
    """β, how it is learned during the burn-in, and what is added to it afterwards.

    In short texts a mean field's β is too small and its topics too distinct, which also shrinks
    effects. So both are found again, if the model has a β and these are its own documents.
    """
    counts = (fit.topic_shares * fit.word_totals.sum())[:, None] * topics
    beta = fit.posterior.site_values().get("beta") if "beta" in fit.model.parts.priors else None
    if beta is None or not has_all_tokens(fit, corpus):
        return holding(counts), None, 0.0
    return np.asarray(beta), learning_again(fit).parts.learned.get("beta"), _anchor(counts)


def _anchor(counts: Float[np.ndarray, "K V"]) -> Float[np.ndarray, "K V"]:
    """A part of each topic's counts, as a prior that keeps the chain's topics near the fit's."""
    tokens = np.maximum(counts.sum(1, keepdims=True), LEAST_ANCHOR)
    return np.maximum(ANCHOR, LEAST_ANCHOR / tokens) * counts
