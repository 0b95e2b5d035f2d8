"""``crosscheck``: choose what to check, and gather the verdicts."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ppl_topics import checks, metrics
from ppl_topics.data import Corpus, as_corpus
from ppl_topics.errors import InputError, NonFiniteError
from ppl_topics.kernels.platforms import in_float64
from ppl_topics.methods.base import Method
from ppl_topics.methods.catalog import checked_method
from ppl_topics.methods.nuts import NUTS
from ppl_topics.methods.online_vb import OnlineVB
from ppl_topics.methods.svi import SVI
from ppl_topics.models import Model
from ppl_topics.results import Fit
from ppl_topics.results.diagnosis import unannounced
from ppl_topics.starts import AnnealedStart
from ppl_topics.training.fitting import fit
from ppl_topics.verification import samples
from ppl_topics.verification.mean_field_checks import mean_field_checks
from ppl_topics.verification.point_checks import point_checks, pseudo_counts
from ppl_topics.verification.result import Check, CrossCheck, FitSummary
from ppl_topics.verification.sampler_checks import sampler_checks
from ppl_topics.verification.subject import Subject

SHARED_START = AnnealedStart(sweeps=20)  # has chosen a basin, and is far from its optimum
FEWEST_DOCS_TO_SPLIT = 10
SAMPLED_SVI_STEPS = 500


@unannounced()
def crosscheck(
    model: Model,
    corpus: Corpus,
    method: Method | None = None,
    *,
    seed: int = 0,
    fit_both_ways: bool = True,
) -> CrossCheck:
    """Verify that a hand-written method solves the model that was declared.

    The method runs in float64, and its results are compared with NumPyro's log density, ELBO
    and gradients on the model's own program. A large corpus is checked on a sample.

    Args:
        model: ``PLSA`` or ``LDA``.
        corpus: the documents; a count matrix also works.
        method: a built-in method or your own; by default the one that ``fit`` would use.
        seed: chooses the sample, the start and the Monte Carlo draws.
        fit_both_ways: also fit by the method and by ``SVI`` from one start, and compare them.

    Example:
        >>> result = crosscheck(LDA(num_topics=10), read_corpus("docword.kos.txt.gz"))
        >>> result.passed, result.to_frame()
    """
    began = time.perf_counter()
    corpus, seed = as_corpus(corpus), checks.whole_number("seed", seed, minimum=0)
    method = checked_method(model, corpus, method)
    if not model.is_textbook:
        raise InputError(f"crosscheck knows the relations of PLSA and LDA, not of {model!r:.60}")
    if isinstance(method, SVI | NUTS):
        raise InputError(
            f"{type(method).__name__} is NumPyro's side of the cross-check; "
            "give a hand-written method, such as EM or VariationalEM"
        )
    small_model, sample = samples.affordable(model, corpus, seed)
    train, test = sample, None
    if np.count_nonzero(sample.doc_lengths) >= FEWEST_DOCS_TO_SPLIT:
        train, test = metrics.split(sample)
    notes = []
    if sample is not corpus:
        sample = train  # one shape fewer to compile for
        notes.append(_sample_note(sample, corpus))
    found: list[Check] = []
    fits: list[FitSummary] = []
    distance = None
    with in_float64():
        try:
            subject = Subject(small_model, sample, _steady(method, sample, notes), seed, notes)
            for check in _relations_of(subject)(subject):
                found.append(check)  # one by one, so that those before an error are kept
            if fit_both_ways:
                fits, distance = _fit_both_ways(subject, method, train, test)
        except NonFiniteError as error:
            found.append(Check("Every fit stays finite", np.nan, 0.0, "equal", 0.0, "none"))
            notes.append(f"{error}.")
    sizes, seconds = (_size(corpus), _size(sample)), time.perf_counter() - began
    return CrossCheck(
        repr(model), repr(method), seed, found, fits, distance, *sizes, notes, seconds
    )


def _steady(method: Method, corpus: Corpus, notes: list[str]) -> Method:
    """The method with no noise of its own, if it has such a setting."""
    if not isinstance(method, OnlineVB):
        return method
    notes.append(
        "OnlineVB's relations were checked with one batch and no decay, as then it settles."
    )
    return method.replace(batch_size=corpus.num_docs, decay=0, total_docs=None)


def _relations_of(subject: Subject) -> Callable[[Subject], Iterator[Check]]:
    posterior = subject.last.posterior
    is_sampled = posterior.chains() is not None
    if subject.model.has_priors and posterior.mean_field():
        return mean_field_checks
    if subject.model.has_priors and is_sampled:
        return sampler_checks
    if not is_sampled and (not subject.model.has_priors or "tau" in subject.last.tuned):
        return point_checks
    raise InputError(
        f"no relation applies to a {type(posterior).__name__} of {type(subject.model).__name__}: "
        "crosscheck needs a point estimate of PLSA, or a MeanField or Draws of LDA"
    )


def _fit_both_ways(
    subject: Subject, method: Method, train: Corpus, test: Corpus | None
) -> tuple[list[FitSummary], float | None]:
    svi, svi_steps = SVI(), SAMPLED_SVI_STEPS
    if not subject.model.has_priors:
        doc_smoothing, word_smoothing = pseudo_counts(subject)
        svi = SVI(doc_smoothing=doc_smoothing, word_smoothing=word_smoothing)
        svi_steps = svi.describe(subject.model, train).max_steps
    options: dict[str, Any] = {"seed": subject.seed, "start": SHARED_START, "progress": False}
    ours = fit(subject.model, train, method, **options)
    if ours.topic_word.min() < 0:
        subject.notes.append("The method's topics have negative entries, so no fits were compared.")
        return [], None
    theirs = fit(subject.model, train, svi, max_steps=svi_steps, **options)
    return [_summary(ours, test), _summary(theirs, test)], metrics.topic_distance(ours, theirs)


def _summary(result: Fit, test: Corpus | None) -> FitSummary:
    history = result.history
    first, last = (history.objective[[0, -1]] / result.doc_lengths.sum()).tolist()
    scorable = test is not None and test.word_totals @ result.word_totals > 0
    perplexity = metrics.perplexity(result, test) if scorable else None
    return FitSummary(
        result.settings["method"], len(history), history.objective_name, first, last, perplexity
    )


def _size(corpus: Corpus) -> dict[str, float]:
    return {"documents": corpus.num_docs, "words": corpus.num_words, "tokens": corpus.num_tokens}


def _sample_note(sample: Corpus, corpus: Corpus) -> str:
    return (
        f"Checked on a sample: {sample.num_docs:,} of the {corpus.num_docs:,} documents, chosen "
        f"at random, and their {sample.num_words:,} most frequent of {corpus.num_words:,} words."
    )
