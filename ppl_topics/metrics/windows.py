"""How often words meet in a window that slides over each text, one token at a time."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.text.stems import column_finder
from ppl_topics.corpus.text.words import words_in_order

Places = Int[np.ndarray, " places"]


class Windows(NamedTuple):
    """The texts end to end. A window goes by the place of its first token."""

    size: int
    places: sp.csr_matrix  # for each word, where it stands
    firsts: Places  # for each place, its document's first window
    ends: Places  # and the one after its last
    num_windows: int

    @classmethod
    def of(
        cls, corpus: Corpus, words: list[str] | None, counts: sp.csr_matrix, size: int
    ) -> Self | None:
        """Over the tokens of ``words``; None unless the corpus's texts give just these counts."""
        settings, words = corpus.text_settings, words or corpus.vocabulary
        if not (corpus.texts and settings and words):
            return None
        docs, numbers, spellings = words_in_order(corpus.texts, settings)
        columns = np.array([*map(column_finder(words, settings), spellings)], int)[numbers]
        is_counted = (columns >= 0) & (counts.getnnz(axis=0) > 0)[columns]
        docs, columns = docs[is_counted], columns[is_counted]
        ones = np.ones(len(docs), int)
        if (sp.csr_matrix((ones, (docs, columns)), counts.shape) != counts).nnz:
            return None
        places = sp.csr_matrix((ones, (columns, np.arange(len(docs)))), (len(words), len(docs)))
        lengths = np.bincount(docs, minlength=corpus.num_docs)
        firsts, windows = lengths.cumsum() - lengths, np.maximum(lengths - size + 1, 1)
        return cls(size, places, firsts[docs], (firsts + windows)[docs], windows.sum())

    def joint(self, words: Int[np.ndarray, " n"]) -> Float[np.ndarray, "n n"]:
        """The share of the windows that hold each pair."""
        spans = [self._spans(word) for word in words]
        edges = np.unique(np.concatenate(spans, axis=None))
        # Between two edges nothing changes, and a word is there if more spans began than ended.
        present = np.array(
            [
                starts.searchsorted(edges[:-1], "right") > ends.searchsorted(edges[:-1], "right")
                for starts, ends in spans
            ]
        )
        return (present * np.diff(edges).astype(float)) @ present.T / self.num_windows

    def _spans(self, word: int) -> Int[np.ndarray, "2 places"]:
        """For each use of a word, the first window that counts it and the one after the last.

        As in gensim, whose figures are the ones reported, a word is out from when any of its
        uses leaves the window until another enters.
        """
        places = self.places[word].indices
        starts = np.maximum(places - self.size + 1, self.firsts[places])
        first_to_leave = places[places.searchsorted(starts)]
        return np.array([starts, np.minimum(first_to_leave + 1, self.ends[places])])
