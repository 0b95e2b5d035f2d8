"""What a caller gives as documents, as a corpus whose metadata its models can read."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.design import check_finite
from ppl_topics.corpus.metadata import LABEL, by_id, complete_column, with_labels, with_stand_ins
from ppl_topics.corpus.tables.frames import holds_texts
from ppl_topics.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def as_corpus(documents: Any, *models: Any, are_new: bool = False) -> Corpus:
    """A corpus as it is, or one made from a count matrix or a DataFrame of texts.

    If one of the models reads a column "label" that the metadata lacks, the labels become it.
    The columns that they read must have usable values, except that new documents may lack those
    of a user's own model, which may be a response.
    """
    if isinstance(documents, str):
        raise InputError(f"expected a Corpus, not a string: use read_corpus({documents!r:.60})")
    if not isinstance(documents, Corpus):
        documents = (Corpus.from_texts if holds_texts(documents) else Corpus.from_counts)(documents)
    if any(LABEL in getattr(model, "metadata_columns", ()) for model in models):
        documents = replace(documents, metadata=with_labels(documents.metadata, documents.labels))
    if documents.metadata is not None:
        for model in models:
            _check_values(documents, documents.metadata, model, are_new)
    return documents


def _check_values(corpus: Corpus, metadata: "pd.DataFrame", model: Any, are_new: bool) -> None:
    """Refuse unusable metadata here, where a message can still give the document's id."""
    columns, parts = getattr(model, "metadata_columns", ()), getattr(model, "parts", ())
    if not columns or isinstance(columns, str):
        return
    known, coded = by_id(metadata, corpus.ids), getattr(parts, "columns", ())
    for name in filter(known.__contains__, coded if are_new else columns):
        # The built-in parts fill the gaps of documents that have no tokens.
        complete_column(known[corpus.doc_lengths > 0] if name in coded else known, name, "model")
    for part in parts:
        if hasattr(part, "formula"):
            check_finite(part.formula, with_stand_ins(known, part.columns))
