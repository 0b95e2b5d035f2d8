"""Limits that the declarations, the updates and their claims all keep to."""

Bounds = tuple[float, float]

PRIOR_FLOOR = 1e-6  # the β of a word that never occurs would tend to zero
WIDEST: Bounds = (PRIOR_FLOOR, float("inf"))
LOG_ALPHA_RANGE = (-25.0, 15.0)  # of a prior that follows covariates, so that float32 stays finite

# A parallel pass draws each document's tokens in this many rounds. counting.h has the same number.
ROUNDS = 4
