"""The halves of which a model is made: priors on proportions, and priors on topics."""

from ppl_topics.models.parts.base import Part, Parts, Proportions, Topics
from ppl_topics.models.parts.dirichlet import DirichletProportions, DirichletTopics
from ppl_topics.models.parts.free import FreeProportions, FreeTopics
from ppl_topics.models.parts.regressed import RegressedProportions

__all__ = [
    "DirichletProportions",
    "DirichletTopics",
    "FreeProportions",
    "FreeTopics",
    "Part",
    "Parts",
    "Proportions",
    "RegressedProportions",
    "Topics",
]
