"""Check a hand-written method against NumPyro, on the same declared model."""

from ppl_topics.verification.crosschecking import crosscheck
from ppl_topics.verification.result import Check, CrossCheck

__all__ = ["Check", "CrossCheck", "crosscheck"]
