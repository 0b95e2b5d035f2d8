"""Where a fit starts. This decides the quality of its optimum more than anything after it."""

from ppl_topics.starts.annealed import AnnealedStart
from ppl_topics.starts.base import Earlier, InitialPoint, Start, StartContext
from ppl_topics.starts.earlier import ContinuedStart, MeanFieldStart
from ppl_topics.starts.given import GivenStart
from ppl_topics.starts.random import RandomStart
from ppl_topics.starts.sampled import SampledStart

AUTO = "auto"  # This stands for the start that the method asks for.
NAMED_STARTS: dict[str, Start] = {
    "sampled": SampledStart(),
    "annealed": AnnealedStart(),
    "random": RandomStart(),
}

__all__ = [
    "AUTO",
    "NAMED_STARTS",
    "AnnealedStart",
    "ContinuedStart",
    "Earlier",
    "GivenStart",
    "InitialPoint",
    "MeanFieldStart",
    "RandomStart",
    "SampledStart",
    "Start",
    "StartContext",
]
