"""What other libraries' models say of their topics. None of those libraries is imported."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ppl_topics.corpus.refusals import refusing
from ppl_topics.corpus.tables.frames import with_row_names
from ppl_topics.errors import InputError
from ppl_topics.metrics.inputs import attribute, vocabulary_of
from ppl_topics.readers.mallet import read_mallet

# tomotopy's other models have levels of topics, or topics that are no longer in use.
FLAT_TOMOTOPY_MODELS = ("LDAModel", "DMRModel", "CTModel")


class Foreign(NamedTuple):
    """A model's topics x words weights, with its words and its prior where it knows them."""

    origin: str
    weights: Any
    words: list[str] | None
    alpha: Any = None
    logits: "Logits | None" = None


class Logits(NamedTuple):
    """A logistic-normal prior on proportions, for K logits or for K − 1.

    Attributes:
        means: one row for all documents, or the posterior's mean for each.
        terms: the library's names for the covariates that the prior mean follows.
    """

    covariance: Any
    means: Any
    terms: Sequence[str] = ()


def foreign_topics(model: Any) -> Foreign:
    if isinstance(model, str | os.PathLike):
        return Foreign("MALLET", *read_mallet(Path(model).expanduser()))
    kind = type(model).__name__
    if hasattr(model, "columns"):  # A DataFrame would take any attribute's name for a word.
        return Foreign("a matrix", table := with_row_names(model), vocabulary_of(table))
    if hasattr(model, "get_topics") and hasattr(model, "id2word"):
        return _of_gensim(model, f"gensim's {kind}")
    if hasattr(model, "get_topic_word_dist"):
        return _of_tomotopy(model, kind)
    if hasattr(type(model), "topic_covariance"):
        return _of_topica(model, f"topica's {kind}")
    if hasattr(model, "get_params"):
        return _of_scikit_learn(model)
    origin = kind if hasattr(model, "topic_word") else "a matrix"
    return Foreign(origin, model, vocabulary_of(model), attribute(model, "doc_prior"))


def _of_gensim(model: Any, origin: str) -> Foreign:
    weights = model.get_topics()
    numbers = range(weights.shape[1])
    words = [model.id2word[number] for number in numbers]
    has_words = words != [*map(str, numbers)]  # Without a dictionary, gensim numbers its words.
    return Foreign(origin, weights, words if has_words else None, getattr(model, "alpha", None))


def _of_tomotopy(model: Any, kind: str) -> Foreign:
    if kind not in FLAT_TOMOTOPY_MODELS:
        raise InputError(f"for tomotopy's {kind}, give a matrix of its topics, and vocabulary=")
    if not model.used_vocabs:  # A model from convert_to_lda has made no step of its own.
        raise InputError(f"the {kind} has not been trained")
    weights = np.array([model.get_topic_word_dist(topic) for topic in range(model.k)])
    alpha = model.alpha if kind == "LDAModel" else None
    logits = Logits(model.prior_cov, [model.prior_mean]) if kind == "CTModel" else None
    return Foreign(f"tomotopy's {kind}", weights, list(model.used_vocabs), alpha, logits)


def _of_topica(model: Any, origin: str) -> Foreign:
    with refusing(f"{origin} has not been fitted", RuntimeError):
        weights, words, means = model.topic_word, list(model.vocabulary), model.eta_mean
    groups, terms = (_if_fitted_with(model, name) for name in ("groups", "feature_names"))
    if groups:
        raise InputError(
            f"{origin} has topics for each group of content=, which cannot be imported: "
            "give the matrix of one group's topics, and vocabulary="
        )
    return Foreign(origin, weights, words, None, Logits(model.topic_covariance, means, terms[1:]))


def _if_fitted_with(model: Any, name: str) -> list[str]:
    try:
        return list(getattr(model, name, ()))
    except RuntimeError:  # topica raises this for what a model was not given.
        return []


def _of_scikit_learn(model: Any) -> Foreign:
    *earlier, last = model if hasattr(model, "steps") else [model]
    if not hasattr(last, "components_"):
        raise InputError(f"{type(last).__name__} has no components_: give a fitted topic model")
    names = (
        model[:-1].get_feature_names_out() if earlier else getattr(last, "feature_names_in_", None)
    )
    words, alpha = None if names is None else list(names), getattr(last, "doc_topic_prior_", None)
    return Foreign(f"scikit-learn's {type(last).__name__}", last.components_, words, alpha)
