"""Credible intervals that cover, from an exact chain that begins at a fit."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.factors.priors import prior_on_proportions, prior_on_topics
from ppl_topics.host_memory import check_room
from ppl_topics.kernels.doc_priors import DocPrior, RegressedPrior
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.logit_prior import LogitPrior, RegressedLogitPrior
from ppl_topics.kernels.metadata import COEFFICIENTS
from ppl_topics.kernels.platforms import on_cpu
from ppl_topics.kernels.pooled_prior import PooledPrior
from ppl_topics.models.changes import with_settings
from ppl_topics.models.parts import LogisticNormalProportions
from ppl_topics.models.parts.base import declares_as
from ppl_topics.models.parts.logistic_normal import COVARIANCE
from ppl_topics.posteriors.base import Intervals, tails_of
from ppl_topics.posteriors.chain import Chain, holding, tokens_of
from ppl_topics.posteriors.marginals import BYTES_AN_ENTRY, Marginals
from ppl_topics.results.documents import Documents
from ppl_topics.results.given_documents import known_counts
from ppl_topics.results.group_spread import mean_intervals
from ppl_topics.results.training import (
    CorpusNeededError,
    has_all_tokens,
    learning_again,
    whole_corpus,
)

if TYPE_CHECKING:
    import pandas as pd

    from ppl_topics.results.fit import Fit

BURN_IN, SAMPLES = 150, 100
# Where passes are cheap, the samples lie further apart.
THIN, TOKENS_A_SAMPLE = (3, 20), 2_000_000


def credible_intervals(fit: "Fit", level: float, corpus: Any, seed: int) -> Intervals:
    """A mean field is too sure, and ``ParallelGibbs`` is biased. Neither gives the intervals."""
    tails = tails_of(level)
    if not _needs_a_chain(fit):
        return fit.posterior.intervals(level)
    model, found = learning_again(fit), fit.posterior.other_values()
    if model.parts.proportions.is_conjugate and COEFFICIENTS in found:
        model = with_settings(model, {COEFFICIENTS: None})
    corpus, (proportions, topics) = _checked_corpus(fit, corpus), model.parts
    known = fit.doc_metadata if corpus.metadata is None else corpus.metadata
    documents, rng = Documents.of(fit, corpus), np.random.default_rng(seed)
    counts, topic_word = fit.predictor.by_group(known_counts(fit, corpus), known)
    entries = model.num_topics * sum(counts.shape)
    check_room("these intervals", BYTES_AN_ENTRY * entries, "use fewer topics or words")
    thin = int(np.clip(TOKENS_A_SAMPLE // counts.sum(), *THIN))
    docs, words = Marginals(documents.doc_topic.shape), Marginals(fit.topic_word.shape)
    with on_cpu():
        tokens = tokens_of(counts, model.num_topics, rng, proportions.read_metadata(known))
        prior = _prior_on_proportions(fit, proportions, tokens.documents, documents, known)
        if topics.is_conjugate:
            beta: Any = prior_on_topics(topics, counts.shape[1], {})
        else:
            beta = holding(fit.word_totals.sum() * topic_word)
        priors = prior, beta, model.parts.learned.get("beta")
        chain = Chain.at(tokens, documents.doc_topic, topic_word, priors, rng)
        for sample in chain.burnt_in(tokens, BURN_IN).samples(tokens, SAMPLES, thin):
            docs.add(np.asarray(sample.drawn.docs), sample.prior.alpha)
            if topics.is_conjugate:
                words.add(np.asarray(sample.drawn.words).T, sample.beta)
    of_topics = words.interval(*tails) if topics.is_conjugate else mean_intervals(fit, *tails)
    return Intervals(docs.interval(*tails), of_topics)


def _needs_a_chain(fit: "Fit") -> bool:
    """NUTS needs none, a point has no intervals, and a prior of the user's has no chain."""
    posterior, (proportions, topics) = fit.posterior, fit.model.parts
    if fit.model.parts.are_conjugate:
        # A sampler's counts are not asked for, since as dense tables they may take gigabytes.
        return posterior.num_kept is not None or posterior.dirichlets() is not None
    has_chain = proportions.is_conjugate or declares_as(proportions, LogisticNormalProportions)
    return has_chain and bool(topics.is_conjugate or topics.groups) and posterior.is_variational


def _prior_on_proportions(
    fit: "Fit",
    part: Any,
    data: DeviceCounts,
    documents: Documents,
    known: "pd.DataFrame | None",
) -> DocPrior:
    """What the fit learned of it is drawn too, since its one value is biased in short texts."""
    if part.is_conjugate:
        found = fit.posterior.other_values()
        learned = {name: found[name] for name in found.keys() & {COEFFICIENTS}}
        prior = prior_on_proportions(part, data, learned)
        return PooledPrior.of(prior) if isinstance(prior, RegressedPrior) else prior
    first = documents.doc_topic, part.mean_for(known, data.num_docs), part.covariance
    if not {COEFFICIENTS, COVARIANCE} <= (fit.record.learned or {}).keys():
        return LogitPrior.at(*first)
    x = part.covariates(data.metadata, data.num_docs)
    return RegressedLogitPrior.at(*first, x, part.sigma, part.prior_docs)


def _checked_corpus(fit: "Fit", given: Any) -> Corpus:
    try:
        corpus = whole_corpus(fit) if given is None else fit.as_corpus(given)
    except CorpusNeededError as error:
        raise CorpusNeededError(f"intervals need the corpus, and {error}; give corpus=") from None
    if not has_all_tokens(fit, corpus):
        raise InputError("intervals need all the documents that were fitted, and no others")
    return corpus
