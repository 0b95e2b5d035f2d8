"""PLSA and LDA as scikit-learn transformers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from jaxtyping import Float
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from ppl_topics import checks, metrics
from ppl_topics.corpus import Corpus
from ppl_topics.methods.base import Method
from ppl_topics.methods.catalog import parse_method
from ppl_topics.methods.online_vb import OnlineVB
from ppl_topics.models import LDA, PLSA, Model
from ppl_topics.results import Fit
from ppl_topics.results.training import Training
from ppl_topics.training import fitting, updates

__all__ = ["LDAEstimator", "PLSAEstimator"]


@dataclass(eq=False, repr=False)
class _TopicEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """What both estimators do, given the model that a subclass declares."""

    n_components: int = 10
    _: KW_ONLY
    method: Method | str | None = None
    max_iter: int | None = None
    tol: float | None = None
    n_init: int = 1
    init: Any = "auto"
    random_state: int | np.random.RandomState | None = None

    @abstractmethod
    def _model(self, num_topics: int) -> Model: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to a documents x words matrix of counts or weights. ``y`` is ignored."""
        steps = None if self.max_iter is None else checks.whole_number("max_iter", self.max_iter)
        with self._unchanged_on_error():
            result = fitting.fit(
                self._model(checks.whole_number("n_components", self.n_components)),
                self._corpus(X, reset=True),
                self._method(),
                seed=self._seed(),
                max_steps=steps,
                tol=self.tol,
                restarts=checks.whole_number("n_init", self.n_init),
                start=self.init,
                progress=False,
            )
        return self._keep(result)

    def transform(self, X: Any) -> Float[np.ndarray, "D K"]:
        """Each document's topic proportions, with the topics held fixed.

        ``fit_transform`` folds the training documents in too, so that the next step of a
        pipeline sees the same kind of features in training as afterwards.
        """
        check_is_fitted(self)
        return self.result_.transform(self._corpus(X, reset=False))

    def score(self, X: Any, y: Any = None) -> float:
        """The log-likelihood per token of held-out documents, by document completion."""
        return -float(np.log(self.perplexity(X)))

    def perplexity(self, X: Any) -> float:
        """exp(−score). It is not derived from a bound, so it compares across K and methods."""
        check_is_fitted(self)
        return metrics.perplexity(self.result_, self._corpus(X, reset=False))

    @contextmanager
    def _unchanged_on_error(self) -> Iterator[None]:
        """Checking ``X`` records its columns, which must stay those of the fit that is kept."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _keep(self, result: Fit) -> Self:
        self.result_ = replace(result, training=Training())  # A pickled pipeline must not hold X.
        self.components_ = np.array(result.topic_word)
        self.n_iter_ = len(result.history)
        return self

    def _corpus(self, X: Any, *, reset: bool) -> Corpus:
        X = validate_data(self, X, reset=reset, accept_sparse="csr")
        check_non_negative(X, type(self).__name__)
        return Corpus.from_counts(X, getattr(self, "feature_names_in_", None))

    def _method(self) -> Method | None:
        return parse_method(self.method) if isinstance(self.method, str) else self.method

    def _seed(self) -> int:
        """A number is the seed itself, so that the result equals that of ``ppl_topics.fit``."""
        if isinstance(self.random_state, Integral):
            return checks.whole_number("random_state", self.random_state, minimum=0)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


@dataclass(eq=False, repr=False)
class PLSAEstimator(_TopicEstimator):
    """Probabilistic latent semantic analysis, from word counts to topic proportions.

    Args:
        n_components: the number of topics.
        form: "generative" or "cooccurrence".
        method: such as ``TemperedEM()``, or its name "tempered-em"; by default EM.
        max_iter, tol, n_init, init: ``max_steps``, ``tol``, ``restarts`` and ``start`` of
            :func:`ppl_topics.fit`.
        random_state: the seed, a ``RandomState``, or None for NumPy's global one.

    Attributes:
        components_: P(word | topic), topics x words.
        n_iter_: the steps taken.
        result_: the whole ``Fit``.
    """

    _: KW_ONLY
    form: Any = "generative"

    def _model(self, num_topics: int) -> Model:
        return PLSA(num_topics, self.form)


@dataclass(eq=False, repr=False)
class LDAEstimator(_TopicEstimator):
    """Latent Dirichlet allocation, from word counts to topic proportions.

    Its other arguments and attributes are those of :class:`PLSAEstimator`.

    Args:
        doc_topic_prior, topic_word_prior: ``alpha`` and ``beta`` of ``LDA``; learned if None.
        method: by default variational EM.
        total_samples: for ``partial_fit``, the documents in the whole stream; by default
            those seen so far.

    Attributes:
        doc_topic_prior_, topic_word_prior_: the priors as fitted.
    """

    _: KW_ONLY
    doc_topic_prior: Any = None
    topic_word_prior: Any = None
    total_samples: float | None = None

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Make one pass of online VB over more documents. ``method`` may give its settings."""
        method = self._method()
        online = method if isinstance(method, OnlineVB) else updates.ADDING
        if self.total_samples is not None:
            total = checks.number("total_samples", self.total_samples, low=1)
            online = online.replace(total_docs=total)
        if self.__sklearn_is_fitted__():
            corpus = self._corpus(X, reset=False)
            return self._keep(updates.update(self.result_, corpus, online, seed=self._seed()))
        with self._unchanged_on_error():
            model = self._model(checks.whole_number("n_components", self.n_components))
            corpus = self._corpus(X, reset=True)
            first = updates.first_pass(model, corpus, online, seed=self._seed(), start=self.init)
            return self._keep(first)

    def _model(self, num_topics: int) -> Model:
        return LDA(num_topics, self.doc_topic_prior, self.topic_word_prior)

    def _keep(self, result: Fit) -> Self:
        fitted = result.model.settings()
        self.doc_topic_prior_, self.topic_word_prior_ = fitted["alpha"], fitted["beta"]
        return super()._keep(result)
