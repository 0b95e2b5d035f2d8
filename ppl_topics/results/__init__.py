"""What a fit returns."""

from ppl_topics.results.fit import Fit
from ppl_topics.results.record import History, Status

__all__ = ["Fit", "History", "Status"]
