"""The content of a fit's page: what its template shows, and the data that its script reads."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

from ppl_topics.analysis import Effects, effects
from ppl_topics.corpus import Corpus
from ppl_topics.corpus.exports import records_of
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise
from ppl_topics.metrics import coherence, rank_words
from ppl_topics.metrics.ranking import highest, top_columns
from ppl_topics.models.parts import FormulaProportions
from ppl_topics.report.effect_plots import MOST_CONTRASTS, plot_contrasts, plot_trends
from ppl_topics.report.figures import captions
from ppl_topics.report.fit_changes import changes_content
from ppl_topics.report.labels import label_shares
from ppl_topics.report.passages import (
    DOCUMENTS_SHOWN,
    SMALLEST_SHARE_OF_A_WORD,
    Passage,
    passages_of_topics,
    without_addresses,
)
from ppl_topics.report.plots import plot_convergence
from ppl_topics.report.reproduction import python_for_fit, shown
from ppl_topics.report.topic_map import topic_map
from ppl_topics.results import Fit
from ppl_topics.results.documents import Documents, documents_of

RELEVANCE_WEIGHTS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
WORDS_SHOWN = 20
NEIGHBOURS_SHOWN = 5
SEARCHED_WORDS = 50_000  # Only the commonest words are kept, to bound the page's size.
TOPICS_OF_A_WORD = 8
MOST_PLOTTED_TOPICS = 40
MOST_EFFECT_ROWS = 2000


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
    passages = passages_of_topics(fit, corpus if quotes else None, documents, rankings)
    labels = documents.labels and label_shares(
        documents.labels, documents.doc_topic, documents.lengths
    )

    correlations = fit.topic_correlations().to_numpy()
    found = found or _own_effects(fit, corpus)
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
        "effects": found and _effects_content(found),
        "python": python_for_fit(fit, found),
        "source": shown(fit.training.source),
        "data": {
            "topics": topics,
            "changes": changes_content(fit),
            "weights": RELEVANCE_WEIGHTS,
            "words": [fit.vocabulary[v] if fit.vocabulary else str(v) for v in kept],
            "totals": [round(total, 2) for total in fit.word_totals[kept].tolist()],
            "topicsOfWord": _topics_of_words(word_topic[kept], fit.word_totals[kept]),
            "labels": labels.labels if labels else [],
            "tokens": fit.word_totals.sum().item(),
            "documentsShown": DOCUMENTS_SHOWN,
            "unsearched": len(commonest) - len(kept),
        },
    }


def _described(
    documents: Documents, topic: int, passage: Passage, place: Int[np.ndarray, " V"]
) -> dict[str, Any]:
    marks = np.c_[passage.marks[:, :2], place[passage.marks[:, 2]]]
    return {
        "doc": passage.doc,
        "id": documents.ids[passage.doc],
        "label": documents.labels and documents.labels[passage.doc],
        "share": _brief(documents.doc_topic[passage.doc, topic]),
        "text": passage.text,
        "marks": marks[marks[:, 2] >= 0].ravel().tolist(),
    }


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


def _own_effects(fit: Fit, corpus: Corpus | None) -> Effects | None:
    """The effects of the model's own formula, if it has one."""
    part = fit.model.parts.proportions
    if not (isinstance(part, FormulaProportions) and part.columns):
        return None
    try:
        return effects(fit, part.formula, corpus)
    except InputError as error:  # Other documents may all be of one category, for example.
        warn(f"the page shows no effects, since {error}")
        return None


def _effects_content(found: Effects) -> dict[str, Any]:
    topics = sorted((-found.fit.topic_shares).argsort()[:MOST_PLOTTED_TOPICS].tolist())
    figures, unplotted = [], []
    for column in found.metadata:
        if not found.is_categorical(column):
            figure = plot_trends(found, column, topics=topics)
            figures.append((f"Prevalence over {column}", figure))
        elif len(found.values_of(column)) <= MOST_CONTRASTS + 1:
            figure = plot_contrasts(found, column, topics=topics)
            figures.append((f"Differences by {column}", figure))
        else:
            unplotted.append(column)
    table = found.to_frame()
    return {
        "result": found,
        "figures": figures,
        "unplotted": unplotted,
        "topics_plotted": len(topics),
        "rows": records_of(table.head(MOST_EFFECT_ROWS)),
        "rows_left_out": max(len(table) - MOST_EFFECT_ROWS, 0),
    }
