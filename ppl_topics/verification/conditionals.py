"""Whether a sampler's draws follow the program's conditional of one token, given the rest.

The topics before and after a pass fix the conditional from which each token should have been drawn.
So any score of the drawn topic has a known mean and variance, however slowly the chain mixes.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ppl_topics.corpus import Corpus
from ppl_topics.methods.claims import GibbsSweep
from ppl_topics.verification.enumeration import tokens_of
from ppl_topics.verification.result import Check
from ppl_topics.verification.tolerances import bounded_sum

RARE = 0.01
Table = Float[np.ndarray, "K passes N"]  # topics come first, since NumPy sums that axis fastest
Topics = Int[np.ndarray, "passes N"]
Tokens = Int[np.ndarray, " N"]


class Conditionals(NamedTuple):
    """For each draw: its probabilities, its old and new topic, and the priors' shares in it."""

    probabilities: Table
    old: Table
    new: Table
    of_alpha: Table
    of_beta: Table
    of_beta_total: Table


def conditionals(
    corpus: Corpus,
    before: Topics,
    after: Topics,
    alpha: Float[np.ndarray, "#passes D K"],
    beta: Float[np.ndarray, "#passes K V"],
    claim: GibbsSweep,
) -> Conditionals:
    doc, word = tokens_of(corpus)
    topics = np.arange(alpha.shape[-1])[:, None, None]
    old, new = ((drawn == topics).astype(float) for drawn in (before, after))
    moved, moved_words = new - old, None if claim.frozen_words else new - old
    places = np.arange(len(doc))
    turn = (places - np.searchsorted(doc, doc)) % claim.rounds if claim.rounds else places
    priors = (
        alpha[:, doc].transpose(2, 0, 1),
        beta[:, :, word].swapaxes(0, 1),
        beta.sum(2).T[..., None],
    )
    in_doc = priors[0] + _others(old, moved, doc, turn)
    of_word = priors[1] + _others(old, moved_words, word, turn)
    in_all = priors[2] + _others(old, moved_words, np.zeros_like(doc), turn)
    weights = in_doc * of_word / in_all
    shares = priors[0] / in_doc, priors[1] / of_word, priors[2] / in_all
    return Conditionals(weights / weights.sum(0), old, new, *shares)


def _others(old: Table, moved: Table | None, group: Tokens, turn: Tokens) -> Table:
    """The topic counts of the other tokens of each token's group, when its turn comes."""
    order = np.lexsort((turn, group))
    _, firsts, own = np.unique(group[order], return_index=True, return_inverse=True)
    counts = np.add.reduceat(old[..., order], firsts, axis=-1)[..., own]
    if moved is not None:
        earlier = np.cumsum(moved[..., order], axis=-1) - moved[..., order]
        turns = own * (turn.max() + 1) + turn[order]
        counts += earlier[..., np.searchsorted(turns, turns)] - earlier[..., firsts[own]]
    return counts[..., np.argsort(order)] - old


class Tally:
    """Scores of the drawn topics, summed beside their means and variances."""

    def __init__(self) -> None:
        self._sums: dict[str, Any] = defaultdict(float)
        self._largest: dict[str, float] = defaultdict(float)

    def add(self, draws: Conditionals, *, rows_apart: int = 1) -> None:
        """A pass is compared with the one before it, and with the one ``rows_apart`` before it."""
        p = draws.probabilities
        # Draws that share their random numbers fall on the same side of their means.
        place = np.linspace(-1, 1, len(p))[:, None, None]
        surprise = ((draws.new - p) * place).sum(0)
        scores = {
            "the weight of alpha": draws.of_alpha,
            "the weight of beta": draws.of_beta,
            "the weight of the sum of beta": draws.of_beta_total,
            "keeping the old topic": draws.old,
            "the probability of the drawn topic": p,
            "rare topics": (p < RARE) * 1.0,
            "independence of the token before": place * _shifted(surprise, 1, axis=1),
            "independence of the pass before": place * _shifted(surprise, 1, axis=0),
            "independence of other chains": place * _shifted(surprise, rows_apart, axis=0),
        }
        for name, score in scores.items():
            weighted = p * score
            mean = weighted.sum(0)
            variance = np.vdot(weighted, score) - np.vdot(mean, mean)
            spread = (score.max(0) - score.min(0)).max()
            self._add(name, [np.vdot(draws.new, score), mean.sum(), variance], spread)
        self._add("each topic", [x.sum((1, 2)) for x in (draws.new, p, p * (1 - p))], 1)
        stayed, stays = (draws.new * draws.old).sum(0), (p * draws.old).sum(0)
        self._add("each token", [x.sum(0) for x in (stayed, stays, stays * (1 - stays))], 1)

    def checks(self, where: str) -> Iterator[Check]:
        for name, (found, mean, variance) in self._sums.items():
            title = f"Draws follow the program's conditional: {name}"
            yield bounded_sum(title, found, mean, variance, self._largest[name]).at(where)

    def _add(self, name: str, sums: list[Any], spread: float) -> None:
        self._sums[name] = self._sums[name] + np.array(sums)
        self._largest[name] = max(self._largest[name], spread)


def _shifted(values: np.ndarray, by: int, axis: int) -> np.ndarray:
    """Each place gets the value of an earlier one, and the first places get zero."""
    shifted = np.roll(values, by, axis)
    shifted.swapaxes(0, axis)[:by] = 0
    return shifted
