"""The passages that a page keeps of each topic: typical ones, and some for the words sought."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.excerpts import EXCERPT_LENGTH, body_of
from ppl_topics.kernels.arrays import normalise
from ppl_topics.report.marking import Marks, mark_words
from ppl_topics.report.word_order import WordOrder
from ppl_topics.results import Fit
from ppl_topics.results.documents import Documents, best_documents, discounts
from ppl_topics.results.given_documents import known_counts

DOCUMENTS_SHOWN = 6
# These limits on all topics together bound the size of the page.
MOST_FOR_WORDS, MOST_FOR_PAIRS = 3000, 1000
MOST_CHARACTERS = 12_000_000  # This limit on all searched documents bounds the time.
SMALLEST_SHARE_OF_A_WORD = 0.02
LEAD = 40  # A passage has this many characters on each side of its topic's words.
_ADDRESS = re.compile(r"(?<![\w.%+-])[\w.%+-]+@[\w-]+(?:\.[\w-]+)+")


class Passage(NamedTuple):
    """Part of a document, with the places of the model's words in it."""

    doc: int
    text: str | None
    marks: Marks


def passages_of_topics(
    fit: Fit,
    corpus: Corpus | None,
    documents: Documents,
    shown: Int[np.ndarray, "K weights words"],
    order: WordOrder,
) -> list[list[Passage]]:
    """For each topic its typical documents, and then passages for the words and pairs they lack.

    The words that are ``shown`` come first, and then the topic's others by probability. A pair of
    neighbours, such as "climate change", goes to the topic that its documents use most.
    """
    discount = discounts(documents.lengths)
    typical = [
        best_documents(proportions * discount, documents.lengths, 4 * DOCUMENTS_SHOWN).tolist()
        for proportions in documents.doc_topic.T
    ]
    texts = corpus and (corpus.texts or corpus.excerpts)
    if corpus is None or not texts:
        no_marks = np.empty((0, 3), int)
        return [
            [Passage(doc, None, no_marks) for doc in docs[:DOCUMENTS_SHOWN]] for docs in typical
        ]

    word_topic = normalise(fit.topic_word.T * fit.topic_shares)
    room = max(MOST_FOR_WORDS // len(typical), 2 * DOCUMENTS_SHOWN)

    def most_typical(docs: Int[np.ndarray, " n"], topic: int) -> int:
        return int(docs[(documents.doc_topic[docs, topic] * discount[docs]).argmax()])

    counts, examples = known_counts(fit, corpus).tocsc(), []
    for topic, phi in enumerate(fit.topic_word):
        used = np.flatnonzero(word_topic[:, topic] >= SMALLEST_SHARE_OF_A_WORD)
        words = [*dict.fromkeys([*shown[topic, ::-1].ravel(), *used[np.argsort(-phi[used])]])]
        having = {v: counts.indices[slice(*counts.indptr[v : v + 2])] for v in words[: 2 * room]}
        examples.append({v: most_typical(docs, topic) for v, docs in having.items() if len(docs)})
    of_pairs = {}
    for pair, docs in order.pairs(3 * MOST_FOR_PAIRS).items():
        topic = int(documents.doc_topic[docs].sum(0).argmax())
        of_pairs[pair] = topic, most_typical(docs, topic)

    for_pairs = [doc for _, doc in of_pairs.values()]
    needed = sorted(set(for_pairs).union(*typical, *(found.values() for found in examples)))
    bodies = _within_bounds([body_of(texts[doc]) for doc in needed])
    bodies = without_addresses(bodies)
    marks = mark_words(fit, bodies, corpus.text_settings)
    whole = {passage.doc: passage for passage in map(Passage, needed, bodies, marks)}
    weights = word_topic.T * fit.topic_word**0.5
    passages = [
        _of_topic(whole, *own)[:room] for own in zip(typical, examples, weights, strict=True)
    ]
    _add_pairs(passages, whole, of_pairs, weights)
    return passages


def without_addresses(texts: list[str]) -> list[str]:
    return [_ADDRESS.sub("[address]", text) if "@" in text else text for text in texts]


def _within_bounds(texts: list[str]) -> list[str]:
    """The texts on one line each. The longest are cut short if there is too much to search."""
    lengths, longest = np.array([len(text) for text in texts]), MOST_CHARACTERS
    while np.minimum(lengths, longest).sum() > MOST_CHARACTERS:
        longest = longest * 3 // 4
    return [" ".join(text[:longest].split()) for text in texts]


def _of_topic(
    whole: dict[int, Passage],
    typical: list[int],
    examples: dict[int, int],
    weights: Float[np.ndarray, " V"],
) -> list[Passage]:
    first: dict[str, Passage] = {}
    copies = []
    for doc in typical:
        passage = _best_part(whole[doc], weights)
        if first.setdefault((passage.text or "")[:100], passage) is not passage:
            copies.append(passage)
    passages = [*first.values(), *copies][:DOCUMENTS_SHOWN]
    covered = {word for passage in passages for word in passage.marks[:, 2]}
    for word, doc in examples.items():
        if word not in covered and word in whole[doc].marks[:, 2]:
            passages.append(_best_part(whole[doc], weights, word))
            covered.update(passages[-1].marks[:, 2])
    return passages


def _add_pairs(
    passages: list[list[Passage]],
    whole: dict[int, Passage],
    of_pairs: dict[tuple[int, int], tuple[int, int]],
    weights: Float[np.ndarray, "K V"],
) -> None:
    covered = {pair for own in passages for one in own for pair in pairwise(one.marks[:, 2])}
    room = MOST_FOR_PAIRS
    for pair, (topic, doc) in of_pairs.items():
        if room and pair not in covered:
            passages[topic].append(_best_part(whole[doc], weights[topic], *pair))
            covered.update(pairwise(passages[topic][-1].marks[:, 2]))
            room -= 1


def _best_part(whole: Passage, weights: Float[np.ndarray, " V"], *words: int) -> Passage:
    """The stretch with the most weight of a topic's words, of those that hold all ``words``."""
    text, (starts, ends, columns) = whole.text or "", whole.marks.T
    if len(text) <= EXCERPT_LENGTH:
        return whole
    start = 0
    if len(starts):
        after = starts.searchsorted(starts + EXCERPT_LENGTH - 2 * LEAD)

        def in_stretch(values: np.ndarray) -> np.ndarray:
            running = np.append(0, values.cumsum())
            return running[after] - running[:-1]

        allowed = np.all([in_stretch(columns == word) > 0 for word in words], 0)
        start = starts[np.where(allowed, in_stretch(weights[columns]), -1).argmax()]
    start = max(min(start - LEAD, len(text) - EXCERPT_LENGTH), 0)
    end = start + EXCERPT_LENGTH
    if start:  # The passage is cut between words, if the script has spaces.
        start = max(text.find(" ", start, start + LEAD) + 1, start)
    if end < len(text):
        end = max(text.rfind(" ", end - LEAD // 2, end), 0) or end
    before, more = "…" * bool(start), "…" * bool(end < len(text))
    shift = np.array([1, 1, 0]) * (start - len(before))
    marks = whole.marks[(starts >= start) & (ends <= end)] - shift
    return Passage(whole.doc, before + text[start:end] + more, marks)
