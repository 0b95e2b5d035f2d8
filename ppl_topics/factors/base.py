"""What variational EM asks of each half."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from jaxtyping import Array, Float

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.models import Entries
from ppl_topics.models.parts import Part
from ppl_topics.pytree import Value


class Factor(Value):
    """The q of one part, and the parameters of that part's prior. Its fields are its arrays.

    Its table is θ, with a row for each document, or φ, with a row for each topic. A field that
    has the name of one of the program's parameters is that parameter's value.

    Attributes:
        serves: the classes of part that it was derived for.
        logits: the site η, if its table is softmax(η) and it bounds E log Σ exp η by log E Σ exp η.
    """

    serves: ClassVar[tuple[type[Part], ...]]
    logits: ClassVar[str | None] = None

    @classmethod
    @abstractmethod
    def first(
        cls,
        part: Any,
        data: DeviceCounts,
        counts: Float[Array, "rows n"],
        values: Mapping[str, Any],
    ) -> Self:
        """The factor at a start's expected counts. ``values`` are what the start has learned."""

    @abstractmethod
    def updated(self, part: Any, data: DeviceCounts, counts: Float[Array, "rows n"]) -> Self:
        """A factor with a bound that is no lower, given these counts: first q, then its prior."""

    @abstractmethod
    def expected_log(self) -> Float[Array, "rows n"]:
        """E log of its table."""

    @abstractmethod
    def divergence(self, part: Any, data: DeviceCounts) -> Scalar:
        """KL(q ‖ prior) over all rows, less the log prior of any sites that it holds as points."""

    @abstractmethod
    def table(self) -> Float[AnyArray, "rows n"]:
        """The mean of its table, or a value near it where the mean has no closed form."""

    def draw(self, rng: np.random.Generator) -> Float[np.ndarray, "rows n"]:
        """One draw of its table from q, on the host."""
        raise InputError(f"{type(self).__name__} has no draws: give it a method draw(rng)")

    def group_tables(self) -> Float[AnyArray, "K V G"] | None:
        """The topics of each period or group, if they differ. ``table`` is then their mean."""
        return None

    @abstractmethod
    def guide(self, entries: Entries) -> None:
        """The same q as NumPyro statements, which no update reads."""
