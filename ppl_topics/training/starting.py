"""From the ``start=`` of a call to the start that is built."""

import warnings

import jax
import numpy as np

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.counts import Totals
from ppl_topics.errors import InputError
from ppl_topics.kernels.tokens import MOST_TOKENS
from ppl_topics.methods.base import Method, Traits
from ppl_topics.models import Model
from ppl_topics.results import Fit
from ppl_topics.starts import (
    AUTO,
    NAMED_STARTS,
    ContinuedStart,
    Earlier,
    GivenStart,
    MeanFieldStart,
    RandomStart,
    Start,
)

MOST_REPEATS = 30  # tokens to an entry, past which sampling would cost far more than the fit
CHEAP_TOKENS = 100_000


def for_method(start: Start | Fit | str, corpus: Totals, traits: Traits) -> Start | Fit | str:
    """The start that "auto" stands for, or the one to which a chosen start falls back."""
    if isinstance(start, str) and start == AUTO:
        is_affordable = corpus.num_tokens <= MOST_REPEATS * corpus.num_entries + CHEAP_TOKENS
        wanted = NAMED_STARTS[traits.start]
        return traits.start if is_affordable and wanted.usable_on(corpus) == wanted else "annealed"
    asked = NAMED_STARTS.get(start) if isinstance(start, str) else start
    if not isinstance(asked, Start) or (usable := asked.usable_on(corpus)) is asked:
        return start
    warnings.warn(
        f"{asked!r} needs whole counts, and at most {MOST_TOKENS:,} tokens, "
        f"so this fit starts from {usable!r}",
        stacklevel=3,
    )
    return usable


def resolve(model: Model, corpus: Corpus, start: Start | Fit | str) -> tuple[Model, Start]:
    """The start; and the model, whose learned priors go on from an earlier fit's."""
    if isinstance(start, Start):
        return model, start
    if isinstance(start, str) and start in NAMED_STARTS:
        return model, NAMED_STARTS[start]
    if not isinstance(start, Fit):
        names = ", ".join(map(repr, [AUTO, *NAMED_STARTS]))
        raise InputError(f"start must be {names}, GivenStart(...) or a fit, not {start!r:.60}")
    if start.topic_word.shape != (model.num_topics, corpus.num_words) or (
        start.vocabulary and corpus.vocabulary and start.vocabulary != corpus.vocabulary
    ):
        raise InputError("a fit that is used as a start must have the same topics and vocabulary")
    same_documents = _has_same_documents(start, corpus)
    priors = jax.device_get(start.model.prior_values(corpus.num_words))
    # A prior with a row for each topic is no place for learning one row to start.
    model = model.with_prior_values({n: p for n, p in priors.items() if p.ndim == 1}, fixed=False)
    if model.prior_names and same_documents and (q := start.posterior.mean_field()):
        return model, MeanFieldStart(q)
    return model, GivenStart(start.topic_word, start.doc_topic if same_documents else None)


def as_used(
    start: Start, given: Start | Fit | str, corpus: Corpus, method: Method, traits: Traits
) -> Start:
    """With all else that an earlier fit found; or none that costs time, if none would be read."""
    if isinstance(given, Fit):
        parameters = given.posterior.other_values()
        if not _has_same_documents(given, corpus):  # a row for each document is of no use to others
            rows = {len(given.doc_lengths)} - set(given.topic_word.shape)
            parameters = {name: x for name, x in parameters.items() if rows.isdisjoint(x.shape)}
        if parameters or given.tuned or not traits.reads_start:
            return ContinuedStart(start, Earlier(parameters, given.tuned))
    if traits.reads_start:
        return start
    if start.holds_values:
        raise InputError(
            f"start would do nothing: the guide of {method!r} sets its own first parameters"
        )
    return RandomStart()


def _has_same_documents(fit: Fit, corpus: Corpus) -> bool:
    """A fit keeps no counts. Its totals exceed these if it was updated, or spanned processes."""
    reordered = fit.doc_ids != corpus.ids and set(fit.doc_ids) == set(corpus.ids)
    contained = (corpus.word_totals <= fit.word_totals * (1 + 1e-6)).all()
    return np.array_equal(fit.doc_lengths, corpus.doc_lengths) and contained and not reordered
