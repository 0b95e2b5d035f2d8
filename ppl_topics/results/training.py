"""What a fit knows of its training corpus, and how it gets that back from memory or a file."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy.sparse as sp

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.metadata import as_frame
from ppl_topics.corpus.sources import Source
from ppl_topics.corpus.tables.table import has_label_column
from ppl_topics.errors import InputError
from ppl_topics.identity import digest, digest_of_counts
from ppl_topics.kernels.limits import WIDEST
from ppl_topics.models import Learned
from ppl_topics.models.changes import with_priors, with_settings
from ppl_topics.readers import datasets
from ppl_topics.readers.reading import read_corpus

if TYPE_CHECKING:
    import pandas as pd

    from ppl_topics.results.fit import Fit


class CorpusNeededError(InputError):
    """The training corpus cannot be had, so the caller must give it. The message says why."""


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


def training_corpus(fit: "Fit") -> Corpus:
    """The counts and metadata of the documents that were fitted."""
    counts, is_streamed = fit.training.counts, fit.record.stream
    if counts is None or (is_streamed and not holds_all_documents(fit)):
        return reread(fit)
    return Corpus(counts, fit.vocabulary, fit.doc_ids, fit.doc_labels, metadata=fit.doc_metadata)


def whole_corpus(fit: "Fit") -> Corpus:
    """All the documents that were fitted, of which an updated fit has only the last."""
    if not has_all_tokens(fit, corpus := training_corpus(fit)):
        raise CorpusNeededError(f"this fit keeps only {len(corpus):,} of its documents")
    return corpus


def has_all_tokens(fit: "Fit", corpus: Corpus) -> bool:
    """Whether each of the fit's words occurs as often as it did in training."""
    known = corpus.align(fit.vocabulary, len(fit.word_totals))
    return bool(np.allclose(known.word_totals, fit.word_totals))


def reread(fit: "Fit", **options: Any) -> Corpus:
    """The training documents with their texts, and just the metadata that they were fitted with.

    ``options`` are those of ``read_corpus``. With any, all the metadata that they give is taken.
    """
    if fit.training.source is None:
        raise CorpusNeededError("the model does not record where its corpus is")
    source = fit.training.source.located()
    if source.is_data_set and (
        source.path not in datasets.NAMES or datasets.needs_download(source.path)
    ):
        raise CorpusNeededError(f"the data set {source.path} is not in the cache")
    for file in map(Path, source.files()):
        if not file.exists():
            raise CorpusNeededError(f"{file.name} has moved, or the model was moved away from it")
    try:
        given = {**source.options, **options}
        corpus = fitted_part(fit, read_corpus(source.path, settings=fit.new_text_settings, **given))
    except InputError as error:
        if options:
            raise
        raise CorpusNeededError(f"{source.name} can no longer be read ({error})") from error
    if corpus is None:
        raise CorpusNeededError(f"{source.name} no longer holds the documents that were fitted")
    return corpus if options or corpus.metadata is None else _with_own_metadata(fit, corpus)


def with_left_out_columns(fit: "Fit") -> "Fit":
    """A reopened fit with the columns and labels that its file did not hold, from its corpus."""
    if not fit.training.left_out:
        return fit
    corpus, labels, training = reread(fit), fit.doc_labels, replace(fit.training, left_out=())
    # Labels that were left out came from a column, which is here only if it is unchanged.
    if labels is None and corpus.metadata is not None and has_label_column(corpus.metadata):
        labels, training = corpus.labels, replace(training, labels_are_unasked=True)
    return replace(fit, doc_metadata=corpus.metadata, doc_labels=labels, training=training)


def fitted_part(fit: "Fit", corpus: Corpus) -> Corpus | None:
    """The fitted documents among these, as one side of a split is; None if they are not there."""
    is_streamed = fit.record.stream
    place = {name: row for row, name in enumerate(corpus.ids)}
    has_ids = len(place) == len(corpus) and place.keys() >= set(fit.doc_ids)
    if not is_streamed and has_ids and corpus.ids != fit.doc_ids:
        corpus = corpus.subset([place[name] for name in fit.doc_ids])
    if not is_streamed and len(corpus) != len(fit.doc_ids):
        return None
    known = corpus.align(fit.vocabulary, len(fit.word_totals))
    if is_streamed or fit.training.digest is None:  # A file may have no digest.
        has_lengths = is_streamed or np.allclose(known.doc_lengths, fit.doc_lengths)
        return corpus if has_lengths and np.allclose(known.word_totals, fit.word_totals) else None
    return corpus if digest_of_counts(known.counts) == fit.training.digest else None


def _with_own_metadata(fit: "Fit", corpus: Corpus) -> Corpus:
    """The corpus without any column that was edited since the fit, in the file or in Python."""
    assert corpus.metadata is not None
    own = {} if fit.doc_metadata is None else dict(fit.doc_metadata.items())
    columns = {
        name: column
        for name, column in corpus.metadata.items()
        if name in own or digest_of_column(column) in fit.training.left_out
    }
    return replace(corpus, metadata=as_frame(columns | own) if columns or own else None)


def digest_of_column(column: "pd.Series") -> str:
    """The digest is of its text, so that the types which pandas chooses do not matter."""
    cells = [str(cell) for cell in column.astype(object).where(column.notna(), "")]
    return digest(json.dumps([str(column.name), cells]).encode())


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
