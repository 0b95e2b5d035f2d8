"""What methods return: point estimates, mean-field Dirichlets, or draws."""

from ppl_topics.inference.posteriors.base import PointEstimate, Posterior, Responsibilities
from ppl_topics.inference.posteriors.mean_field import BoundTerms, MeanField
from ppl_topics.inference.posteriors.plsa import CooccurrenceForm, GenerativeForm, PLSAEstimate

__all__ = [
    "BoundTerms",
    "CooccurrenceForm",
    "GenerativeForm",
    "MeanField",
    "PLSAEstimate",
    "PointEstimate",
    "Posterior",
    "Responsibilities",
]
