"""``fit``: its arguments, and the checks that come before any work."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from ppl_topics import checks
from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike
from ppl_topics.identity import digest, digest_of_counts, settings_of
from ppl_topics.inference.catalog import METHODS, default_method
from ppl_topics.inference.loop import Stopping
from ppl_topics.inference.memory import check_memory
from ppl_topics.inference.method import Method
from ppl_topics.inference.placement import Placement
from ppl_topics.inference.posteriors import MeanField
from ppl_topics.inference.progress import progress_bar
from ppl_topics.inference.sharding import Sharded
from ppl_topics.inference.starts import (
    AnnealedStart,
    GivenStart,
    MeanFieldStart,
    RandomStart,
    Start,
)
from ppl_topics.job import Job
from ppl_topics.kernels.arrays import float_type
from ppl_topics.models import LDA, Model
from ppl_topics.results import Fit
from ppl_topics.results.checkpoints import Checkpoints

NAMED_STARTS: dict[str, Start] = {"annealed": AnnealedStart(), "random": RandomStart()}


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
    checkpoint_every: float = 60,
    resume: bool = False,
    mesh: Mesh | None = None,
) -> Fit:
    """Fit a model to a corpus.

    Args:
        model: ``PLSA``, ``LDA`` or a model of your own.
        corpus: the training documents; a count matrix also works.
        method: by default ``EM`` for PLSA, and ``VariationalEM`` for LDA.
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
    if isinstance(model, LDA):
        learning = {name: model.learning(name) for name in ("alpha", "beta")}
        settings["learned"] = {
            name: "symmetric" if how.symmetric else "vector"
            for name, how in learning.items()
            if how
        }
    model, start = _resolve_start(model, corpus, start)
    pauses: Sequence[int] = range(1, stopping.max_steps + 1) if callback else ()
    if callback and callback_at is not None:
        pauses = sorted(checks.whole_number("a step of callback_at", step) for step in callback_at)

    place = _placer(corpus, model, method, mesh)
    check_memory(
        corpus, model.num_topics, traits.state_floats, len(mesh.local_devices) if mesh else 1
    )
    checkpoints = None
    if checkpoint is not None:
        if mesh is not None and mesh.is_multi_process:
            raise InputError("a fit that spans several processes cannot write checkpoints")
        identity = _identity(corpus, model, method, start, settings)
        checkpoints = Checkpoints(checkpoint, checkpoint_every, identity)
    elif resume:
        raise InputError("resume needs the checkpoint to go on from")

    with progress_bar(progress) as report:
        job = Job(
            model=model,
            corpus=corpus,
            method=method,
            traits=traits,
            start=start,
            seed=seed,
            restarts=restarts,
            stopping=stopping,
            settings=settings | environment(),
            report=report,
            callback=callback,
            callback_at=pauses,
            checkpoints=checkpoints,
        )
        return job.run(place, resume=resume)


def as_corpus(corpus: Any) -> Corpus:
    """A corpus as it is, or one made from a count matrix."""
    if isinstance(corpus, str):
        raise InputError(f"expected a Corpus, not a string: use read_corpus({corpus!r:.60})")
    return corpus if isinstance(corpus, Corpus) else Corpus.from_counts(corpus)


def checked_method(model: Model, corpus: Corpus, method: Method | None) -> Method:
    """The method or the model's default, once it is known that the three go together."""
    if not isinstance(model, Model):
        raise InputError(f"expected a model such as LDA(num_topics=20), not {model!r:.60}")
    method = default_method(model) if method is None else method
    if not isinstance(method, Method):
        raise InputError(f"expected a method such as EM() or VariationalEM(), not {method!r:.60}")
    if corpus.counts.nnz == 0:
        raise InputError("the corpus has no tokens: every document is empty")
    if isinstance(model, LDA):
        model.check_size("beta", corpus.num_words)
    method.check(model, corpus)
    return method


def environment() -> dict[str, Any]:
    """What a result depends on, besides its arguments."""
    return {"dtype": float_type().name, "device": jax.default_backend(), "versions": _versions()}


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("ppl-topics", "jax", "numpyro", "numpy")}


def _resolve_start(model: Model, corpus: Corpus, start: Start | Fit | str) -> tuple[Model, Start]:
    """The start; and the model, whose learned priors go on from an earlier fit's."""
    if isinstance(start, Start):
        return model, start
    if isinstance(start, str) and start in NAMED_STARTS:
        return model, NAMED_STARTS[start]
    if not isinstance(start, Fit):
        raise InputError(
            f"start must be 'annealed', 'random', GivenStart(...) or a fit, not {start!r:.60}"
        )
    if start.topic_word.shape != (model.num_topics, corpus.num_words) or (
        start.vocabulary and corpus.vocabulary and start.vocabulary != corpus.vocabulary
    ):
        raise InputError("a fit that is used as a start must have the same topics and vocabulary")
    same_documents = np.array_equal(start.doc_lengths, corpus.doc_lengths)
    if isinstance(model, LDA) and isinstance(start.model, LDA):
        alpha, beta = jax.device_get(start.model.priors(corpus.num_words))
        model = model.with_priors(alpha, beta, fixed=False)
        if same_documents and isinstance(start.posterior, MeanField):
            return model, MeanFieldStart(start.posterior)
    return model, GivenStart(start.topic_word, start.doc_topic if same_documents else None)


def _placer(
    corpus: Corpus, model: Model, method: Method, mesh: Mesh | None
) -> Callable[[], Placement]:
    if mesh is None:
        return partial(Placement, corpus.counts, model.num_topics)
    if not isinstance(mesh, Mesh):
        raise InputError(f"mesh must be a jax.sharding.Mesh, not {mesh!r:.60}")
    if not method.shardable:
        able = ", ".join(kind.__name__ for kind in METHODS.values() if kind.shardable)
        raise InputError(f"{type(method).__name__} cannot run on a mesh; these can: {able}")
    return partial(Sharded, corpus.counts, model.num_topics, mesh)


def _identity(
    corpus: Corpus, model: Model, method: Method, start: Start, settings: dict[str, Any]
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
    }
