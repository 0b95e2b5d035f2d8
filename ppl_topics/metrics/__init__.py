"""Scores that are the same for every method. Each takes a fit, or any topics x words matrix."""

from ppl_topics.metrics.cooccurrence import coherence
from ppl_topics.metrics.held_out import completion, perplexity
from ppl_topics.metrics.marginal import marginal_likelihood
from ppl_topics.metrics.matching import diversity, match_topics, stability, topic_distance
from ppl_topics.metrics.ranking import rank_words
from ppl_topics.metrics.splitting import split

__all__ = [
    "coherence",
    "completion",
    "diversity",
    "marginal_likelihood",
    "match_topics",
    "perplexity",
    "rank_words",
    "split",
    "stability",
    "topic_distance",
]
