"""A start at the user's own parameters."""

from numpy.typing import ArrayLike

from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.starts.base import InitialPoint, Start, StartContext, positive_rows

FOLD_IN_SWEEPS = 20


class GivenStart(Start):
    """Parameters of your own. Rows are normalised, and zeros are raised to 1e-10.

    Args:
        topic_word: K x V weights.
        doc_topic: D x K weights. Left out, the documents are folded in to the topics.
    """

    topic_word: ArrayLike
    doc_topic: ArrayLike | None = None

    def build(self, context: StartContext) -> tuple[InitialPoint, int]:
        if self.doc_topic is not None:
            return context.point(self.doc_topic, self.topic_word), 1
        counts, alpha = context.placement.counts, context.light_smoothing(context.num_topics)[0]
        topics = positive_rows("topic_word", self.topic_word, (context.num_topics, counts.shape[1]))
        with context.clock.running():
            doc_topic = fold_in(counts, topics, alpha, max_steps=FOLD_IN_SWEEPS)
        return context.point(doc_topic, self.topic_word), 1 + FOLD_IN_SWEEPS
