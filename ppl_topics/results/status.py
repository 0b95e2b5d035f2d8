"""Why a fit stopped."""

from enum import StrEnum


class Status(StrEnum):
    """Why a fit stopped. It is ``RUNNING`` in a callback, in a checkpoint, or after Ctrl-C."""

    CONVERGED = "converged"
    MAX_STEPS = "max_steps"
    RUNNING = "running"
    IMPORTED = "imported"  # ``Fit.from_topics`` made the fit, so it has no history.
