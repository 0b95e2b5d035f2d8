"""Training on documents as they arrive, in memory that does not grow with their number."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ppl_topics import checks
from ppl_topics.data import Corpus, as_corpus
from ppl_topics.data.doubts import warn
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike
from ppl_topics.fingerprints import fingerprint
from ppl_topics.identity import digest, digest_of_counts, settings_of
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.priors import WIDEST
from ppl_topics.methods.online_vb import OnlineVB
from ppl_topics.models import LDA, Learned, checked_model
from ppl_topics.posteriors import MeanField
from ppl_topics.results import Fit
from ppl_topics.results.diagnosis import announce, unannounced
from ppl_topics.runtime.progress import progress_bar
from ppl_topics.starts import AUTO, MeanFieldStart, Start
from ppl_topics.training import fitting
from ppl_topics.training.checkpoints import Checkpoints
from ppl_topics.training.restarts import Interrupted
from ppl_topics.training.streamed import Streamed

FRESH_LOCAL_STEPS = 30  # a new document starts from equal proportions, not from an earlier pass
ONE_PASS: dict[str, Any] = {"max_steps": 1, "tol": 0, "progress": False}


def fit_stream(
    model: LDA,
    parts: Iterable[Any],
    method: OnlineVB | None = None,
    *,
    passes: int = 1,
    seed: int = 0,
    start: Start | Fit | str = AUTO,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_every: float = fitting.CHECKPOINT_EVERY,
    resume: bool = False,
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
        checkpoint, checkpoint_every, resume: likewise. To resume, give the parts from their
            beginning: those that were already fitted are read, compared and passed over.

    Raises:
        Interrupted: Ctrl-C. Its ``fit`` holds the parts that were finished.
    """
    method = _checked(method)
    if checks.whole_number("passes", passes) > 1 and iter(parts) is parts:
        raise InputError("an iterator can be read only once: give a list, or passes=1")
    checkpoints, so_far = None, None
    if checkpoint is not None:
        identity = _identity(model, method, passes, seed, start)
        checkpoints = Checkpoints(checkpoint, checkpoint_every, identity)
        so_far = Streamed.resumed(checkpoints, model, resume=checks.flag("resume", resume))
    elif resume or checkpoint_every != fitting.CHECKPOINT_EVERY:
        raise InputError("resume and checkpoint_every would do nothing without a checkpoint")
    declared = {"method": repr(method), "stream": True, "passes": passes}
    method = method.replace(total_docs=method.total_docs or getattr(parts, "num_docs", None))
    docs_read, parts_read, seen = 0, 0, ""
    try:
        with progress_bar(progress) as show_progress, unannounced():
            for done in range(passes):
                for part in parts:
                    part = so_far.last.as_corpus(part) if so_far else as_corpus(part)
                    docs_read += part.num_docs
                    if not part.counts.nnz:
                        continue
                    parts_read, size = parts_read + 1, method.total_docs or docs_read
                    seen = _digest(seen, part) if checkpoints else ""
                    if so_far and parts_read <= len(so_far):  # it was fitted before the resume
                        if parts_read == len(so_far) and seen != so_far.seen:
                            raise _another_corpus(checkpoint)
                        continue
                    if so_far:
                        fit = update(so_far.last, part, method, seed=seed + len(so_far))
                        fit = replace(fit, word_totals=so_far.last.word_totals) if done else fit
                    else:
                        fit = fitting.fit(model, part, method, seed=seed, start=start, **ONE_PASS)
                    before = so_far or Streamed(fit, fit.settings | declared)
                    so_far = before.after(fit, seen, size, docs_read)
                    if checkpoints and checkpoints.due:
                        so_far.keep(checkpoints)
                    show_progress("documents", docs_read, passes * int(size))
                if not parts_read:
                    raise InputError("the stream has no tokens")
                method = method.replace(total_docs=method.total_docs or docs_read)
    except KeyboardInterrupt:
        if so_far is None:
            raise KeyboardInterrupt from None  # not the first part's own `Interrupted`
        raise Interrupted(so_far.keep(checkpoints)) from None
    assert so_far is not None
    if parts_read < len(so_far):
        raise _another_corpus(checkpoint)
    result = replace(so_far, documents=method.total_docs or docs_read).keep(checkpoints, passes)
    announce(result)
    return result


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
    given = fit.as_corpus(documents)
    corpus = given.align(fit.vocabulary, len(fit.word_totals))
    if given.counts.nnz and not np.isclose(corpus.num_tokens, given.num_tokens, rtol=1e-12):
        warn(
            f"{given.num_tokens - corpus.num_tokens:,.10g} of {given.num_tokens:,.10g} tokens were "
            "dropped, since the model lacks their words and an update cannot add any"
        )
    docs_before = fit.tuned.get("documents", len(fit.doc_lengths))
    updates_before = fit.tuned.get("updates", docs_before / method.batch_size)
    docs_so_far = docs_before + corpus.num_docs

    learned = {
        name: Learned(how == "symmetric", bounds=fit.settings.get("bounds", {}).get(name, WIDEST))
        for name, how in fit.settings["learned"].items()
    }
    equal_proportions = np.ones((corpus.num_docs, fit.model.num_topics))
    q = MeanField(equal_proportions, earlier.rho, earlier.alpha, earlier.beta)
    priors = {name: getattr(fit.model, name) for name in learned}
    updated = unannounced()(fitting.fit)(
        fit.model.replace(**learned).with_prior_values(priors, fixed=False),
        corpus,
        method.replace(
            delay=method.delay + updates_before, total_docs=method.total_docs or docs_so_far
        ),
        start=MeanFieldStart(q),
        seed=seed,
        **ONE_PASS,
    )
    kept = {name: fit.settings[name] for name in ("learned", "bounds") if name in fit.settings}
    result = replace(
        updated,
        settings=updated.settings | {"updated": True} | kept,
        text_settings=fit.text_settings,
        given_names=fit.given_names,
        word_totals=fit.word_totals + updated.word_totals,
        tuned={"updates": updates_before + updated.tuned["updates"], "documents": docs_so_far},
    )
    announce(result)
    return result


def _checked(method: OnlineVB | None) -> OnlineVB:
    if method is None:
        return OnlineVB(local_steps=FRESH_LOCAL_STEPS)
    if not isinstance(method, OnlineVB):
        raise InputError(f"streams and updates are fitted by OnlineVB, not {method!r:.60}")
    return method


def _identity(
    model: LDA, method: OnlineVB, passes: int, seed: int, start: Start | Fit | str
) -> dict[str, Any]:
    """What a checkpoint and the stream that resumes it must share, beside their documents."""
    return {
        "number of passes over a stream": passes,
        "model": settings_of(model),
        "method": settings_of(method),
        "start": settings_of(start.topic_word if isinstance(start, Fit) else start),
        "seed": checks.whole_number("seed", seed, minimum=0),
        "precision": float_type().name,
        "model or method (its code differs)": fingerprint((model, method)),
    }


def _digest(before: str, part: Corpus) -> str:
    words = "\n".join(part.vocabulary or ()).encode(errors="replace")
    return digest(before.encode(), digest_of_counts(part.counts).encode(), words)


def _another_corpus(checkpoint: PathLike | None) -> InputError:
    return InputError(f"cannot resume from {checkpoint}: it was made with another corpus")
