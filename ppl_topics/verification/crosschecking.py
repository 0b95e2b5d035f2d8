"""``crosscheck``: choose what to check, and gather the verdicts."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ppl_topics import metrics
from ppl_topics.corpus import Corpus
from ppl_topics.corpus.copies import originals_of
from ppl_topics.errors import InputError, NonFiniteError
from ppl_topics.kernels.platforms import in_float64
from ppl_topics.methods import claims
from ppl_topics.methods.base import Method
from ppl_topics.methods.nuts import NUTS
from ppl_topics.methods.svi import SVI
from ppl_topics.models import Model
from ppl_topics.models.changes import with_learning
from ppl_topics.models.learned import Chosen
from ppl_topics.results import Fit
from ppl_topics.results.diagnosis import unannounced
from ppl_topics.starts import AnnealedStart
from ppl_topics.training.calls import code_of_call
from ppl_topics.training.fingerprints import fingerprints_of
from ppl_topics.training.fitting import fit
from ppl_topics.training.plan import resolve
from ppl_topics.verification import samples
from ppl_topics.verification.relations.claimed import claimed_checks, suited, why_unusable
from ppl_topics.verification.relations.unclaimed import unclaimed_checks
from ppl_topics.verification.result import LEARNING, PARTS, Check, CrossCheck, FitSummary
from ppl_topics.verification.runs import Arithmetic, forget_replaced_code
from ppl_topics.verification.subject import Findings, Subject, Trial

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

    The method runs with its own settings, and each step is compared with what its ``claim``
    implies of the model's NumPyro program. The verdict is "passed", "failed" or "not checked".
    A large corpus is checked on a sample.

    Args:
        model: a built-in model or your own.
        corpus: the documents; a count matrix also works.
        method: a built-in method or your own; by default the one that ``fit`` would use.
        seed: chooses the sample, the start and the Monte Carlo draws.
        fit_both_ways: also fit by the method and by ``SVI`` from one start, and compare them.

    Example:
        >>> result = crosscheck(LDA(num_topics=10), read_corpus("docword.kos.txt.gz"))
        >>> result.verdict, result.to_frame()
    """
    began = time.perf_counter()
    plan = resolve(model, corpus, method, seed=seed)
    corpus, method, seed = plan.corpus, plan.method, plan.seed
    _check_claim(method)
    coded = plan.bounded.coded_for(corpus.metadata)  # a sample may lack some of its categories
    small_model, sample = samples.affordable(coded, corpus, seed)
    train, test, findings = sample, None, Findings()
    if len(set(originals_of(sample.counts)[sample.doc_lengths > 0])) >= FEWEST_DOCS_TO_SPLIT:
        train, test = metrics.split(sample)
    if sample is not corpus:
        sample = train  # one shape fewer to compile for
        findings.note(_sample_note(sample, corpus))
    found: dict[str, Check] = {}
    fits: list[FitSummary] = []
    distance, own = None, Arithmetic.current()
    forget_replaced_code()
    fingerprints_of(resolve(small_model, sample, method))  # Edited code is compiled anew.
    with in_float64():
        double = Arithmetic.current()
        precise = Subject(
            small_model, sample, method, seed, double, Trial.PRECISE, corpus.num_docs, findings
        )
        try:
            for check in _all_checks(precise, own, (coded, corpus), plan.model.parts.chosen):
                # One by one, so that those before an error are kept.
                worst = found.get(check.name, check)
                found[check.name] = max(worst, check, key=lambda c: c.tolerance_used)
            if fit_both_ways:
                fits, distance = _fit_both_ways(precise, train, test)
        except NonFiniteError as error:
            found["finite"] = Check("Every fit stays finite", np.nan, 0.0, "equal", 0.0, "none")
            findings.note(f"{error}.")
        parts = [part for part in PARTS if part != LEARNING or precise.initial]
    made = {check.part for check in found.values()}
    unchecked = {part: "no relation reached it" for part in parts if part not in made}
    unchecked |= {part: why for part, why in findings.unchecked.items() if part in parts}
    return CrossCheck(
        model=repr(model),
        method=repr(method),
        seed=seed,
        checks=sorted(found.values(), key=lambda check: PARTS.index(check.part)),
        fits=fits,
        topic_distance=distance,
        corpus_size=_size(corpus),
        checked_size=_size(sample),
        notes=findings.notes,
        seconds=time.perf_counter() - began,
        claim=str(method.claim) if method.claim else None,
        unchecked=unchecked,
        arithmetic=sorted(findings.arithmetic, reverse=True),
        posterior_distance=findings.posterior_distance,
        code=code_of_call(
            "crosscheck", model, corpus, method, seed=seed, fit_both_ways=fit_both_ways
        ),
    )


def _check_claim(method: Method) -> None:
    if isinstance(method, SVI | NUTS):
        raise InputError(
            f"{type(method).__name__} is NumPyro's side of the cross-check; "
            "give a hand-written method, such as EM or VariationalEM"
        )
    if not isinstance(method.claim, claims.Claim | None):
        raise InputError(
            f"the claim of {type(method).__name__} must be a value such as claims.EMStep(), or a "
            f"property that gives one, not {method.claim!r:.60}"
        )


def _all_checks(
    precise: Subject, own: Arithmetic, whole: tuple[Model, Corpus], chosen: tuple[str, ...]
) -> Iterator[Check]:
    """The method runs in float64, where relations are sharpest, and then as a fit would."""
    claim, findings = precise.method.claim, precise.findings
    findings.arithmetic.add(precise.arithmetic.name)
    if not claim:
        yield from unclaimed_checks(precise, "the method states no claim")
        return
    for trial in _trials(precise, own, whole, chosen):
        subject = suited(trial, claim)
        if why := why_unusable(subject, claim):
            yield from unclaimed_checks(precise, why)
            return
        findings.arithmetic.add(subject.arithmetic.name)
        has_failed = False
        for check in claimed_checks(subject, claim):
            has_failed |= not check.passed
            yield check
        if has_failed:
            return


def _trials(
    precise: Subject, own: Arithmetic, whole: tuple[Model, Corpus], chosen: tuple[str, ...]
) -> Iterator[Subject]:
    yield precise
    # Only a fit's own start chooses priors, so the other trials check how they would be learned.
    as_fitted = with_learning(precise.model, chosen, Chosen)
    yield replace(precise, model=as_fitted, arithmetic=own, trial=Trial.AS_FITTED)
    if precise.corpus is not whole[1]:
        model, corpus = samples.affordable(*whole, precise.seed, samples.LARGE)
        precise.findings.note(
            f"Its first steps were also checked on {corpus.num_docs:,} documents and "
            f"{corpus.num_words:,} words."
        )
        yield replace(precise, model=model, corpus=corpus, arithmetic=own, trial=Trial.LARGE)


def _fit_both_ways(
    subject: Subject, train: Corpus, test: Corpus | None
) -> tuple[list[FitSummary], float | None]:
    method, svi, svi_steps = subject.method, SVI(), SAMPLED_SVI_STEPS
    if not subject.has_priors:
        density = method.claim if isinstance(method.claim, claims.Density) else claims.Density()
        svi = SVI(doc_smoothing=density.doc_smoothing, word_smoothing=density.word_smoothing)
        svi_steps = svi.describe(subject.model, train).max_steps
    options: dict[str, Any] = {"seed": subject.seed, "start": SHARED_START, "progress": False}
    ours = fit(subject.model, train, method, **options)
    if ours.topic_word.min() < 0:
        subject.findings.note(
            "The method's topics have negative entries, so no fits were compared."
        )
        return [], None
    try:
        theirs = fit(subject.model, train, svi, max_steps=svi_steps, **options)
    except (InputError, NonFiniteError) as error:  # That is no fault of the checked method.
        subject.findings.note(f"No fits were compared, since {error}.")
        return [], None
    return [_summary(ours, test), _summary(theirs, test)], metrics.topic_distance(ours, theirs)


def _summary(result: Fit, test: Corpus | None) -> FitSummary:
    history = result.history
    first, last = (history.objective[[0, -1]] / result.doc_lengths.sum()).tolist()
    scorable = test is not None and test.word_totals @ result.word_totals > 0
    perplexity = None
    with suppress(InputError):  # The relations hold of a program that takes no new documents too.
        perplexity = metrics.perplexity(result, test, fold_in="em") if scorable else None
    return FitSummary(
        result.record.method, len(history), history.objective_name, first, last, perplexity
    )


def _size(corpus: Corpus) -> dict[str, float]:
    return {"documents": corpus.num_docs, "words": corpus.num_words, "tokens": corpus.num_tokens}


def _sample_note(sample: Corpus, corpus: Corpus) -> str:
    return (
        f"Checked on a sample: {sample.num_docs:,} of the {corpus.num_docs:,} documents, chosen "
        f"at random, and their {sample.num_words:,} most frequent of {corpus.num_words:,} words."
    )
