"""Training on documents as they arrive, in memory that does not grow with their number."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ppl_topics import checks
from ppl_topics.data import as_corpus
from ppl_topics.errors import InputError
from ppl_topics.methods.online_vb import OnlineVB
from ppl_topics.models import LDA, Learned, checked_model
from ppl_topics.posteriors import MeanField
from ppl_topics.results import Fit, History
from ppl_topics.runtime.progress import progress_bar
from ppl_topics.starts import MeanFieldStart, Start
from ppl_topics.training import fitting

FRESH_LOCAL_STEPS = 30  # a new document starts from equal proportions, not from an earlier pass


def fit_stream(
    model: LDA,
    parts: Iterable[Any],
    method: OnlineVB | None = None,
    *,
    passes: int = 1,
    seed: int = 0,
    start: Start | Fit | str = "annealed",
    progress: bool | None = None,
) -> Fit:
    """Fit LDA by online VB, holding one part of the corpus in memory at a time.

    The start is made from the first part alone, so shuffle a corpus that is sorted by subject.
    The history has a step for each part, with that part's bound. ``doc_topic`` is that of the
    last part: use ``transform`` for any others.

    Args:
        model: the model.
        parts: :func:`stream_corpus`, or any iterable of corpora with one vocabulary.
        method: the settings. ``total_docs`` is by default the size of the stream.
        passes: how many times to read the parts.
        seed, start, progress: as for :func:`fit`.
    """
    method = _checked(method)
    if checks.whole_number("passes", passes) > 1 and iter(parts) is parts:
        raise InputError("an iterator can be read only once: give a list, or passes=1")
    method = method.replace(total_docs=method.total_docs or getattr(parts, "num_docs", None))
    fit, histories, docs_read = None, [], 0
    with progress_bar(progress) as show_progress:
        for done in range(passes):
            for part in parts:
                part = fit.as_corpus(part) if fit else as_corpus(part)
                docs_read += part.num_docs
                if not part.counts.nnz:
                    continue
                if fit is None:
                    fit = fitting.fit(
                        model, part, method, seed=seed, start=start, max_steps=1, progress=False
                    )
                else:
                    totals = fit.word_totals
                    fit = update(fit, part, method, seed=seed + len(histories))
                    fit = replace(fit, word_totals=totals) if done else fit
                histories.append(fit.history)
                show_progress("documents", docs_read, passes * int(method.total_docs or docs_read))
            if fit is None:
                raise InputError("the stream has no tokens")
            method = method.replace(total_docs=method.total_docs or docs_read)
    assert fit is not None
    tuned = fit.tuned | {"documents": method.total_docs or docs_read}
    return replace(fit, history=_joined(histories, passes), tuned=tuned)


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
    method = _checked(method)
    earlier = fit.posterior.mean_field()
    if earlier is None or not method.applies_to(checked_model(fit.model)):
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
    q = MeanField(equal_proportions, earlier.rho, earlier.alpha, earlier.beta)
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
        settings=updated.settings | {"updated": True, "learned": fit.settings["learned"]},
        text_settings=fit.text_settings,
        word_totals=fit.word_totals + updated.word_totals,
        tuned={"updates": updates_before + updated.tuned["updates"], "documents": docs_so_far},
    )


def _checked(method: OnlineVB | None) -> OnlineVB:
    if method is None:
        return OnlineVB(local_steps=FRESH_LOCAL_STEPS)
    if not isinstance(method, OnlineVB):
        raise InputError(f"streams and updates are fitted by OnlineVB, not {method!r:.60}")
    return method


def _joined(histories: list[History], passes: int) -> History:
    objective = np.array([history.objective[-1] for history in histories])
    seconds = np.cumsum([history.total_seconds for history in histories])
    share_of_corpus = passes / len(histories)
    return History(
        objective_name="evidence lower bound of each part",
        objective=objective,
        seconds=seconds,
        passes=share_of_corpus * np.cumsum([history.passes[-1] for history in histories]),
        compile_seconds=sum(history.compile_seconds for history in histories),
        total_seconds=float(seconds[-1]),
        restart_objectives=objective[-1:],
    )
