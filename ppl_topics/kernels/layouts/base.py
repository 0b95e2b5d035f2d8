"""What the sweep asks of a layout."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import Scalar
from ppl_topics.pytree import Value

Triplets = tuple[Int[Array, "*entries"], Int[Array, "*entries"], Float[Array, "*entries"]]


class Sums(NamedTuple):
    """Expected topic counts, and ℓ. ``words`` is None if the layout is for documents only."""

    docs: Float[Array, "D K"]
    words: Float[Array, "V K"] | None
    log_likelihood: Scalar


class Revised(NamedTuple):
    """Every entry's new responsibilities, the topic counts they imply, and Σ n log score."""

    responsibilities: Float[Array, "*entries K"]
    docs: Float[Array, "D K"]
    words: Float[Array, "V K"]
    score: Scalar


class Footprint(NamedTuple):
    """The size of a layout, which is known before it is built.

    Attributes:
        slots: its entries, with their padding.
        stored: the numbers in its arrays.
        working: the most numbers that building or sweeping it adds to a method's own tables.
    """

    slots: int
    stored: int
    working: int


# A rule takes one entry's rows of a and b, its responsibilities, and any arrays that all entries
# share. It returns the entry's new responsibilities, and a positive score.
Rule = Callable[..., tuple[Float[Array, " K"], Scalar]]


class Layout(Value):
    """The non-zero counts, arranged for one kind of device."""

    @property
    @abstractmethod
    def counts_words(self) -> bool:
        """Whether its sweeps give the counts of words."""

    @abstractmethod
    def entries(self) -> Triplets:
        """Each entry's document, word and count. Padding has a count of zero."""

    @abstractmethod
    def without_words(self) -> Self:
        """The same entries, for sweeps that give no counts of words."""

    @abstractmethod
    def sums(self, a: Float[Array, "D K"], b: Float[Array, "V K"], from_logs: bool) -> Sums:
        """The sweep under responsibilities proportional to a b, or else to exp(a + b)."""

    @abstractmethod
    def revise(
        self,
        rule: Rule,
        twin: str | None,
        a: Float[Array, "D K"],
        b: Float[Array, "V K"],
        responsibilities: Float[Array, "*entries K"],
        shared: tuple[Array, ...],
    ) -> Revised:
        """Apply ``rule``, or the native kernel ``twin``, to each entry's stored responsibilities.

        Every entry sees the same a and b, so order does not matter.
        """
