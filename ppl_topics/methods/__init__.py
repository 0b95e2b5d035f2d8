"""One file for each method. None imports another, or the loop."""

from ppl_topics.methods import claims

__all__ = ["claims"]
