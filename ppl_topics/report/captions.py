"""A few words that tell a topic from the others."""

from ppl_topics.metrics import rank_words
from ppl_topics.results import Fit


def captions(fit: Fit, count: int) -> list[str]:
    """A topic's name, or else the most relevant words: the most probable often repeat."""
    words = fit.vocabulary or range(len(fit.word_totals))
    ranked = rank_words(fit, by="relevance")[:, :count]
    return [
        " ".join(str(words[word]) for word in ranked[topic]) if name == str(topic) else name
        for topic, name in enumerate(fit.topic_names)
    ]
