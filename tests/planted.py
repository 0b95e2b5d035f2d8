"""One small corpus with a planted effect, and fits of it that the tests share."""

from functools import cache

import numpy as np
import pandas as pd

import ppl_topics as pt

FORMULA = "party + year"
DOCS, WORDS, TOPICS, LENGTH = 240, 30, 3, 12
ALPHA = {"left": [1.6, 0.2, 0.5], "right": [0.2, 1.6, 0.5]}
DIFFERENCE = np.array([-1.4, 1.4, 0]) / 2.3  # right − left, in mean proportion
TOPIC_WORD = np.kron(np.eye(TOPICS), np.full(WORDS // TOPICS, 0.094)) + 0.002
VOCABULARY = [f"{topic}{word}word" for topic in "abc" for word in "abcdefghij"]


@cache
def corpus(length=LENGTH, seed=0):
    """DMR's generative process in plain NumPy. Only the party does anything."""
    rng = np.random.default_rng(seed)
    party = rng.permutation(np.repeat(list(ALPHA), DOCS // 2))
    weights = rng.gamma([ALPHA[one] for one in party]) @ TOPIC_WORD
    counts = rng.multinomial(length, weights / weights.sum(1, keepdims=True))
    metadata = {
        "party": party,
        "year": rng.integers(1900, 2000, DOCS),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=DOCS), "D"),
        "speech": [f"s{number}" for number in rng.integers(12, size=DOCS)],
    }
    return pt.Corpus.from_counts(counts, VOCABULARY, metadata=metadata)


def table():
    """The same documents as texts, beside their metadata."""
    texts = [" ".join(np.repeat(VOCABULARY, row)) for row in corpus().counts.toarray().astype(int)]
    return corpus().metadata.assign(text=texts)


@cache
def fitted(name="dmr", method=None):
    model = pt.DMR(TOPICS, FORMULA) if name == "dmr" else getattr(pt, name.upper())(TOPICS)
    return pt.fit(model, corpus(), method)


def order(fit):
    """The fit's topics, in the order of the planted ones."""
    return (TOPIC_WORD @ fit.topic_word.T).argmax(1)
