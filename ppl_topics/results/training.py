"""What a fit knows of its training corpus, and how much of that its saved file may hold."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy.sparse as sp

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.sources import Source
from ppl_topics.corpus.tables.table import has_label_column
from ppl_topics.errors import InputError
from ppl_topics.identity import digest, digest_of_counts
from ppl_topics.kernels.limits import WIDEST
from ppl_topics.models import Learned
from ppl_topics.models.changes import with_priors, with_settings

if TYPE_CHECKING:
    import pandas as pd

    from ppl_topics.results.fit import Fit

# Which columns of the metadata to save beside those that the model reads: all, none, or these.
Requested = bool | str | Iterable[str] | None


@dataclass(frozen=True, eq=False)
class Training:
    """Where a fit can get its training corpus.

    Attributes:
        counts: the documents' counts, which are never saved.
        source: the file that they were read from, if any.
        labels_are_unasked: whether the labels are a column that was taken only for its name.
        digest: of the counts, by which a reopened fit knows them again.
        saved: the columns of the metadata that the fit's own file held, if it was reopened.
        left_out: a digest of each column that its file did not hold.
    """

    counts: sp.csr_matrix | None = None
    source: Source | None = None
    labels_are_unasked: bool = False
    digest: str | None = None
    saved: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        return cls(corpus.counts, corpus.source, corpus.labels_are_unasked)


def fields_of_corpus(corpus: Corpus, **others: Any) -> dict[str, Any]:
    """The fields that a ``Fit`` takes from its training corpus. ``others`` replace some."""
    return {
        "vocabulary": corpus.vocabulary,
        "text_settings": corpus.text_settings,
        "doc_ids": corpus.ids,
        "doc_labels": corpus.labels,
        "doc_lengths": corpus.doc_lengths,
        "word_totals": corpus.word_totals,
        "doc_metadata": None if corpus.metadata is None else corpus.metadata.copy(),
        "training": Training.of(corpus),
        **others,
    }


def holds_all_documents(fit: "Fit") -> bool:
    """A stream, an update and a fit on several hosts each keep only some of their documents."""
    return bool(np.isclose(fit.doc_lengths.sum(), fit.word_totals.sum(), rtol=1e-9))


def to_publish(fit: "Fit", requested: Requested) -> "Fit":
    """The fit, less the columns that its model does not read and that nobody asked for."""
    training, frame = fit.training, fit.doc_metadata
    if training.counts is not None:
        training = replace(training, digest=digest_of_counts(training.counts))
    asked = training.saved if requested is None else requested_columns(requested, frame)
    wanted, left_out = {*fit.model.metadata_columns, *asked}, training.left_out
    if frame is not None:
        others = [name for name in frame if name not in wanted]
        left_out += tuple(digest_of_column(frame[name]) for name in others)
        frame = frame.drop(columns=others) if len(others) < len(frame.columns) else None
    keeps_labels = requested is True or has_label_column(wanted) or not training.labels_are_unasked
    return replace(
        fit,
        doc_labels=fit.doc_labels if keeps_labels else None,
        doc_metadata=frame,
        training=replace(training, left_out=left_out),
    )


def digest_of_column(column: "pd.Series") -> str:
    """The digest is of its text, so that the types which pandas chooses do not matter."""
    cells = [str(cell) for cell in column.astype(object).where(column.notna(), "")]
    return digest(json.dumps([str(column.name), cells]).encode())


def requested_columns(requested: Requested, frame: "pd.DataFrame | None") -> list[str]:
    held = [] if frame is None else list(frame)
    if requested is None or isinstance(requested, bool):
        return held if requested else []
    if not isinstance(requested, Iterable):
        raise InputError(f"metadata must be True, False or names of columns, not {requested!r:.40}")
    names = [requested] if isinstance(requested, str) else list(requested)
    if missing := [name for name in names if name not in held]:
        has = f"only {', '.join(map(repr, held))}" if held else "no metadata"
        raise InputError(f"cannot save the column {missing[0]!r:.40}: the documents have {has}")
    return names


def learning_again(fit: "Fit") -> Any:
    """The fit's model, in which the priors that it learned go on from their values."""
    how, bounds = fit.record.learned or {}, fit.record.bounds or {}
    priors = fit.model.parts.priors
    learned = {
        name: Learned(how[name] == "symmetric", bounds=bounds.get(name, WIDEST))
        for name in how.keys() & priors.keys()
    }
    values = {name: priors[name].value for name in learned}
    return with_priors(with_settings(fit.model, learned), values, fixed=False)
