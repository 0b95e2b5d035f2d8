"""What a corpus's texts tell that its counts do not: words' spellings, and their neighbours."""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Int

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.text.stems import column_finder
from ppl_topics.corpus.text.words import words_in_order
from ppl_topics.results import Fit

MOST_CHARACTERS = 40_000_000  # Of a larger corpus only a sample is read, to bound the time.
FEWEST_MEETINGS = 2


class WordOrder(NamedTuple):
    """The model's words as they come in the texts, and the column of each way to spell one."""

    docs: Int[np.ndarray, " tokens"]
    columns: Int[np.ndarray, " tokens"]
    spellings: dict[str, int]

    @classmethod
    def of(cls, fit: Fit, corpus: Corpus | None) -> Self:
        texts = corpus and (corpus.texts or corpus.excerpts)
        if not (corpus and texts and corpus.text_settings and fit.vocabulary):
            return cls(np.empty(0, int), np.empty(0, int), {})
        stride = 1 + sum(map(len, texts)) // MOST_CHARACTERS
        docs, numbers, words = words_in_order(texts[::stride], corpus.text_settings)
        columns = np.array([*map(column_finder(fit.vocabulary, corpus.text_settings), words)], int)
        known = columns[numbers] >= 0
        spellings = {words[number]: int(columns[number]) for number in np.unique(numbers[known])}
        return cls(docs[known] * stride, columns[numbers[known]], spellings)

    def pairs(self, count: int) -> dict[tuple[int, int], Int[np.ndarray, " uses"]]:
        """The pairs that are neighbours most often beyond chance, with the documents of each."""
        places = np.flatnonzero((np.diff(self.docs) == 0) & (np.diff(self.columns) != 0))
        totals = np.bincount(self.columns)
        codes = self.columns[places] * len(totals) + self.columns[places + 1]
        order = codes.argsort(kind="stable")
        codes, starts, uses = np.unique(codes[order], return_index=True, return_counts=True)
        firsts, seconds = np.divmod(codes, max(len(totals), 1))
        surprise = uses * np.log(uses * len(self.columns) / (totals[firsts] * totals[seconds]))
        met = np.flatnonzero(uses >= FEWEST_MEETINGS)
        docs = self.docs[places[order]]
        return {
            (int(firsts[at]), int(seconds[at])): docs[starts[at] : starts[at] + uses[at]]
            for at in met[np.argsort(-surprise[met], kind="stable")[:count]]
        }
