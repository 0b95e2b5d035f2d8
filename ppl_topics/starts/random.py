"""The start of most papers."""

import numpy as np

from ppl_topics.kernels.arrays import normalise
from ppl_topics.starts.base import (
    FLOOR,
    InitialPoint,
    Parameters,
    Start,
    StartContext,
    as_floats,
    point_at,
)


class RandomStart(Start):
    """Proportions and topics drawn uniformly from their simplices, as most papers use."""

    holds_values = False

    def build(self, bench: StartContext) -> tuple[InitialPoint, int]:
        return bench.call(point_at, random_parameters(bench, bench.num_topics)), 1


def random_parameters(bench: StartContext, num_topics: int) -> Parameters:
    placement, (num_docs, num_words) = bench.placement, bench.placement.counts.shape
    with bench.clock.running():
        topic_word = bench.rng.standard_exponential((num_topics, num_words), np.float32)
        # Drawing the earlier processes' rows too makes the start independent of the mesh.
        shape = (placement.first_doc + num_docs, num_topics)
        doc_topic = bench.rng.standard_exponential(shape, np.float32)[placement.first_doc :]
        doc_topic, topic_word = (normalise(as_floats(w + FLOOR)) for w in (doc_topic, topic_word))
        return placement.put_docs(doc_topic), placement.put_everywhere(topic_word)
