"""The passages that a page keeps of each topic: typical ones, and some for each word sought."""

import re
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.excerpts import EXCERPT_LENGTH, body_of
from ppl_topics.kernels.arrays import normalise
from ppl_topics.report.marking import Marks, mark_words
from ppl_topics.results import Fit
from ppl_topics.results.documents import Documents, best_documents, discounts
from ppl_topics.results.given_documents import known_counts

DOCUMENTS_SHOWN = 6
MOST_PASSAGES = 3000  # This limit on all topics together bounds the size of the page.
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
    fit: Fit, corpus: Corpus | None, documents: Documents, shown: Int[np.ndarray, "K weights words"]
) -> list[list[Passage]]:
    """For each topic its typical documents, and then a passage for each word that those lack.

    The words that are ``shown`` come first, and then the topic's others by probability.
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
    room = max(MOST_PASSAGES // len(typical), 2 * DOCUMENTS_SHOWN)
    counts, examples = known_counts(fit, corpus).tocsc(), []
    for topic, phi in enumerate(fit.topic_word):
        used = np.flatnonzero(word_topic[:, topic] >= SMALLEST_SHARE_OF_A_WORD)
        words = dict.fromkeys([*shown[topic, ::-1].ravel(), *used[np.argsort(-phi[used])]])
        proportions = documents.doc_topic[:, topic]
        examples.append(_examples(counts, proportions, discount, list(words)[: 2 * room]))

    needed = sorted(set().union(*typical, *(found.values() for found in examples)))
    bodies = _within_bounds([body_of(texts[doc]) for doc in needed])
    bodies = without_addresses(bodies)
    marks = mark_words(fit, bodies, corpus.text_settings)
    whole = {passage.doc: passage for passage in map(Passage, needed, bodies, marks)}
    return [
        _of_topic(whole, typical[topic], examples[topic], word_topic[:, topic] * phi**0.5)[:room]
        for topic, phi in enumerate(fit.topic_word)
    ]


def without_addresses(texts: list[str]) -> list[str]:
    return [_ADDRESS.sub("[address]", text) if "@" in text else text for text in texts]


def _examples(
    counts: sp.csc_matrix,
    proportions: Float[np.ndarray, " D"],
    discount: Float[np.ndarray, " D"],
    words: list[int],
) -> dict[int, int]:
    """For each word, the most typical document that has it."""
    having = {word: counts.indices[counts.indptr[word] : counts.indptr[word + 1]] for word in words}
    return {
        word: int(docs[(proportions[docs] * discount[docs]).argmax()])
        for word, docs in having.items()
        if len(docs)
    }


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


def _best_part(
    whole: Passage, weights: Float[np.ndarray, " V"], word: int | None = None
) -> Passage:
    """The stretch with the most weight of a topic's words, of those that hold ``word``."""
    text, (starts, ends, columns) = whole.text or "", whole.marks.T
    if len(text) <= EXCERPT_LENGTH:
        return whole
    start = 0
    if len(starts):
        after = starts.searchsorted(starts + EXCERPT_LENGTH - 2 * LEAD)

        def in_stretch(values: np.ndarray) -> np.ndarray:
            running = np.append(0, values.cumsum())
            return running[after] - running[:-1]

        allowed = word is None or in_stretch(columns == word) > 0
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
