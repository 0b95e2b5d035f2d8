"""The hand-written mean field of each half of a model. Neither half knows of the other."""

from ppl_topics.factors.base import Factor
from ppl_topics.factors.dirichlet import ProportionsFactor, TopicsFactor
from ppl_topics.factors.grouped import DeviatingFactor, DriftingFactor
from ppl_topics.factors.logistic_normal import LogisticNormalFactor

FACTORS = ProportionsFactor, TopicsFactor, LogisticNormalFactor, DriftingFactor, DeviatingFactor

__all__ = [
    "FACTORS",
    "DeviatingFactor",
    "DriftingFactor",
    "Factor",
    "LogisticNormalFactor",
    "ProportionsFactor",
    "TopicsFactor",
]
