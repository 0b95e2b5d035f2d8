"""``fit``: its arguments, and the checks that come before any work."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import jax
from jax.sharding import Mesh

from ppl_topics import checks
from ppl_topics.data import Corpus, as_corpus
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike, check_writable
from ppl_topics.fingerprints import fingerprint
from ppl_topics.identity import digest, digest_of_counts, digest_of_the_rest, settings_of
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.compiling import as_written
from ppl_topics.methods.base import Method, Traits
from ppl_topics.methods.catalog import METHODS, checked_method
from ppl_topics.models import Learned, Model
from ppl_topics.results import Fit, History
from ppl_topics.results.diagnosis import announce
from ppl_topics.results.prediction import Prediction
from ppl_topics.runtime.clock import Clock
from ppl_topics.runtime.environment import environment
from ppl_topics.runtime.memory import Needed, check_memory, needed_bytes
from ppl_topics.runtime.placement import Placement
from ppl_topics.runtime.progress import progress_bar
from ppl_topics.runtime.sharding import Sharded
from ppl_topics.starts import AUTO, Start
from ppl_topics.starts.shared import sharing_starts
from ppl_topics.training import starting
from ppl_topics.training.budgets import Budget
from ppl_topics.training.checkpoints import Checkpoints, has_first_defaults
from ppl_topics.training.loop import Stopping
from ppl_topics.training.outcome import Setup, warn_of_unlearned_priors
from ppl_topics.training.restarts import Restarts

CHECKPOINT_EVERY = 60


def fit(
    model: Model,
    corpus: Corpus,
    method: Method | None = None,
    *,
    seed: int = 0,
    max_steps: int | None = None,
    tol: float | None = None,
    restarts: int = 1,
    start: Start | Fit | str = AUTO,
    progress: bool | None = None,
    callback: Callable[[Fit], object] | None = None,
    callback_at: Iterable[int] | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_every: float = CHECKPOINT_EVERY,
    resume: bool = False,
    mesh: Mesh | None = None,
    passes: float | None = None,
    seconds: float | None = None,
) -> Fit:
    """Fit a model to a corpus.

    Args:
        model: ``PLSA``, ``LDA`` or a model of your own.
        corpus: the training documents; a count matrix also works.
        method: by default the model's: ``EM`` for PLSA, ``VariationalEM`` for LDA, else ``SVI``.
        seed: on a CPU, the same seed gives the same bits.
        max_steps: the most steps; by default the method's own limit.
        tol: stop once the objective's relative change is at most this for five steps in a
            row. Zero runs exactly ``max_steps``. By default the method's own.
        restarts: run from this many starts, and keep the best last objective.
        start: "sampled", "annealed", "random", a start such as ``GivenStart``, or an earlier
            fit. "auto" is "sampled" for ``VariationalEM`` on whole counts, and else "annealed".
        progress: show a bar on standard error; by default only on a terminal.
        callback: called with the fit so far. Its time is not counted.
        callback_at: the steps after which to call it; by default all.
        checkpoint: a file that keeps the progress; it also opens as a saved model.
        checkpoint_every: the seconds between checkpoints.
        resume: go on from the checkpoint, if it exists, to the same bits as an unbroken run.
        mesh: spread the documents over these devices. If they span several processes, each
            passes its own documents, and gets their ``doc_topic``.
        passes, seconds: a budget in place of ``max_steps``, which counts the start and is shared
            by the restarts. A named start and the method's default schedule are fitted to it,
            and all of it is used unless ``tol`` is given.

    Warns:
        FitWarning: each of the result's ``warnings``.

    Raises:
        InputError: the arguments cannot be used, or the fit would not fit in memory.
        NonFiniteError: the state turned NaN or infinite.
        Interrupted: Ctrl-C. Its ``fit`` holds the progress made.

    Example:
        >>> fit(LDA(num_topics=20), read_corpus("sotu")).top_words(10)
    """
    corpus = as_corpus(corpus, model)
    method = checked_method(model, corpus, method)
    traits = method.describe(model, corpus)
    seed = checks.whole_number("seed", seed, minimum=0)
    restarts = checks.whole_number("restarts", restarts)
    budget = Budget.given(max_steps, passes, seconds, restarts)
    resume = checks.flag("resume", resume)
    _check_keeping(checkpoint, checkpoint_every, resume, mesh, seconds)
    declared, first_defaults = model, resume and has_first_defaults(checkpoint)
    if first_defaults:
        left_out = [name for name in model.prior_names if getattr(model, name) is None]
        model = model.replace(**dict.fromkeys(left_out, Learned()))
        traits = traits._replace(start="annealed")
    start = starting.for_method(start, corpus, traits)
    settings: dict[str, Any] = {"model": repr(model), "start": repr(start), "seed": seed}
    if not _spans_processes(mesh):  # each of which would find its own bounds
        model = model.bounded_for(corpus)
    (model, asked), clock = starting.resolve(model, corpus, start), Clock()
    place = _placer(corpus, model, method, mesh)

    def run(method: Method, start: Start, stopping: Stopping, count: int, *watchers: Any) -> Fit:
        traits = method.describe(model, corpus)
        devices = len(mesh.local_devices) if mesh else 1
        check_memory(memory_for(model, corpus, traits, start, devices), devices)
        prediction = Prediction.of(model, corpus, method.own_guide(model))
        recorded = settings | {"method": repr(method), "restarts": count}
        recorded |= {"max_steps": stopping.max_steps, "tol": stopping.tol} | environment()
        setup = Setup(declared, model, corpus, method, traits, recorded, prediction)
        clock.seconds = 0.0
        return Restarts(setup, start, seed, count, stopping, clock, *watchers).run(place, resume)

    def pilot(method: Method, start: Start, steps: int) -> History:
        with warnings.catch_warnings(action="ignore"):
            return run(method, start, Stopping(steps, 0.0, 0), 1, show).history

    used = starting.as_used(asked, start, corpus, method, traits)
    if not (traits.reads_start or asked.holds_values):
        settings["start"] = repr("random")
    # The layout follows the default device, so that must be of the mesh's kind.
    pinned = nullcontext() if mesh is None else jax.default_device(mesh.local_devices[0])
    sharing = sharing_starts() if budget else nullcontext()
    with pinned, sharing, as_written(model, method, used), progress_bar(progress) as show:
        if budget:
            is_named = isinstance(start, str) and traits.reads_start
            used, method, max_steps = budget.plan(
                used, method, traits, partial(pilot, method), resize_start=is_named
            )
            settings |= {"start": repr(used)} if is_named else {}
            settings["budget"] = budget._asdict() | {"tol": tol or traits.tol}
            traits = method.describe(model, corpus)._replace(tol=0)
        stopping = Stopping(
            checks.whole_number("max_steps", traits.max_steps if max_steps is None else max_steps),
            checks.number("tol", traits.tol if tol is None else tol),
            traits.settles_after,
            budget.amount if budget and seconds else math.inf,
        )
        checkpoints = None
        if checkpoint is not None:
            named = declared if first_defaults else model
            identity = _identity(corpus, named, method, asked, used, seed, restarts, stopping)
            checkpoints = Checkpoints(checkpoint, checkpoint_every, identity, first_defaults)
        pauses = _pauses(callback, callback_at, stopping.max_steps)
        result = run(method, used, stopping, restarts, show, callback, pauses, checkpoints)
    warn_of_unlearned_priors(declared, result)
    announce(result)
    return result


def memory_for(model: Model, corpus: Corpus, traits: Traits, start: Start, devices: int) -> Needed:
    working = max(traits.working_floats, start.working_floats(corpus))
    return needed_bytes(corpus, model.num_topics, traits.state_floats, working, devices)


def _spans_processes(mesh: Mesh | None) -> bool:
    return isinstance(mesh, Mesh) and mesh.is_multi_process


def _check_keeping(
    checkpoint: PathLike | None, every: float, resume: bool, mesh: Mesh | None, seconds: Any
) -> None:
    spans_processes = _spans_processes(mesh)
    if seconds is not None and (spans_processes or checkpoint is not None):
        raise InputError(
            "a budget of seconds gives another schedule in each process, so it cannot go with a "
            "checkpoint or a mesh of several processes: give passes= instead"
        )
    if checkpoint is not None:
        if spans_processes:
            raise InputError("a fit that spans several processes cannot write checkpoints")
        check_writable(checkpoint)
    elif resume:
        raise InputError("resume needs the checkpoint to go on from")
    elif every != CHECKPOINT_EVERY:
        raise InputError("checkpoint_every would do nothing without a checkpoint to write")


def _pauses(callback: Any, callback_at: Iterable[int] | None, max_steps: int) -> Sequence[int]:
    if callback_at is None:
        return range(1, max_steps + 1) if callback else ()
    if not callback:
        raise InputError("callback_at would do nothing without a callback")
    return sorted(checks.whole_number("a step of callback_at", step) for step in callback_at)


def _placer(
    corpus: Corpus, model: Model, method: Method, mesh: Mesh | None
) -> Callable[[], Placement]:
    documents = corpus.counts, model.num_topics, model.read_metadata(corpus.metadata)
    if mesh is None:
        return partial(Placement, *documents)
    if not isinstance(mesh, Mesh):
        raise InputError(f"mesh must be a jax.sharding.Mesh, not {mesh!r:.60}")
    if not method.shardable:
        able = ", ".join(kind.__name__ for kind in METHODS.values() if kind.shardable)
        raise InputError(f"{type(method).__name__} cannot run on a mesh; these can: {able}")
    if mesh.is_multi_process and model.coded_for(corpus.metadata) != model:
        raise InputError(
            "each process would code the formula by its own documents: "
            "give every one model.coded_for(metadata), with the same metadata"
        )
    return partial(Sharded, *documents, mesh)


def _identity(
    corpus: Corpus,
    model: Model,
    method: Method,
    start: Start,
    used: Start,
    seed: int,
    restarts: int,
    stopping: Stopping,
) -> dict[str, Any]:
    """What a checkpoint and the fit that resumes it must share."""
    words = digest(*(word.encode(errors="replace") for word in corpus.vocabulary or ()))
    return {
        "corpus": [*corpus.counts.shape, digest_of_counts(corpus.counts), words],
        "model": settings_of(model),
        "method": settings_of(method),
        "start": settings_of(start),
        "seed": seed,
        "tol": stopping.tol,
        "number of restarts": restarts,
        # A single run may be extended; earlier restarts would not have had the extra steps.
        "max_steps": stopping.max_steps if restarts > 1 else None,
        "precision": float_type().name,
        "model (its code differs)": fingerprint(model),
        "method (its code, guide or optimiser differs)": fingerprint(method),
        "start (its code or parameters differ)": [fingerprint(used), settings_of(used)],
        "corpus (its metadata differs)": digest_of_the_rest(corpus, model, method),
    }
