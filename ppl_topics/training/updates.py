"""Moving a fit by one pass of online VB over more documents, which weigh as their number does."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import digamma

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.errors import InputError
from ppl_topics.expressions import Code
from ppl_topics.kernels.arrays import to_device
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.priors import newton_prior
from ppl_topics.methods.base import applies_to
from ppl_topics.methods.online_vb import OnlineVB
from ppl_topics.models import Model, checked_model
from ppl_topics.posteriors import MeanField
from ppl_topics.results import Fit
from ppl_topics.results.diagnosis import announce, unannounced
from ppl_topics.results.training import learning_again
from ppl_topics.starts import MeanFieldStart
from ppl_topics.training import fitting

LARGEST_LOG = 80  # The exponential of this still fits in float32.
INHERITED = ("learned", "bounds", "chosen", "unlearned", "given_names")  # These outlast an update.
ONE_PASS: dict[str, Any] = {"max_steps": 1, "tol": 0, "progress": False}
# At the rate 1 / t, every document that was ever seen has the same weight. A new one needs many
# local steps, since it starts from equal proportions.
ADDING = OnlineVB(local_steps=30, decay=1, delay=0)


def update(fit: Fit, documents: Any, method: OnlineVB | None = None, *, seed: int = 0) -> Fit:
    """A new fit, whose topics have gained the expected counts of new documents.

    Each new document weighs as much as each earlier one, in the topics and in priors that were
    learned. The vocabulary stays the same. ``doc_topic`` and the history of the result describe
    the new documents only, and ``topic_shares`` all of them.

    Args:
        fit: an LDA fit that has γ and ρ.
        documents: a corpus, texts or a count matrix.
        method: other settings. With a ``decay`` below 1, earlier documents are slowly forgotten.
        seed: orders the minibatches.
    """
    method = checked_online(method)
    if fit.posterior.mean_field() is None or not applies_to(method, checked_model(fit.model)):
        raise InputError("only an LDA fit that has gamma and rho can be updated")
    corpus = in_columns(fit.as_corpus(documents), fit.vocabulary, len(fit.word_totals))
    before = _documents_fitted(fit)
    total = method.total_docs or before + corpus.num_docs
    result = after_a_pass(fit, corpus, method.replace(total_docs=total), seed, before)
    result = replace(
        result,
        word_totals=fit.word_totals + corpus.word_totals,
        tuned=result.tuned | {"documents": before + corpus.num_docs},
    )
    announce(result)
    return result


def in_columns(given: Corpus, vocabulary: list[str] | None, num_words: int) -> Corpus:
    corpus = given.align(vocabulary, num_words)
    if given.counts.nnz and not np.isclose(corpus.num_tokens, given.num_tokens, rtol=1e-12):
        warn(
            f"{given.num_tokens - corpus.num_tokens:,.10g} of {given.num_tokens:,.10g} tokens were "
            "dropped, since the model lacks their words and an update cannot add any"
        )
    return corpus


def first_pass(model: Model, corpus: Corpus, method: OnlineVB, **options: Any) -> Fit:
    """The start has seen these documents once, and its topics weigh as much as they do."""
    paced, _ = _paced(method, corpus.num_docs, corpus.num_docs)
    return fitting.fit(model, corpus, paced, **options, **ONE_PASS)


@unannounced()
def after_a_pass(fit: Fit, corpus: Corpus, method: OnlineVB, seed: int, seen: float) -> Fit:
    """The fit of these documents, going on from ``fit``, as a part of ``method.total_docs``.

    The topics have met ``seen`` documents, where each pass counts again. They stand for
    ``fit.tuned["total_docs"]``, or else for the documents that were fitted.
    """
    q, total = fit.posterior.mean_field(), method.total_docs or corpus.num_docs
    stood_for = fit.tuned.get("total_docs", _documents_fitted(fit))
    rho = q.beta + np.maximum(q.rho - q.beta, 0) * (total / stood_for)
    paced, weight = _paced(method, seen, corpus.num_docs)

    equal_proportions = np.ones((corpus.num_docs, fit.model.num_topics))
    start = MeanFieldStart(MeanField(equal_proportions, rho, q.alpha, q.beta))
    moved = fitting.fit(fit.model, corpus, paced, start=start, seed=seed, **ONE_PASS)
    # The pass ran with the priors fixed, so the earlier record says which ones are learned.
    kept = {name: getattr(fit.record, name) for name in INHERITED}
    # A file that held the earlier topics would give away the counts of the new documents.
    code = {**moved.record.code, "start": Code.gap("the fit that was updated")}
    return replace(
        _with_pooled_priors(moved, learning_again(fit), fit.record.chosen, weight),
        record=replace(moved.record, updated=True, code=code, **kept),
        text_settings=fit.text_settings,
        tuned={"seen": seen + corpus.num_docs, "total_docs": float(total)},
    )


def checked_online(method: OnlineVB | None) -> OnlineVB:
    if method is not None and not isinstance(method, OnlineVB):
        raise InputError(f"streams and updates are fitted by OnlineVB, not {method!r:.60}")
    return ADDING if method is None else method


def _documents_fitted(fit: Fit) -> float:
    """After a stream or an update, ``doc_lengths`` are of the last documents only."""
    return fit.tuned.get("documents", len(fit.doc_lengths))


def _paced(method: OnlineVB, seen: float, num_docs: int) -> tuple[OnlineVB, float]:
    """The method whose rate goes on from ``seen`` documents, and the weight of its whole pass.

    The schedule counts full minibatches, so a smaller one gets that share of the rate.
    """
    num_batches = -(-num_docs // method.batch_size)
    if not method.decay:
        return method, 1.0
    share = num_docs / num_batches / method.batch_size
    rate = share * (method.delay + seen / method.batch_size + share) ** -method.decay
    delay = max(math.exp(min(-math.log(rate) / method.decay, LARGEST_LOG)) - 1, 0.0)
    rates = (delay + np.arange(1, num_batches + 1)) ** -method.decay
    return method.replace(delay=delay), float(1 - np.prod(1 - rates))


def _with_pooled_priors(fit: Fit, model: Model, chosen: Sequence[str] | None, weight: float) -> Fit:
    """The priors that suit a few documents are extreme, so they are learned from all so far.

    A prior is the optimum for the earlier documents, and so tells their mean of E log θ or E log φ.
    One that a start has ``chosen`` is no such optimum, and stays as it is.
    """
    q, found = fit.posterior.mean_field(), {}
    for name, learned in model.parts.learned.items():
        if name in (chosen or ()):
            continue
        prior, rows = (q.alpha, q.gamma) if name == "alpha" else (q.beta, q.rho)
        earlier, new = (
            digamma(x, dtype=float) - digamma(x.sum(-1, keepdims=True), dtype=float)
            for x in (prior, rows)
        )
        pooled = to_device((1 - weight) * earlier + weight * new.mean(0))
        best = TunedJit(newton_prior, *learned.limits)(prior, pooled, **learned.limits)
        found[name] = np.asarray(best)
    rho = np.maximum(q.rho - q.beta, 0) + found["beta"] if "beta" in found else q.rho
    # A prior that came as a number for each topic or word stays so.
    values = {n: x if np.ndim(getattr(fit.model, n)) else float(x[0]) for n, x in found.items()}
    return replace(fit, model=fit.model.replace(**values), posterior=q.replace(rho=rho, **found))
