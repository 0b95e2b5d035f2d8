"""The models, each declared once as a NumPyro program. None holds fitting code."""

from ppl_topics.models.base import Model, Simulation
from ppl_topics.models.entries import Entries
from ppl_topics.models.lda import LDA, Learned
from ppl_topics.models.likelihood import observe_words
from ppl_topics.models.plsa import PLSA

__all__ = ["LDA", "PLSA", "Entries", "Learned", "Model", "Simulation", "observe_words"]
