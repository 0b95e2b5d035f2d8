"""Merging topics, cheapest pair first.

A start with exactly K topics often spends two on one subject and misses another, and no sweep
undoes that. One with a few to spare finds them all, and its duplicates are easy to see.
"""

import numpy as np
from jaxtyping import Float

from ppl_topics.kernels.arrays import normalise
from ppl_topics.runtime.placement import Placement


def merge_topics(
    placement: Placement,
    doc_topic: Float[np.ndarray, "D more"],
    topic_word: Float[np.ndarray, "more V"],
) -> tuple[Float[np.ndarray, "D K"], Float[np.ndarray, "K V"]]:
    """The parameters after merging down to the placement's number of topics.

    A merge loses no likelihood if the two topics have the same words, or the same documents, or
    if one is empty. So it costs the product of their two squared Hellinger distances and a size.
    """
    theta, phi = np.array(doc_topic.T, order="C"), np.array(topic_word, order="C")
    lengths = np.ravel(placement.counts.sum(1)).astype(theta.dtype)
    sizes = placement.sum_over_processes(theta @ lengths) + np.finfo(theta.dtype).eps
    doc_roots, word_roots = np.sqrt(theta * lengths / sizes[:, None]), np.sqrt(phi)

    def costs_of(topics: slice | list[int]) -> Float[np.ndarray, "topics more"]:
        by_docs = 1 - placement.sum_over_processes(doc_roots[topics] @ doc_roots.T)
        by_words = 1 - word_roots[topics] @ word_roots.T
        return by_docs.clip(0) * by_words.clip(0) / (1 / sizes[topics, None] + 1 / sizes)

    costs, kept = costs_of(slice(None)), np.ones(len(phi), bool)
    while kept.sum() > placement.num_topics:
        pairs = np.triu(np.outer(kept, kept), 1)
        first, second = divmod(int(np.where(pairs, costs, np.inf).argmin()), len(kept))
        both = [first, second]
        theta[first], phi[first] = theta[both].sum(0), normalise(sizes[both] @ phi[both])
        sizes[first], kept[second] = sizes[both].sum(), False
        doc_roots[first] = np.sqrt(theta[first] * lengths / sizes[first])
        word_roots[first] = np.sqrt(phi[first])
        costs[first] = costs[:, first] = costs_of([first])[0]
    return np.ascontiguousarray(theta[kept].T), phi[kept]
