"""What a fit returns, and how it is saved."""

from ppl_topics.results.fit import Fit, load
from ppl_topics.results.history import History

__all__ = ["Fit", "History", "load"]
