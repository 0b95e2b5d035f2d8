"""What every method must pass, ours and yours: the conformance suite and the cross-check."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax
import numpy as np

from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.kernels.arrays import float_type
from ppl_topics.kernels.platforms import platform
from ppl_topics.methods.base import Method
from ppl_topics.methods.catalog import checked_method
from ppl_topics.models import Model
from ppl_topics.results import Fit
from ppl_topics.results.diagnosis import unannounced
from ppl_topics.training.fitting import fit
from ppl_topics.verification import CrossCheck, crosscheck

COMPILATION_EVENT = "/jax/core/compile/backend_compile_duration"
ROUNDING = 20  # how many units in the last place of an objective may be noise


class ConformanceError(AssertionError):
    """A method broke a rule of the suite. The message says which."""


@unannounced()
def check_method(
    method: Method, model: Model, corpus: Corpus | None = None, steps: int = 12
) -> Fit:
    """Raise :class:`ConformanceError` unless the method behaves, and return a fit by it.

    The rules: proportions and topics are distributions of the right shape, also for an empty
    document; a seed gives one result, wherever the run is paused; another seed and step count
    compile nothing new; and the objective never falls, if ``describe`` claims that.

    Example:
        >>> check_method(MyMethod(), LDA(num_topics=3))
    """
    corpus = _default_corpus() if corpus is None else as_corpus(corpus)
    traits = checked_method(model, corpus, method).describe(model, corpus)
    if traits.monotone:
        steps += traits.settles_after
    first = fit(model, corpus, method, seed=0, max_steps=steps, tol=0, progress=False)

    for name, shape in (
        ("doc_topic", (corpus.num_docs, model.num_topics)),
        ("topic_word", (model.num_topics, corpus.num_words)),
    ):
        rows = np.asarray(getattr(first.posterior, name), float)
        _require(rows.shape == shape, f"{name} has shape {rows.shape}, not {shape}")
        _require(bool((rows >= 0).all()), f"{name} has negative entries")
        _require(np.allclose(rows.sum(1), 1, atol=1e-4), f"the rows of {name} do not sum to one")

    paused = fit(
        model, corpus, method, max_steps=steps, tol=0, progress=False, callback=lambda _: None
    )
    # An accelerator may add in any order, so only a CPU promises the same bits.
    tolerance = 0 if platform() == "cpu" else 1e-3
    _require(
        np.allclose(first.topic_word, paused.topic_word, rtol=0, atol=tolerance)
        and np.allclose(first.history.objective, paused.history.objective, rtol=tolerance, atol=0),
        "the same seed gave two results",
    )

    with count_compilations() as compilations:
        fit(model, corpus, method, seed=1, max_steps=steps + 1, tol=0, progress=False)
    _require(not compilations, f"a second fit compiled {len(compilations)} more programs")

    if traits.monotone:
        objective = first.history.objective[traits.settles_after :]
        noise = ROUNDING * np.finfo(float_type()).eps * np.abs(objective).max()
        falls = np.flatnonzero(np.diff(objective) < -noise) + traits.settles_after + 2
        _require(not len(falls), f"the objective is claimed monotone, but fell at steps {falls}")
    return first


def check_claim(
    method: Method, model: Model, corpus: Corpus | None = None, *, seed: int = 0
) -> CrossCheck:
    """Raise :class:`ConformanceError` unless the cross-check's verdict is "passed", and return it.

    So a method that is "not checked" raises too. The message is the printed result.

    Example:
        >>> check_claim(MyMethod(), LDA(num_topics=3))
    """
    corpus = _default_corpus() if corpus is None else corpus
    result = crosscheck(model, corpus, method, seed=seed, fit_both_ways=False)
    _require(result.passed, repr(result))
    return result


@contextmanager
def count_compilations() -> Iterator[list[float]]:
    """Yield a list that gains the seconds of each program that XLA compiles meanwhile."""
    seconds: list[float] = []

    def record(event: str, duration_secs: float, **_: str | int) -> None:
        if event == COMPILATION_EVENT:
            seconds.append(duration_secs)

    jax.monitoring.register_event_duration_secs_listener(record)
    try:
        yield seconds
    finally:
        jax.monitoring.unregister_event_duration_listener(record)


def _default_corpus() -> Corpus:
    """24 documents on 3 topics, of which one is empty, and 30 words, of which one is unused."""
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.full(3, 0.3), 24) @ rng.dirichlet(np.full(30, 0.1), 3)
    counts = rng.multinomial(40, probabilities)
    counts[1], counts[:, 1] = 0, 0
    return Corpus.from_counts(counts)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ConformanceError(otherwise)
