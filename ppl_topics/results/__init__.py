"""What a fit returns."""

from ppl_topics.results.fit import Fit
from ppl_topics.results.history import History
from ppl_topics.results.status import Status

__all__ = ["Fit", "History", "Status"]
