"""The content of a fit's page: what its template shows, and the data that its script reads."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise
from ppl_topics.metrics import coherence, rank_words
from ppl_topics.report.captions import captions
from ppl_topics.report.documents import label_shares, typical_documents
from ppl_topics.report.plots import plot_convergence
from ppl_topics.report.reproduction import python_for
from ppl_topics.report.topic_map import topic_map
from ppl_topics.results import Fit

RELEVANCE_WEIGHTS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
WORDS_SHOWN = 20
DOCUMENTS_SHOWN = 6
NEIGHBOURS_SHOWN = 3
SEARCHED_WORDS = 50_000  # the commonest, which bounds the size of the page
TOPICS_OF_A_WORD = 8
SMALLEST_SHARE_OF_A_WORD = 0.02


class _Documents(NamedTuple):
    """The documents that the page describes."""

    ids: list[str]
    labels: list[str] | None
    excerpts: list[str] | None
    lengths: Float[np.ndarray, " D"]
    doc_topic: Float[np.ndarray, "D K"]
    folded_in: bool = False


def fit_content(fit: Fit, corpus: Corpus | None) -> dict[str, Any]:
    documents = _documents(fit, corpus)
    scores = None if corpus is None else coherence(fit, corpus)
    shares = fit.topic_shares
    centres, radii, distances = topic_map(fit.topic_word, shares)
    rankings = np.stack(
        [rank_words(fit, by="relevance", weight=w)[:, :WORDS_SHOWN] for w in RELEVANCE_WEIGHTS], 1
    )
    commonest = np.argsort(-fit.word_totals, kind="stable")
    is_kept = np.isin(commonest, rankings) | (np.arange(len(commonest)) < SEARCHED_WORDS)
    kept = commonest[is_kept]
    place = np.zeros(len(commonest), int)
    place[kept] = np.arange(len(kept))
    word_topic = normalise(fit.topic_word.T * shares)  # P(topic | word)
    one_word = captions(fit, 1)

    topics = [
        {
            "name": None if name == str(k) else name,
            "caption": one_word[k],
            "share": shares[k].item(),
            "coherence": None if scores is None else round(scores[k].item(), 4),
            "circle": np.round([*centres[k], radii[k]], 4).tolist(),
            "rankings": place[rankings[k]].tolist(),
            "words": {
                int(place[v]): [_brief(fit.topic_word[k, v]), _brief(word_topic[v, k])]
                for v in np.unique(rankings[k])
            },
            "neighbours": _neighbours(distances[k], k),
            "documents": _typical(documents, k),
        }
        for k, name in enumerate(fit.topic_names)
    ]
    return {
        "fit": fit,
        "has_corpus": corpus is not None,
        "documents": documents,
        "mean_coherence": None if scores is None else scores.mean(),
        "labels": documents.labels
        and label_shares(documents.labels, documents.doc_topic, documents.lengths),
        "top_words": fit.top_words(5),
        "captions": captions(fit, 2),
        "convergence": plot_convergence(fit),
        "python": python_for(fit),
        "data": {
            "topics": topics,
            "weights": RELEVANCE_WEIGHTS,
            "words": [fit.vocabulary[v] if fit.vocabulary else str(v) for v in kept],
            "totals": [round(total, 2) for total in fit.word_totals[kept].tolist()],
            "topicsOfWord": _topics_of_words(word_topic[kept], fit.word_totals[kept]),
            "unsearched": len(commonest) - len(kept),
        },
    }


def _documents(fit: Fit, corpus: Corpus | None) -> _Documents:
    own = _Documents(fit.doc_ids, fit.doc_labels, None, fit.doc_lengths, fit.doc_topic)
    if corpus is None:
        return own
    counts = fit.known_counts(corpus)
    if counts.nnz == 0:
        raise InputError("the corpus has none of the model's words")
    lengths = np.ravel(counts.sum(1))
    # Ids are often line numbers, which an edited file keeps while its texts move.
    if (
        len(lengths) == len(own.lengths)
        and np.allclose(lengths, own.lengths)
        and np.allclose(np.ravel(counts.sum(0)), fit.word_totals)
        and (corpus.ids == own.ids or set(corpus.ids) != set(own.ids))
    ):
        labels = corpus.labels or own.labels
        return own._replace(ids=corpus.ids, labels=labels, excerpts=corpus.excerpts)
    proportions = fit.transform(corpus)
    return _Documents(corpus.ids, corpus.labels, corpus.excerpts, lengths, proportions, True)


def _typical(documents: _Documents, topic: int) -> list[dict[str, Any]]:
    """Copies of a text that is already shown come last."""
    proportions = documents.doc_topic[:, topic]
    first: dict[object, dict[str, Any]] = {}
    copies = []
    for doc in typical_documents(proportions, documents.lengths, 10 * DOCUMENTS_SHOWN):
        text = documents.excerpts and documents.excerpts[doc]
        label = documents.labels and documents.labels[doc]
        record: dict[str, Any] = {"id": documents.ids[doc], "label": label, "text": text}
        record |= {"share": _brief(proportions[doc])}
        if first.setdefault((text or "")[:100] or doc, record) is not record:
            copies.append(record)
    return [*first.values(), *copies][:DOCUMENTS_SHOWN]


def _neighbours(distances: Float[np.ndarray, " K"], topic: int) -> list[tuple[int, float]]:
    others = [other for other in np.argsort(distances, kind="stable").tolist() if other != topic]
    return [(other, _brief(distances[other])) for other in others[:NEIGHBOURS_SHOWN]]


def _topics_of_words(
    word_topic: Float[np.ndarray, "words K"], totals: Float[np.ndarray, " words"]
) -> list[list[int]]:
    """For each word that occurs, its main topics and their per cent of its uses, in turn."""
    best: Int[np.ndarray, "words n"] = np.argsort(-word_topic, 1, stable=True)[:, :TOPICS_OF_A_WORD]
    shares = np.take_along_axis(word_topic, best, 1)
    sizes = np.maximum((shares >= SMALLEST_SHARE_OF_A_WORD).sum(1), 1) * (totals > 0)
    pairs = np.stack([best, np.rint(100 * shares).astype(int)], 2).reshape(len(best), -1)
    return [row[: 2 * size] for row, size in zip(pairs.tolist(), sizes, strict=True)]


def _brief(value: float) -> float:
    return float(f"{value:.3g}")
