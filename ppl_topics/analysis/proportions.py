"""Documents' topic proportions under any fit: their mean, and draws that show their uncertainty."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise, to_device
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.doc_priors import COEFFICIENTS, RegressedPrior
from ppl_topics.kernels.tokens import (
    MOST_TOKENS,
    Assignments,
    Tokens,
    assign_topics,
    resample_topics,
)
from ppl_topics.posteriors.base import draw_dirichlets, evenly
from ppl_topics.results import Fit
from ppl_topics.results.documents import Documents
from ppl_topics.runtime.placement import Placement

PASSES_A_DRAW, DROPPED_DRAWS = 4, 10
LEAST_CONCENTRATION = 1e-10

Draws = Iterator[Float[np.ndarray, "D K"]]


class Proportions(NamedTuple):
    """Draws of documents' proportions.

    Attributes:
        mean: that of the draws' distribution, if it is known.
        source: where the draws come from.
        doubts: what is wrong with them. It is complete once all have been taken.
    """

    mean: Float[np.ndarray, "D K"] | None
    lengths: Float[np.ndarray, " D"]
    draws: Draws
    source: str
    doubts: Sequence[str] = ()


def of_training_documents(fit: Fit, corpus: Corpus | None, count: int, seed: int) -> Proportions:
    rng, posterior = np.random.default_rng(seed), fit.posterior
    known = fit.doc_topic, fit.doc_lengths
    if (mixture := posterior.dirichlets()) is None:
        try:
            draws = posterior.draw(count, seed).doc_topic
        except InputError:  # it is a point estimate
            return _around(*known, fit.doc_priors(), count, rng)
        return Proportions(*known, iter(draws), "the fit's posterior")
    doubts: list[str] = []
    if fit.model.alpha_varies and COEFFICIENTS in posterior.other_values():
        if corpus is not None and corpus.has_whole_counts and corpus.num_tokens <= MOST_TOKENS:
            sampled = _sampled(fit, fit.known_counts(corpus), count, rng, doubts)
            source = "a sampler that goes on from the fit, and also draws its coefficients"
            return Proportions(None, fit.doc_lengths, sampled, source, doubts)
        doubts.append(
            "the intervals are too narrow, since they leave out the uncertainty of DMR's "
            f"coefficients; adding that needs {'the corpus' if corpus is None else 'whole counts'}"
        )
    stored = evenly(len(mixture.gamma), count, rng)
    own = (draw_dirichlets(mixture.gamma[place], rng) for place in stored)
    return Proportions(*known, own, "the fit's posterior", doubts)


def of_new_documents(
    fit: Fit, corpus: Corpus | None, folded: Documents, count: int, seed: int
) -> Proportions:
    rng = np.random.default_rng(seed)
    found = _around(folded.doc_topic, folded.lengths, fit.doc_priors(corpus), count, rng)
    borrowed = (
        "the proportions of new documents lean towards the effects that the model learned from "
        "others, and the intervals do not allow for that; fit it to these documents instead",
    )
    doubts = borrowed if fit.model.metadata_columns else ()
    return found._replace(doubts=doubts)


def _around(
    mean: Float[np.ndarray, "D K"],
    lengths: Float[np.ndarray, " D"],
    alpha: Float[np.ndarray, "D K"] | None,
    count: int,
    rng: np.random.Generator,
) -> Proportions:
    """The Dirichlet that has this mean, and is as sure as a document's tokens and prior make it."""
    weight = lengths + (0 if alpha is None else alpha.sum(1))
    gamma = np.maximum(mean * weight[:, None], LEAST_CONCENTRATION)
    draws = (draw_dirichlets(gamma, rng) for _ in range(count))
    return Proportions(mean, lengths, draws, "Dirichlets around the proportions")


def _sampled(
    fit: Fit, counts: sp.csr_matrix, count: int, rng: np.random.Generator, doubts: list[str]
) -> Draws:
    """A fit holds λ at one value, and its own draws would all lean towards that value's effects.

    So the sampler goes on from the fit, with λ and the topics as uncertain as θ. That also
    undoes the bias that a mean field has in short documents.
    """
    model = fit.model.replace(**{COEFFICIENTS: None})
    tokens = Placement(counts, model.num_topics, model.read_metadata(fit.doc_metadata)).tokens
    prior = model.prior_on_proportions(tokens.documents, None, fit.posterior.other_values())  # type: ignore[attr-defined]
    beta, key = model.prior_values(counts.shape[1])["beta"], jax.random.key(rng.integers(2**31))
    drawn = TunedJit(_first)(tokens, to_device(fit.doc_topic), to_device(fit.topic_word.T), key)
    for turn in range(DROPPED_DRAWS + count):
        if turn <= DROPPED_DRAWS:
            scale = TunedJit(RegressedPrior.step_scale)(prior, tokens)
        drawn, prior = TunedJit(_advance)(tokens, drawn, prior, scale, beta, key, turn)
        if turn >= DROPPED_DRAWS:
            yield draw_dirichlets(np.asarray(drawn.docs) + np.asarray(prior.alpha, float), rng)
    likeness = np.sqrt(normalise(np.asarray(drawn.words).T + 0.0)) @ np.sqrt(fit.topic_word).T
    if len(moved := np.flatnonzero(likeness.diagonal() < likeness.max(1))):
        doubts.append(
            f"the corpus does not settle topics {', '.join(fit.topic_names[k] for k in moved)}: "
            "they changed their words during sampling, so do not trust their effects; "
            "try fewer topics"
        )


def _first(
    tokens: Tokens, theta: Float[Array, "D K"], phi: Float[Array, "V K"], key: PRNGKeyArray
) -> Assignments:
    return assign_topics(tokens, theta, phi, tokens.uniforms(key))


def _advance(
    tokens: Tokens,
    drawn: Assignments,
    prior: RegressedPrior,
    scale: Float[Array, "K P P"],
    beta: Float[Array, "*K V"],
    key: PRNGKeyArray,
    turn: int,
) -> tuple[Assignments, RegressedPrior]:
    def one_pass(
        state: tuple[Assignments, RegressedPrior], keys: PRNGKeyArray
    ) -> tuple[tuple[Assignments, RegressedPrior], None]:
        (drawn, prior), uniforms = state, tokens.uniforms(keys[0])
        drawn = resample_topics(tokens, drawn, prior.alpha, beta, uniforms, at_once=True)
        return (drawn, prior.redrawn(tokens, drawn.docs, scale, keys[1])), None

    keys = jax.random.split(jax.random.fold_in(key, turn), (PASSES_A_DRAW, 2))
    return jax.lax.scan(one_pass, (drawn, prior), keys)[0]
