"""``fit``: its arguments, and the checks that come before any work."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import jax
from jax.sharding import Mesh

from ppl_topics import checks
from ppl_topics.data import Corpus, as_corpus
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike
from ppl_topics.fingerprints import fingerprint
from ppl_topics.identity import digest, digest_of_counts, digest_of_the_rest, settings_of
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.compiling import as_written
from ppl_topics.methods.base import Method
from ppl_topics.methods.catalog import METHODS, checked_method
from ppl_topics.models import Model
from ppl_topics.results import Fit
from ppl_topics.results.prediction import Prediction
from ppl_topics.runtime.environment import environment
from ppl_topics.runtime.memory import check_memory
from ppl_topics.runtime.placement import Placement
from ppl_topics.runtime.progress import progress_bar
from ppl_topics.runtime.sharding import Sharded
from ppl_topics.starts import Start
from ppl_topics.training import starting
from ppl_topics.training.checkpoints import Checkpoints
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
    start: Start | Fit | str = "annealed",
    progress: bool | None = None,
    callback: Callable[[Fit], object] | None = None,
    callback_at: Iterable[int] | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_every: float = CHECKPOINT_EVERY,
    resume: bool = False,
    mesh: Mesh | None = None,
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
        start: "annealed", "random", a start such as ``GivenStart``, or an earlier fit.
        progress: show a bar on standard error; by default only on a terminal.
        callback: called with the fit so far. Its time is not counted.
        callback_at: the steps after which to call it; by default all.
        checkpoint: a file that keeps the progress; it also opens as a saved model.
        checkpoint_every: the seconds between checkpoints.
        resume: go on from the checkpoint, if it exists, to the same bits as an unbroken run.
        mesh: spread the documents over these devices. If they span several processes, each
            passes its own documents, and gets their ``doc_topic``.

    Raises:
        InputError: the arguments cannot be used, or the fit would not fit in memory.
        NonFiniteError: the state turned NaN or infinite.
        Interrupted: Ctrl-C. Its ``fit`` holds the progress made.

    Example:
        >>> fit(LDA(num_topics=20), read_corpus("sotu")).top_words(10)
    """
    corpus = as_corpus(corpus)
    method = checked_method(model, corpus, method)
    traits = method.describe(model, corpus)
    stopping = Stopping(
        checks.whole_number("max_steps", traits.max_steps if max_steps is None else max_steps),
        checks.number("tol", traits.tol if tol is None else tol),
        traits.settles_after,
    )
    seed = checks.whole_number("seed", seed, minimum=0)
    restarts = checks.whole_number("restarts", restarts)
    settings = {"model": repr(model), "method": repr(method), "start": repr(start), "seed": seed}
    settings |= {"max_steps": stopping.max_steps, "tol": stopping.tol, "restarts": restarts}
    declared, (model, asked) = model, starting.resolve(model, corpus, start)
    used = starting.as_used(asked, start, corpus, method, traits)
    if not (traits.reads_start or asked.holds_values):
        settings["start"] = repr("random")
    pauses = _pauses(callback, callback_at, stopping.max_steps)

    place = _placer(corpus, model, method, mesh)
    check_memory(
        corpus, model.num_topics, traits.state_floats, len(mesh.local_devices) if mesh else 1
    )
    checkpoints, resume = None, checks.flag("resume", resume)
    if checkpoint is not None:
        if mesh is not None and mesh.is_multi_process:
            raise InputError("a fit that spans several processes cannot write checkpoints")
        identity = _identity(corpus, model, method, asked, used, settings)
        checkpoints = Checkpoints(checkpoint, checkpoint_every, identity)
    elif resume:
        raise InputError("resume needs the checkpoint to go on from")
    elif checkpoint_every != CHECKPOINT_EVERY:
        raise InputError("checkpoint_every would do nothing without a checkpoint to write")

    # The layout follows the default device, so that must be of the mesh's kind.
    pinned = nullcontext() if mesh is None else jax.default_device(mesh.local_devices[0])
    with pinned, as_written(model, method, used), progress_bar(progress) as show:
        prediction = Prediction.of(model, corpus, method.own_guide(model))
        setup = Setup(model, corpus, method, traits, settings | environment(), prediction)
        training = Restarts(
            setup, used, seed, restarts, stopping, show, callback, pauses, checkpoints
        )
        result = training.run(place, resume=resume)
    warn_of_unlearned_priors(declared, result)
    return result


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
    return partial(Sharded, *documents, mesh)


def _identity(
    corpus: Corpus,
    model: Model,
    method: Method,
    start: Start,
    used: Start,
    settings: dict[str, Any],
) -> dict[str, Any]:
    """What a checkpoint and the fit that resumes it must share."""
    words = digest(*(word.encode(errors="replace") for word in corpus.vocabulary or ()))
    return {
        "corpus": [*corpus.counts.shape, digest_of_counts(corpus.counts), words],
        "model": settings_of(model),
        "method": settings_of(method),
        "start": settings_of(start),
        "seed": settings["seed"],
        "tol": settings["tol"],
        "number of restarts": settings["restarts"],
        # A single run may be extended; earlier restarts would not have had the extra steps.
        "max_steps": settings["max_steps"] if settings["restarts"] > 1 else None,
        "precision": float_type().name,
        "model (its code differs)": fingerprint(model),
        "method (its code, guide or optimiser differs)": fingerprint(method),
        "start (its code or parameters differ)": [fingerprint(used), settings_of(used)],
        "corpus (its metadata differs)": digest_of_the_rest(corpus, model, method),
    }
