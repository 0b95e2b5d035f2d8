"""Fits with chosen parameters, made without fitting: a page only reads them."""

import numpy as np

import ppl_topics as pt
from ppl_topics.expressions import Code
from ppl_topics.posteriors import PointEstimate
from ppl_topics.results.record import Record
from ppl_topics.results.training import Training


def made_up_fit(corpus, topic_word, doc_topic):
    model, steps = pt.LDA(len(topic_word), 0.1, 0.01), np.arange(1.0, 4)
    described = {"model": repr(model), "method": "VariationalEM()", "start": "'annealed'"}
    code = {name: Code(text) for name, text in described.items()}
    return pt.Fit(
        model=model,
        posterior=PointEstimate(np.array(doc_topic, float), np.array(topic_word, float)),
        history=pt.History("evidence lower bound", -9 / steps, steps, steps, 1, 3, np.ones(1)),
        status=pt.Status.CONVERGED,
        record=Record(**described, code=code, seed=0, max_steps=3, tol=0, restarts=1),
        vocabulary=corpus.vocabulary,
        text_settings=corpus.text_settings,
        doc_ids=corpus.ids,
        doc_labels=corpus.labels,
        doc_lengths=corpus.doc_lengths,
        word_totals=corpus.word_totals,
        tuned={},
        doc_metadata=corpus.metadata,
        training=Training.of(corpus),
    )


def fit_by_groups(corpus, groups):
    """Topic k holds the words of the documents in group k, and little else."""
    doc_topic = np.eye(max(groups) + 1)[list(groups)]
    return made_up_fit(corpus, doc_topic.T @ corpus.counts + 1e-3, doc_topic + 0.01)


def random_fit(num_topics, num_words=400, num_docs=300):
    rng = np.random.default_rng(0)
    topic_word = rng.dirichlet(np.full(num_words, 0.05), num_topics)
    doc_topic = rng.dirichlet(rng.uniform(0.01, 0.2, num_topics), num_docs)
    counts = rng.multinomial(50, doc_topic @ topic_word)
    corpus = pt.Corpus.from_counts(counts, labels=rng.integers(100, size=num_docs))
    return made_up_fit(corpus, topic_word, doc_topic), corpus


def twins():
    """Topics 0 and 1 are identical, and the largest topic is last."""
    corpus = pt.Corpus.from_counts(
        [[8, 2, 0, 0], [8, 2, 0, 0], [0, 0, 50, 30]],
        ["cat", "dog", "sun", "moon"],
        labels=["pets", "pets", "sky"],
    )
    return fit_by_groups(corpus, [0, 1, 2])


PETS_AND_SKY = [
    "The cat sleeps, and a dog wakes the cat.",
    "A cat and a dog share their light meal with another cat.",
    "Light from the sun reaches the moon. Sun light is bright light, says the catalogue.",
    "The moon hides the sun, and its light fades from a long and light evening.",
]


def pets_and_sky():
    corpus = pt.Corpus.from_texts(PETS_AND_SKY, ids=[*"abcd"], labels=["pets"] * 2 + ["sky"] * 2)
    return fit_by_groups(corpus, [0, 0, 1, 1]), corpus
