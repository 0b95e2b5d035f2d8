"""Which topics a plot shows, and the few words that tell each from the others."""

from collections.abc import Iterable

from ppl_topics.errors import InputError
from ppl_topics.metrics import rank_words
from ppl_topics.results import Fit
from ppl_topics.results.names import Topic

Topics = Topic | Iterable[Topic] | None


def captions(fit: Fit, count: int) -> list[str]:
    """A topic's name, or else the most relevant words: the most probable often repeat."""
    words = fit.vocabulary or range(len(fit.word_totals))
    ranked = rank_words(fit, by="relevance")[:, :count]
    return [
        " ".join(str(words[word]) for word in ranked[topic]) if name == str(topic) else name
        for topic, name in enumerate(fit.topic_names)
    ]


def shortened(name: str, length: int) -> str:
    return name if len(name) <= length else name[: length - 1] + "…"


def chosen_topics(fit: Fit, topics: Topics) -> list[int]:
    """The numbers of the topics to draw, given by numbers or names; by default all."""
    topics = range(fit.model.num_topics) if topics is None else topics
    several = topics if isinstance(topics, Iterable) and not isinstance(topics, str) else [topics]
    if not (chosen := [fit.topic_number(topic) for topic in several]):
        raise InputError("topics is empty: give at least one topic, or leave it out to draw all")
    return chosen
