"""From the ``start=`` of a call to the start that is built."""

import warnings
from typing import Any

import jax
import numpy as np

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.counts import Totals
from ppl_topics.errors import InputError
from ppl_topics.kernels.tokens import MOST_TOKENS
from ppl_topics.methods.base import Method, Traits
from ppl_topics.models import Model
from ppl_topics.models.changes import with_priors
from ppl_topics.results import Fit
from ppl_topics.starts import (
    AUTO,
    NAMED_STARTS,
    ContinuedStart,
    Earlier,
    GivenStart,
    MeanFieldStart,
    SampledStart,
    Start,
)
from ppl_topics.starts.sampled import sampled_priors

# With more tokens than this to an entry, sampling would cost far more than the fit.
MOST_REPEATS = 30
CHEAP_TOKENS = 100_000


def checked_start(start: Any, others: str) -> Start | str:
    """``others`` ends the error's list of what the caller takes."""
    names = [AUTO, *NAMED_STARTS]
    if not (isinstance(start, Start) or (isinstance(start, str) and start in names)):
        raise InputError(f"start must be {', '.join(map(repr, names))}{others}, not {start!r:.60}")
    return start


def chosen(start: Start | Fit | str, corpus: Totals, usual: str | None) -> Start | Fit | str:
    """The start that "auto" stands for, or the one to which a chosen start falls back.

    ``usual`` names the method's own start, and is None if the method reads no start.
    """
    if isinstance(start, Fit):
        return start
    start = checked_start(start, ", GivenStart(...) or a fit")
    asked = NAMED_STARTS.get(start) if isinstance(start, str) else start
    if usual is None:  # A start that nothing reads should cost no time.
        return start if asked and asked.holds_values else "random"
    if asked is None:
        is_affordable = corpus.num_tokens <= MOST_REPEATS * corpus.num_entries + CHEAP_TOKENS
        wanted = NAMED_STARTS[usual]
        return usual if is_affordable and wanted.usable_on(corpus) == wanted else "annealed"
    if (usable := asked.usable_on(corpus)) is asked:
        return start
    warnings.warn(
        f"{asked!r} needs whole counts, and at most {MOST_TOKENS:,} tokens, "
        f"so this fit starts from {usable!r}",
        stacklevel=4,
    )
    return usable


def resolved(
    model: Model, corpus: Corpus, start: Start | Fit | str, method: Method, traits: Traits
) -> tuple[Model, Start]:
    """The model, whose open priors go on from any earlier fit's, and the start to build."""
    if isinstance(start, Fit):
        return _continuing(start, model, corpus, reads_start=traits.start is not None)
    if traits.start is None and isinstance(start, Start):
        raise InputError(
            f"start would do nothing: the guide of {method!r} sets its own first parameters"
        )
    return model, NAMED_STARTS[start] if isinstance(start, str) else start


def chosen_priors(argument: Start | Fit | str, start: Start, model: Model) -> tuple[str, ...]:
    """The priors for which this start has chosen values."""
    if isinstance(argument, Fit):
        return tuple(argument.record.chosen or ())
    return sampled_priors(model) if isinstance(start, SampledStart) else ()


def _continuing(fit: Fit, model: Model, corpus: Corpus, reads_start: bool) -> tuple[Model, Start]:
    if fit.topic_word.shape != (model.num_topics, corpus.num_words) or (
        fit.vocabulary and corpus.vocabulary and fit.vocabulary != corpus.vocabulary
    ):
        raise InputError("a fit that is used as a start must have the same topics and vocabulary")
    priors = jax.device_get(fit.model.parts.prior_values(corpus.num_words))
    # A prior with a row for each topic is no place for learning one row to start.
    model = with_priors(model, {n: p for n, p in priors.items() if p.ndim == 1}, fixed=False)

    same_documents, parameters = _has_same_documents(fit, corpus), fit.posterior.other_values()
    start: Start = GivenStart(fit.topic_word, fit.doc_topic if same_documents else None)
    if model.parts.priors and same_documents and (q := fit.posterior.mean_field()):
        start = MeanFieldStart(q)
    if not same_documents:  # A parameter with a row for each document is of no use to others.
        rows = {len(fit.doc_lengths)} - set(fit.topic_word.shape)
        parameters = {name: x for name, x in parameters.items() if rows.isdisjoint(x.shape)}
    if parameters or fit.tuned or not reads_start:
        start = ContinuedStart(start, Earlier(parameters, fit.tuned))
    return model, start


def _has_same_documents(fit: Fit, corpus: Corpus) -> bool:
    """Judged by totals, of which the fit's are larger if it was updated or spanned processes."""
    reordered = fit.doc_ids != corpus.ids and set(fit.doc_ids) == set(corpus.ids)
    contained = (corpus.word_totals <= fit.word_totals * (1 + 1e-6)).all()
    return np.array_equal(fit.doc_lengths, corpus.doc_lengths) and contained and not reordered
