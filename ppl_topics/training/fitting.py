"""``fit``: resolve a plan, and run it."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from typing import Any

import jax
from jax.sharding import Mesh

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike
from ppl_topics.forks import check_not_forked
from ppl_topics.methods.base import Method
from ppl_topics.models import Model
from ppl_topics.pytree import own_code
from ppl_topics.results import Fit, History
from ppl_topics.results.diagnosis import announce
from ppl_topics.runtime.clock import Clock
from ppl_topics.runtime.processes import Processes
from ppl_topics.runtime.progress import progress_bar
from ppl_topics.starts import AUTO, Start
from ppl_topics.starts.shared import sharing_starts
from ppl_topics.training.budgets import fitted_to_budget
from ppl_topics.training.checkpoints import CHECKPOINT_EVERY, Checkpoints
from ppl_topics.training.plan import Plan, resolve
from ppl_topics.training.restarts import Restarts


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
        method: by default the model's: ``EM`` for PLSA, ``VariationalEM`` for our others, and
            ``SVI`` for a model of your own.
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
        if seconds is not None and (processes.are_several or checkpoint is not None):
            raise InputError(
                "a budget of seconds gives another schedule in each process, so it cannot go with "
                "a checkpoint or a mesh of several processes: give passes= instead"
            )
        if checkpoint is not None and processes.are_several:
            raise InputError("a fit that spans several processes cannot write checkpoints")
        checkpoints = Checkpoints(checkpoint, checkpoint_every, resume)
    plan = resolve(
        model,
        corpus,
        method,
        seed=seed,
        start=start,
        restarts=restarts,
        max_steps=max_steps,
        tol=tol,
        passes=passes,
        seconds=seconds,
        mesh=mesh,
        defaults=checkpoints.defaults,
    )
    # The layout follows the default device, so that must be of the mesh's kind.
    pinned = jax.default_device(mesh.local_devices[0]) if mesh else nullcontext()
    # A budget's trials and a start's fingerprint build the point that the fit then needs.
    is_built_twice = plan.budget or (checkpoints.path and own_code(plan.start))
    sharing, clock = sharing_starts() if is_built_twice else nullcontext(), Clock()
    with pinned, sharing, progress_bar(progress) as show_progress:

        def trial(short: Plan) -> History:
            with warnings.catch_warnings(action="ignore"):
                return Restarts(short, clock, show_progress).run().history

        plan = fitted_to_budget(plan, trial)
        if checkpoints.path:
            checkpoints.check_settings(plan.identity())
        pauses = _pauses(processes, callback, callback_at, plan.stopping.max_steps)
        result = Restarts(plan, clock, show_progress, callback, pauses, checkpoints).run()
    announce(result)
    return result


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
