"""``fit``: check the arguments, run each restart through the loop, and keep the best."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any

import jax
import numpy as np

from ppl_topics import checks
from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.inference.catalog import default_method
from ppl_topics.inference.clock import Clock
from ppl_topics.inference.loop import Run, Status, Stopping
from ppl_topics.inference.method import Method, Traits
from ppl_topics.inference.posteriors import MeanField
from ppl_topics.inference.progress import Report, progress_bar
from ppl_topics.inference.starts import (
    AnnealedStart,
    GivenStart,
    MeanFieldStart,
    RandomStart,
    Start,
    Workbench,
)
from ppl_topics.kernels.arrays import float_type, to_device
from ppl_topics.kernels.layouts import lay_out
from ppl_topics.models import LDA, Model
from ppl_topics.results import Fit, History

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
    model, start = _resolve_start(model, corpus, start)
    pauses: Sequence[int] = range(1, stopping.max_steps + 1) if callback else ()
    if callback and callback_at is not None:
        pauses = sorted(checks.whole_number("a step of callback_at", step) for step in callback_at)

    job = _Job(model, corpus, method, traits, stopping, settings | environment(), Clock())
    with progress_bar(progress) as report:
        return job.best_of(restarts, start, seed, report, callback or (lambda _: None), pauses)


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
            return model, MeanFieldStart(jax.tree.map(to_device, start.posterior))
    return model, GivenStart(start.topic_word, start.doc_topic if same_documents else None)


def _seed_counts(model: Model) -> np.ndarray | float:
    beta = getattr(model, "beta", None)
    return beta - beta.min(0) if isinstance(beta, np.ndarray) and beta.ndim == 2 else 0.0


@dataclass(frozen=True)
class _Job:
    """One checked call of ``fit``."""

    model: Model
    corpus: Corpus
    method: Method
    traits: Traits
    stopping: Stopping
    settings: dict[str, Any]
    clock: Clock

    def best_of(
        self,
        restarts: int,
        start: Start,
        seed: int,
        report: Report,
        callback: Callable[[Fit], object],
        pauses: Sequence[int],
    ) -> Fit:
        clock, counts, num_topics = self.clock, self.corpus.counts, self.model.num_topics
        with clock.running():
            laid_out = lay_out(counts, num_topics)
            data = self.method.prepare(self.model, self.corpus, laid_out)
        setup_seconds = clock.seconds

        def run_restart(restart: int) -> Fit:
            earlier_restarts = clock.seconds - setup_seconds
            rng = np.random.default_rng([seed, restart])
            key = rng.integers(2**32, size=2, dtype=np.uint32)
            point, passes = start.build(Workbench(num_topics, counts, laid_out, rng, clock, report, _seed_counts(self.model)))
            run = Run(self.method, self.model, data, point, key, self.stopping, clock)
            label = f"restart {restart + 1} of {restarts}, " if restarts > 1 else ""
            while run.status is Status.RUNNING:
                upcoming = bisect_right(pauses, run.steps)
                pause = pauses[upcoming] if upcoming < len(pauses) else None
                run.advance(pause or self.stopping.max_steps)
                described = f"{label}{self.traits.objective} {run.objective[-1]:,.0f}"
                report(described, run.steps, self.stopping.max_steps)
                if run.steps == pause:
                    callback(self._result(run, passes, earlier_restarts))
            return self._result(run, passes, earlier_restarts)

        best = run_restart(0)
        objectives = [best.history.objective[-1]]
        for result in map(run_restart, range(1, restarts)):
            objectives.append(result.history.objective[-1])
            best = result if objectives[-1] > best.history.objective[-1] else best
        history = replace(
            best.history,
            compile_seconds=clock.compile_seconds,
            total_seconds=clock.seconds,
            restart_objectives=np.array(objectives),
        )
        return replace(best, history=history)

    def _result(self, run: Run, start_passes: float, earlier_restarts: float) -> Fit:
        posterior, model, corpus = run.posterior(), self.model, self.corpus
        if isinstance(model, LDA):
            alpha, beta = posterior.fitted_priors() or jax.device_get(
                model.priors(corpus.num_words)
            )
            model = model.with_priors(alpha, beta, fixed=True)
        tuned = run.tuned()
        start_passes += tuned.pop("extra_passes", 0)
        history = History(
            objective_name=self.traits.objective,
            objective=np.array(run.objective),
            seconds=np.array(run.seconds) - earlier_restarts,
            passes=start_passes + self.traits.passes_per_step * np.arange(1.0, run.steps + 1),
            compile_seconds=self.clock.compile_seconds,
            total_seconds=self.clock.seconds,
            restart_objectives=np.array(run.objective[-1:]),
        )
        return Fit(
            model=model,
            posterior=posterior,
            history=history,
            status=run.status,
            settings=self.settings,
            vocabulary=corpus.vocabulary,
            text_settings=corpus.text_settings,
            doc_ids=corpus.ids,
            doc_labels=corpus.labels,
            doc_lengths=corpus.doc_lengths,
            word_totals=corpus.word_totals,
            doc_smoothing=self.traits.doc_smoothing,
            tuned=tuned,
        )
