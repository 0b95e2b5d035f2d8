"""Merging topics, cheapest pair first.

A start with exactly K topics often spends two on one subject and misses another, and no sweep
undoes that. One with a few to spare finds them all, and its duplicates are easy to see.
"""

import numpy as np
from jaxtyping import Float

from ppl_topics.kernels.arrays import float_type


def cheapest_merger(
    by_doc: Float[np.ndarray, "more more"], by_word: Float[np.ndarray, "more more"], num_groups: int
) -> Float[np.ndarray, "more K"]:
    """One where a topic belongs to a group, after merging down to so many groups.

    A merge loses no likelihood if the two topics have the same words, or the same documents, or
    if one is empty. So it costs the product of their two squared Hellinger distances and a size.

    The arguments are the inner products of the square roots of the topics' counts. A group's
    roots are taken to be the sum of its members', so no merge reads the counts again. That sum
    points exactly the right way if the members are equal, or if they share nothing.
    """
    products = np.array([by_doc, by_word], float)
    sizes, group = products[0].diagonal().copy(), np.arange(len(by_doc))

    def costs_of(topics: slice | list[int]) -> Float[np.ndarray, "topics more"]:
        norms = np.sqrt(products.diagonal(axis1=1, axis2=2))
        distances = 1 - products[:, topics] / (norms[:, topics, None] * norms[:, None])
        return distances.clip(0).prod(0) / (1 / sizes[topics, None] + 1 / sizes)

    costs = costs_of(slice(None))
    np.fill_diagonal(costs, np.inf)
    for _ in range(len(group) - num_groups):
        first, second = sorted(divmod(int(costs.argmin()), len(group)))
        products[:, first] += products[:, second]
        products[:, :, first] += products[:, :, second]
        sizes[first] += sizes[second]
        group[group == second] = first
        costs[second] = costs[:, second] = np.inf
        is_other = np.isfinite(costs[first])
        costs[first] = costs[:, first] = np.where(is_other, costs_of([first])[0], np.inf)
    return (group[:, None] == np.unique(group)).astype(float_type())
