"""What the sweep asks of a layout."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.pytree import Value

Triplets = tuple[Int[Array, "*entries"], Int[Array, "*entries"], Float[Array, "*entries"]]


class Sums(NamedTuple):
    """Expected topic counts, ℓ, and the smallest normaliser s that was met.

    ``words`` is None if the layout was made for documents only.
    """

    docs: Float[Array, "D K"]
    words: Float[Array, "V K"] | None
    log_likelihood: Scalar
    smallest: Scalar


class Revised(NamedTuple):
    """Every entry's new responsibilities, the topic counts they imply, and Σ n log score."""

    responsibilities: Float[Array, "*entries K"]
    docs: Float[Array, "D K"]
    words: Float[Array, "V K"]
    score: Scalar


# From one entry's rows of a and b, and its responsibilities: new ones, and a positive score.
Revise = Callable[[Array, Array, Array], tuple[Float[Array, " K"], Scalar]]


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
    def sums(self, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]) -> Sums:
        """The sweep under responsibilities proportional to a[d,k] b[v,k]."""

    @abstractmethod
    def sums_in_log_space(self, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]) -> Sums:
        """The sweep under exp(a[d,k] + b[v,k]). It cannot underflow, but it is much slower."""

    @abstractmethod
    def revise(
        self,
        rule: Revise,
        a: Float[Array, "D K"],
        b: Float[Array, "V K"],
        responsibilities: Float[Array, "*entries K"],
    ) -> Revised:
        """Apply ``rule`` to each entry, for a method that stores responsibilities.

        Every entry sees the same a and b, so order does not matter.
        """
