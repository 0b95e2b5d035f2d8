"""PLSA's two halves, which are parameters with no prior."""

from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import normalise
from ppl_topics.models.parts.base import Proportions, Topics
from ppl_topics.ppl.entries import Entries
from ppl_topics.pytree import static


class FreeProportions(Proportions):
    """P(z | d) itself, or P(z) and P(d | z) in the co-occurrence ``form``."""

    form: str = static()

    is_conjugate = True

    def sites_at(self, entries: Entries, doc_topic: Float[Array, "D K"]) -> dict[str, Array]:
        if self.form == "generative":
            return {"doc_topic": doc_topic}
        joint = doc_topic.T * normalise(entries.doc_lengths)
        return {"topic_prob": joint.sum(1), "topic_doc": normalise(joint)}


class FreeTopics(Topics):
    """P(w | z)."""

    is_conjugate = True
