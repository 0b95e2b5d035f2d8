"""`compare` and `select` judge candidates by held-out scores, and `calibrate` by a known truth."""

# All load together, so that ``Comparison.load`` knows every kind of store.
from ppl_topics.experiments.comparing import compare
from ppl_topics.experiments.comparison import Comparison
from ppl_topics.experiments.selection import Selection, select

__all__ = ["Comparison", "Selection", "compare", "select"]
