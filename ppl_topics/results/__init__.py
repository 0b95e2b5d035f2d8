"""What a fit returns, and how it is saved."""

from ppl_topics.results.fit import Fit, load
from ppl_topics.results.history import History
from ppl_topics.results.status import Status

__all__ = ["Fit", "History", "Status", "load"]
