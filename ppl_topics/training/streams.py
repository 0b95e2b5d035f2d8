"""Training on documents as they arrive, in memory that does not grow with their number."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.expressions import code_of
from ppl_topics.files import PathLike
from ppl_topics.identity import settings_of
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.methods.base import check_fits
from ppl_topics.methods.online_vb import OnlineVB
from ppl_topics.models import LDA, checked_model
from ppl_topics.readers.streams import CorpusStream
from ppl_topics.results import Fit, History, Status
from ppl_topics.results.diagnosis import announce, unannounced
from ppl_topics.results.record import Record
from ppl_topics.results.training import Training, fields_of_corpus
from ppl_topics.runtime.progress import progress_bar
from ppl_topics.starts import AUTO, Start
from ppl_topics.storage.checkpoints import StreamProgress
from ppl_topics.training.checkpoints import CHECKPOINT_EVERY, Checkpoints
from ppl_topics.training.fingerprints import fingerprints_of
from ppl_topics.training.mixing import Read, mixed_parts
from ppl_topics.training.plan import resolve
from ppl_topics.training.restarts import Interrupted
from ppl_topics.training.updates import after_a_pass, checked_online, first_pass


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
    checkpoint_every: float = CHECKPOINT_EVERY,
    resume: bool = False,
) -> Fit:
    """Fit LDA by online VB, holding one part of the corpus in memory at a time.

    The documents are first copied to a temporary file, and then fitted in a mixed order, so that
    their own order does not matter. An iterator, which may be endless, is mixed 65,536 documents
    at a time, or as many as came since the last checkpoint. The history has a step for each mixed
    part, with that part's bound. ``doc_topic`` is that of the last part that was given: use
    ``transform`` for any others.

    Args:
        model: the model.
        parts: :func:`stream_corpus`, or any iterable of corpora with one vocabulary.
        method: the settings. By default every document has the same weight.
        passes: how many times to read the parts.
        seed, start, progress: as for :func:`fit`.
        checkpoint, checkpoint_every, resume: likewise. To resume, give the parts from their
            beginning: those that were already fitted are read, compared and passed over.

    Raises:
        Interrupted: Ctrl-C. Its ``fit`` holds the parts that were finished.
    """
    method = checked_online(method)
    check_fits(method, checked_model(model))
    if checks.whole_number("passes", passes) > 1 and iter(parts) is parts:
        raise InputError("an iterator can be read only once: give a list, or passes=1")
    seed = checks.whole_number("seed", seed, minimum=0)
    checkpoints = Checkpoints(checkpoint, checkpoint_every, resume)
    checkpoints.check_settings(_identity(model, method, passes, seed, start))
    # ``last`` is the fit of the last part that is done, which the next part updates.
    last, done, stored, step, read = None, StreamProgress(), None, 0, None
    if isinstance(checkpoints.progress, StreamProgress):
        stored, done = checkpoints.stored_fit(model), checkpoints.progress
        if len(done.steps):
            last = stored
        else:  # The checkpoint has topics, but no part that need not be fitted again.
            start = stored
    try:
        with progress_bar(progress) as show_progress, unannounced():
            ends = done.ends
            mixed = mixed_parts(parts, passes, seed, show_progress, ends, lambda: checkpoints.due)
            for step, (part, read) in enumerate(mixed, 1):
                if step == 1 and checkpoint is not None:
                    if stored and not _may_be_of(stored, read):
                        raise checkpoints.made_with_another("corpus")
                    plan = resolve(model, part, method, seed=seed, start=start)
                    checkpoints.check_code(fingerprints_of(plan), plan.num_devices)
                if step <= len(done.steps):  # This part was fitted before the resume.
                    if step == len(done.steps) and read.digest != done.seen:
                        raise checkpoints.made_with_another("corpus")
                    continue
                sized = method.replace(total_docs=method.total_docs or read.num_docs)
                if last:
                    fit = after_a_pass(last, part, sized, seed + step - 1, _documents_met(last))
                else:
                    fit = first_pass(model, part, sized, seed=seed, start=start)
                record = last.record if last else _record(fit, parts, method, passes)
                last, done = replace(fit, record=record), _after(done, fit, read)
                if checkpoints.due:
                    _keep(checkpoints, last, done, read)
    except KeyboardInterrupt:
        if last is None or read is None:
            raise KeyboardInterrupt from None  # The first part's own fit is not the stream's.
        raise Interrupted(_keep(checkpoints, last, done, read)) from None
    if last is None or read is None:
        raise InputError("the stream has no tokens")
    if step < len(done.steps):
        raise checkpoints.made_with_another("corpus")
    result = _keep(checkpoints, last, done, read, passes)
    announce(result)
    return result


def _documents_met(last: Fit) -> float:
    """The documents that the topics have met, where each pass counts again."""
    return last.tuned.get("seen", len(last.doc_lengths))


def _after(done: StreamProgress, fit: Fit, read: Read) -> StreamProgress:
    made = fit.history
    step = made.objective[-1], made.total_seconds, made.passes[-1], made.compile_seconds
    ends = tuple(dict.fromkeys([*done.ends, read.num_docs]))
    return StreamProgress(np.vstack([done.steps, step]), read.digest, ends, fit.status)


def _keep(
    checkpoints: Checkpoints, last: Fit, done: StreamProgress, read: Read, passes: int | None = None
) -> Fit:
    """The stream's fit so far, which also goes to any checkpoint. The end gives ``passes``."""
    q, part, met = last.posterior.mean_field(), read.last_part, _documents_met(last)
    gamma = fold_in(part.counts, q.rho, q.alpha, variational=True).astype(float_type())
    objective, seconds, passes_over_part, compile_seconds = done.steps.T
    history = History(
        objective_name="evidence lower bound of each part",
        objective=objective.copy(),
        seconds=seconds.cumsum(),
        passes=(passes or met / read.num_docs) / len(done.steps) * passes_over_part.cumsum(),
        compile_seconds=float(compile_seconds.sum()),
        total_seconds=float(seconds.sum()),
        restart_objectives=objective[-1:].copy(),
    )
    training = replace(Training.of(part), source=read.source)
    fit = replace(
        last,
        posterior=q.replace(gamma=gamma),
        history=history,
        status=Status(done.status) if passes else Status.RUNNING,
        tuned=last.tuned | {"documents": read.num_docs, "seen": met},
        **fields_of_corpus(part, word_totals=read.word_totals, training=training),
    )
    checkpoints.write(fit, done, complete=bool(passes))
    return fit


def _record(first: Fit, parts: Iterable[Any], method: OnlineVB, passes: int) -> Record:
    """The record of a whole stream, from the fit of its first part."""
    return replace(
        first.record,
        method=repr(method),
        code={**first.record.code, "method": code_of(method)},
        stream=True,
        passes=passes,
        part_size=parts.part_size if isinstance(parts, CorpusStream) else None,
    )


def _may_be_of(fit: Fit, read: Read) -> bool:
    """Whether the documents of a stored fit can be among those that were read."""
    if len(fit.word_totals) != len(read.word_totals):
        return False
    has_all = read.num_docs >= fit.tuned["documents"]
    return not has_all or bool((fit.word_totals <= read.word_totals * (1 + 1e-9)).all())


def _identity(
    model: LDA, method: OnlineVB, passes: int, seed: int, start: Start | Fit | str
) -> dict[str, Any]:
    """What a checkpoint and the stream that resumes it must share, beside their documents."""
    return {
        "number of passes over a stream": passes,
        "model": settings_of(model),
        "method": settings_of(method),
        "start": settings_of(start.topic_word if isinstance(start, Fit) else start),
        "seed": seed,
        "precision": float_type().name,
    }
