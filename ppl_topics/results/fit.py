"""A fitted model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float

from ppl_topics import checks
from ppl_topics.corpus import Corpus, TextSettings, as_corpus
from ppl_topics.corpus.metadata import check_same_kinds
from ppl_topics.corpus.recounting import counted_for, new_text_settings
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike
from ppl_topics.kernels.arrays import normalise
from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.kernels.metadata import GROUP
from ppl_topics.metrics import rank_words
from ppl_topics.models import Model
from ppl_topics.posteriors import Posterior
from ppl_topics.posteriors.base import Intervals
from ppl_topics.results import convert, group_words
from ppl_topics.results.correlations import topic_correlations
from ppl_topics.results.diagnosis import announce, diagnose
from ppl_topics.results.documents import documents_frame, top_documents
from ppl_topics.results.given_documents import counted, known_counts
from ppl_topics.results.importing import imported_fields
from ppl_topics.results.intervals import credible_intervals
from ppl_topics.results.names import Topic, renamed, topic_number
from ppl_topics.results.prediction import Prediction
from ppl_topics.results.predictor import Predictor
from ppl_topics.results.record import History, Record, Status
from ppl_topics.results.training import Training, holds_all_documents, with_left_out_columns

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What :func:`ppl_topics.fit` returns and :func:`ppl_topics.load` reopens.

    Attributes:
        model: the model, with any learned priors fixed at their fitted values.
        posterior: what the method found, such as ``gamma`` and ``rho``.
        history: the objective and the seconds at each step.
        status: why the fit stopped.
        record: how it was made. ``settings`` shows the same as a dictionary.
        vocabulary: the words in column order, if the corpus had them.
        text_settings: how raw text is counted, if the corpus came from text.
        doc_ids, doc_labels, doc_lengths, doc_metadata, word_totals: those of the training corpus.
        tuned: what the method chose or counted on the way, such as ``tau``.
        prediction: what its code declared of new documents.
        training: where it can get the training corpus, for intervals, effects and tables.
    """

    model: Model
    posterior: Posterior
    history: History
    status: Status
    record: Record
    vocabulary: list[str] | None
    text_settings: TextSettings | None
    doc_ids: list[str]
    doc_labels: list[str] | None
    doc_lengths: Float[np.ndarray, " D"]
    word_totals: Float[np.ndarray, " V"]
    tuned: dict[str, float]
    doc_metadata: "pd.DataFrame | None" = None
    prediction: Prediction = field(default_factory=Prediction)
    training: Training = field(default_factory=Training)

    @classmethod
    def from_topics(
        cls,
        topic_word: Any,
        corpus: Any,
        doc_topic: Any = None,
        alpha: Any = None,
        *,
        vocabulary: Any = None,
        formula: str | None = None,
    ) -> "Fit":
        """Another library's model as a fit, for the report, the metrics and ``compare``.

        Args:
            topic_word: a model of gensim, scikit-learn, tomotopy or topica; the path of MALLET's
                state or topic-word weights; or any topics x words matrix of weights.
            corpus: the documents that it was fitted to. Where both have words, they are matched.
            doc_topic: a row of proportions for each document. By default they are folded in.
            alpha: its prior on proportions, one number or K; by default the model's own.
            vocabulary: the words of a matrix's columns, if they are not the corpus's in order.
            formula: the covariates of topica's STM, if its own names for them do not tell.

        Example:
            >>> Fit.from_topics(LatentDirichletAllocation(20).fit(corpus.counts), corpus)
        """
        fit = cls(**imported_fields(topic_word, corpus, doc_topic, alpha, vocabulary, formula))
        announce(fit)
        return fit

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments and library versions that reproduce the fit."""
        return self.record.to_settings()

    @cached_property
    def topic_word(self) -> Float[np.ndarray, "K V"]:
        """P(word | topic), in float64; rows sum to one. It is the mean over periods or groups."""
        return _read_only(normalise(np.asarray(self.posterior.topic_word, float)))

    @cached_property
    def doc_topic(self) -> Float[np.ndarray, "D K"]:
        """P(topic | document) of the training documents, in float64; rows sum to one."""
        return _read_only(normalise(np.asarray(self.posterior.doc_topic, float)))

    @cached_property
    def warnings(self) -> list[str]:
        """What went wrong, each with what to try. A healthy fit has none."""
        return diagnose(self)

    @property
    def topic_names(self) -> list[str]:
        """The names of named and of seeded topics, and the numbers of the rest."""
        named = self.record.given_names or getattr(self.model, "topic_names", ())
        return [*named, *map(str, range(len(named), self.model.num_topics))]

    def named(self, names: Mapping[Any, str | None] | Iterable[str | None]) -> "Fit":
        """A copy whose topics have these names, which saves, tables, plots and reports keep.

        ``names`` maps a topic's number or present name to its new name, or lists a name for
        every topic. None removes a name. Topics that are not mentioned keep theirs.

        Example:
            >>> fit = fit.named({3: "war", 7: "foreign trade"})
        """
        given = renamed(self.topic_names, names)
        return replace(self, record=replace(self.record, given_names=given))

    def topic_number(self, topic: Topic) -> int:
        """The number of a topic that is given by its name or its number."""
        return topic_number(self.topic_names, topic)

    def intervals(self, level: float = 0.9, corpus: Any = None, *, seed: int = 0) -> Intervals:
        """Central credible intervals for ``doc_topic`` and ``topic_word``.

        For our own models they come from an exact chain that begins at the fit, unless the fit
        holds draws of NUTS. ``posterior.intervals`` gives the method's own quantiles instead.

        Args:
            level: the share of the time that an interval should hold the truth.
            corpus: all the documents that were fitted. A fit has them in memory, and a reopened
                one reads them again if their file is still there.
            seed: the same seed gives the same intervals.
        """
        return credible_intervals(self, level, corpus, checks.whole_number("seed", seed, 0))

    @property
    def topic_shares(self) -> Float[np.ndarray, " K"]:
        """The share of the training tokens that each topic explains."""
        if holds_all_documents(self):
            return normalise(self.doc_lengths @ self.doc_topic)
        if (mixture := self.posterior.dirichlets()) is not None:
            counts = mixture.rho.mean(0) - self.posterior.site_values()["beta"]
            return normalise(np.maximum(counts, 0).sum(1))
        # The shares that explain the words of the whole corpus, as if it were one document.
        whole = known_counts(self, self.word_totals[None])
        return normalise(fold_in(whole, self.topic_word, 0, max_steps=5000, tol=1e-7))[0]

    @property
    def new_text_settings(self) -> TextSettings:
        """The ``settings=`` that count new text as the training text was counted."""
        return new_text_settings(self.text_settings, self.vocabulary)

    def top_words(
        self,
        count: int = 10,
        *,
        by: str = "probability",
        weight: float | None = None,
        at: Mapping[str, Any] | None = None,
    ) -> list[list[str]]:
        """Each topic's best words; column numbers, if there is no vocabulary.

        ``by`` and ``weight`` are those of :func:`ppl_topics.metrics.rank_words`. ``at`` names one
        period or group, as in ``{"year": 1995}``.
        """
        count = checks.whole_number("the number of words", count)
        ranked = rank_words(convert.topics_at(self, at), self.word_totals, by, weight, count=count)
        words = self.vocabulary or range(self.topic_word.shape[1])
        return [[str(words[word]) for word in topic] for topic in ranked]

    @cached_property
    def predictor(self) -> Predictor:
        """How it treats new documents, which the held-out scores also ask."""
        known = self.prediction, self.doc_metadata, self.record.doc_smoothing
        return Predictor(self.model, self.posterior, *known)

    @property
    def doc_prior(self) -> Float[np.ndarray, " K"] | None:
        """α, if every document has one Dirichlet prior."""
        alpha = self.predictor.alpha_for(self.doc_metadata, len(self.doc_lengths))
        return None if alpha is None or alpha.ndim > 1 else np.asarray(alpha, float)

    def transform(self, documents: Any) -> Float[np.ndarray, "docs K"]:
        """Topic proportions of new documents. The topics are left untouched.

        ``documents`` is a corpus, texts or a count matrix. Words that no topic can produce
        are ignored; a document with no others gets what the model's prior says.
        """
        documents = self.as_corpus(documents)
        counts = known_counts(self, documents)
        return self.predictor.fold_in(counts, documents.metadata_by_id).doc_topic

    def word_probabilities(self, documents: Any) -> Float[np.ndarray, "docs V"]:
        """For each new document, the probability that one more of its tokens is each word."""
        documents = self.as_corpus(documents)
        counts = known_counts(self, documents)
        found = self.predictor.fold_in(counts, documents.metadata_by_id, with_words=True)
        if found.words.shape[1]:
            return found.words
        if (tables := self.predictor.group_topics) is None:
            return found.doc_topic @ self.topic_word
        groups = self.predictor.metadata_of(documents.metadata)[GROUP]
        return np.array([found.doc_topic[doc] @ tables[g] for doc, g in enumerate(groups)])

    def save(self, path: PathLike, *, metadata: bool | str | Iterable[str] | None = None) -> None:
        """Write one file of arrays and JSON, atomically.

        Of the metadata it holds the columns that the model reads, since people publish such files.

        Args:
            path: the file.
            metadata: further columns to save; True for all, or False for none. By default there
                are none, except that a reopened fit keeps those that its file had.
        """
        from ppl_topics.storage.models import write_fit

        write_fit(path, with_left_out_columns(self) if metadata else self, metadata=metadata)

    def as_corpus(self, documents: Any) -> Corpus:
        """A corpus, texts or a count matrix, as a corpus that is counted by the fit's rules."""
        corpus = counted(documents, len(self.word_totals), self._count_texts)
        corpus = counted_for(corpus, self.text_settings, self.vocabulary, self.word_totals)
        check_same_kinds(corpus.metadata, self.doc_metadata, self.model.metadata_columns)
        return as_corpus(corpus, self.model, are_new=True)

    def _count_texts(self, texts: Any) -> Corpus:
        if self.vocabulary is None:
            raise InputError("the model has no vocabulary, so it cannot count texts")
        return Corpus.from_texts(texts, settings=self.new_text_settings)

    topic_word_frame = convert.topic_word_frame
    doc_topic_frame = convert.doc_topic_frame
    top_words_frame = convert.top_words_frame
    documents_frame = documents_frame
    top_documents = top_documents
    topic_correlations = topic_correlations
    topic_word_at = group_words.topic_word_at
    top_words_by_group = group_words.top_words_by_group
    word_changes = group_words.word_changes
    word_paths = group_words.word_paths
    history_frame = convert.history_frame
    to_pyldavis = convert.to_pyldavis
    to_arviz = convert.to_arviz

    def __repr__(self) -> str:
        steps = f" after {len(self.history)} steps" if self.history else ""
        return (
            f"Fit({self.model!r}, {len(self.doc_lengths):,} documents, "
            f"{len(self.word_totals):,} words, {self.record.method}, "
            f"{self.status}{steps})"
        )


def _read_only(array: np.ndarray) -> np.ndarray:
    array = np.ascontiguousarray(array)
    array.setflags(write=False)
    return array
