"""Finding where a model's words stand in texts, by the rules that counted them."""

import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import regex
from jaxtyping import Int

from ppl_topics.corpus import Corpus, TextSettings
from ppl_topics.errors import InputWarning
from ppl_topics.results import Fit
from ppl_topics.results.given_documents import known_counts

Marks = Int[np.ndarray, "words 3"]  # Each word has its start, end and column, in reading order.
Span = tuple[int, int, int]

LONGEST_PHRASE = 4
_PIECE = regex.compile(r"[^\s，。；：、！？]+")
_CLUSTER = regex.compile(r"\X")
_CORE = regex.compile(r"\w(?:.*\w)?")
_SPACED_LETTER = regex.compile(
    r"[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}ー]]", regex.V1
)


def mark_words(fit: Fit, texts: Sequence[str], settings: TextSettings | None) -> list[Marks]:
    """Each distinct piece between spaces is counted once, so stems and capitals are followed."""
    column_of = {word: column for column, word in enumerate(fit.vocabulary or ())}
    pieces = list({piece: None for text in texts for piece in _PIECE.findall(text)})
    spans_of = {
        piece: [(0, len(piece), column_of[piece])]
        if piece in column_of
        else _spans(piece, known, words)
        for piece, known, words in zip(pieces, *_words_of(fit, pieces, settings), strict=True)
    }
    phrases = {
        regex.sub("[ _]", "", word).lower(): at
        for word, at in column_of.items()
        if regex.search("[ _]", word)
    }
    marks = []
    for text in texts:
        found = list(_PIECE.finditer(text))
        spans = [
            (match.start() + start, match.start() + end, column)
            for match in found
            for start, end, column in spans_of[match[0]]
        ]
        spans += _phrases(text, phrases) if phrases else ()
        marks.append(
            np.array(sorted(spans, key=lambda span: (span[0], -span[1])), int).reshape(-1, 3)
        )
    return marks


def _words_of(
    fit: Fit, pieces: list[str], settings: TextSettings | None
) -> tuple[list[dict[str, int]], list[list[str]]]:
    """For each piece, the model's words in it with their columns, and all of its words."""
    if not (pieces and fit.vocabulary):
        return [{} for _ in pieces], [[] for _ in pieces]
    rules = (settings or fit.new_text_settings).for_new_text()
    if rules.tokenizer is None:  # The user's tokenizer may not have been given again.
        rules = replace(rules, needs_tokenizer=False)
    # The warnings about a corpus do not apply to these pieces.
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        counted = Corpus.from_texts(pieces, settings=rules)
    known, words = known_counts(fit, counted).tolil().rows, counted.vocabulary or []
    return (
        [{fit.vocabulary[column]: column for column in row} for row in known],
        [[words[column] for column in row] for row in counted.counts.tolil().rows],
    )


def _spans(piece: str, known: dict[str, int], words: list[str]) -> list[Span]:
    """Longer words claim their letters first, so a lone character is not marked inside one."""
    if not known:
        return []
    spans = []
    unclaimed, places = _folded(piece)
    for word in sorted({*known, *words}, key=lambda word: (-len(word), word)):
        spelling = word.lower()
        while (at := unclaimed.find(spelling)) >= 0:
            start, end = places[at], places[at + len(spelling)]
            unclaimed = unclaimed[:at] + " " * len(spelling) + unclaimed[at + len(spelling) :]
            if word in known and not (start and _is_inside_a_word(piece, start)):
                while _is_inside_a_word(piece, end):  # A stem's mark covers the rest of its word.
                    end += 1
                spans.append((start, end, known[word]))
    # The model spells the word in another way.
    if not spans and (core := _CORE.search(piece)) and len(known) == 1:
        spans = [(core.start(), core.end(), column) for column in known.values()]
    return spans


def _folded(piece: str) -> tuple[str, Sequence[int]]:
    """In lower case and normal forms, with the place in ``piece`` of each letter and of the end."""
    if piece.isascii():
        return piece.lower(), range(len(piece) + 1)
    letters = [
        (letter, cluster.start())
        for cluster in _CLUSTER.finditer(piece)
        for letter in unicodedata.normalize("NFKC", cluster[0]).lower().replace("i\u0307", "i")
    ]
    return "".join(letter for letter, _ in letters), [*(place for _, place in letters), len(piece)]


def _is_inside_a_word(text: str, place: int) -> bool:
    return bool(_SPACED_LETTER.match(text, place - 1) and _SPACED_LETTER.match(text, place))


def _phrases(text: str, column_of: dict[str, int]) -> Iterator[Span]:
    words = list(regex.finditer(r"\w+", text))
    for place, first in enumerate(words):
        joined = first[0].lower()
        for last in words[place + 1 : place + LONGEST_PHRASE]:
            joined += last[0].lower()
            if joined in column_of:
                yield first.start(), last.end(), column_of[joined]
