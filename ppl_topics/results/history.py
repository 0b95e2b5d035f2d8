"""The course of a fit."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """The steps of the best restart.

    Attributes:
        objective_name: what the method reports, such as "evidence lower bound".
        objective: its value after each step, summed over the corpus.
        seconds: running time up to each step. It includes laying out the corpus and the
            start, and leaves out compilation.
        passes: passes over the corpus up to each step, including the start's.
        compile_seconds: time spent compiling.
        total_seconds: running time of all restarts together.
        restart_objectives: the last objective of each restart.
    """

    objective_name: str
    objective: Float[np.ndarray, " steps"]
    seconds: Float[np.ndarray, " steps"]
    passes: Float[np.ndarray, " steps"]
    compile_seconds: float
    total_seconds: float
    restart_objectives: Float[np.ndarray, " restarts"]

    saved_as = "history"

    def __len__(self) -> int:
        return len(self.objective)

    def __repr__(self) -> str:
        if not self:
            return "History(no steps)"
        return (
            f"History({len(self)} steps, {self.objective_name} {self.objective[-1]:,.3f}, "
            f"{self.total_seconds:.1f} s and {self.compile_seconds:.1f} s compiling)"
        )
