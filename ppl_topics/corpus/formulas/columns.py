"""Multiplying each term's factors out into columns, none of which the others imply.

A factor of categories is the sum of a constant and its differences from the reference category.
A term is therefore a sum of pieces, one for each subset of such factors. It gets the pieces that
no earlier term has, and two of them that differ by one factor join again, and that factor then
has all its categories.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from ppl_topics.corpus.formulas.terms import Term

INTERCEPT = "Intercept"

# A piece says of each factor whether it has all its columns, or lacks its reference category.
Piece = dict[str, bool]


class Coded(NamedTuple):
    """A factor's columns by name. If they are categories, the first is the reference."""

    columns: Mapping[str, Float[np.ndarray, " D"]]
    is_categorical: bool


def multiplied_out(
    terms: Iterable[Term], factors: Mapping[str, Coded], num_docs: int
) -> Iterator[tuple[str, Term, Float[np.ndarray, " D"]]]:
    """Yield each column with its name and its term."""
    earlier: list[Piece] = []
    for term in terms:
        new = [piece for piece in _pieces(term, factors) if piece not in earlier]
        earlier += new
        for piece in _joined(new):
            each = [[*factors[name].columns.items()][not whole :] for name, whole in piece.items()]
            for chosen in itertools.product(*each[::-1]):  # The first factor changes fastest.
                name = ":".join(name for name, _ in chosen[::-1]) or INTERCEPT
                values = math.prod((values for _, values in chosen), start=np.ones(num_docs))
                yield name, term, values


def _pieces(term: Term, factors: Mapping[str, Coded]) -> Iterator[Piece]:
    is_categorical = {name: factors[name].is_categorical for name in term}
    for kept in itertools.product(*((True, False)[: 1 + is_categorical[name]] for name in term)):
        yield {name: not is_categorical[name] for name in itertools.compress(term, kept)}


def _joined(pieces: list[Piece]) -> list[Piece]:
    joined: list[Piece] = []
    for piece in sorted(pieces, key=len):
        pairs = [
            (smaller, name)
            for smaller in joined
            for name in piece.keys() - smaller.keys()
            if piece == smaller | {name: False}
        ]
        if pairs:
            smaller, name = pairs[0]
            joined.remove(smaller)
            joined = _joined([*joined, piece | {name: True}])
        else:
            joined.append(piece)
    return joined
