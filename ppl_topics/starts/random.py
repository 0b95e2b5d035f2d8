"""The start of most papers."""

import numpy as np
from jaxtyping import Float

from ppl_topics.kernels.arrays import normalise
from ppl_topics.starts.base import FLOOR, InitialPoint, Start, StartContext, as_floats, point_at


class RandomStart(Start):
    """Proportions and topics drawn uniformly from their simplices, as most papers use."""

    holds_values = False
    reads_model = False

    def build(self, context: StartContext) -> tuple[InitialPoint, int]:
        theta, phi = random_rows(context, context.num_topics)
        parameters = context.placement.put_docs(theta), context.placement.put_everywhere(phi)
        return context.call(point_at, parameters), 1


def random_rows(
    context: StartContext, num_topics: int
) -> tuple[Float[np.ndarray, "D K"], Float[np.ndarray, "K V"]]:
    placement, rng = context.placement, context.rng
    num_docs, num_words = placement.counts.shape
    with context.clock.running():
        topic_word = rng.standard_exponential((num_topics, num_words), np.float32)
        # Drawing the other processes' rows too makes this and later draws independent of the mesh.
        own = slice(placement.first_doc, placement.first_doc + num_docs)
        doc_topic = rng.standard_exponential((placement.total_docs, num_topics), np.float32)[own]
        return normalise(as_floats(doc_topic + FLOOR)), normalise(as_floats(topic_word + FLOOR))
