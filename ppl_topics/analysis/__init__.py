"""What a fit says about its documents' metadata."""

from ppl_topics.analysis.effects import effects
from ppl_topics.analysis.result import Effects

__all__ = ["Effects", "effects"]
