"""Check a hand-written method against NumPyro, on the same declared model."""

from ppl_topics.experiments.crosschecking.result import Check, CrossCheck

__all__ = ["Check", "CrossCheck"]
