"""Training on documents as they arrive, in memory that does not grow with their number."""

from dataclasses import replace
from typing import Any

import numpy as np

from ppl_topics import fitting
from ppl_topics.errors import InputError
from ppl_topics.inference.methods.online_vb import OnlineVB
from ppl_topics.inference.posteriors import MeanField
from ppl_topics.inference.starts import MeanFieldStart
from ppl_topics.models import LDA, Learned
from ppl_topics.results import Fit

FRESH_LOCAL_STEPS = 30  # a new document starts from equal proportions, not from an earlier pass


def update(fit: Fit, documents: Any, method: OnlineVB | None = None, *, seed: int = 0) -> Fit:
    """A new fit, whose topics have moved by one pass of online VB over new documents.

    The step size goes on falling from where ``fit`` left it, and priors that were learned go
    on being learned. The vocabulary stays the same. ``doc_topic`` and the history of the
    result describe the new documents only.

    Args:
        fit: an LDA fit that has γ and ρ.
        documents: a corpus, texts or a count matrix.
        method: the settings. ``total_docs`` is by default the number of documents so far.
        seed: orders the minibatches.
    """
    method = OnlineVB(local_steps=FRESH_LOCAL_STEPS) if method is None else method
    if not isinstance(method, OnlineVB):
        raise InputError(f"updates are made by OnlineVB, not {method!r:.60}")
    if not (isinstance(fit.model, LDA) and isinstance(fit.posterior, MeanField)):
        raise InputError("only an LDA fit that has gamma and rho can be updated")
    corpus = fit.as_corpus(documents).align(fit.vocabulary, len(fit.word_totals))
    docs_before = fit.tuned.get("documents", len(fit.doc_lengths))
    updates_before = fit.tuned.get("updates", docs_before / method.batch_size)
    docs_so_far = docs_before + corpus.num_docs

    learned = {
        name: Learned(symmetric=how == "symmetric", initial=getattr(fit.model, name))
        for name, how in fit.settings["learned"].items()
    }
    equal_proportions = np.ones((corpus.num_docs, fit.model.num_topics))
    q = MeanField(equal_proportions, fit.posterior.rho, fit.posterior.alpha, fit.posterior.beta)
    updated = fitting.fit(
        fit.model.replace(**learned),
        corpus,
        method.replace(
            delay=method.delay + updates_before, total_docs=method.total_docs or docs_so_far
        ),
        start=MeanFieldStart(q),
        seed=seed,
        max_steps=1,
        progress=False,
    )
    return replace(
        updated,
        settings=updated.settings | {"updated": True},
        text_settings=fit.text_settings,
        word_totals=fit.word_totals + updated.word_totals,
        tuned={"updates": updates_before + updated.tuned["updates"], "documents": docs_so_far},
    )
