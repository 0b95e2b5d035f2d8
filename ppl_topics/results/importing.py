"""The parts of a ``Fit`` whose topics were found by another library."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float

from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.corpus.counts import are_bags, counts_from_bags
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.corpus.tables.frames import with_row_names
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise
from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.metrics.held_out import ALPHA
from ppl_topics.metrics.inputs import topic_matrix
from ppl_topics.metrics.ranking import top_columns
from ppl_topics.metrics.sampling import are_positive
from ppl_topics.models import LDA, PLSA, Model
from ppl_topics.posteriors import PointEstimate
from ppl_topics.results.given_documents import counted
from ppl_topics.results.imported_logits import check_order, model_of_logits
from ppl_topics.results.libraries import foreign_topics
from ppl_topics.results.prediction import Prediction
from ppl_topics.results.record import History, Record, Status
from ppl_topics.results.training import fields_of_corpus

TOP_WORDS = 10
FLOOR = 0.01  # This much of a uniform distribution keeps one impossible word from deciding.


def imported_fields(
    topics: Any, documents: Any, doc_topic: Any, alpha: Any, vocabulary: Any, formula: str | None
) -> dict[str, Any]:
    foreign = foreign_topics(topics)
    topic_word = topic_matrix(foreign.weights)
    words = foreign.words
    if vocabulary is not None:
        if words is not None:
            raise InputError(f"vocabulary= does not apply: {foreign.origin} names its own words")
        words = Corpus.from_counts(topic_word[:1], vocabulary).vocabulary
    topic_word, corpus = _matched(topic_word, words, counted(documents, topic_word.shape[1]))
    num_topics = len(topic_word)
    alpha = _checked_alpha(foreign.alpha if alpha is None else alpha, num_topics)
    model: Model = PLSA(num_topics) if alpha is None else LDA(num_topics, alpha)
    if foreign.logits and alpha is None:
        model = model_of_logits(foreign.logits, num_topics, corpus, formula, foreign.origin)
        corpus = as_corpus(corpus, model)
    elif formula is not None:
        raise InputError(f"formula= does not apply: no prior of {foreign.origin} follows one")
    if doc_topic is None:
        possible = corpus.counts.multiply(topic_word.any(axis=0)).tocsr()
        possible.eliminate_zeros()
        given = model.parts.proportions, possible, model.read_metadata(corpus.metadata)
        proportions = PointEstimate(np.empty(0), topic_word).fold_in_under(*given)
        if proportions is None:
            proportions = fold_in(possible, topic_word, ALPHA if alpha is None else alpha)
        proportions = normalise(proportions)
        if foreign.logits and model.metadata_columns:
            check_order(foreign.logits, proportions, foreign.origin)
    else:
        proportions = _checked_proportions(doc_topic, corpus, num_topics)
    _warn_of_a_mismatch(topic_word, proportions, corpus)
    nothing = np.empty(0)
    return {
        "model": model,
        "prediction": Prediction.of(model, corpus.counts.shape, corpus.metadata),
        "posterior": PointEstimate(proportions, topic_word, alpha),
        "history": History("", nothing, nothing, nothing, 0.0, 0.0, nothing),
        "status": Status.IMPORTED,
        "record": Record(
            model=f"{num_topics} imported topics",
            method=foreign.origin,
            proportions="folded in" if doc_topic is None else "given",
            doc_smoothing=float(ALPHA),
        ),
        "tuned": {},
        **fields_of_corpus(corpus),
    }


def _matched(
    topic_word: Float[np.ndarray, "K V"], words: list[str] | None, corpus: Corpus
) -> tuple[Float[np.ndarray, "K V"], Corpus]:
    """Both with the topics' words, kept in the corpus's order since held-out halves follow it."""
    num_words = topic_word.shape[1]
    if words is None or corpus.vocabulary is None:
        if num_words != corpus.num_words:
            is_turned = len(topic_word) == corpus.num_words
            remedy = "transpose them" if is_turned else "name the words of both (vocabulary=)"
            raise InputError(
                f"the topics have {num_words:,} columns and the corpus has "
                f"{corpus.num_words:,} words: {remedy}"
            )
        return topic_word, corpus.align(words, num_words)
    place = {word: column for column, word in enumerate(corpus.vocabulary)}
    if place.keys().isdisjoint(words):
        raise InputError(
            f"the topics' words, such as {words[0]!r:.40}, are not the corpus's: give a row for "
            "each topic and a column for each word"
        )
    order = np.argsort([place.get(word, len(place)) for word in words], stable=True)
    aligned = corpus.align([words[column] for column in order], num_words)
    if not np.isclose(aligned.num_tokens, corpus.num_tokens, rtol=1e-12):
        missing = corpus.word_totals * ~np.isin(corpus.vocabulary, words)
        warn(
            f"{corpus.num_tokens - aligned.num_tokens:,.10g} of the corpus's "
            f"{corpus.num_tokens:,.10g} tokens are left out, since the topics lack their words, "
            f"such as {corpus.vocabulary[missing.argmax()]!r:.40}"
        )
    return topic_word[:, order], aligned


def _checked_alpha(alpha: Any, num_topics: int) -> Float[np.ndarray, " K"] | None:
    if alpha is None:
        return None
    values = np.asarray(alpha)
    if values.shape not in ((), (num_topics,)) or not are_positive(values):
        raise InputError(f"alpha must be one positive number, or {num_topics} of them")
    return np.full(num_topics, values, float)


def _checked_proportions(given: Any, corpus: Corpus, num_topics: int) -> Float[np.ndarray, "D K"]:
    if not hasattr(given, "shape") and hasattr(given, "__len__"):
        given = list(given)  # gensim's proportions can only be iterated.
    given = with_row_names(given)
    if are_bags(given):
        given = counts_from_bags(given, num_topics)
    ids = [*map(str, given.index.get_level_values(0))] if hasattr(given, "columns") else []
    try:
        weights = np.array(given.toarray() if sp.issparse(given) else given, float)
    except (TypeError, ValueError):
        raise InputError(f"doc_topic must be a matrix of numbers, not {given!r:.60}") from None
    if weights.shape != (corpus.num_docs, num_topics):
        raise InputError(
            f"doc_topic has the shape {weights.shape}, and there are {corpus.num_docs:,} documents "
            f"and {num_topics} topics; leave it out to have the documents folded in"
        )
    if ids != corpus.ids and set(ids) == set(corpus.ids):
        raise InputError("doc_topic's index has the corpus's ids in another order: reindex it")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise InputError("doc_topic must be finite and not negative")
    weights[~weights.any(axis=1)] = 1
    return normalise(weights)


def _warn_of_a_mismatch(
    topic_word: Float[np.ndarray, "K V"], doc_topic: Float[np.ndarray, "D K"], corpus: Corpus
) -> None:
    totals, num_words = corpus.word_totals, corpus.num_words
    expected = normalise(corpus.doc_lengths @ doc_topic) @ topic_word
    against_uniform = np.log((1 - FLOOR) * expected * num_words + FLOOR)
    top = top_columns(topic_word, TOP_WORDS)
    top = np.unique(top[np.take_along_axis(topic_word, top, 1) > 1 / num_words])
    if totals @ against_uniform < -FLOOR * totals.sum():
        warn(
            "the topics predict the corpus's words worse than chance does, so their columns are "
            "probably in another order; name them with vocabulary="
        )
    elif len(absent := top[totals[top] == 0]):
        word = corpus.vocabulary[absent[0]] if corpus.vocabulary else f"column {absent[0]}"
        warn(
            f"the corpus lacks {len(absent):,} of the topics' top words, such as {word!r:.40}, "
            "which lowers their coherence; count the text as it was counted for them"
        )
