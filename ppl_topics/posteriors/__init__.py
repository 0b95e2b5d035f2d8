"""What methods return: point estimates, mean-field Dirichlets, or draws."""

from ppl_topics.posteriors.base import (
    Interval,
    Intervals,
    PointEstimate,
    Posterior,
    Responsibilities,
)
from ppl_topics.posteriors.collapsed import CollapsedMeanField, GibbsSamples
from ppl_topics.posteriors.draws import Draws
from ppl_topics.posteriors.mean_field import BoundTerms, MeanField
from ppl_topics.posteriors.plsa import CooccurrenceForm, GenerativeForm, PLSAEstimate

__all__ = [
    "BoundTerms",
    "CollapsedMeanField",
    "CooccurrenceForm",
    "Draws",
    "GenerativeForm",
    "GibbsSamples",
    "Interval",
    "Intervals",
    "MeanField",
    "PLSAEstimate",
    "PointEstimate",
    "Posterior",
    "Responsibilities",
]
