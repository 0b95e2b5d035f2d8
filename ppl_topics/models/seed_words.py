"""A prior on topics that favours chosen words."""

from collections.abc import Iterable, Mapping

import numpy as np
from jaxtyping import Float

from ppl_topics import checks
from ppl_topics.corpus import Corpus, TextSettings
from ppl_topics.corpus.text.stems import column_finder
from ppl_topics.corpus.text.tokens import EntryReader, joined, wildcard
from ppl_topics.errors import InputError
from ppl_topics.host_memory import check_room

BYTES_AN_ENTRY = 28  # the prior, and the copies that a model checks and keeps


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
    needed = BYTES_AN_ENTRY * num_topics * corpus.num_words
    check_room(f"a prior for {num_topics:,} seeded topics", needed, "use fewer topics or words")
    find = column_finder(corpus.vocabulary, corpus.text_settings)
    reader = EntryReader(corpus.text_settings or TextSettings())
    boost = checks.number("strength", strength, above=True) * np.maximum(corpus.word_totals, 1)
    prior = np.full((num_topics, corpus.num_words), checks.number("beta", beta, above=True))
    for topic, (name, words) in enumerate(seed_words.items()):
        columns = set()
        for seed in [words] if isinstance(words, str) else words:
            if fits := wildcard([reader.key(seed.strip())]):
                keys = enumerate(map(reader.key, corpus.vocabulary))
                if not (matches := [column for column, key in keys if fits(key)]):
                    raise InputError(
                        f"no word of the vocabulary fits the seed {seed!r} of {name!r}"
                    )
                columns.update(matches)
                continue
            parts = reader.words(seed)
            spellings = [seed, reader.key(seed.strip()), joined(parts)]
            column = next((found for found in map(find, spellings) if found >= 0), None)
            if column is None:
                raise InputError(
                    f"the seed word {seed!r} of {name!r} is not in the vocabulary: "
                    + _why_not(seed, parts, corpus)
                )
            columns.add(column)
        prior[topic, list(columns)] += boost[list(columns)]
    return prior


def _why_not(seed: str, parts: tuple[str, ...], corpus: Corpus) -> str:
    for removal in corpus.removed:
        if column_finder(removal.words, corpus.text_settings)(joined(parts) or seed) >= 0:
            return (
                f"{removal.rule} removed it; read the corpus with keep_words=[{seed!r}] "
                "(--keep-words) to keep it"
            )
    if len(parts) > 1:
        return (
            "it is a phrase, and the corpus does not count it as one word; read the corpus with "
            f"phrases=[{seed!r}] (--phrase), or seed its words one by one"
        )
    if not parts:
        return "numbers and punctuation are not counted"
    if corpus.removed:
        return "it does not occur in the documents"
    return "it does not occur in the documents, or a stop list or a limit on frequency removed it"
