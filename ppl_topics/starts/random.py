"""The start of most papers."""

import numpy as np

from ppl_topics.kernels.arrays import normalise
from ppl_topics.starts.base import FLOOR, InitialPoint, Start, StartContext, as_floats, point_at


class RandomStart(Start):
    """Proportions and topics drawn uniformly from their simplices, as most papers use."""

    holds_values = False
    reads_model = False

    def build(self, context: StartContext) -> tuple[InitialPoint, int]:
        placement, rng, num_topics = context.placement, context.rng, context.num_topics
        num_docs, num_words = placement.counts.shape
        with context.clock.running():
            phi = rng.standard_exponential((num_topics, num_words), np.float32)
            # Drawing the other processes' rows too makes every draw independent of the mesh.
            own = slice(placement.first_doc, placement.first_doc + num_docs)
            theta = rng.standard_exponential((placement.total_docs, num_topics), np.float32)[own]
            theta, phi = (normalise(as_floats(rows + FLOOR)) for rows in (theta, phi))
        return context.call(point_at, (placement.put_docs(theta), placement.put_everywhere(phi))), 1
