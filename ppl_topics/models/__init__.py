"""The models, each declared once as a NumPyro program. None holds fitting code."""

from ppl_topics.models.base import Model, Simulation, checked_model
from ppl_topics.models.ctm import CTM
from ppl_topics.models.dmr import DMR
from ppl_topics.models.dtm import DTM
from ppl_topics.models.lda import LDA
from ppl_topics.models.learned import Learned
from ppl_topics.models.mixture import Mixture
from ppl_topics.models.plsa import PLSA
from ppl_topics.models.stm import STM
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.likelihood import observe_logits, observe_words

__all__ = [
    "CTM",
    "DMR",
    "DTM",
    "LDA",
    "PLSA",
    "STM",
    "Entries",
    "Learned",
    "Mixture",
    "Model",
    "Simulation",
    "checked_model",
    "observe_logits",
    "observe_words",
]
