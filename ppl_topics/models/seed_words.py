"""A prior on topics that favours chosen words."""

import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np
from jaxtyping import Float

from ppl_topics import checks
from ppl_topics.data import Corpus
from ppl_topics.errors import InputError


def seeded_prior(
    num_topics: int,
    corpus: Corpus,
    seed_words: Mapping[str, Iterable[str]],
    beta: float,
    strength: float,
) -> Float[np.ndarray, "K V"]:
    """β everywhere, plus ``strength`` times a seed's count in the row of its topic."""
    if corpus.vocabulary is None:
        raise InputError("seed words need a corpus with a vocabulary")
    column_of = {word: column for column, word in enumerate(corpus.vocabulary)}
    boost = checks.number("strength", strength, above=True) * np.maximum(corpus.word_totals, 1)
    prior = np.full((num_topics, corpus.num_words), checks.number("beta", beta, above=True))
    for topic, (name, words) in enumerate(seed_words.items()):
        for word in [words] if isinstance(words, str) else set(words):
            as_tokenised = unicodedata.normalize("NFKC", word).strip().lower()
            column = column_of.get(word, column_of.get(as_tokenised))
            if column is None:
                raise InputError(
                    f"the seed word {word!r} of {name!r} is not in the vocabulary; "
                    "it may be a stop word, or too rare or too common"
                )
            prior[topic, column] += boost[column]
    return prior
