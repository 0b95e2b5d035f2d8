"""The start of most papers."""

import numpy as np
from jaxtyping import Float

from ppl_topics.kernels.arrays import normalise
from ppl_topics.starts.base import FLOOR, InitialPoint, Start, StartContext, as_floats, point_at


class RandomStart(Start):
    """Proportions and topics drawn uniformly from their simplices, as most papers use."""

    holds_values = False
    reads_model = False

    def build(self, bench: StartContext) -> tuple[InitialPoint, int]:
        theta, phi = random_rows(bench, bench.num_topics)
        parameters = bench.placement.put_docs(theta), bench.placement.put_everywhere(phi)
        return bench.call(point_at, parameters), 1


def random_rows(
    bench: StartContext, num_topics: int
) -> tuple[Float[np.ndarray, "D K"], Float[np.ndarray, "K V"]]:
    placement, (num_docs, num_words) = bench.placement, bench.placement.counts.shape
    with bench.clock.running():
        topic_word = bench.rng.standard_exponential((num_topics, num_words), np.float32)
        # Drawing the other processes' rows too makes this and later draws independent of the mesh.
        own = slice(placement.first_doc, placement.first_doc + num_docs)
        doc_topic = bench.rng.standard_exponential((placement.total_docs, num_topics), np.float32)[
            own
        ]
        return normalise(as_floats(doc_topic + FLOOR)), normalise(as_floats(topic_word + FLOOR))
