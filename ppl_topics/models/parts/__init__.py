"""The halves of which a model is made: priors on proportions, and priors on topics."""

from ppl_topics.models.parts.base import Part, Parts, Proportions, Topics
from ppl_topics.models.parts.dirichlet import DirichletProportions, DirichletTopics
from ppl_topics.models.parts.formula import FormulaProportions
from ppl_topics.models.parts.free import FreeProportions, FreeTopics
from ppl_topics.models.parts.grouped import DeviatingTopics, DriftingTopics, GroupedTopics
from ppl_topics.models.parts.logistic_normal import LogisticNormalProportions
from ppl_topics.models.parts.regressed import RegressedProportions

__all__ = [
    "DeviatingTopics",
    "DirichletProportions",
    "DirichletTopics",
    "DriftingTopics",
    "FormulaProportions",
    "FreeProportions",
    "FreeTopics",
    "GroupedTopics",
    "LogisticNormalProportions",
    "Part",
    "Parts",
    "Proportions",
    "RegressedProportions",
    "Topics",
]
