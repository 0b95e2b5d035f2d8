"""Placing topics in the plane, so that similar ones are neighbours."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

COVERED_AREA = 0.24  # The circles together cover this much of the unit square.
LARGEST_RADIUS = 0.16
SMALLEST_RADIUS = 0.02  # Every circle has room for its topic's number.
GAP = 0.008
MOST_FILLED = 0.6  # the share of the map that the squares around the circles may take
# How hard a topic's nearest, second and third topics pull on it.
PULLS = (1.0, 0.3, 0.1)
SPREADING = 1.001  # The map grows by this at each step for as long as circles overlap.
GRAVITY = 0.1  # A pull towards the middle keeps groups of topics from drifting apart.


class TopicMap(NamedTuple):
    """Circles in the unit square, in the model's order, and the distances behind them."""

    centres: Float[np.ndarray, "K 2"]
    radii: Float[np.ndarray, " K"]
    distances: Float[np.ndarray, "K K"]


def topic_map(topic_word: Float[np.ndarray, "K V"], shares: Float[np.ndarray, " K"]) -> TopicMap:
    """Each topic beside those nearest in Hellinger distance. A circle's area is its share.

    Sparse topics are all nearly equally far apart, which no plane can show. So the map keeps
    neighbours, and not distances.
    """
    roots = np.sqrt(topic_word)
    overlap = np.clip(roots @ roots.T, 0, 1)
    np.fill_diagonal(overlap, 1)
    distances = np.sqrt(1 - overlap)

    radii = np.sqrt(COVERED_AREA * shares / np.pi)
    radii = np.maximum(radii * min(LARGEST_RADIUS / radii.max(), 1), SMALLEST_RADIUS)
    # Hundreds of circles need more room than the unit square, or they would jam.
    side = max(np.sqrt(((2 * radii + GAP) ** 2).sum() / MOST_FILLED), 1)
    centres = side * _settled(_embedded(distances), radii / side, GAP / side, _pulls(distances))
    low, high = (centres - radii[:, None]).min(0), (centres + radii[:, None]).max(0)
    extent = max((high - low).max(), 1)
    return TopicMap((centres - (low + high) / 2) / extent + 0.5, radii / extent, distances)


def _pulls(distances: Float[np.ndarray, "K K"]) -> Float[np.ndarray, "K K"]:
    places = np.argsort(distances - np.eye(len(distances)), stable=True).argsort()
    pulls = np.array([0, *PULLS, 0])[np.minimum(places, len(PULLS) + 1)]
    return pulls + pulls.T


def _embedded(distances: Float[np.ndarray, "K K"]) -> Float[np.ndarray, "K 2"]:
    from sklearn.manifold import TSNE

    # A spiral of small offsets parts topics that are identical.
    turn = np.arange(len(distances))
    offsets = 1e-3 * np.sqrt(turn + 1)[:, None] * np.c_[np.cos(2.4 * turn), np.sin(2.4 * turn)]
    if len(distances) < 4 or distances.max() < 1e-6:
        return offsets
    options = {"metric": "precomputed", "init": "random", "random_state": 0}
    options |= {"method": "exact"} if len(distances) <= 250 else {"max_iter": 500, "angle": 0.8}
    with threadpool_limits(1, "openmp"):  # Its threads mostly spin.
        points = TSNE(perplexity=min(5, len(distances) / 3), **options).fit_transform(distances)
    return 0.9 * (points - points.mean(0)) / np.ptp(points, axis=0).max() + offsets


def _settled(
    centres: Float[np.ndarray, "K 2"],
    radii: Float[np.ndarray, " K"],
    gap: float,
    pulls: Float[np.ndarray, "K K"],
) -> Float[np.ndarray, "K 2"]:
    """Draw neighbours together, ever more gently, while circles push each other apart."""
    pulled, puller = np.nonzero(pulls)
    pull = pulls[pulled, puller] / pulls.sum(1).clip(1)[pulled]
    points, room = centres @ [1, 1j], np.median(radii)

    def summed(topics: Int[np.ndarray, " n"], moves: np.ndarray) -> np.ndarray:
        x, y = (np.bincount(topics, part, len(radii)) for part in (moves.real, moves.imag))
        return x + 1j * y

    for strength in np.append(np.linspace(0.2, 0, 300), np.zeros(700)):
        # Only circles within reach push each other, so a step's time follows the topics.
        tree = KDTree(np.c_[points.real, points.imag])
        first, second = tree.query_pairs(2 * radii.max() + gap + room, output_type="ndarray").T
        offsets, touching = points[first] - points[second], radii[first] + radii[second] + gap
        apart = np.maximum(np.abs(offsets), 1e-9)
        if not strength and (touching - apart < gap / 2).all():
            break
        # Topics that are not neighbours keep further off, so that they are not taken for them.
        wanted = touching + (strength > 0) * (pulls[first, second] < PULLS[0]) * room
        pushes = offsets * np.maximum(wanted / apart - 1, 0) / 3
        towards = points[puller] - points[pulled]
        slack = 1 - (radii[pulled] + radii[puller] + gap) / np.maximum(np.abs(towards), 1e-9)
        points = points + summed(first, pushes) - summed(second, pushes)
        points += summed(pulled, strength * pull * np.maximum(slack, 0) * towards)
        points -= (
            strength
            * GRAVITY
            * (points.real * abs(points.real) + 1j * points.imag * abs(points.imag))
        )
        points *= 1 if strength else SPREADING
    return np.c_[points.real, points.imag]
