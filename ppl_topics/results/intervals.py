"""Credible intervals that cover, from an exact chain that begins at a fit."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.factors.priors import first_priors
from ppl_topics.host_memory import check_room
from ppl_topics.kernels.doc_priors import RegressedPrior
from ppl_topics.kernels.metadata import COEFFICIENTS
from ppl_topics.kernels.platforms import on_cpu
from ppl_topics.kernels.pooled_prior import PooledPrior
from ppl_topics.models.changes import with_settings
from ppl_topics.posteriors.base import Intervals, tails_of
from ppl_topics.posteriors.chain import Chain, tokens_of
from ppl_topics.posteriors.marginals import BYTES_AN_ENTRY, Marginals
from ppl_topics.results.documents import Documents
from ppl_topics.results.given_documents import known_counts
from ppl_topics.results.training import (
    CorpusNeededError,
    has_all_tokens,
    learning_again,
    whole_corpus,
)

if TYPE_CHECKING:
    from ppl_topics.results.fit import Fit

BURN_IN, SAMPLES = 150, 100
# Where passes are cheap, the samples lie further apart.
THIN, TOKENS_A_SAMPLE = (3, 20), 2_000_000


def credible_intervals(fit: "Fit", level: float, corpus: Any, seed: int) -> Intervals:
    """A mean field is too sure, and ``ParallelGibbs`` is biased. Neither gives the intervals."""
    tails = tails_of(level)
    # A sampler's counts are not asked for, since as dense tables they may take gigabytes.
    has_counts = fit.posterior.num_kept is not None or fit.posterior.dirichlets()
    if not (fit.model.parts.are_conjugate and has_counts):
        return fit.posterior.intervals(level)
    model, found = learning_again(fit), fit.posterior.other_values()
    model = with_settings(model, {COEFFICIENTS: None}) if COEFFICIENTS in found else model
    corpus = _checked_corpus(fit, corpus)
    entries = model.num_topics * (len(corpus) + len(fit.word_totals))
    check_room("these intervals", BYTES_AN_ENTRY * entries, "use fewer topics or words")
    documents, counts = Documents.of(fit, corpus), known_counts(fit, corpus)
    thin, rng = int(np.clip(TOKENS_A_SAMPLE // counts.sum(), *THIN)), np.random.default_rng(seed)
    docs, words = Marginals(documents.doc_topic.shape), Marginals(fit.topic_word.shape)
    known = fit.doc_metadata if corpus.metadata is None else corpus.metadata
    with on_cpu():
        tokens = tokens_of(counts, model.num_topics, rng, model.read_metadata(known))
        learned = {name: found[name] for name in found.keys() & {COEFFICIENTS}}
        prior, beta = first_priors(model.parts, tokens.documents, learned)
        prior = PooledPrior.of(prior) if isinstance(prior, RegressedPrior) else prior
        priors = prior, beta, model.parts.learned.get("beta")
        chain = Chain.at(tokens, documents.doc_topic, fit.topic_word, priors, rng)
        for sample in chain.burnt_in(tokens, BURN_IN).samples(tokens, SAMPLES, thin):
            docs.add(np.asarray(sample.drawn.docs), sample.prior.alpha)
            words.add(np.asarray(sample.drawn.words).T, sample.beta)
    return Intervals(docs.interval(*tails), words.interval(*tails))


def _checked_corpus(fit: "Fit", given: Any) -> Corpus:
    try:
        corpus = whole_corpus(fit) if given is None else fit.as_corpus(given)
    except CorpusNeededError as error:
        raise CorpusNeededError(f"intervals need the corpus, and {error}; give corpus=") from None
    if not has_all_tokens(fit, corpus):
        raise InputError("intervals need all the documents that were fitted, and no others")
    return corpus
