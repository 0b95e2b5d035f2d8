"""The hand-written mean field of each half of a model. Neither half knows of the other."""

from ppl_topics.factors.base import Factor
from ppl_topics.factors.dirichlet import ProportionsFactor, TopicsFactor

__all__ = ["Factor", "ProportionsFactor", "TopicsFactor"]
