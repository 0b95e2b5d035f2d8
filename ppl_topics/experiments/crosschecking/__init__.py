"""Check a hand-written method against NumPyro, on the same declared model."""

from ppl_topics.experiments.crosschecking.result import Check, CrossCheck
from ppl_topics.experiments.crosschecking.runner import crosscheck

__all__ = ["Check", "CrossCheck", "crosscheck"]
