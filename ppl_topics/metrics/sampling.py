"""What the scores that sample topics need: a Dirichlet prior on proportions, and whole tokens."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float

from ppl_topics.errors import InputError
from ppl_topics.metrics.inputs import Topics, attribute

LONGEST_DOCUMENT = 100_000


def alpha_rows(topics: Topics, alpha: Any, shape: tuple[int, int]) -> Float[np.ndarray, "D K"]:
    """A row of α for each test document."""
    if alpha is None:
        model = attribute(topics, "model")
        is_matrix = model is None or attribute(topics, "status") == "imported"
        owner = "a matrix of topics" if is_matrix else type(model).__name__
        raise InputError(
            f"fold_in='sampled' needs a Dirichlet prior on proportions, and {owner} has none: "
            "give alpha=, such as 0.1, or use fold_in='em'"
        )
    values = np.asarray(alpha)
    if not (values.shape in ((), shape[1:], shape) and are_positive(values)):
        raise InputError(
            f"alpha must be one positive number, {shape[1]} of them, or a row of those for each "
            f"of the {shape[0]:,} documents"
        )
    return np.broadcast_to(values.astype(float), shape)


def are_positive(values: np.ndarray) -> bool:
    return values.dtype.kind in "iuf" and bool((np.isfinite(values) & (values > 0)).all())


def can_be_sampled(counts: sp.csr_matrix) -> bool:
    return not (counts.data % 1).any() and counts.sum(1).max() <= LONGEST_DOCUMENT


def check_tokens(counts: sp.csr_matrix, score: str) -> None:
    """Refuse documents that cannot be sampled token by token."""
    if (counts.data % 1).any():
        raise InputError(f"{score} needs whole tokens, not fractional weights")
    lengths = np.ravel(counts.sum(1))
    if lengths.max() > LONGEST_DOCUMENT:
        raise InputError(
            f"document {lengths.argmax()} has {lengths.max():,.0f} tokens, and for {score} "
            f"the limit is {LONGEST_DOCUMENT:,}"
        )
