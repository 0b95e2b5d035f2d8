"""The last lines of every topic model: topics for the tokens, and words for the topics."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpyro
from jaxtyping import Array, Float, Int
from numpyro import handlers

from ppl_topics.errors import InputError
from ppl_topics.kernels.metadata import GROUP
from ppl_topics.ppl import sites
from ppl_topics.ppl.distributions import (
    TopicIndicators,
    WordGivenDocument,
    WordGivenLogits,
    WordGivenTopic,
)
from ppl_topics.ppl.entries import Entries


def observe_words(
    entries: Entries,
    docs: Int[Array, " B"],
    doc_topic: Float[Array, "B K"],
    topic_word: Float[Array, "K V"],
) -> None:
    """For each token of ``docs``, z ~ doc_topic[d] and w ~ topic_word[z].

    Args:
        entries: the program's argument.
        docs: what ``with entries.documents() as docs`` gave.
        doc_topic: the topic proportions of those documents.
        topic_word: the topics. Those of a part with periods or groups are K x V x G.
    """
    batch = entries.of(docs)
    if topic_word.ndim == 3:
        words: Any = WordGivenDocument(
            doc_topic, topic_word, batch.doc, batch.count, batch.metadata[GROUP]
        )
    elif entries.explicit_topics:
        topic = numpyro.sample("topic", TopicIndicators(doc_topic[batch.doc], batch.count))
        words = WordGivenTopic(topic, topic_word, batch.count)
    else:
        words = WordGivenDocument(doc_topic, topic_word, batch.doc, batch.count)
    numpyro.sample("word", words, obs=batch.word)


def observe_logits(entries: Entries, docs: Int[Array, " B"], logits: Float[Array, "B V"]) -> None:
    """For each token of ``docs``, w ~ softmax(logits[d]): for a model that is no mixture."""
    batch = entries.of(docs)
    if entries.explicit_topics:
        raise InputError("the explicit guide needs a topic for each token; observe_logits has none")
    if logits.shape != (shape := (batch.num_docs, entries.num_words)):
        raise InputError(f"observe_logits takes logits of shape {shape}, not {logits.shape}")
    numpyro.sample("word", WordGivenLogits(logits, batch.doc, batch.count), obs=batch.word)


def word_probabilities(
    model: sites.Declared, entries: Entries, values: Mapping[str, Array]
) -> Float[Array, "D V"]:
    """The ``probs`` of the observed site that has one for each document and word."""
    # A site that was hidden from new documents has no value, and takes no part.
    shown = handlers.block(handlers.seed(model.program, 0), lambda x: _is_unset(x, values))
    trace = sites.trace_with(shown, entries.whole(), lambda site: values.get(site["name"]))
    for site in sites.observed(trace):
        table = getattr(sites.bare_distribution(site), "probs", None)
        if table is not None and jnp.shape(table) == (entries.num_docs, entries.num_words):
            return table
    raise InputError(
        f"the words of {type(model).__name__} are no mixture of its topics, and its program does "
        "not show their probabilities: end it with observe_logits, or write word_probabilities"
    )


def _is_unset(site: sites.Site, values: Mapping[str, Array]) -> bool:
    return sites.is_latent(site) and site["name"] not in values
