"""``fit``: its arguments, and the checks that come before any work."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from operator import itemgetter
from typing import Any

import jax
from jax.sharding import Mesh

from ppl_topics import checks
from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike, check_writable
from ppl_topics.fingerprints import fingerprint
from ppl_topics.forks import check_not_forked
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
from ppl_topics.runtime.processes import Processes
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
    check_not_forked()
    processes = Processes.of(mesh)
    with processes.refusing_together():
        corpus = as_corpus(corpus, model)
        method = checked_method(model, corpus, method)
        seed = checks.whole_number("seed", seed, minimum=0)
        restarts = checks.whole_number("restarts", restarts)
        budget = Budget.given(max_steps, passes, seconds, restarts)
        resume = checks.flag("resume", resume)
        _check_keeping(checkpoint, checkpoint_every, resume, processes, seconds)
    totals, traits = processes.totals(corpus), _agreed_traits(processes, method, model, corpus)
    declared, first_defaults = model, resume and has_first_defaults(checkpoint)
    if first_defaults:
        left_out = [name for name in model.prior_names if getattr(model, name) is None]
        model = model.replace(**dict.fromkeys(left_out, Learned()))
        traits = traits._replace(start="annealed")
    start = starting.for_method(start, totals, traits)
    settings: dict[str, Any] = {"model": repr(model), "start": repr(start), "seed": seed}
    with processes.refusing_together():
        model, asked = starting.resolve(model.bounded_for(totals), corpus, start)
        place, clock = _placer(corpus, model, method, mesh), Clock()
    if processes.are_several:
        call = {"model": model, "method": method, "seed": seed, "restarts": restarts}
        call |= {"max_steps": max_steps, "passes": passes, "tol": tol}
        # A start that holds values holds those of the process's own documents.
        call |= {"start": type(asked) if asked.holds_values else asked}
        processes.check_alike(settings_of(call) | {"vocabulary": _digest_of_words(corpus)})

    def run(method: Method, start: Start, stopping: Stopping, count: int, *watchers: Any) -> Fit:
        traits = _agreed_traits(processes, method, model, corpus)
        devices = len(mesh.local_devices) if mesh else 1
        with processes.refusing_together():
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
            traits = _agreed_traits(processes, method, model, corpus)._replace(tol=0)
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
        pauses = _pauses(processes, callback, callback_at, stopping.max_steps)
        result = run(method, used, stopping, restarts, show, callback, pauses, checkpoints)
    warn_of_unlearned_priors(declared, result)
    announce(result)
    return result


def memory_for(model: Model, corpus: Corpus, traits: Traits, start: Start, devices: int) -> Needed:
    working = max(traits.working_floats, start.working_floats(corpus))
    return needed_bytes(corpus, model.num_topics, traits.state_floats, working, devices)


def _agreed_traits(processes: Processes, method: Method, model: Model, corpus: Corpus) -> Traits:
    """A method sees only this process's documents. All take the traits of the largest part."""
    own = method.describe(model, corpus)
    if not processes.are_several:
        return own
    return Traits(*max(processes.each([corpus.counts.nnz, settings_of(own)]), key=itemgetter(0))[1])


def _check_keeping(
    checkpoint: PathLike | None, every: float, resume: bool, processes: Processes, seconds: Any
) -> None:
    if seconds is not None and (processes.are_several or checkpoint is not None):
        raise InputError(
            "a budget of seconds gives another schedule in each process, so it cannot go with a "
            "checkpoint or a mesh of several processes: give passes= instead"
        )
    if checkpoint is not None:
        if processes.are_several:
            raise InputError("a fit that spans several processes cannot write checkpoints")
        check_writable(checkpoint)
    elif resume:
        raise InputError("resume needs the checkpoint to go on from")
    elif every != CHECKPOINT_EVERY:
        raise InputError("checkpoint_every would do nothing without a checkpoint to write")


def _pauses(
    processes: Processes, callback: Any, callback_at: Iterable[int] | None, max_steps: int
) -> Sequence[int]:
    """Every process pauses where any has a callback, since their chunks must end together."""
    with processes.refusing_together():
        if callback_at is not None and not callback:
            raise InputError("callback_at would do nothing without a callback")
        given = () if callback_at is None else callback_at
        chosen = [checks.whole_number("a step of callback_at", step) for step in given]
    if any(processes.each(bool(callback) and callback_at is None)):
        return range(1, max_steps + 1)
    return sorted(set().union(*processes.each(chosen)))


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


def _digest_of_words(corpus: Corpus) -> str:
    return digest(*(word.encode(errors="replace") for word in corpus.vocabulary or ()))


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
    return {
        "corpus": [*corpus.counts.shape, digest_of_counts(corpus.counts), _digest_of_words(corpus)],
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
