"""Training on documents as they arrive, in memory that does not grow with their number."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ppl_topics import checks
from ppl_topics.corpus.archive import read_archive
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike
from ppl_topics.fingerprints import fingerprint
from ppl_topics.identity import settings_of
from ppl_topics.kernels.arrays import float_type
from ppl_topics.methods.online_vb import OnlineVB
from ppl_topics.models import LDA, checked_model
from ppl_topics.results import Fit, load
from ppl_topics.results.diagnosis import announce
from ppl_topics.results.storage import FORMAT_VERSION
from ppl_topics.runtime.progress import progress_bar
from ppl_topics.starts import AUTO, Start
from ppl_topics.training.checkpoints import Checkpoints
from ppl_topics.training.fitting import CHECKPOINT_EVERY
from ppl_topics.training.mixing import Read, mixed_parts
from ppl_topics.training.restarts import Interrupted
from ppl_topics.training.streamed import STEPS_MEMBER, Streamed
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
    method.check_model(checked_model(model))
    if checks.whole_number("passes", passes) > 1 and iter(parts) is parts:
        raise InputError("an iterator can be read only once: give a list, or passes=1")
    seed = checks.whole_number("seed", seed, minimum=0)
    checkpoints, so_far, unmixed = None, None, None
    if checkpoint is not None:
        identity = _identity(model, method, passes, seed, start)
        checkpoints = Checkpoints(checkpoint, checkpoint_every, dict(identity))
        if checks.flag("resume", resume) and _was_in_order(checkpoint):
            del identity["method"]  # its default has changed since
            Checkpoints(checkpoint, checkpoint_every, identity).get(resume=True)
            start = unmixed = load(checkpoint)
        else:
            so_far = Streamed.resumed(checkpoints, model, resume=resume)
    elif resume or checkpoint_every != CHECKPOINT_EVERY:
        raise InputError("resume and checkpoint_every would do nothing without a checkpoint")
    declared = {"method": repr(method), "stream": True, "passes": passes}
    step, read = 0, None

    def is_due() -> bool:
        return checkpoints is not None and checkpoints.due

    try:
        with progress_bar(progress) as show_progress:
            ends = so_far.ends if so_far else ()
            mixed = mixed_parts(parts, passes, seed, show_progress, ends, is_due)
            for step, (part, read) in enumerate(mixed, 1):
                if so_far and step <= len(so_far):  # it was fitted before the resume
                    if step == len(so_far) and read.digest != so_far.seen:
                        raise _another_corpus(checkpoint)
                    continue
                sized = method.replace(total_docs=method.total_docs or read.num_docs)
                if so_far:
                    fit = after_a_pass(
                        so_far.last, part, sized, seed + step - 1, so_far.documents_met
                    )
                elif unmixed and not _may_be_of(unmixed, read):
                    raise _another_corpus(checkpoint)
                else:
                    fit = first_pass(model, part, sized, seed=seed, start=start)
                so_far = (so_far or Streamed(fit, fit.settings | declared)).after(fit, read)
                if is_due():
                    so_far.keep(checkpoints, read)
    except KeyboardInterrupt:
        if so_far is None or read is None:
            raise KeyboardInterrupt from None  # not the first part's own `Interrupted`
        raise Interrupted(so_far.keep(checkpoints, read)) from None
    if so_far is None or read is None:
        raise InputError("the stream has no tokens")
    if step < len(so_far):
        raise _another_corpus(checkpoint)
    result = so_far.keep(checkpoints, read, passes)
    announce(result)
    return result


def _was_in_order(checkpoint: PathLike) -> bool:
    """Up to version 2 a stream was not mixed. Such a fit begins again, from the topics it had."""
    if not Path(checkpoint).exists():
        return False
    version, _, arrays = read_archive(checkpoint, "model", FORMAT_VERSION)
    return version <= 2 and STEPS_MEMBER in arrays


def _may_be_of(fit: Fit, read: Read) -> bool:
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
        "model or method (its code differs)": fingerprint((model, method)),
    }


def _another_corpus(checkpoint: PathLike | None) -> InputError:
    return InputError(f"cannot resume from {checkpoint}: it was made with another corpus")
