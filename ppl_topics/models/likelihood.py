"""The last lines of every topic model: topics for the tokens, and words for the topics."""

import numpyro
from jaxtyping import Array, Float, Int

from ppl_topics.models.distributions import TopicIndicators, WordGivenDocument, WordGivenTopic
from ppl_topics.models.entries import Entries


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
        topic_word: the topics.
    """
    batch = entries.of(docs)
    if entries.explicit_topics:
        topic = numpyro.sample("topic", TopicIndicators(doc_topic[batch.doc], batch.count))
        words = WordGivenTopic(topic, topic_word, batch.count)
    else:
        words = WordGivenDocument(doc_topic, topic_word, batch.doc, batch.count)
    numpyro.sample("word", words, obs=batch.word)
