"""What a fit says about its documents' metadata."""

from ppl_topics.analysis.effects import Effects, effects

__all__ = ["Effects", "effects"]
