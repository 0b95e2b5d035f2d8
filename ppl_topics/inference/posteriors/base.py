"""What every posterior offers."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy.special import softmax

from ppl_topics import checks
from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray, normalise
from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.value import Value


class Responsibilities(NamedTuple):
    """For each distinct word of one document, the probability of each topic."""

    word_ids: Int[np.ndarray, " words"]
    probabilities: Float[np.ndarray, "words K"]


class Interval(NamedTuple):
    """The two ends of an equal-tailed credible interval, for each entry of a matrix."""

    low: Float[np.ndarray, "rows columns"]
    high: Float[np.ndarray, "rows columns"]


class Intervals(NamedTuple):
    """Credible intervals for the documents' proportions and for the topics."""

    doc_topic: Interval
    topic_word: Interval


class Posterior(Value):
    """A subclass supplies ``doc_topic`` and ``topic_word``, as fields or as properties."""

    if TYPE_CHECKING:

        @property
        def doc_topic(self) -> Float[AnyArray, "D K"]: ...

        @property
        def topic_word(self) -> Float[AnyArray, "K V"]: ...

    def on_host(self) -> Self:
        """The finished result, once its arrays are NumPy's: for work that ``jit`` cannot do."""
        return self

    def intervals(self, level: float = 0.9) -> Intervals:
        """Equal-tailed credible intervals that each hold ``level`` of the posterior."""
        if checks.number("level", level, high=1, above=True) == 1:
            raise InputError("level must be below 1; for 90% intervals, give 0.9")
        return self._intervals((1 - level) / 2, (1 + level) / 2)

    def _intervals(self, low: float, high: float) -> Intervals:
        raise InputError(
            "a point estimate has no credible intervals; "
            "fit LDA with a method that has a posterior, such as VariationalEM or NUTS"
        )

    def fitted_priors(self) -> tuple[Float[AnyArray, " K"], Float[AnyArray, " V"]] | None:
        """α and β, if the method had any."""
        alpha, beta = getattr(self, "alpha", None), getattr(self, "beta", None)
        return None if alpha is None or beta is None else (alpha, beta)

    def fold_in(self, counts: sp.csr_matrix, alpha: ArrayLike) -> Float[np.ndarray, "D K"]:
        """Topic proportions of new documents, by EM with the pseudo-counts ``alpha``."""
        return normalise(fold_in(counts, self.topic_word, alpha))

    def responsibilities(self, corpus: Corpus, documents: Iterable[int]) -> list[Responsibilities]:
        """P(z | d, w), or η for a mean field, for chosen documents of the training corpus."""
        counts = self._training_counts(corpus)
        doc_logs, word_logs = self._log_weights()
        chosen = []
        for doc in documents:
            if checks.whole_number("a document's index", doc, minimum=0) >= corpus.num_docs:
                raise InputError(f"there is no document {doc} among {corpus.num_docs}")
            words = counts.indices[counts.indptr[doc] : counts.indptr[doc + 1]].copy()
            chosen.append(Responsibilities(words, softmax(doc_logs[doc] + word_logs[words], 1)))
        return chosen

    def _log_weights(self) -> tuple[Float[np.ndarray, "D K"], Float[np.ndarray, "V K"]]:
        with np.errstate(divide="ignore"):
            return np.log(self.doc_topic, dtype=float), np.log(self.topic_word.T, dtype=float)

    def _training_counts(self, corpus: Corpus) -> sp.csr_matrix:
        shape = (len(self.doc_topic), self.topic_word.shape[1])
        if corpus.counts.shape != shape:
            raise InputError(
                f"this needs the training corpus, of {shape[0]} documents and {shape[1]} words, "
                f"not one of {corpus.num_docs} and {corpus.num_words}"
            )
        return corpus.counts


class PointEstimate(Posterior):
    """One value for the proportions and the topics, and LDA's priors if there are any."""

    doc_topic: Float[AnyArray, "D K"]
    topic_word: Float[AnyArray, "K V"]
    alpha: Float[AnyArray, " K"] | None = None
    beta: Float[AnyArray, " V"] | None = None
    parameters: Mapping[str, AnyArray] | None = None  # the other sites of a user's own model
