"""The content of a fit's page: what its template shows, and the data that its script reads."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

from ppl_topics.analysis import Effects
from ppl_topics.corpus import Corpus
from ppl_topics.kernels.arrays import normalise
from ppl_topics.metrics import coherence, rank_words
from ppl_topics.metrics.ranking import highest, top_columns
from ppl_topics.report.figures import captions
from ppl_topics.report.fit_changes import changes_content
from ppl_topics.report.fit_effects import effects_content, own_effects
from ppl_topics.report.labels import MOST_LABELS, LabelShares, label_shares
from ppl_topics.report.passages import (
    DOCUMENTS_SHOWN,
    SMALLEST_SHARE_OF_A_WORD,
    Passage,
    passages_of_topics,
    without_addresses,
)
from ppl_topics.report.plots import plot_convergence
from ppl_topics.report.reproduction import python_for_fit, shown
from ppl_topics.report.search_rules import search_rules
from ppl_topics.report.topic_map import topic_map
from ppl_topics.report.word_order import WordOrder
from ppl_topics.results import Fit
from ppl_topics.results.documents import Documents, documents_of

RELEVANCE_WEIGHTS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
WORDS_SHOWN = 20
NEIGHBOURS_SHOWN = 5
SEARCHED_WORDS = 50_000  # Only the commonest words are kept, to bound the page's size.
TOPICS_OF_A_WORD = 8
LABELS_LISTED = 5
MOST_CELLS = 10_000  # of the table of labels and topics


def fit_content(
    fit: Fit, corpus: Corpus | None, quotes: bool, found: Effects | None
) -> dict[str, Any]:
    documents, _ = documents_of(fit, corpus)
    documents = documents._replace(
        ids=without_addresses(documents.ids),
        labels=documents.labels and without_addresses(documents.labels),
    )
    scores = None if corpus is None else coherence(fit, corpus)
    shares = fit.topic_shares
    centres, radii, distances = topic_map(fit.topic_word, shares)
    rankings = np.stack(
        [rank_words(fit, by="relevance", weight=w, count=WORDS_SHOWN) for w in RELEVANCE_WEIGHTS], 1
    )
    commonest = np.argsort(-fit.word_totals, kind="stable")
    is_kept = np.isin(commonest, rankings) | (np.arange(len(commonest)) < SEARCHED_WORDS)
    kept = commonest[is_kept]
    place = np.full(len(commonest), -1)
    place[kept] = np.arange(len(kept))
    word_topic = normalise(fit.topic_word.T * shares)  # P(topic | word)
    one_word = captions(fit, 1)
    words = [fit.vocabulary[v] if fit.vocabulary else str(v) for v in kept]
    quoted = corpus if quotes else None
    order = WordOrder.of(fit, quoted)
    spellings = {form: int(place[v]) for form, v in order.spellings.items() if place[v] >= 0}
    passages = passages_of_topics(fit, quoted, documents, rankings, order)
    all_labels = labels = None
    if documents.labels:
        all_labels = label_shares(documents.labels, documents.doc_topic, documents.lengths)
        labels = all_labels.commonest(max(MOST_CELLS // len(shares), MOST_LABELS))

    correlations = fit.topic_correlations().to_numpy()
    found = found or own_effects(fit, corpus)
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
            "correlated": _correlated(correlations[k], k),
            "documents": [_described(documents, k, one, place) for one in passages[k]],
            "labelShares": [_brief(share) for share in labels.shares[:, k]] if labels else [],
            "labelEnds": _label_ends(all_labels, k) if all_labels else [],
        }
        for k, name in enumerate(fit.topic_names)
    ]
    return {
        "fit": fit,
        "has_corpus": corpus is not None,
        "documents": documents,
        "mean_coherence": None if scores is None else scores.mean(),
        "labels": labels,
        "top_words": fit.top_words(5),
        "captions": captions(fit, 2),
        "convergence": plot_convergence(fit) if fit.history else None,
        "effects": found,
        "python": python_for_fit(fit, found),
        "source": shown(fit.training.source),
        "data": {
            "topics": topics,
            "changes": changes_content(fit),
            "effects": found and effects_content(found),
            "weights": RELEVANCE_WEIGHTS,
            "words": words,
            "rules": search_rules(fit, quoted, words, spellings),
            "totals": [round(total, 2) for total in fit.word_totals[kept].tolist()],
            "topicsOfWord": _topics_of_words(word_topic[kept], fit.word_totals[kept]),
            "tokens": fit.word_totals.sum().item(),
            "documentsShown": DOCUMENTS_SHOWN,
            "unsearched": len(commonest) - len(kept),
        },
    }


def _described(
    documents: Documents, topic: int, passage: Passage, place: Int[np.ndarray, " V"]
) -> dict[str, Any]:
    starts, ends, columns = passage.marks[place[passage.marks[:, 2]] >= 0].T
    # Steps and lengths take fewer digits than places do.
    marks = np.c_[np.diff(starts, prepend=0), ends - starts, place[columns]]
    return {
        "doc": passage.doc,
        "id": documents.ids[passage.doc],
        "label": documents.labels and documents.labels[passage.doc],
        "share": _brief(documents.doc_topic[passage.doc, topic]),
        "text": passage.text,
        "marks": marks.ravel().tolist(),
    }


def _label_ends(labels: LabelShares, topic: int) -> list[list[tuple[str, int, float]]]:
    """The labels that use a topic most, and those that use it least."""
    shares, count = labels.shares[:, topic], min(LABELS_LISTED, len(labels.labels) // 2)
    order = np.argsort(-shares, kind="stable")
    return [
        [(labels.labels[at], labels.sizes[at], _brief(shares[at])) for at in end[:count]]
        for end in (order, order[::-1])
    ]


def _neighbours(distances: Float[np.ndarray, " K"], topic: int) -> list[tuple[int, float]]:
    others = [k for k in highest(-distances, NEIGHBOURS_SHOWN + 1).tolist() if k != topic]
    return [(other, _brief(distances[other])) for other in others[:NEIGHBOURS_SHOWN]]


def _correlated(correlations: Float[np.ndarray, " K"], topic: int) -> list[tuple[int, float]]:
    """The other topics with the highest correlations, and the one with the lowest."""
    others = [k for k in np.argsort(-correlations, kind="stable").tolist() if k != topic]
    shown = others[: NEIGHBOURS_SHOWN - 1] + others[NEIGHBOURS_SHOWN - 1 :][-1:]
    return [(other, round(correlations[other].item(), 2)) for other in shown]


def _topics_of_words(
    word_topic: Float[np.ndarray, "words K"], totals: Float[np.ndarray, " words"]
) -> list[list[int]]:
    """For each word that occurs, its main topics and their per cent of its uses, in turn."""
    best = top_columns(word_topic, TOPICS_OF_A_WORD)
    shares = np.take_along_axis(word_topic, best, 1)
    sizes = np.maximum((shares >= SMALLEST_SHARE_OF_A_WORD).sum(1), 1) * (totals > 0)
    pairs = np.stack([best, np.rint(100 * shares).astype(int)], 2).reshape(len(best), -1)
    return [row[: 2 * size] for row, size in zip(pairs.tolist(), sizes, strict=True)]


def _brief(value: float) -> float:
    return float(f"{value:.3g}")
