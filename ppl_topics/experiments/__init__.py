"""`compare` and `select`: candidates fitted on one split, and judged by held-out scores."""

# Both load together, so that ``Comparison.load`` knows every kind of store.
from ppl_topics.experiments.comparison import Comparison, compare
from ppl_topics.experiments.selection import Selection, select

__all__ = ["Comparison", "Selection", "compare", "select"]
