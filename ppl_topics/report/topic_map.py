"""Placing topics in the plane, so that similar ones are neighbours."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist

COVERED_AREA = 0.24  # of the unit square, by all circles together
LARGEST_RADIUS = 0.16
SMALLEST_RADIUS = 0.018  # room for a topic's number


class TopicMap(NamedTuple):
    """Circles in the unit square, in the model's order, and the distances behind them."""

    centres: Float[np.ndarray, "K 2"]
    radii: Float[np.ndarray, " K"]
    distances: Float[np.ndarray, "K K"]


def topic_map(topic_word: Float[np.ndarray, "K V"], shares: Float[np.ndarray, " K"]) -> TopicMap:
    """Multidimensional scaling of Hellinger distances. A circle's area is its topic's share."""
    roots = np.sqrt(topic_word)
    overlap = np.clip(roots @ roots.T, 0, 1)
    np.fill_diagonal(overlap, 1)
    distances = np.sqrt(1 - overlap)

    radii = np.sqrt(COVERED_AREA * shares / np.pi)
    radii = np.maximum(radii * min(LARGEST_RADIUS / radii.max(), 1), SMALLEST_RADIUS)
    centres = _separated(_scaled(distances), radii)
    low, high = (centres - radii[:, None]).min(0), (centres + radii[:, None]).max(0)
    extent = max((high - low).max(), 1)
    return TopicMap((centres - (low + high) / 2) / extent + 0.5, radii / extent, distances)


def _scaled(distances: Float[np.ndarray, "K K"]) -> Float[np.ndarray, "K 2"]:
    from sklearn.manifold import smacof

    # A spiral of small offsets parts topics that are identical.
    turn = np.arange(len(distances))
    offsets = 1e-3 * np.sqrt(turn + 1)[:, None] * np.c_[np.cos(2.4 * turn), np.sin(2.4 * turn)]
    if distances.max() < 1e-6:
        return offsets
    # Sparse topics are all nearly equally far apart, and a power brings out the close pairs.
    targets = (distances / distances.max()) ** 4
    points = smacof(targets, n_init=4 if len(targets) <= 50 else 1, random_state=0)[0]
    return 0.9 * points / np.ptp(points, axis=0).max() + offsets


def _separated(
    centres: Float[np.ndarray, "K 2"], radii: Float[np.ndarray, " K"]
) -> Float[np.ndarray, "K 2"]:
    """Push overlapping circles apart, so that none hides another."""
    gap = SMALLEST_RADIUS / 2
    for _ in range(500):
        apart = cdist(centres, centres)
        np.fill_diagonal(apart, np.inf)
        overlap = np.maximum(radii[:, None] + radii + gap - apart, 0)
        if overlap.max() < gap / 2:
            break
        push = overlap / np.maximum(apart, 1e-9) / 3
        centres = centres + push.sum(1, keepdims=True) * centres - push @ centres
    return centres
