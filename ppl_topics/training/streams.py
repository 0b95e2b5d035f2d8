"""Training on documents as they arrive, in memory that does not grow with their number."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.expressions import code_of
from ppl_topics.files import PathLike
from ppl_topics.identity import settings_of
from ppl_topics.kernels.arrays import float_type
from ppl_topics.methods.base import check_fits
from ppl_topics.methods.online_vb import OnlineVB
from ppl_topics.models import LDA, checked_model
from ppl_topics.readers.streams import CorpusStream
from ppl_topics.results import Fit
from ppl_topics.results.diagnosis import announce, unannounced
from ppl_topics.results.record import Record
from ppl_topics.runtime.progress import progress_bar
from ppl_topics.starts import AUTO, Start
from ppl_topics.storage.checkpoints import StreamProgress
from ppl_topics.training.checkpoints import CHECKPOINT_EVERY, Checkpoints
from ppl_topics.training.fingerprints import fingerprints_of
from ppl_topics.training.mixing import Read, mixed_parts
from ppl_topics.training.plan import resolve
from ppl_topics.training.restarts import Interrupted
from ppl_topics.training.streamed import Streamed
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
    so_far, stored, step, read = None, None, 0, None
    if isinstance(done := checkpoints.progress, StreamProgress):
        stored = checkpoints.stored_fit(model)
        if len(done.steps):
            so_far = Streamed(stored, stored.record, done)
        else:  # The checkpoint has topics, but no part that need not be fitted again.
            start = stored

    def is_due() -> bool:
        return checkpoint is not None and checkpoints.due

    try:
        with progress_bar(progress) as show_progress, unannounced():
            ends = so_far.progress.ends if so_far else ()
            mixed = mixed_parts(parts, passes, seed, show_progress, ends, is_due)
            for step, (part, read) in enumerate(mixed, 1):
                if step == 1 and checkpoint is not None:
                    if stored and not _may_be_of(stored, read):
                        raise _another_corpus(checkpoint)
                    plan = resolve(model, part, method, seed=seed, start=start)
                    checkpoints.check_code(fingerprints_of(plan), plan.num_devices)
                if so_far and step <= len(so_far):  # This part was fitted before the resume.
                    if step == len(so_far) and read.digest != so_far.progress.seen:
                        raise _another_corpus(checkpoint)
                    continue
                sized = method.replace(total_docs=method.total_docs or read.num_docs)
                if so_far:
                    met = so_far.documents_met
                    fit = after_a_pass(so_far.last, part, sized, seed + step - 1, met)
                else:
                    fit = first_pass(model, part, sized, seed=seed, start=start)
                    so_far = Streamed(fit, _record(fit, parts, method, passes))
                so_far = so_far.after(fit, read)
                if is_due():
                    so_far.keep(checkpoints, read)
    except KeyboardInterrupt:
        if so_far is None or read is None:
            raise KeyboardInterrupt from None  # The first part's own fit is not the stream's.
        raise Interrupted(so_far.keep(checkpoints, read)) from None
    if so_far is None or read is None:
        raise InputError("the stream has no tokens")
    if step < len(so_far):
        raise _another_corpus(checkpoint)
    result = so_far.keep(checkpoints, read, passes)
    announce(result)
    return result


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


def _another_corpus(checkpoint: PathLike | None) -> InputError:
    return InputError(f"cannot resume from {checkpoint}: it was made with another corpus")
