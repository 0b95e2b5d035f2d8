"""What methods return: point estimates, mean-field Dirichlets, or draws."""

from ppl_topics.inference.posteriors.base import (
    Interval,
    Intervals,
    PointEstimate,
    Posterior,
    Responsibilities,
)
from ppl_topics.inference.posteriors.draws import Draws
from ppl_topics.inference.posteriors.mean_field import BoundTerms, MeanField
from ppl_topics.inference.posteriors.plsa import CooccurrenceForm, GenerativeForm, PLSAEstimate

__all__ = [
    "BoundTerms",
    "CooccurrenceForm",
    "Draws",
    "GenerativeForm",
    "Interval",
    "Intervals",
    "MeanField",
    "PLSAEstimate",
    "PointEstimate",
    "Posterior",
    "Responsibilities",
]
